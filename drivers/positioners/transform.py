"""Fit the gantry-to-room transform to points that were measured in both."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from drivers.positioners.kinematics import MM_PER_M
from optics.arrays import Floats
from optics.errors import InputError
from optics.pose import attitude_of

_THIN = 0.05
"""Points that spread this little in one direction, against their widest, say nothing of it."""
_SCALE_ROUNDS = 200
_SCALES = 0.8, 1.25


@dataclass(frozen=True)
class TransformFit:
    """The keys of `[positioner]`, and what they leave unexplained."""

    origin_m: Floats
    rotation_deg: Floats
    scale: Floats
    residuals_m: Floats
    """Measured less fitted, [points, 3] in room axes."""
    is_flat: bool
    """The points share one machine Z, so +Z was taken to be up."""

    @property
    def misses_m(self) -> Floats:
        return np.linalg.norm(self.residuals_m, axis=1)


def fit_transform(machine_mm: Floats, room_xyz_m: Floats, fits_scale: bool = False) -> TransformFit:
    """Fit points [n, 3] by least squares: rotation, shift, reversed axes and perhaps scales."""
    if len(np.unique(machine_mm, axis=0)) < 3 + fits_scale:
        raise InputError(f"this fit needs {3 + fits_scale} different points or more")
    machine, room = (each - each.mean(axis=0) for each in (machine_mm / MM_PER_M, room_xyz_m))
    _, spreads, directions = np.linalg.svd(machine, full_matrices=False)
    if spreads[1] < _THIN * spreads[0]:
        raise InputError("the points lie nearly on one line; add one well to its side")
    is_flat = bool(spreads[2] < _THIN * spreads[1])
    if is_flat and abs(directions[2, 2]) < 0.9:
        raise InputError("the points lie nearly in one steep plane; add one well off it")
    ratio = np.linalg.norm(room) / np.linalg.norm(machine)
    if not _SCALES[0] < ratio < _SCALES[1]:
        raise InputError(
            f"distances in the room are {ratio:.3g} times the machine's; machine columns are in "
            "mm and room columns in m, unless their headers give a unit"
        )
    stretch = np.ones(3)
    is_scaled = np.array([True, True, not is_flat]) & fits_scale
    for _ in range(_SCALE_ROUNDS * fits_scale):
        along = ((room @ _best_turn(machine * stretch, room, is_flat)) * machine).sum(axis=0)
        stretch[is_scaled] = along[is_scaled] / (machine**2).sum(axis=0)[is_scaled]
    turn = _best_turn(machine * stretch, room, is_flat)
    # Of the ways to split it into reversed axes and a rotation, take the smallest rotation.
    splits = (np.array(signs) for signs in product((1.0, -1.0), repeat=3))
    signs = max(splits, key=lambda each: (np.linalg.det(turn * each) > 0, np.trace(turn * each)))
    to_room = turn * stretch
    origin_m = room_xyz_m.mean(axis=0) - to_room @ machine_mm.mean(axis=0) / MM_PER_M
    residuals_m = room - machine @ to_room.T
    return TransformFit(origin_m, attitude_of(turn * signs), stretch * signs, residuals_m, is_flat)


def _best_turn(machine: Floats, room: Floats, is_flat: bool) -> Floats:
    """Solve the orthogonal Procrustes problem, in which a mirror image is allowed."""
    left, _, right = np.linalg.svd(room.T @ machine)
    if is_flat and (left @ right)[2, 2] < 0:
        left[:, 2] *= -1
    return np.asarray(left @ right)
