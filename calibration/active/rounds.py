"""Divide a campaign into rounds, each planned at once and travelled as one loop."""

import itertools
from dataclasses import dataclass
from typing import Self

from calibration.active.evidence import FEWEST_WITNESSES
from calibration.campaign_settings import Recipe

_CORNERS = 8
_OPENING = 20
"""Halton points: enough for a first light field."""
_FEWEST_OPENING = 12
_GROWTH = 3
"""Each loop crosses the whole workspace, so rounds are few."""
_LONGEST_ROUND = 400
_FIRST_LOOK = 64
_LOOK_GROWTH = 1.5
_WITNESS_SHARE = 1 / 3


@dataclass(frozen=True)
class Round:
    """Sampler indices: first of Halton points, then of chosen ones."""

    drawn: range
    chosen: range

    @property
    def indices(self) -> list[int]:
        return [*self.drawn, *self.chosen]


@dataclass(frozen=True)
class Schedule:
    rounds: list[Round]
    corners: int
    """So many points at the start may be corners, which do not stand for the workspace."""
    opening: int
    """Halton points after so many are witnesses: they sway no choice, so that they can judge it."""

    @classmethod
    def of(cls, recipe: Recipe) -> Self:
        corners = _CORNERS * recipe.has_corners
        if recipe.target_p95_m is None:
            ends = _ends(recipe.points, corners)
            rounds = [Round(range(0), range(*pair)) for pair in itertools.pairwise(ends)]
            return cls([Round(range(ends[0]), range(0)), *rounds], corners, ends[0])
        rounds, opening, drawn = [], corners + _OPENING, 0
        for start, end in itertools.pairwise([0, *_looks(recipe.points, corners)]):
            split = end
            if start and recipe.sampler == "active":
                witnesses = max(FEWEST_WITNESSES, round(_WITNESS_SHARE * end))
                split = min(start + max(opening + witnesses - drawn, 0), end)
            rounds.append(Round(range(start, split), range(split, end)))
            drawn += split - start
        return cls(rounds, corners, opening)

    @property
    def drawn(self) -> list[int]:
        """The index of each Halton point in turn."""
        return [index for each in self.rounds for index in each.drawn]

    @property
    def witnesses(self) -> list[int]:
        return self.drawn[self.opening :]

    def judges(self, count: int) -> list[int]:
        """Return the Halton points that none of the first so many points was chosen by."""
        has_chosen = any(each.chosen and each.chosen.start < count for each in self.rounds)
        return self.witnesses if has_chosen else self.drawn[self.corners :]


def _ends(points: int, corners: int) -> list[int]:
    ends = [points]
    while (end := max(ends[0] // _GROWTH, ends[0] - _LONGEST_ROUND)) >= corners + _OPENING:
        ends.insert(0, end)
    if ends[0] > corners + 2 * _OPENING or len(ends) == 1:
        opening = min(max(points // 2, corners + _FEWEST_OPENING), corners + _OPENING)
        ends = [opening, *ends] if opening < points else ends
    return ends


def _looks(points: int, corners: int) -> list[int]:
    """Return the sizes at which the evidence is weighed. No round is too short to be worth it."""
    ends = [corners + _FIRST_LOOK, corners + 2 * _FIRST_LOOK]
    while ends[-1] < points:
        ends.append(min(round(_LOOK_GROWTH * ends[-1]), ends[-1] + _LONGEST_ROUND))
    return [*(end for end in ends if end + _FIRST_LOOK // 2 <= points), points]
