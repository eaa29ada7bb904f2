"""Axis-aligned boxes in room coordinates."""

from itertools import product
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import model_validator

from optics.arrays import Bools, Floats
from optics.settings import Table, Vector3


class Box(Table):
    """The space between two corners, in metres. It may be flat along any axis."""

    min: Vector3
    max: Vector3

    @model_validator(mode="after")
    def _check_corners(self) -> Self:
        for axis, low, high in zip("xyz", self.min, self.max, strict=True):
            if low > high:
                raise ValueError(f"min {axis} ({low:g}) is above max {axis} ({high:g})")
        return self

    @property
    def size_m(self) -> Floats:
        return np.subtract(self.max, self.min)

    def contains(self, room_xyz_m: ArrayLike, margin_m: float = 1e-9) -> Bools:
        """Say which points [..., 3] lie in the box grown by a margin."""
        points = np.asarray(room_xyz_m, dtype=float)
        above = points >= np.subtract(self.min, margin_m)
        return np.asarray((above & (points <= np.add(self.max, margin_m))).all(axis=-1))

    def blocks(self, start_xyz_m: ArrayLike, end_xyz_m: ArrayLike, margin_m: float = 0.0) -> Bools:
        """Say which straight segments touch the box grown by a margin; ends broadcast [..., 3]."""
        start = np.asarray(start_xyz_m, dtype=float)
        step = np.asarray(end_xyz_m, dtype=float) - start
        low = np.subtract(self.min, margin_m) - start
        high = np.add(self.max, margin_m) - start
        is_parallel = np.abs(step) < 1e-15
        step = np.where(is_parallel, 1.0, step)
        to_low, to_high = low / step, high / step
        always = np.where((low <= 0) & (high >= 0), np.inf, -np.inf)
        enters = np.where(is_parallel, -always, np.minimum(to_low, to_high)).max(axis=-1)
        leaves = np.where(is_parallel, always, np.maximum(to_low, to_high)).min(axis=-1)
        return np.asarray(np.maximum(enters, 0.0) <= np.minimum(leaves, 1.0))


def corners(points: ArrayLike) -> Floats:
    """Return the corners [8, 3] of the bounding box of points [n, 3], the lowest first."""
    points = np.asarray(points)
    ends = points.min(axis=0), points.max(axis=0)
    return np.array(list(product(*zip(*ends, strict=True))), dtype=float)
