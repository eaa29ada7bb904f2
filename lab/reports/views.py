"""Flat views of the room, and values gathered by place so that any number can be drawn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, MaxNLocator

from optics.arrays import Floats, Ints

_FLAT_SHARE = 0.03
_LEAST_SPAN_M = 0.01
_CELLS = 110
_MOST_DOTS = 500


@dataclass(frozen=True)
class View:
    """A rectangle of the room, seen along one axis and drawn to scale."""

    axes: tuple[int, int]
    low_m: Floats
    high_m: Floats

    @classmethod
    def around(cls, room_xyz_m: Floats, axes: tuple[int, int] = (0, 1)) -> Self:
        """Frame some points, with a margin, in a shape that suits a panel."""
        seen = room_xyz_m[:, axes] if len(room_xyz_m) else np.zeros((1, 2))
        low, high = seen.min(axis=0), seen.max(axis=0)
        size = high - low
        size += 0.1 * size.max() if size.max() > _LEAST_SPAN_M else 1.0
        size = np.maximum(size, [size[1] / 1.3, size[0] * 0.3])
        return cls(axes, (low + high - size) / 2, (low + high + size) / 2)

    @property
    def size_m(self) -> Floats:
        return self.high_m - self.low_m

    @property
    def aspect(self) -> float:
        return float(self.size_m[1] / self.size_m[0])

    @property
    def labels(self) -> list[str]:
        return [f"{'xyz'[axis]} (m)" for axis in self.axes]

    def project(self, room_xyz_m: Floats) -> Floats:
        """Return the two coordinates [2, points]."""
        return np.reshape(room_xyz_m, (-1, 3))[:, self.axes].T

    def frame(self, axes: Axes, ticks: int) -> None:
        xlim, ylim = zip(self.low_m, self.high_m, strict=True)
        axes.set(xlim=xlim, ylim=ylim, aspect="equal")
        for axis, count in ((axes.xaxis, ticks), (axes.yaxis, round(ticks * self.aspect))):
            axis.set_major_locator(FixedLocator(_inner_ticks(*axis.get_view_interval(), count)))


def is_volume(room_xyz_m: Floats) -> bool:
    """Say whether points spread along all three axes."""
    return not _is_flat(room_xyz_m).any()


def main_axes(room_xyz_m: Floats) -> tuple[int, int]:
    """Look from above, unless the points lie in an upright plane."""
    flat_x, flat_y, flat_z = _is_flat(room_xyz_m)
    return (0, 1) if flat_z or not (flat_x or flat_y) else (0, 2) if flat_y else (1, 2)


def thinned(count: int, most: int) -> slice:
    """Take evenly spaced rows."""
    return slice(None, None, max(1, -(-count // most)))


class Places:
    """Some rows, pooled in small square cells of a view."""

    def __init__(self, view: View, room_xyz_m: Floats, rows: Ints):
        self.view, self._rows = view, rows
        self._cell_m = view.size_m.max() / _CELLS
        seen = view.project(room_xyz_m[rows])
        across, up = ((seen.T - view.low_m) // self._cell_m).T
        _, self._place, counts = np.unique(
            up * (_CELLS + 1) + across, return_inverse=True, return_counts=True
        )
        self.centres_m = np.array([np.bincount(self._place, each) / counts for each in seen])
        """[2, places]."""

    def __len__(self) -> int:
        return self.centres_m.shape[1]

    @property
    def are_dense(self) -> bool:
        return len(self) > _MOST_DOTS

    def mean(self, values: Floats) -> Floats:
        """Average each place's values; NaN where it has none."""
        values = values[self._rows]
        is_known = np.isfinite(values)
        sums = np.bincount(self._place, np.where(is_known, values, 0))
        counts = np.bincount(self._place, is_known)
        return sums / np.where(counts, counts, np.nan)

    @cached_property
    def pixels(self) -> Ints:
        """Each pixel's nearest place, or `len(self)` where none is near. Nothing is smoothed."""
        from scipy.spatial import KDTree

        tree = KDTree(self.centres_m.T)
        reach_m = 1.3 * np.median(tree.query(self.centres_m.T, k=5)[0][:, -1])
        counts = np.round(2 * self.view.size_m / self._cell_m).astype(int)
        shares = np.meshgrid(*((np.arange(count) + 0.5) / count for count in counts))
        pixels_m = self.view.low_m + np.stack(shares, axis=-1) * self.view.size_m
        return tree.query(pixels_m, distance_upper_bound=reach_m)[1]


def _inner_ticks(low: float, high: float, count: int) -> list[float]:
    """Keep ticks off the edges, where a neighbouring panel's labels would run into them."""
    margin = 0.035 * (high - low)
    ticks = MaxNLocator(max(count, 2), steps=[1, 2, 5, 10]).tick_values(low, high)
    return [tick for tick in ticks if low + margin <= tick <= high - margin]


def _is_flat(room_xyz_m: Floats) -> np.ndarray:
    size_m = np.ptp(room_xyz_m, axis=0) if len(room_xyz_m) else np.zeros(3)
    return size_m <= max(_FLAT_SHARE * size_m.max(), _LEAST_SPAN_M)
