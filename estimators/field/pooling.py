"""Turn the trials of one reading into a fix, its covariance and its flags."""

import math

from estimators.field import trials as t
from estimators.field.compiling import helper
from estimators.field.descent import misfit_limit
from estimators.fixes import FixFlag
from optics.arrays import Floats

_TOO_FEW_LEDS, _NO_FIT = int(FixFlag.TOO_FEW_LEDS), int(FixFlag.NO_FIT)
_AMBIGUOUS, _LED_LEFT_OUT = int(FixFlag.AMBIGUOUS), int(FixFlag.LED_LEFT_OUT)
_CLOSE_CALL = 6.0
"""Odds of twenty to one."""
_TAILS, _SURENESS, _CURVATURE = 1.08, 10.0, 4.0
_NEAREST_RIVAL = 0.05
"""Of the span."""


@helper
def cheapest(trials: Floats, count: int) -> int:
    best = 0
    for index in range(count):
        if trials[index, t.COST] < trials[best, t.COST]:
            best = index
    return best


@helper
def _widening(trial: Floats) -> float:
    """Return by how much to widen a Gaussian covariance, since real errors have long tails."""
    spare = max(trial[t.SPARE], 0.0)
    if trial[t.ADDED_NOISE]:  # About what Student's distribution asks of an estimated noise.
        return math.exp(3.8 / max(spare, 2.0)) * max(trial[t.MISFIT] / (spare + 1), 1.0)
    return _TAILS * (_SURENESS + trial[t.MISFIT]) / (_SURENESS + spare)


@helper
def _is_elsewhere(one: Floats, other: Floats, span_m: float) -> bool:
    """Say whether two trials lie apart, and over three sigmas apart along the line between."""
    gap_m2 = spread_m4 = 0.0
    for i in range(3):
        gap_m2 += (one[i] - other[i]) ** 2
        for j in range(3):
            variance = one[t.COVARIANCE + 3 * i + j] + other[t.COVARIANCE + 3 * i + j]
            spread_m4 += (one[i] - other[i]) * (one[j] - other[j]) * variance
    return gap_m2 > (_NEAREST_RIVAL * span_m) ** 2 and gap_m2**2 > 9 * spread_m4


@helper
def pool(setting: t.Setting, trials: Floats, count: int, answer: Floats) -> int:
    """Average the trials at the best place by their evidence. Every trial widens the region."""
    best = trials[cheapest(trials, count)]
    for column in range(len(answer)):
        answer[column] = 0.0 if t.COVARIANCE <= column < t.MISFIT else best[column]
    answer[t.MARGIN], here, total = math.inf, 0.0, 0.0
    for index in range(count):
        trial = trials[index]
        weight = math.exp((best[t.COST] - trial[t.COST]) / 2)
        if _is_elsewhere(trial, best, setting.span_m):
            answer[t.MARGIN] = min(answer[t.MARGIN], trial[t.COST] - best[t.COST])
        elif weight > 1e-6:
            here += weight
            for i in range(3):
                answer[i] += weight / here * (trial[i] - answer[i])
    for index in range(count):
        trial = trials[index]
        weight = math.exp((best[t.COST] - trial[t.COST]) / 2) if count > 1 else 1.0
        if weight > 0.01:
            total, widening = total + weight, _widening(trial)
            for i in range(3):
                for j in range(3):
                    at = t.COVARIANCE + 3 * i + j
                    apart = (trial[i] - answer[i]) * (trial[j] - answer[j])
                    answer[at] += weight / total * (widening * trial[at] + apart - answer[at])
    # A long region is also bent, which thickens it.
    spread_m2 = best[t.COVARIANCE] + best[t.COVARIANCE + 4] + best[t.COVARIANCE + 8]
    blur_m2 = setting.errors.jitter_m2 + min(
        _CURVATURE * (spread_m2 / setting.span_m) ** 2, spread_m2
    )
    for i in range(3):
        for j in range(3):
            free = (i == j) - setting.space[t.FLAT + i, j]
            answer[t.COVARIANCE + 3 * i + j] += blur_m2 * free
    return (
        _TOO_FEW_LEDS * (best[t.TELLING] < setting.dimensions)
        + _NO_FIT * (best[t.FAR_FETCHED] > 0 or best[t.MISFIT] > misfit_limit(best[t.SPARE], 4.5))
        + _AMBIGUOUS * (answer[t.MARGIN] < _CLOSE_CALL)
        + _LED_LEFT_OUT * (best[t.BLOCKED] > 0)
    )
