"""The space that the training rows cover, and grids over it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from optics.arrays import Floats, Ints

_FLAT = 0.001
"""Rows that spread less than this share of the LEDs' distance lie in a plane or on a line."""
_FEWEST_PLACES = 4
"""Fewer places than this lie in a plane or on a line by chance."""


@dataclass(frozen=True)
class Space:
    """Where the training rows lie: in a volume, in a plane or on a line."""

    low_m: Floats
    high_m: Floats
    gap_m: Floats
    """[3]: how far past the outermost rows the space may well go on."""
    centre_m: Floats
    flat: Floats
    """[3, 3]: the projector onto the directions along which they do not spread."""
    span_m: float
    """A typical distance to the nearest LEDs."""

    @classmethod
    def of(cls, xyz_m: Floats, span_m: float) -> Self:
        median_m, places = np.median(xyz_m, axis=0), len(np.unique(xyz_m, axis=0))
        # A quantile, so that a few mistyped positions do not turn a plane into a volume.
        is_flat = np.quantile(np.abs(xyz_m - median_m), 0.95, axis=0) < 2 * _FLAT * span_m
        is_flat[:2] &= places >= _FEWEST_PLACES
        xyz_m = np.where(is_flat, median_m, xyz_m)
        centre_m = np.where(is_flat, median_m, xyz_m.mean(axis=0))
        flat, margin_m = np.diag(is_flat.astype(float)), span_m / 2 * ~is_flat
        if places >= _FEWEST_PLACES:
            centred = (xyz_m - centre_m)[:, ~is_flat]
            variances, directions = np.linalg.eigh(centred.T @ centred / len(centred))
            slanted = directions[:, variances < (_FLAT * span_m) ** 2]
            flat[np.ix_(~is_flat, ~is_flat)], margin_m = slanted @ slanted.T, np.zeros(3)
        low_m, high_m = xyz_m.min(axis=0) - margin_m, xyz_m.max(axis=0) + margin_m
        per_side = places ** (1 / max(3 - round(flat.trace()), 1))
        return cls(low_m, high_m, (high_m - low_m) / (2 * per_side), centre_m, flat, span_m)

    @property
    def dimensions(self) -> int:
        return 3 - round(self.flat.trace())

    def padded_box_m(self) -> tuple[Floats, Floats]:
        return self.low_m - self.gap_m, self.high_m + self.gap_m

    def project(self, xyz_m: Floats) -> Floats:
        """Move points [n, 3] onto the plane or the line."""
        return xyz_m - (xyz_m - self.centre_m) @ self.flat


def grid_shape(size_m: Floats, nodes: int) -> Ints:
    """Share out nodes so that the cells are about cubic; a flat axis gets one."""
    shape, left = np.ones(3, dtype=np.int64), float(nodes)
    axes = [axis for axis in np.argsort(size_m) if size_m[axis] > 0]
    for index, axis in enumerate(axes):
        cell_m = (size_m[axes[index:]].prod() / left) ** (1 / (len(axes) - index))
        shape[axis] = np.clip(round(size_m[axis] / cell_m), 2, 400)
        left /= shape[axis]
    return shape


def grid(low_m: Floats, high_m: Floats, shape: Ints) -> Floats:
    """Return the nodes [n, 3] of a box, corners included, with z running fastest."""
    axes = map(np.linspace, low_m, high_m, shape, strict=True)
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3)


def farthest_rows(points: Floats, count: int) -> Ints:
    """Choose rows out to the very edges, each as far as can be from those before it."""
    if count >= len(points):
        return np.arange(len(points))
    rows = np.zeros(count, dtype=np.int64)
    gap = np.full(len(points), np.inf)
    for index in range(1, count):
        offset = points - points[rows[index - 1]]
        gap = np.minimum(gap, np.einsum("ij,ij->i", offset, offset))
        gap[rows[index - 1]] = -1.0
        rows[index] = gap.argmax()
    return rows
