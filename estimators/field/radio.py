"""Locate on a radio map, by weighing candidates scattered among the training places."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist

from estimators.blocks import blocks
from estimators.field.radio_map import Places, RadioMap
from estimators.field.regression import factorise
from estimators.fixes import Fixes, FixFlag
from estimators.levels import Levels
from estimators.readings import Readings
from estimators.span import Span
from optics.arrays import Floats

_DB_PER_NEPER = 10 / np.log(10)
_CANDIDATES = 4000
_SCATTER = 0.6
"""Of the gap between places."""
_TAILS = 20
"""Student's degrees of freedom."""
_HEARING_WEIGHT = 0.4
"""Transmitters drop out together, so each silence counts for less than one observation."""
_WIDENING = 2.0
"""Of the covariance: a map's errors last from one reading to the next, and have long tails."""
_MOST_FLOORS = 30
_REFINEMENTS = 4


@dataclass(frozen=True)
class Radio:
    levels: Levels
    map: RadioMap
    gap_m: float
    free: Floats
    """[k, 3]: the directions along which a position varies smoothly, which floors do not."""
    floors_m: Floats
    """Their heights; none if the rows fill a volume."""
    candidates_m: Floats
    level_db: Floats
    """[candidates, transmitters]"""
    chance_heard: Floats

    @classmethod
    def fit(cls, readings: Readings, xyz_m: Floats) -> Self:
        levels = Levels.of(readings, xyz_m)
        level_db = _decibels(levels, readings)[0]
        is_unheard = np.isnan(level_db).all(axis=0)
        level_db[:, is_unheard] = levels.log_floor * _DB_PER_NEPER
        places = Places.of(xyz_m, (~np.isnan(level_db)).mean(axis=0))
        radio_map = RadioMap.fit(level_db, places)
        floors_m = np.unique(xyz_m[:, 2])
        if len(floors_m) > min(_MOST_FLOORS, max(len(places.xyz_m) // 8, 1)):
            floors_m = floors_m[:0]
        free = Span.of(xyz_m * [1, 1, not len(floors_m)]).basis
        rng = np.random.default_rng(0)
        # One row from each place in turn, so that a place that was read often is no likelier.
        rows = np.unique(places.of_row, return_index=True)[1]
        rows = np.resize(rng.permutation(rows), max(_CANDIDATES, 4 * len(rows)))
        offsets_m = rng.normal(0, _SCATTER * places.gap_m, (len(rows), len(free))) @ free
        at_m = np.clip(xyz_m[rows] + offsets_m, xyz_m.min(axis=0), xyz_m.max(axis=0))
        tables = (f(at_m).astype(np.float32) for f in (radio_map.level_db, radio_map.chance_heard))
        return cls(levels, radio_map, places.gap_m, free, floors_m, at_m, *tables)

    def locate(self, readings: Readings) -> Fixes:
        level_db, is_lost = _decibels(self.levels, readings)
        count = len(level_db)
        fixes = Fixes(np.empty((count, 3)), np.zeros(count, np.int64), np.empty((count, 3, 3)))
        heard, silent = np.log(self.chance_heard), np.log1p(-self.chance_heard)
        patterns, group = np.unique(np.isnan(level_db), axis=0, return_inverse=True)
        silence = silent.sum(axis=1, dtype=float)
        for index, is_heard in enumerate(~patterns):
            alike = np.flatnonzero(group.ravel() == index)
            factor = factorise(self.map.covariance[np.ix_(is_heard, is_heard)])
            whiten = np.zeros((len(is_heard), len(factor)))
            if is_heard.any():
                whiten[is_heard] = solve_triangular(factor, np.eye(len(factor)), lower=True).T
            expected = self.level_db[:, is_heard] @ whiten[is_heard]
            hearing = silence + (heard[:, is_heard] - silent[:, is_heard]).sum(axis=1, dtype=float)
            for block in blocks(len(alike), len(expected)):
                rows = alike[block]
                given = np.nan_to_num(level_db[rows]) @ whiten
                self._weigh(fixes, rows, given, expected, hearing, whiten)
        fixes.flags[is_lost] |= int(FixFlag.LED_LEFT_OUT)
        fixes.flags[(~np.isnan(level_db)).sum(axis=1) < len(self.free)] |= int(FixFlag.TOO_FEW_LEDS)
        return fixes

    def _weigh(
        self,
        fixes: Fixes,
        rows: np.ndarray,
        given: Floats,
        expected: Floats,
        hearing: Floats,
        whiten: Floats,
    ) -> None:
        """Fill in some fixes, from readings and candidates' levels that are both whitened."""
        assert fixes.covariance is not None
        at_m, heard = self.candidates_m, given.shape[1]
        misfit = cdist(given, expected, "sqeuclidean")
        score = _HEARING_WEIGHT * hearing - (_TAILS + heard) / 2 * np.log1p(misfit / (_TAILS - 2))
        weight = np.exp(score - score.max(axis=1, keepdims=True))
        weight /= weight.sum(axis=1, keepdims=True)
        xyz_m = weight @ at_m
        for _ in range(4):  # Weiszfeld's median, which makes the mean error least.
            pull = weight / (cdist(xyz_m, at_m) + self.gap_m / 10)
            xyz_m = pull @ at_m / pull.sum(axis=1, keepdims=True)
        if len(self.floors_m):
            on_floor = weight @ (at_m[:, 2:] == self.floors_m)
            xyz_m[:, 2] = self.floors_m[on_floor.argmax(axis=1)]
        centre_m = at_m.mean(axis=0)
        centred_m, fix_m = at_m - centre_m, xyz_m - centre_m
        mean_m = weight @ centred_m
        covariance = np.tensordot(weight, _outer(centred_m), axes=1)
        covariance = _WIDENING * (covariance - _outer(mean_m) + _outer(mean_m - fix_m))
        covariance += (0.3 * self.gap_m) ** _WIDENING * self.free.T @ self.free
        is_far = cdist(xyz_m, at_m) > max(np.linalg.norm(np.ptp(at_m, axis=0)) / 4, 3 * self.gap_m)
        fixes.flags[rows] = ((weight * is_far).sum(axis=1) > 0.25) * int(FixFlag.AMBIGUOUS)
        least = misfit.min(axis=1)
        # Readings much finer than the candidates' spacing are finished on the map itself.
        is_sharp = (weight.max(axis=1) > 0.2) & (heard >= len(self.free))
        if is_sharp.any():
            refined = self._refine(xyz_m[is_sharp], given[is_sharp], whiten)
            xyz_m[is_sharp], covariance[is_sharp], least[is_sharp] = refined
        fixes.flags[rows] |= (least > 25 + 5 * heard) * int(FixFlag.NO_FIT)
        fixes.position[rows], fixes.covariance[rows] = xyz_m, covariance

    def _refine(self, start_m: Floats, given: Floats, whiten: Floats) -> tuple[Floats, ...]:
        """Take Gauss-Newton steps. Return positions, covariances and misfits."""
        step_m, offset = 1e-3 * self.gap_m, np.zeros((len(given), len(self.free)))
        nudges_m, stiffness = np.vstack([np.zeros(3), step_m * self.free]), self.gap_m**-2
        for _ in range(_REFINEMENTS):
            at_m = (start_m + offset @ self.free)[:, None] + nudges_m
            level = (self.map.level_db(at_m.reshape(-1, 3)) @ whiten).reshape(*at_m.shape[:2], -1)
            slopes, residual = (level[:, 1:] - level[:, :1]) / step_m, given - level[:, 0]
            spread = np.linalg.inv(
                slopes @ slopes.swapaxes(1, 2) + stiffness * np.eye(len(self.free))
            )
            pull = np.einsum("nkl,nl->nk", slopes, residual) - stiffness * offset
            offset += np.einsum("njk,nk->nj", spread, pull).clip(-self.gap_m, self.gap_m)
        covariance = _WIDENING * self.free.T @ spread @ self.free
        return start_m + offset @ self.free, covariance, (residual**2).sum(axis=1)


def _outer(vectors: Floats) -> Floats:
    return vectors[:, :, None] * vectors[:, None]


def _decibels(levels: Levels, readings: Readings) -> tuple[Floats, np.ndarray]:
    """Return levels [n, live LEDs], NaN where unheard, and which rows lost a reading."""
    log_power, is_suspect = levels.screen(readings)
    is_nan = np.isnan(readings.rss[:, levels.is_live])
    is_lost = is_suspect | (is_nan & (not levels.is_nan_weak))
    return np.where(is_nan | is_suspect, np.nan, log_power * _DB_PER_NEPER), is_lost.any(axis=1)
