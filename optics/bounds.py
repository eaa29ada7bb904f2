"""The least error that any unbiased estimator of position can have."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from optics.arrays import Floats

_STEP_M = 1e-3
_STEP_DEG = 0.02
_UNKNOWN_M = 1e3
"""The sigma given to a direction about which the readings say nothing."""


def cramer_rao(
    whitened: Callable[[Floats, Floats], Floats],
    room_xyz_m: Floats,
    attitude_deg: ArrayLike,
    tilt_sigma_deg: ArrayLike = 0.0,
    is_planar: bool = False,
) -> Floats:
    """Return the Cramér-Rao bound [n, 3, 3] on the covariance of position, in square metres.

    `whitened` maps positions and attitudes [n, 3] to the means of independent Gaussian readings,
    each divided by its sigma. Roll and pitch are unknown but for a prior of `tilt_sigma_deg`:
    one number or a pair, where 0 means known.
    """
    poses = np.hstack(np.broadcast_arrays(room_xyz_m, attitude_deg))
    here = whitened(poses[:, :3], poses[:, 3:])

    def slope(axis: int, step: float) -> Floats:
        shift = step * np.eye(6)[axis]
        ahead, behind = (
            whitened(p[:, :3], p[:, 3:]) - here for p in (poses + shift, poses - shift)
        )
        # A shadow's edge within one step is a jump, which must not count as information.
        is_jump = np.abs(ahead + behind) > np.abs(ahead - behind) / 2
        gentler = np.where(np.abs(ahead) < np.abs(behind), ahead, -behind)
        return np.where(is_jump, gentler, (ahead - behind) / 2) / step

    axes = 2 if is_planar else 3
    slopes = [slope(axis, _STEP_M) for axis in range(axes)]
    priors = [_UNKNOWN_M] * axes
    for axis, sigma_deg in enumerate(np.broadcast_to(tilt_sigma_deg, 2), start=3):
        if sigma_deg:
            slopes.append(slope(axis, _STEP_DEG))
            priors.append(sigma_deg)
    jacobian = np.stack(slopes, axis=-1)
    information = jacobian.swapaxes(1, 2) @ jacobian + np.diag(np.power(priors, -2.0))
    covariance = np.zeros((len(poses), 3, 3))
    covariance[:, :axes, :axes] = np.linalg.inv(information)[:, :axes, :axes]
    return covariance
