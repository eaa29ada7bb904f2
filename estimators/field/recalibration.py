"""Update a field from a few fresh rows, on the belief that most LEDs have not changed.

Each LED has stayed as it was, or dimmed, and perhaps also moved or turned; the evidence decides.
The old rows are then carried over to the changed LEDs, so that all they taught is kept.
"""

from dataclasses import dataclass, replace

import numpy as np

from estimators.field import physics as p
from estimators.field.light import LightField
from estimators.field.observations import Observations
from estimators.field.posterior import Posterior
from estimators.field.regression import Linearised, invert
from estimators.field.trials import Errors
from estimators.readings import Readings
from optics.arrays import Bools, Floats
from optics.errors import InputError

FEWEST_ROWS, _MOST_ROWS = 3, 300
GAIN, SHIFT, TURN = 0, slice(1, 4), slice(4, 6)
"""Columns of `Changes.values`: a share of the old gain, metres, and radians towards +x and +y."""
DARK = 0.01
"""The least share of its gain that an LED keeps in the model."""

_PARAMETERS = np.r_[p.GAIN, p.POSITION, p.TILT]
_STORIES = (
    # Which of the columns changed, and -2 log of the odds against that.
    ([0, 0, 0, 0, 0, 0], 0.0),
    ([1, 0, 0, 0, 0, 0], 4.0),
    ([1, 1, 1, 1, 0, 0], 12.0),
    ([1, 0, 0, 0, 1, 1], 12.0),
    ([1, 1, 1, 1, 1, 1], 16.0),
)
_WRONG_READING_COST = 25.0
_REPEATABILITY = 0.002
"""A change of gain as small as this comes and goes with the room's temperature."""
_ROUNDS = 6


@dataclass(frozen=True)
class Changes:
    values: Floats
    """[LEDs, 6]; zero where there is no evidence of a change."""
    sigmas: Floats
    is_checked: Bools
    """[LEDs]: whether the fresh rows saw enough of it to tell."""
    is_explained: Bools
    """[LEDs]: whether the fresh rows agree with the changed LED."""
    variance: float
    """Relative: what the changes' uncertainty adds to the field's."""


def recalibrate(
    light: LightField, errors: Errors, readings: Readings, xyz_m: Floats
) -> tuple[LightField, Changes]:
    if len(xyz_m) < FEWEST_ROWS:
        raise InputError(f"recalibrating needs {FEWEST_ROWS} or more points, not {len(xyz_m)}")
    fresh = Observations.of(readings, xyz_m, light.receiver, light.unit)
    fresh = fresh.take(np.random.default_rng(0).permutation(len(fresh))[:_MOST_ROWS])
    changes = _find_changes(light.posterior, errors, fresh)
    return replace(light, posterior=_carried_over(light.posterior, changes.values)), changes


def _find_changes(posterior: Posterior, errors: Errors, fresh: Observations) -> Changes:
    physics, xyz_m, axes = posterior.physics, fresh.xyz_m, fresh.axes
    before = Linearised.of(physics, xyz_m, axes)
    expected = posterior.mean(xyz_m, axes)
    doubt = errors.model_scale * posterior.covariance(xyz_m, axes)
    doubt += _REPEATABILITY**2 * expected[:, :, None] * expected[:, None]
    noise = np.maximum(
        posterior.noise(xyz_m, axes), before.noise(posterior.hypers) + fresh.variance.T
    )
    is_used = fresh.is_usable.T & (posterior.shade(xyz_m).T < 0.05)
    # A reading at the floor tells only where the LED should have been well above it.
    is_used &= ~fresh.is_censored.T | (expected > 3 * fresh.rss.T)
    spreads = np.array([0.2, *[0.03 * physics.span_m] * 3, 0.1, 0.1])
    values, sigmas = np.zeros((2, len(expected), len(spreads)))
    is_explained, variances = np.ones(len(values), dtype=bool), np.zeros(len(values))
    for _ in range(_ROUNDS):
        gain = 1 + values[:, GAIN, None]
        at = Linearised.of(_changed(physics, values * (np.arange(6) != GAIN)), xyz_m, axes)
        shape = expected + at.mean - before.mean
        slopes = at.jacobian[..., _PARAMETERS] * gain[..., None]
        slopes[..., GAIN] = shape
        misses = fresh.rss.T - gain * shape + np.einsum("lnk,lk->ln", slopes, values)
        for led, rows in enumerate(map(np.flatnonzero, is_used)):
            if not len(rows):
                continue
            covariance = gain[led] ** 2 * doubt[led] + np.diag(noise[led])
            values[led], spread, is_explained[led] = _choose(
                slopes[led, rows] * spreads, misses[led, rows], covariance[np.ix_(rows, rows)]
            )
            values[led], spread = values[led] * spreads, spread * np.outer(spreads, spreads)
            sigmas[led] = np.sqrt(np.abs(spread.diagonal()))
            variances[led] = np.sum(slopes[led] @ spread * slopes[led]) / np.sum(shape[led] ** 2)
        values[:, GAIN] = np.maximum(values[:, GAIN], DARK - 1)
    is_checked = (is_used & (expected**2 > 25 * noise)).sum(axis=1) >= 2
    return Changes(values, sigmas, is_checked, is_explained, float(variances.mean()))


def _choose(slopes: Floats, misses: Floats, covariance: Floats) -> tuple[Floats, Floats, bool]:
    """Return the likeliest change in units of its prior, its covariance, and whether it fits."""
    candidates = []
    for changed, prior_cost in _STORIES:
        rows, cost = np.arange(len(misses)), prior_cost
        for _ in range(1 + min(len(misses) // 5, 10)):
            design = slopes[rows] * changed
            total = covariance[np.ix_(rows, rows)] + design @ design.T
            inverse = invert(total)
            alpha = inverse @ misses[rows]
            misfit = float(alpha @ misses[rows])
            spread = np.diag(changed) - design.T @ inverse @ design
            fits = misfit < (np.sqrt(len(rows)) + 4) ** 2
            evidence = cost + misfit + np.linalg.slogdet(total)[1]
            candidates.append((evidence, design.T @ alpha, spread, fits))
            worst = np.argmax(alpha**2 / inverse.diagonal())
            cost += _WRONG_READING_COST + np.log(covariance[rows[worst], rows[worst]])
            rows = np.delete(rows, worst)
    return min(candidates, key=lambda candidate: candidate[0])[1:]


def _changed(physics: p.Physics, values: Floats) -> p.Physics:
    own = physics.own.copy()
    own[:, p.GAIN] += np.log1p(values[:, GAIN])
    own[:, p.TILT] += values[:, TURN]
    return replace(physics, own=own, surveyed_m=physics.surveyed_m + values[:, SHIFT])


def _carried_over(posterior: Posterior, values: Floats) -> Posterior:
    """Return the posterior that the old rows would have given with the changed LEDs."""
    data, gain = posterior.data, 1 + values[:, GAIN]
    anchor = _changed(posterior.anchor, values)
    old, new = posterior.regression.at, Linearised.of(anchor, data.xyz_m, data.axes)
    was, now = (np.where(posterior.screen.is_shadowed, at.diffuse, at.mean).T for at in (old, new))
    rss = np.where(data.is_censored, gain * data.rss, now + gain * (data.rss - was))
    data = replace(data, rss=rss * data.is_usable)
    return Posterior.given(data, anchor, posterior.spreads, posterior.hypers)
