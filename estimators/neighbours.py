"""Nearest fingerprints."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from estimators.fingerprinting import Fingerprinting
from estimators.intake import Mended
from estimators.readings import Readings
from estimators.settings import Count
from optics.arrays import Floats


@dataclass(eq=False, repr=False)
class Neighbours(Fingerprinting):
    """Average the positions of the nearest RSS vectors by L1, weighted by 1 / distance."""

    leds: ArrayLike | None = None
    neighbours: Count = 3

    rss_: Floats = field(init=False)
    room_xyz_m_: Floats = field(init=False)
    _tree: KDTree | None = field(init=False, default=None)

    def _learn(self, mended: Mended, readings: Readings, room_xyz_m: Floats) -> None:
        self.rss_, self.room_xyz_m_ = self._levels.rss(mended.signatures), room_xyz_m
        self._tree = None

    def _solve(self, mended: Mended, readings: Readings) -> Floats:
        if self._tree is None:
            self._tree = KDTree(self.rss_)
        ranks = range(1, min(self.neighbours, len(self.rss_)) + 1)
        distance, rows = self._tree.query(self._levels.rss(mended.signatures), ranks, p=1)
        weight = (distance[:, :1] + 1e-300) / (distance + 1e-300)
        weight /= weight.sum(axis=1, keepdims=True)
        return np.einsum("nk,nkj->nj", weight, self.room_xyz_m_[rows])
