"""The learned light field in the data's own unit: what it predicts, and how surely."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from estimators.field import learning
from estimators.field.observations import Observations, Receiver, is_untrusted
from estimators.field.posterior import Posterior
from estimators.field.priors import Spreads
from estimators.field.space import Space
from estimators.readings import MissingInputError, Readings
from optics.arrays import Floats
from optics.pose import rotation_matrix

_SURVEY_ERROR = 0.005
"""Of the span, if not stated. The fit revises it."""
_STEP = 1e-4
_MOST_READINGS = 160_000
"""Rows times LEDs. More would cost memory and teach the processes nothing."""


def affordable(readings: Readings, xyz_m: Floats) -> tuple[Readings, Floats]:
    """Return the rows, or a random part of them if they are very many."""
    rows = np.random.default_rng(0).permutation(len(xyz_m))
    rows = np.sort(rows[: _MOST_READINGS // readings.rss.shape[1]])
    return readings.take(rows), xyz_m[rows]


@dataclass(frozen=True)
class LightField:
    """Poses are positions [n, 3] with attitudes in degrees; no attitude is the usual one."""

    unit: float
    """A typical reading of the brightest LED. The posterior and the tables count in it."""
    receiver: Receiver
    space: Space
    posterior: Posterior

    @classmethod
    def fit(
        cls, readings: Readings, xyz_m: Floats, leds_m: Floats, survey_error_m: float | None = None
    ) -> Self:
        """Learn the physics, the hyperparameters and the processes from nothing."""
        distance_m = cdist(xyz_m, leds_m)
        span_m = max(float(np.median(np.sort(distance_m, axis=1)[:, :3].mean(axis=1))), 1e-3)
        brightest = (np.nan_to_num(readings.rss) * ~is_untrusted(readings)).max(axis=1)
        if not (brightest > 0).any():
            raise MissingInputError("this method needs rss, and these data hold no signal to trust")
        unit = float(np.median(brightest[brightest > 0]))
        receiver = Receiver.of(readings.rss, distance_m)
        data = Observations.of(readings, xyz_m, receiver, unit)
        spreads = Spreads.of(
            _SURVEY_ERROR * span_m if survey_error_m is None else survey_error_m,
            readings.attitude_deg is None or readings.reference_attitude_deg is not None,
            is_level=data.is_level,
        )
        posterior = Posterior.fit(data, learning.first_guess(data, leds_m, span_m), spreads, None)
        return cls(unit, receiver, Space.of(xyz_m[~posterior.is_row_wrong], span_m), posterior)

    def refit(self, readings: Readings, xyz_m: Floats, *, relearn: bool = False) -> Self:
        """Fit a like set of rows, such as these and one more, starting from this field.

        The hyperparameters stay as they are unless `relearn` is set.
        """
        data, known = Observations.of(readings, xyz_m, self.receiver, self.unit), self.posterior
        physics = known.physics.enclosing(xyz_m)
        fit = Posterior.fit if relearn else Posterior.given
        posterior = fit(data, physics, known.spreads, known.hypers)
        space = Space.of(xyz_m[~posterior.is_row_wrong], self.space.span_m)
        return replace(self, space=space, posterior=posterior)

    def predict(
        self, xyz_m: Floats, attitude_deg: ArrayLike | None = None
    ) -> tuple[Floats, Floats]:
        """Return the RSS and the model's variance [n, LEDs], without noise or shadows."""
        mean, variance = self.posterior.predict(xyz_m, self._axes(xyz_m, attitude_deg))
        return mean.T * self.unit, variance.T * self.unit**2

    def covariance(self, xyz_m: Floats, attitude_deg: ArrayLike | None = None) -> Floats:
        """Return the model's covariance [LEDs, n, n] among poses."""
        return self.posterior.covariance(xyz_m, self._axes(xyz_m, attitude_deg)) * self.unit**2

    def noise_variance(self, xyz_m: Floats, attitude_deg: ArrayLike | None = None) -> Floats:
        """Return the variance [n, LEDs] of one more reading about the true field."""
        return self.posterior.noise(xyz_m, self._axes(xyz_m, attitude_deg)).T * self.unit**2

    def shadowed(self, xyz_m: Floats, attitude_deg: ArrayLike | None = None) -> Floats:
        """Return the RSS [n, LEDs] where an LED is hidden, and only the walls' light is left."""
        physics = self.posterior.physics
        normals = physics.normals(self._axes(xyz_m, attitude_deg))
        process = self.posterior.wall_process(xyz_m)
        leaning = np.einsum("nli,ni->nl", process[..., 1:], normals - physics.rest)
        return (physics.diffuse(xyz_m, normals).T + process[..., 0] + leaning) * self.unit

    def shade(self, xyz_m: Floats) -> Floats:
        """Return the chance [n, LEDs] that something hides each LED."""
        return self.posterior.shade(xyz_m)

    def sensitivity(self, xyz_m: Floats, attitude_deg: ArrayLike | None = None) -> Floats:
        """Return how far a fix moves [n, 3, LEDs] for a unit error in each LED's RSS.

        With G this and v an LED's model and noise variance, the fix's mean square error is the
        sum of G^2 v. A new reading at c lowers v at t by cov(t, c)^2 / (cov(c, c) + noise(c)).
        """
        axes, span_m = self._axes(xyz_m, attitude_deg), self.space.span_m
        mean, variance = self.posterior.predict(xyz_m, axes)
        steps_m = _STEP * span_m * (np.eye(3) - self.space.flat)
        nudged = np.array([self.posterior.mean(xyz_m + step_m, axes) for step_m in steps_m])
        slopes = ((nudged - mean) / (_STEP * span_m)).transpose(2, 0, 1)
        slopes[np.abs(slopes) * _STEP * span_m > 0.05 * np.abs(mean.T[:, None])] = (
            0.0  # View's edge
        )
        weight = (1 - self.shade(xyz_m)) / (variance + self.posterior.noise(xyz_m, axes)).T
        weighted = slopes * weight[:, None]
        information = weighted @ slopes.swapaxes(1, 2) + np.eye(3) / span_m**2
        return np.linalg.solve(information, weighted) / self.unit

    def _axes(self, xyz_m: Floats, attitude_deg: ArrayLike | None) -> Floats:
        usual = self.posterior.usual_axes if attitude_deg is None else rotation_matrix(attitude_deg)
        return np.broadcast_to(usual, (len(xyz_m), 3, 3))
