"""How a G-code machine's axes map to the photodiode's pose in the room."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from drivers.positioners.head import Head
from drivers.positioners.role import PositionerSettings, attitudes_deg
from drivers.serial_link import SerialSettings
from optics.arrays import Floats
from optics.pose import Pose, rotation_matrix, vector3
from optics.settings import Vector3

LETTERS = "XYZABC"
MM_PER_M = 1000.0


class GantrySettings(PositionerSettings, SerialSettings):
    axes: Literal["XYZ", "XY"] = "XYZ"
    origin_m: Vector3 | None = None
    """Where the level photodiode is at machine zero. Without it, work zero is the room's origin."""
    rotation_deg: Vector3 = (0.0, 0.0, 0.0)
    """The attitude of the machine's axes in the room."""
    scale: Vector3 = (1.0, 1.0, 1.0)
    """Real millimetres per machine millimetre; a negative one reverses its axis."""
    travel_min_mm: Vector3 | None = None
    travel_max_mm: Vector3 | None = None
    """Limits in machine coordinates, in place of those that the controller reports."""
    head: Head | None = None

    @property
    def arrival_deg(self) -> float:
        return self.head.tolerance_deg if self.head else super().arrival_deg

    @model_validator(mode="after")
    def _check_geometry(self) -> Self:
        if not all(self.scale):
            raise ValueError("scale cannot be zero")
        low, high = self.travel_min_mm, self.travel_max_mm
        if (low is None) != (high is None):
            raise ValueError("give both travel_min_mm and travel_max_mm, or neither")
        if low and high and np.greater(low, high).any():
            raise ValueError("travel_min_mm is above travel_max_mm")
        return self


class Kinematics:
    """Joints are X, Y and Z in machine millimetres, then the head's axes in degrees."""

    def __init__(self, settings: GantrySettings, work_zero_mm: Vector3 = (0.0, 0.0, 0.0)) -> None:
        self.head = settings.head
        self.letters = "XYZ" + (self.head.letters if self.head else "")
        self.is_driven = np.array([axis != "Z" or axis in settings.axes for axis in self.letters])
        self._to_room = rotation_matrix(settings.rotation_deg) * settings.scale / MM_PER_M
        self._to_machine = np.linalg.inv(self._to_room)
        self._origin_m = np.array(settings.origin_m or -self._to_room @ work_zero_mm)

    def joints(self, poses: Sequence[Pose]) -> Floats:
        """Return the joints [n, joints] that come nearest to poses. No attitude means level."""
        room_xyz_m = np.array([pose.room_xyz_m for pose in poses], dtype=float).reshape(-1, 3)
        axes_deg: Floats = np.empty((len(poses), 0))
        if self.head:
            axes_deg = self.head.axes_deg(attitudes_deg(poses, self.head.heading_deg))
            room_xyz_m -= self.head.swing_m(self.head.attitude_deg(axes_deg))
        return np.hstack([self.level_mm(room_xyz_m), axes_deg])

    def place(self, joints: Floats) -> tuple[Floats, Floats]:
        """Return room positions [..., 3] and attitudes [..., 3]; with no head, level."""
        room_xyz_m = self.level_xyz_m(joints[..., :3])
        if self.head is None:
            return room_xyz_m, np.zeros_like(room_xyz_m)
        attitude_deg = self.head.attitude_deg(joints[..., 3:])
        return room_xyz_m + self.head.swing_m(attitude_deg), attitude_deg

    def level_mm(self, room_xyz_m: Floats) -> Floats:
        """Return X, Y and Z [n, 3] for places of the level photodiode."""
        return (room_xyz_m - self._origin_m) @ self._to_machine.T * self.is_driven[:3]

    def level_xyz_m(self, machine_mm: Floats) -> Floats:
        """Return where the level photodiode is at X, Y and Z [..., 3]."""
        return (machine_mm * self.is_driven[:3]) @ self._to_room.T + self._origin_m

    def pose(self, joints: Floats) -> Pose:
        room_xyz_m, attitude_deg = self.place(joints)
        return Pose(vector3(room_xyz_m), vector3(attitude_deg) if self.head else None)


def along(axis_limits: Floats, step: Floats) -> float:
    """Return the speed or acceleration along a step at which the first axis meets its limit."""
    return float(np.linalg.norm(step) / np.max(np.abs(step) / axis_limits))
