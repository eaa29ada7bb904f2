"""The light field given the training rows: exact predictions, with their uncertainty."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from estimators.field import learning, priors
from estimators.field.observations import Observations
from estimators.field.physics import POSITION, Physics
from estimators.field.regression import Conditioned, Linearised, Solution, blocks, prior_variances
from estimators.field.screening import Expectation, Screen
from estimators.field.space import farthest_rows
from optics.arrays import Bools, Floats, Ints

_WORK = 1e10
"""Bounds LEDs x rows x inducing rows squared, and so the time that one pass takes."""
_FIRST_ROWS = 100
"""Enough to choose between the models and to bring the hyperparameters near."""
_CHUNK = 128
_LAST_REACH = 0.02
"""The last step is so short that the tables and the linearised physics agree."""


@dataclass(frozen=True)
class Regression:
    """One pass over all the rows."""

    at: Linearised
    noise: Floats
    solution: Solution
    conditioned: list[Conditioned]


@dataclass(frozen=True)
class Posterior:
    """What it takes to rebuild the posterior, whose large matrices are computed on first use."""

    data: Observations
    anchor: Physics
    """Where the physics is linearised; `physics` is one last, small step further."""
    spreads: priors.Spreads
    hypers: Floats
    screen: Screen
    rows: Ints
    """The rows that carry the processes' weights: all of them, unless there are too many."""

    @classmethod
    def fit(
        cls, data: Observations, guess: Physics, spreads: priors.Spreads, hypers: Floats | None
    ) -> Self:
        """Learn on a sample of the rows, then condition on all of them."""
        leds = data.rss.shape[1]
        count = int(np.clip(min(len(data) / 2, 1100 / leds**0.5), min(200, 700 / leds**0.5), 400))
        order = np.random.default_rng(0).permutation(len(data))
        sample, first = (data.take(np.sort(order[:size])) for size in (count, _FIRST_ROWS))
        if hypers is None and len(first) >= len(sample) - _FIRST_ROWS / 2:
            physics, hypers, screened = learning.learn_afresh(guess, sample, spreads)
        else:
            if hypers is None:
                guess, hypers, _ = learning.learn_afresh(guess, first, spreads)
                guess = guess.enclosing(data.xyz_m[_plausible(guess, data)])
            physics, hypers, screened, _ = learning.learn(guess, sample, spreads, hypers)
        if len(sample) == len(data):
            return cls(data, physics, spreads, hypers, screened, np.arange(len(data)))
        return cls.given(data, physics, spreads, hypers)

    @classmethod
    def given(
        cls, data: Observations, physics: Physics, spreads: priors.Spreads, hypers: Floats
    ) -> Self:
        """Condition on rows, with known hyperparameters and physics that is nearly right."""
        inducing = int(np.clip((_WORK / data.rss.size) ** 0.5, 150, 1200))
        rows = farthest_rows(data.xyz_m, len(data) if len(data) < 1.5 * inducing else inducing)
        physics, screened = learning.review(
            physics, data, learning.rough_expectation(physics, data)
        )
        posterior = cls(data, physics, spreads, hypers, screened, rows)
        for _ in range(2):
            physics, screened = learning.review(posterior.physics, data, posterior.held_out)
            posterior = replace(posterior, anchor=physics, screen=screened)
        return posterior

    @cached_property
    def regression(self) -> Regression:
        at = Linearised.of(self.anchor, self.data.xyz_m, self.data.axes)
        noise, columns = self.data.variance.T + at.noise(self.hypers), at.columns(self.screen)
        conditioned = []
        for led, (cross, variance) in enumerate(self._covariances(at, at)):
            doubt = noise[led] + self.screen.extra_variance[led]
            conditioned.append(
                Conditioned.exactly(cross, doubt, columns[led])
                if len(self.rows) == len(self.data)
                else Conditioned.through(self.rows, cross, variance, doubt, columns[led])
            )
        solution = Solution.of(
            self.anchor,
            prior_variances(self.anchor, self.spreads, self.hypers),
            columns,
            np.array([each.solved for each in conditioned]),
            np.array([each.diagonal for each in conditioned]),
            _LAST_REACH,
        )
        return Regression(at, noise, solution, conditioned)

    @cached_property
    def physics(self) -> Physics:
        return self.regression.solution.applied(self.anchor)

    @cached_property
    def held_out(self) -> Expectation:
        """Each training reading as all the other rows predict it."""
        fitted = self.regression
        return fitted.solution.expectation(fitted.at, self.screen, fitted.noise)

    @property
    def is_row_wrong(self) -> Bools:
        return self.screen.wrong_rows(self.data)

    @property
    def usual_axes(self) -> Floats:
        """[3, 3]: one training attitude of median lean, to stand for them all."""
        lean = np.linalg.norm(self.data.axes[:, :, 2] - self.anchor.rest, axis=1)
        return self.data.axes[np.argsort(lean)[len(lean) // 2]]

    @property
    def led_sigma_m(self) -> Floats:
        """[LEDs, 3]: how well each LED's position is known."""
        solution = self.regression.solution
        return np.sqrt(solution.covariance.diagonal()[solution.places[:, POSITION]])

    @cached_property
    def _weights(self) -> Floats:
        """[LEDs, rows]"""
        weights = np.array([each.weights for each in self.regression.conditioned])
        step = self.regression.solution.safe_step
        return weights[..., -1] - np.einsum("lmp,lp->lm", weights[..., :-1], step)

    def intensity(self, direction: Floats) -> Floats:
        """Return what each LED sends [LEDs, n] along unit vectors [LEDs, n, 3]."""
        beams = self.anchor.beams(direction)
        intensity = self.physics.beams(direction).intensity
        for led, weights in enumerate(self._weights):
            asked = priors.BeamInputs(direction[led], beams.angle[led], beams.envelope[led])
            known = self.regression.at.beams[led].take(self.rows)
            for rows in _chunks(direction.shape[1]):
                cross = priors.beam_covariance(self.hypers, asked.take(rows), known)
                intensity[led, rows] += cross @ weights
        return intensity

    def wall_process(self, xyz_m: Floats) -> Floats:
        """Return the diffuse light [n, LEDs, 4] that the physics misses, then its slope."""
        known = self.regression.at.walls.take(self.rows)
        wall, steepness = np.exp(2 * self.hypers[[priors.Hyper.WALL, priors.Hyper.WALL_SLOPE]])
        by_row = np.column_stack([np.ones(len(self.rows)), steepness * known.lean])
        weights = np.einsum("l,lm,mc->mlc", wall * self.anchor.level**2, self._weights, by_row)
        light = np.empty((len(xyz_m), *weights.shape[1:]))
        for rows in _chunks(len(xyz_m)):
            cross = priors.wall_correlation(
                self.hypers, xyz_m[rows] / self.anchor.span_m, known.xyz
            )
            light[rows] = np.tensordot(cross, weights, axes=1)
        return light

    def shade(self, xyz_m: Floats) -> Floats:
        """Return the chance of a shadow [n, LEDs], by a vote of the nearest training rows."""
        is_shadowed = self.screen.is_shadowed
        shade = np.zeros((len(xyz_m), len(is_shadowed)))
        if is_shadowed.any():
            ranks = range(1, min(8, len(self.data)) + 1)
            gap_m, rows = KDTree(self.data.xyz_m).query(xyz_m, ranks)
            weight = 1 / (gap_m + 1e-3 * self.anchor.span_m) ** 2
            weight /= weight.sum(axis=1, keepdims=True)
            for led in np.flatnonzero(is_shadowed.any(axis=1)):
                shade[:, led] = (weight * is_shadowed[led, rows]).sum(axis=1)
        return np.minimum(shade, 0.9)

    def noise(self, xyz_m: Floats, axes: Floats) -> Floats:
        """Return the variance [LEDs, n] of a usual reading about the true light."""
        metered = np.median(self.data.variance, axis=0)[:, None]
        return metered + Linearised.of(self.anchor, xyz_m, axes).noise(self.hypers)

    def mean(self, xyz_m: Floats, axes: Floats) -> Floats:
        """Return the light [LEDs, n] at poses, without shadows."""
        at = Linearised.of(self.anchor, xyz_m, axes)
        mean = at.mean + np.einsum("lnp,lp->ln", at.jacobian, self.regression.solution.safe_step)
        for led, (cross, _) in enumerate(self._covariances(at, self.regression.at)):
            mean[led] += cross @ self._weights[led]
        return mean

    def predict(self, xyz_m: Floats, axes: Floats) -> tuple[Floats, Floats]:
        """Return the light's mean and variance [LEDs, n] at poses, without noise or shadows."""
        at = Linearised.of(self.anchor, xyz_m, axes)
        mean = at.mean + np.einsum("lnp,lp->ln", at.jacobian, self.regression.solution.safe_step)
        variance = np.empty_like(mean)
        for led, (cross, prior) in enumerate(self._covariances(at, self.regression.at)):
            mean[led] += cross @ self._weights[led]
            left, right = self._explained(led, at, cross)
            variance[led] = prior + np.einsum("nk,nk->n", left, right)
        return mean, np.maximum(variance, 0.0)

    def covariance(self, xyz_m: Floats, axes: Floats) -> Floats:
        """Return each LED's posterior covariance [LEDs, n, n] among poses."""
        at = Linearised.of(self.anchor, xyz_m, axes)
        walls = priors.wall_covariance(self.hypers, at.walls, at.walls)
        covariance = self.anchor.level[:, None, None] ** 2 * walls
        for led, (cross, _) in enumerate(self._covariances(at, self.regression.at)):
            left, right = self._explained(led, at, cross)
            covariance[led] += priors.beam_covariance(self.hypers, at.beams[led], at.beams[led])
            covariance[led] += left @ right.T
        return covariance

    def _explained(self, led: int, at: Linearised, cross: Floats) -> tuple[Floats, Floats]:
        """Return two factors [n, k] of what the data add to the processes' prior covariance."""
        solution, conditioned = self.regression.solution, self.regression.conditioned[led]
        slopes = at.jacobian[led] - cross @ conditioned.weights[:, :-1]
        block = blocks(solution.covariance, solution.places[[led]])[0]
        left = np.hstack([-(cross @ conditioned.shrinkage), slopes @ block])
        return left, np.hstack([cross, slopes])

    def _covariances(self, at: Linearised, known: Linearised) -> Iterator[tuple[Floats, Floats]]:
        """Yield each LED's prior covariance with the weighted rows [n, m], and variance [n]."""
        walls = priors.wall_covariance(self.hypers, at.walls, known.walls.take(self.rows))
        wall_variance = priors.wall_variance(self.hypers, at.walls)
        for level, asked, beam in zip(self.anchor.level**2, at.beams, known.beams, strict=True):
            cross, weighted = level * walls, beam.take(self.rows)
            for rows in _chunks(len(cross)):
                cross[rows] += priors.beam_covariance(self.hypers, asked.take(rows), weighted)
            yield cross, level * wall_variance + priors.beam_variance(self.hypers, asked)


def _plausible(physics: Physics, data: Observations) -> Bools:
    _, screened = learning.review(physics, data, learning.rough_expectation(physics, data))
    return ~screened.wrong_rows(data)


def _chunks(count: int) -> Iterator[slice]:
    """Split rows into pieces whose kernel matrices stay in the processor's cache."""
    return (slice(first, first + _CHUNK) for first in range(0, count, _CHUNK))
