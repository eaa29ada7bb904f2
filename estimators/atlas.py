"""Training fingerprints, kept to fill in missing readings and to notice wild fixes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from estimators.blocks import blocks
from optics.arrays import Bools, Floats, Ints

_MOST_ROWS = 1500
_FILL_NEIGHBOURS = 30
_FILL_RIDGE = 1e-3


@dataclass
class Atlas:
    """One signature per training position: log powers, or range differences."""

    signatures: Floats
    """[rows, channels]"""
    room_xyz_m: Floats
    is_scale_free: bool
    """Whether signatures that differ by a constant count as the same."""
    gap_limit: float = 0.0
    """How far a real signature can be from the nearest one here."""
    reach_m: float = 0.0
    """How far a sound fix can be from where that nearest one was taken."""

    @classmethod
    def of(cls, signatures: Floats, room_xyz_m: Floats, *, is_scale_free: bool) -> Self:
        """Set both limits from how well each fingerprint is matched by the others."""
        order = np.random.default_rng(0).permutation(len(signatures))
        _, first = np.unique(room_xyz_m[order].round(3), axis=0, return_index=True)
        rows = order[np.sort(first)[:_MOST_ROWS]]
        atlas = cls(signatures[rows], room_xyz_m[rows], is_scale_free)
        known = atlas._comparable(atlas.signatures)
        other = nearest(known, known, count=2)[:, -1]
        gap = np.linalg.norm(known - known[other], axis=1)
        miss_m = np.linalg.norm(atlas.room_xyz_m - atlas.room_xyz_m[other], axis=1)
        diagonal_m = np.linalg.norm(np.ptp(room_xyz_m, axis=0))
        atlas.gap_limit = float(max(2 * np.quantile(gap, 0.99), known.std(axis=0).mean()))
        atlas.reach_m = float(np.maximum(1.5 * np.quantile(miss_m, 0.99), 0.15 * diagonal_m) + 1e-6)
        return atlas

    def doubts(self, signatures: Floats, room_xyz_m: Floats) -> Bools:
        """Say which signatures are like none in training, or were located far from their like."""
        known, given = self._comparable(self.signatures), self._comparable(signatures)
        match = nearest(known, given)[:, 0]
        gap, miss_m = given - known.take(match, 0), room_xyz_m - self.room_xyz_m.take(match, 0)
        is_strange = np.einsum("ij,ij->i", gap, gap) > self.gap_limit**2
        return is_strange | (np.einsum("ij,ij->i", miss_m, miss_m) > self.reach_m**2)

    def fill(self, signatures: Floats) -> Floats:
        """Replace each NaN by a local quadratic regression on the row's other channels."""
        filled = signatures.copy()
        gappy = np.flatnonzero(np.isnan(signatures).any(axis=1))
        patterns, group = np.unique(np.isnan(signatures[gappy]), axis=0, return_inverse=True)
        for index, is_missing in enumerate(patterns):
            rows = gappy[group.ravel() == index]
            for block in blocks(len(rows), _FILL_NEIGHBOURS**2, 1_000_000):
                guess = self._guess(signatures[rows[block]], is_missing)
                filled[np.ix_(rows[block], is_missing)] = guess
        return filled

    def _guess(self, signatures: Floats, is_missing: Bools) -> Floats:
        if is_missing.all():
            return self.signatures.mean(axis=0)
        known, given = self.signatures[:, ~is_missing], signatures[:, ~is_missing]
        known_level, given_level = self._level(known), self._level(given)
        known, given = known - known_level, given - given_level
        wanted = self.signatures[:, is_missing] - known_level
        near = nearest(known, given, _FILL_NEIGHBOURS)
        offsets = known[near] - given[:, None]
        offsets /= np.sqrt((offsets**2).sum(axis=2).mean(axis=1))[:, None, None] + 1e-12
        gram = (1 + offsets @ offsets.swapaxes(1, 2) / 4) ** 2 + _FILL_RIDGE * np.eye(near.shape[1])
        mean = wanted[near].mean(axis=1)
        # The row itself is at the origin, where its kernel with every neighbour is 1.
        guess = mean + np.linalg.solve(gram, wanted[near] - mean[:, None]).sum(axis=1)
        return np.clip(guess, wanted.min(axis=0), wanted.max(axis=0)) + given_level

    def _level(self, signatures: Floats) -> Floats | float:
        return signatures.mean(axis=1, keepdims=True) if self.is_scale_free else 0.0

    def _comparable(self, signatures: Floats) -> Floats:
        return signatures - self._level(signatures)


def nearest(known: Floats, given: Floats, count: int = 1) -> Ints:
    """Return, for each given row, the known rows [n, count] closest to it, closest first.

    Single precision halves the time, and a near tie may go either way.
    """
    count = min(count, len(known))
    centre = known.mean(axis=0)
    known = known - centre
    right = np.vstack([-2 * known.T, (known**2).sum(axis=1)]).astype(np.float32)
    left = np.ones((len(given), len(right)), dtype=np.float32)
    left[:, :-1] = given - centre
    found = np.empty((len(given), count), dtype=np.intp)
    for block in blocks(len(given), len(known)):
        score = left[block] @ right
        found[block] = score.argmin(axis=1)[:, None] if count == 1 else smallest(score, count)
    return found


def smallest(scores: Floats, count: int) -> Ints:
    """Return the columns [n, count] of each row's lowest scores, lowest first."""
    columns = np.argpartition(scores, count - 1, axis=1)[:, :count]
    order = np.take_along_axis(scores, columns, axis=1).argsort(axis=1)
    return np.take_along_axis(columns, order, axis=1)
