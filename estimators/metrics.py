"""How far fixes are from the truth."""

import numpy as np
from scipy.special import chdtri

from estimators.fixes import Fixes, FixFlag
from optics.arrays import Bools, Floats
from optics.pose import wrap_deg

DOUBTS = FixFlag.OUTSIDE | FixFlag.TOO_FEW_LEDS | FixFlag.NO_FIT | FixFlag.AMBIGUOUS | FixFlag.LOST
"""The flags that question the position itself."""


def errors_m(fixes: Fixes, room_xyz_m: Floats) -> Floats:
    """Return each fix's distance from the truth."""
    return np.linalg.norm(fixes.position - room_xyz_m, axis=1)


def is_covered(offset_m: Floats, covariance: Floats, probability: float = 0.95) -> Bools:
    """Say which offsets [n, 3] lie in their fixes' regions, along the axes that are not fixed."""
    variances, axes = np.linalg.eigh(covariance)
    is_free = variances > 1e-9 * variances[:, -1:]
    along = np.einsum("nij,ni->nj", axes, offset_m)
    distance = np.where(is_free, along**2 / np.where(is_free, variances, 1.0), 0.0).sum(axis=1)
    return distance <= chdtri(np.arange(1, 4), 1 - probability)[is_free.sum(axis=1) - 1]


def score(fixes: Fixes, room_xyz_m: Floats, attitude_deg: Floats | None = None) -> dict[str, float]:
    """Summarise the errors of every fix, flagged or not."""
    offset_m = fixes.position - room_xyz_m
    error_m = errors_m(fixes, room_xyz_m)
    horizontal_m = np.hypot(offset_m[:, 0], offset_m[:, 1])
    scores = {
        "mean_m": error_m.mean(),
        "median_m": np.median(error_m),
        "p90_m": np.percentile(error_m, 90),
        "p95_m": np.percentile(error_m, 95),
        "rmse_m": np.sqrt(np.mean(error_m**2)),
        "max_m": error_m.max(),
        "horizontal_mean_m": horizontal_m.mean(),
        "horizontal_p95_m": np.percentile(horizontal_m, 95),
        "flagged": np.mean(fixes.flags & int(DOUBTS) != 0),
    }
    for axis, offsets in zip("xyz", offset_m.T, strict=True):
        scores[f"{axis}_mean_m"] = np.abs(offsets).mean()
        scores[f"{axis}_rmse_m"] = np.sqrt(np.mean(offsets**2))
    if fixes.covariance is not None:
        is_known = np.isfinite(fixes.covariance).all(axis=(1, 2))
        if is_known.any():
            scores["coverage_95"] = is_covered(
                offset_m[is_known], fixes.covariance[is_known]
            ).mean()
    if fixes.attitude_deg is not None and attitude_deg is not None:
        error_deg = np.abs(wrap_deg(fixes.attitude_deg - attitude_deg))
        for angle, errors in zip(("roll", "pitch", "yaw"), error_deg.T, strict=True):
            if np.isfinite(errors).any():
                scores[f"{angle}_mean_deg"] = np.nanmean(errors)
    return {name: float(value) for name, value in scores.items()}
