"""The rig file's `[workspace]` table: where the photodiode may go."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeFloat, model_validator

from optics.arrays import Bools, Floats
from optics.pose import Pose, vector3
from optics.space import Box

MAX_KEEP_OUTS = 50


class Workspace(Box):
    keep_out: tuple[Box, ...] = Field((), max_length=MAX_KEEP_OUTS)
    clearance_m: NonNegativeFloat = 0.02
    """How far every path stays from a keep-out box."""
    roll_deg: tuple[float, float] = (0.0, 0.0)
    pitch_deg: tuple[float, float] = (0.0, 0.0)
    yaw_deg: tuple[float, float] = (0.0, 0.0)

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        for key in ("roll_deg", "pitch_deg", "yaw_deg"):
            low, high = getattr(self, key)
            if low > high:
                raise ValueError(f"{key} must give its lower end first, not {low:g} and {high:g}")
        return self

    @property
    def bounds(self) -> Floats:
        """The lowest and highest [2, 6] of x, y, z, roll, pitch and yaw."""
        angles = np.transpose([self.roll_deg, self.pitch_deg, self.yaw_deg])
        return np.hstack([[self.min, self.max], angles])

    def is_free(self, room_xyz_m: ArrayLike) -> Bools:
        """Say which points [..., 3] lie in the workspace and clear of every keep-out box."""
        is_free = self.contains(room_xyz_m)
        for box in self.keep_out:
            is_free = is_free & ~box.contains(room_xyz_m, self.clearance_m)
        return is_free

    def poses(self, rows: Floats) -> list[Pose]:
        """Turn rows [n, 6] into poses, which have no attitude unless the workspace sets one."""
        is_turned = bool(self.bounds[:, 3:].any())
        return [Pose(vector3(row[:3]), vector3(row[3:]) if is_turned else None) for row in rows]
