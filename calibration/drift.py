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
_MOST_SPANS = 64


def fit_drift(visits: Sequence[Level]) -> Drift:
    """Return each LED's gain against the first visit, at the curves' knots."""
    time_s, shares, weights = relative_series(visits)
    spans = [2**n for n in range(_MOST_SPANS.bit_length()) if 2**n < len(time_s) - 1]
    spans.append(min(len(time_s) - 1, _MOST_SPANS))
    knots = [_knots(time_s, count) for count in spans]
    bases = [np.ones((len(time_s), 1)), *(_hats(time_s, each) for each in knots)]
    pooled = weights.sum(axis=1)
    common = _simplest_curve(bases, (weights * shares).sum(axis=1) / np.fmax(pooled, 1e-12), pooled)
    own = [_simplest_curve(bases, *led) for led in zip(shares.T - common, weights.T, strict=True)]
    gain = 1 + common[:, None] + np.transpose(own)
    is_knot = np.isin(time_s, np.concatenate(knots))
    return Drift(time_s[is_knot], (gain / gain[0])[is_knot])


def _knots(time_s: Floats, spans: int) -> Floats:
    return time_s[np.arange(spans + 1) * (len(time_s) - 1) // max(spans, 1)]


def _hats(time_s: Floats, knots_s: Floats) -> Floats:
    return np.transpose([np.interp(time_s, knots_s, unit) for unit in np.eye(len(knots_s))])


def _simplest_curve(bases: list[Floats], values: Floats, weights: Floats) -> Floats:
    best, least_cost = np.zeros(len(values)), np.inf
    for basis in bases:
        if (cost := _COST_OF_A_KNOT * basis.shape[1]) >= least_cost:
            break
        weighted = basis.T * weights
        # The ridge holds a knot at no change where nothing was heard near it.
        normal = weighted @ basis + np.eye(basis.shape[1])
        curve = basis @ np.linalg.solve(normal, weighted @ values)
        if (cost := cost + weights @ np.square(values - curve)) < least_cost:
            best, least_cost = curve, cost
    return best
