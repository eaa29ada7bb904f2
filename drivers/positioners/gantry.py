"""What every G-code gantry does, whichever firmware it runs."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from drivers.clock import Clock
from drivers.errors import InstrumentError, LinkError, SetupError
from drivers.positioners.kinematics import MM_PER_M, GantrySettings, Kinematics
from drivers.positioners.role import Positioner, attitudes_deg, describe, require_aim
from drivers.serial_link import SerialLink
from optics.arrays import Floats
from optics.pose import Pose
from optics.space import corners

PATIENCE = 1.5
"""How many times its expected duration a motion may take."""
SHORTEST_STEP = 1e-3
_ROUNDING = 5e-4
"""Half of the last digit that a command carries."""


class Gantry(Positioner):
    """Checks every target before it is sent and every arrival after."""

    Settings = GantrySettings
    settings: GantrySettings

    def __init__(self, name: str, settings: GantrySettings, clock: Clock) -> None:
        super().__init__(name, settings, clock)
        self.link = SerialLink(name, settings, clock)
        self.kinematics = Kinematics(settings)
        self._controller_travel_mm: Floats | None = None
        self._resting_at: Floats | None = None
        """The joints, while the machine is homed and known to be at rest there."""

    def make_safe(self) -> None:
        self._resting_at = None
        if not self.link.is_open:
            return
        try:
            self._stop()
        except LinkError:
            # The controller works through its queue with nobody listening.
            self.link.open()
            self._stop()

    def close(self) -> None:
        self._resting_at = None
        self.link.close()

    def home(self) -> Pose:
        self._resting_at = None
        self._resting_at = joints = self._home()
        return self.kinematics.pose(joints)

    def homing_stages(self, start_xyz_m: Floats) -> list[Floats]:
        """Allow for any order of axes, towards either end of each."""
        return [self.kinematics.level_xyz_m(corners(self._limits()[:, :3]))]

    def require_reach(self, poses: Sequence[Pose]) -> None:
        self._reachable_joints(poses)

    def move_to(self, pose: Pose) -> Pose:
        target = self._reachable_joints([pose])[0]
        step = (target - self._set_off()) * self.kinematics.is_driven
        return self._arrive(target, self._move(target, step))

    @abstractmethod
    def _stop(self) -> None:
        """Halt and empty the queue, whatever state the conversation was left in."""

    @abstractmethod
    def _home(self) -> Floats:
        """Run the homing cycle and return the joints."""

    @abstractmethod
    def _move(self, target: Floats, step: Floats) -> Floats:
        """Move by a step to a target, wait for rest, and return the reported joints."""

    def _set_off(self) -> Floats:
        """Return where a move starts. Until it has arrived, the position counts as unknown."""
        start, self._resting_at = self._resting_at, None
        if start is None:
            raise InstrumentError(f"{self.name} must be homed before it moves")
        return start

    def _arrive(self, target: Floats, reported: Floats) -> Pose:
        if not self._is_at(target, reported):
            raise InstrumentError(
                f"{self.name} stopped at {self._words(reported)}, not {self._words(target)}; "
                "check the controller's limits and tolerance_m"
            )
        self._resting_at = reported
        return self.kinematics.pose(reported)

    def _is_at(self, target: Floats, joints: Floats) -> bool:
        miss = np.abs(joints - target) * self.kinematics.is_driven
        head = self.settings.head
        is_aimed = head is None or miss[3:].max() <= head.tolerance_deg
        return bool(is_aimed and math.hypot(*miss[:3]) <= self.settings.tolerance_m * MM_PER_M)

    def _cruise_s(self, step: Floats) -> float:
        """Return how long a step takes at the rig file's speeds, leaving out acceleration."""
        linear_s = math.hypot(*step[:3]) / (self.settings.speed_m_s * MM_PER_M)
        head = self.settings.head
        return max(linear_s, np.abs(step[3:]).max() / head.speed_deg_s if head else 0.0)

    def _words(self, joints: Floats) -> str:
        axes = zip(self.kinematics.letters, joints, self.kinematics.is_driven, strict=True)
        return " ".join(f"{letter}{value:.3f}" for letter, value, is_driven in axes if is_driven)

    def _limits(self) -> Floats:
        """Return the lowest and highest joints [2, joints]."""
        settings = self.settings
        if settings.travel_min_mm is not None:
            travel_mm = np.array([settings.travel_min_mm, settings.travel_max_mm])
        elif self._controller_travel_mm is not None:
            travel_mm = self._controller_travel_mm
        else:
            travel_mm = np.array([[-np.inf] * 3, [np.inf] * 3])
        return np.hstack([travel_mm, settings.head.limits_deg()]) if settings.head else travel_mm

    def _reachable_joints(self, poses: Sequence[Pose]) -> Floats:
        joints = self.kinematics.joints(poses)
        low, high = self._limits()
        is_inside = (joints >= low - _ROUNDING) & (joints <= high + _ROUNDING)
        for row, axis in np.argwhere(~is_inside & self.kinematics.is_driven)[:1]:
            keys = "origin_m and [workspace]" if axis < 3 else "the head's min_deg and max_deg"
            raise SetupError(
                f"{self.name} cannot reach {describe(poses[row])}: that needs "
                f"{self.kinematics.letters[axis]}{joints[row, axis]:.3f}, and the axis runs from "
                f"{low[axis]:g} to {high[axis]:g}; check {keys}"
            )
        room_xyz_m, attitude_deg = self.kinematics.place(joints)
        require_aim(self.name, poses, attitude_deg)
        if self.settings.head is None and attitudes_deg(poses)[:, 2].any():
            raise SetupError(f"{self.name} cannot turn the receiver without a [positioner.head]")
        if "Z" not in self.settings.axes and poses:
            off_m = np.linalg.norm(room_xyz_m - [pose.room_xyz_m for pose in poses], axis=1)
            if off_m.max() > self.settings.tolerance_m:
                raise SetupError(
                    f"{self.name} has no Z axis, and {describe(poses[int(off_m.argmax())])} is "
                    f"{off_m.max():.3f} m off its plane; check origin_m and [workspace]"
                )
        return joints
