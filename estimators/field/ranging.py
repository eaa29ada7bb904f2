"""Calibrate range differences: where each LED's signal starts, its delay and its noise."""

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.distance import cdist

from optics.arrays import Floats

_UNTRIED_M = 0.02
"""The sigma of a range that training never met."""
_MOST_ROWS = 500


def fit_anchors(
    range_diff_m: Floats | None, xyz_m: Floats, leds_m: Floats, doubt_m: Floats
) -> Floats:
    """Return `Setting.anchors`, starting from LED positions and their sigmas [LEDs, 3]."""
    count = len(leds_m)
    anchors = np.column_stack([leds_m, np.zeros(count), np.full(count, _UNTRIED_M**2)])
    if range_diff_m is None:
        return anchors
    rows = np.flatnonzero(~np.isnan(range_diff_m[:, 1:]).all(axis=1))
    rows = np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]
    if len(rows) < 3:
        return anchors
    measured_m, xyz_m = range_diff_m[rows, 1:], xyz_m[rows]

    def misses_m(unknowns: Floats) -> Floats:
        own = unknowns.reshape(count, 4)
        ranges_m = cdist(xyz_m, leds_m + own[:, :3]) + own[:, 3]
        return measured_m - (ranges_m[:, 1:] - ranges_m[:, :1])

    misses = np.ma.masked_invalid(misses_m(np.zeros(4 * count)))
    medians_m = np.ma.median(misses, axis=0)
    sigma_m = 1.48 * float(np.ma.median(np.abs(misses - medians_m))) + 1e-4
    delays_m = np.append(0.0, medians_m.filled(0.0))
    # A delay that the rows do not clearly show is taken to be the nothing that zeroing leaves.
    delay_doubt_m = np.maximum(np.abs(delays_m), 0.1 * sigma_m)
    prior_m = np.column_stack([doubt_m, delay_doubt_m]).ravel()
    unknowns = least_squares(
        lambda x: np.append(np.nan_to_num(misses_m(x)) / sigma_m, x / prior_m),
        np.column_stack([np.zeros((count, 3)), delays_m]).ravel(),
        loss="huber",
        f_scale=2.5,
        x_scale=prior_m,
    ).x
    anchors[:, :4] += unknowns.reshape(count, 4)
    left_m = np.ma.masked_invalid(np.clip(misses_m(unknowns), -4 * sigma_m, 4 * sigma_m))
    # The first LED's noise is in every difference.
    moments = np.ma.dot(left_m.T, left_m).filled(0.0) + 3 * sigma_m**2 * np.eye(count - 1)
    is_heard = 1.0 - np.ma.getmaskarray(left_m)
    moments /= is_heard.T @ is_heard + 2
    off_diagonal = (moments.sum() - moments.trace()) / max((count - 1) * (count - 2), 1)
    common = np.clip(off_diagonal, 0.01 * sigma_m**2, 0.9 * moments.diagonal().min())
    anchors[:, 4] = np.append(common, moments.diagonal() - common)
    return anchors
