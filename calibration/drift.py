"""How the LEDs' brightness changed, from visits to the reference pose.

The visits are noisy, and their noise would pass into every corrected point. So the curve is the
simplest that they demand: none at all, a line, or a line with ever more bends. One curve is
fitted to all LEDs together, and then each LED may add its own.
"""

from collections.abc import Sequence

import numpy as np

from calibration.levels import Level, relative_series
from db.records import Drift
from optics.arrays import Floats

_COST_OF_A_KNOT = 9.0
"""In chi-square: a knot must earn three sigma."""
_MOST_KNOTS = 64
_PATIENCE = 2
"""Knots tried past the best so far, since a step earns nothing until it has one on each side."""


def fit_drift(visits: Sequence[Level], scatter: Floats) -> Drift:
    """Return each LED's gain against the first visit, at the curves' knots.

    `scatter` is the share by which each LED varies from one arrival to the next, beyond noise.
    """
    time_s, shares, weights = relative_series(visits)
    weights /= 1 + weights * np.square(scatter)
    pooled = weights.sum(axis=1)
    mean = (weights * shares).sum(axis=1) / np.fmax(pooled, 1e-12)
    common, rows = _simplest_curve(time_s, mean, pooled)
    own = [_simplest_curve(time_s, *led) for led in zip(shares.T - common, weights.T, strict=True)]
    gain = 1 + common[:, None] + np.transpose([curve for curve, _ in own])
    rows = sorted({*rows, *(row for _, knots in own for row in knots)})
    return Drift(time_s[rows], (gain / gain[0])[rows])


def _simplest_curve(time_s: Floats, values: Floats, weights: Floats) -> tuple[Floats, list[int]]:
    """Add knots where the fit is worst, for as long as that pays. Return the curve and knots."""
    best, least_cost = (np.zeros(len(values)), [0]), np.inf
    knots = [0]
    while len(knots) <= min(len(best[1]) + _PATIENCE, _MOST_KNOTS):
        basis = np.transpose([np.interp(time_s, time_s[knots], hat) for hat in np.eye(len(knots))])
        weighted = basis.T * weights
        # The ridge holds a knot at no change where nothing was heard near it.
        curve = basis @ np.linalg.solve(weighted @ basis + np.eye(len(knots)), weighted @ values)
        misfit = weights * np.square(values - curve)
        if (cost := misfit.sum() + _COST_OF_A_KNOT * len(knots)) < least_cost:
            best, least_cost = (curve, knots), cost
        if len(knots) == len(values):
            break
        misfit[knots] = -1.0
        knots = sorted([*knots, int(misfit.argmax()) if len(knots) > 1 else len(values) - 1])
    return best
