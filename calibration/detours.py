"""Paths that stay clear of the keep-out boxes."""

import itertools
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from calibration.workspace import MAX_KEEP_OUTS, Workspace
from drivers.errors import SetupError
from optics.arrays import Bools, Floats
from optics.pose import Pose, vector3
from optics.settings import Vector3

_BERTH_M = 0.002
"""How far outside the clearance a detour turns, so that rounding cannot make it touch."""
_TURNS_PER_EDGE = {10: 5, 20: 3, MAX_KEEP_OUTS: 2}
"""By the most boxes. It holds the turns to some 400, since the search is cubic in them."""


class Detours:
    """Shortest paths over turning points on the edges of the keep-out boxes."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def route(self, start_xyz_m: Vector3, targets: Sequence[Pose]) -> list[Pose]:
        """Return the ends of all the straight legs that visit some targets in turn."""
        starts = [start_xyz_m, *(target.room_xyz_m for target in targets)]
        return list(itertools.chain.from_iterable(map(self.path, starts, targets, strict=False)))

    def path(self, start_xyz_m: Vector3, target: Pose) -> list[Pose]:
        """Return the ends of the straight legs to a target; `SetupError` if there is no way."""
        workspace, end = self._workspace, target.room_xyz_m
        if not workspace.keep_out or self._is_clear(start_xyz_m, end, is_leaving=True):
            return [target]
        turns = self._find_turns(start_xyz_m, end)
        if turns is not None:
            return [*(Pose(vector3(turn), target.attitude_deg) for turn in turns), target]
        if not workspace.contains(start_xyz_m):
            # Homing may leave the receiver outside the workspace, behind a box.
            low, high = np.sort([workspace.min, workspace.max, start_xyz_m], axis=0)[[0, -1]]
            wider = workspace.model_copy(update={"min": vector3(low), "max": vector3(high)})
            return Detours(wider).path(start_xyz_m, target)
        raise SetupError(
            f"the keep-out boxes leave no way from {_show(start_xyz_m)} to {_show(end)}; "
            "change [workspace], so that the home position and all free space are connected"
        )

    def _find_turns(self, start: Vector3, end: Vector3) -> Floats | None:
        if not len(turns := self._turns):
            return None
        between_m, previous = self._shortest
        total_m = self._legs_m(start, is_leaving=True)[:, None] + between_m + self._legs_m(end)
        first, last = np.unravel_index(total_m.argmin(), total_m.shape)
        if np.isinf(total_m[first, last]):
            return None
        chain = [last]
        while chain[-1] != first:
            chain.append(previous[first, chain[-1]])
        return turns[chain[::-1]]

    @cached_property
    def _grown_boxes(self) -> Floats:
        """The lowest and highest corners [2, boxes, 3], with the clearance and the berth."""
        berth_m = self._workspace.clearance_m + _BERTH_M
        corners = np.array([[box.min, box.max] for box in self._workspace.keep_out])
        return np.array([corners[:, 0] - berth_m, corners[:, 1] + berth_m])

    @cached_property
    def _turns(self) -> Floats:
        workspace = self._workspace
        count = next(n for most, n in _TURNS_PER_EDGE.items() if len(workspace.keep_out) <= most)
        lattice = np.array(list(itertools.product(np.linspace(0, 1, count), repeat=3)))
        shares = lattice[np.isin(lattice, (0, 1)).sum(axis=1) >= 2]
        low, high = np.clip(self._grown_boxes, workspace.min, workspace.max)[:, :, None]
        turns = np.unique(np.vstack(low + shares * (high - low)), axis=0)
        return turns[workspace.is_free(turns)]

    @cached_property
    def _shortest(self) -> tuple[Floats, Floats]:
        from scipy.sparse.csgraph import shortest_path

        legs_m = np.array([self._legs_m(turn) for turn in self._turns])
        return shortest_path(legs_m, directed=False, return_predecessors=True)

    def _legs_m(self, point: ArrayLike, is_leaving: bool = False) -> Floats:
        lengths_m = np.linalg.norm(np.subtract(self._turns, point), axis=1)
        return np.where(self._is_clear(point, self._turns, is_leaving), lengths_m, np.inf)

    def _is_clear(self, start: ArrayLike, ends: ArrayLike, is_leaving: bool) -> Bools:
        is_clear = np.ones(np.shape(ends)[:-1], dtype=bool)
        corners, (lows, highs) = np.vstack([start, ends]), self._grown_boxes
        is_near = ((lows <= corners.max(axis=0)) & (highs >= corners.min(axis=0))).all(axis=1)
        for box in itertools.compress(self._workspace.keep_out, is_near):
            margin_m = self._workspace.clearance_m
            if is_leaving:
                # A receiver that already stands within the clearance may leave, but go no nearer.
                gap_m = np.max([np.subtract(box.min, start), np.subtract(start, box.max)])
                margin_m = min(margin_m, max(gap_m - 1e-9, 0.0))
            is_clear &= ~box.blocks(start, ends, margin_m)
        return is_clear


def _show(room_xyz_m: Vector3) -> str:
    return "({:.3f}, {:.3f}, {:.3f})".format(*room_xyz_m)
