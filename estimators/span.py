"""The line, plane or volume in which training positions lie."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from optics.arrays import Floats

# An axis is flat when the positions' spread along it is small both ways: a surveyed floor is
# never quite level, and a desk rig's few centimetres of height are still a volume.
_FLAT_M = 0.02
_FLAT_SHARE = 0.02


@dataclass
class Span:
    origin: Floats
    """[3]: the positions' mean."""
    basis: Floats
    """[dimensions, 3]: orthonormal rows, along the room's own axes where those fit."""

    @classmethod
    def of(cls, room_xyz_m: Floats) -> Self:
        """Find the span of positions [n, 3]. It has at least one dimension."""
        origin = room_xyz_m.mean(axis=0)
        offsets = room_xyz_m - origin
        variance, axes = np.linalg.eigh(offsets.T @ offsets / len(offsets))
        spread_m = np.sqrt(np.maximum(variance, 0.0))
        axes = axes[:, spread_m >= min(_FLAT_M, _FLAT_SHARE * spread_m[-1])]
        if spread_m[-1] < 1e-9:
            return cls(origin, np.eye(3)[:1])
        projector = axes @ axes.T
        closest = np.sort(np.argsort(-np.diag(projector))[: axes.shape[1]])
        basis, triangle = np.linalg.qr(projector[:, closest])
        return cls(origin, (basis * np.sign(np.diag(triangle))).T)

    @property
    def dimensions(self) -> int:
        return len(self.basis)

    def inward(self, room_xyz_m: Floats) -> Floats:
        """Project positions [n, 3] to coordinates [n, dimensions]."""
        return (room_xyz_m - self.origin) @ self.basis.T

    def outward(self, coordinates: Floats) -> Floats:
        """Turn coordinates [n, dimensions] into positions [n, 3]."""
        return coordinates @ self.basis + self.origin
