"""Where the receiver may be, and whether homing from there could cross a keep-out box."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from calibration import locks
from calibration.bench import Bench
from calibration.workspace import Workspace
from drivers.errors import SetupError
from optics.arrays import Floats
from optics.pose import Pose
from optics.space import Box, corners

_HAIR_M = 1e-6


class Whereabouts:
    """Parked at home, between the poses last sent, or, in a new process, anywhere.

    Parking leaves a mark for the next process. Leaving home removes it first, so a kill cannot
    leave a false one.
    """

    def __init__(self, bench: Bench, workspace: Workspace) -> None:
        self._positioner, self._workspace = bench.positioner, workspace
        self._between: Sequence[Pose] = [Pose(workspace.min), Pose(workspace.max)]
        self._is_parked = bench.is_private
        self._mark = None
        if not bench.is_private and (address := bench.positioner.settings.address):
            self._mark = locks.shared_path(locks.address_key(address)).with_suffix(".parked")

    def leave(self, poses: Sequence[Pose]) -> None:
        """Note that the receiver is about to move among some poses."""
        if self._mark:
            self._mark.unlink(missing_ok=True)
        self._is_parked, self._between = False, poses

    def park(self) -> None:
        """Note that nothing lies between the receiver and home."""
        self._is_parked = True
        if self._mark:
            with suppress(OSError):
                self._mark.touch(exist_ok=False)

    def require_clear_homing(self) -> None:
        if self._is_parked or (self._mark and self._mark.exists()):
            return
        for number, box in enumerate(self._workspace.keep_out, 1):
            if self._may_cross(box):
                raise SetupError(
                    f"the receiver was not left at home, and homing from where it may be could "
                    f"cross keep-out box {number}. See that its way home is clear, moving it by "
                    "hand if need be; then run `vlplab home RIG`, and try again"
                )

    def _may_cross(self, box: Box) -> bool:
        clearance_m = self._workspace.clearance_m
        space = corners([pose.room_xyz_m for pose in self._between])
        # Paths keep the clearance, except on the way from a home that lies within it.
        parts = list(_around(space, box, clearance_m + _HAIR_M)) or [space]
        low, high = np.subtract(box.min, clearance_m / 2), np.add(box.max, clearance_m / 2)
        return any(
            (stage.min(axis=0) <= high).all() and (stage.max(axis=0) >= low).all()
            for part in parts
            for stage in self._positioner.homing_stages(part)
        )


def _around(space: Floats, box: Box, margin_m: float) -> Iterator[Floats]:
    """Yield the corners of the part of a space that lies beyond each face of a box."""
    for axis in range(3):
        for side, face_m in ((-1, box.min[axis] - margin_m), (1, box.max[axis] + margin_m)):
            if (is_beyond := side * space[:, axis] >= side * face_m).any():
                part = space.copy()
                part[~is_beyond, axis] = face_m
                yield part
