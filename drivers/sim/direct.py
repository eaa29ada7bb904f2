"""A positioner and an IMU that act on the simulated carriage with no wire between."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from drivers.errors import InstrumentError
from drivers.imus.role import Imu, ImuSample, ImuSettings
from drivers.instrument import SIMULATED_MARK, Identity, Instrument, InstrumentSettings
from drivers.positioners.kinematics import GantrySettings
from drivers.positioners.role import Drive, PoseReport, Positioner, attitudes_deg
from drivers.sim.imus.sensor import feel
from drivers.sim.stage import Stage
from optics.pose import Pose, attitude_of, vector3

_LOST_M = 0.05
_PERIOD_S = 0.01


class _Direct(Instrument):
    def __init__(self, name: str, settings: InstrumentSettings, stage: Stage) -> None:
        super().__init__(name, settings, stage.clock)
        self.stage = stage

    def connect(self) -> Identity:
        return Identity(f"{SIMULATED_MARK},direct,{self.name}")

    def make_safe(self) -> None:
        """Do nothing: it is at rest between calls."""

    def close(self) -> None:
        """Do nothing: there is no link."""


class DirectPositioner(_Direct, Positioner):
    """Reaches any pose, in the time that the rig file's speed and acceleration allow."""

    FAULTS = ("lost_steps",)

    def __init__(self, name: str, settings: InstrumentSettings, stage: Stage) -> None:
        super().__init__(name, settings, stage)
        self._home = Pose(vector3(stage.carriage.at(stage.clock.now())[0]))
        self._slip_m = np.zeros(3)
        self._is_homed = self._is_turned = False

    def connect(self) -> Identity:
        self._is_homed = False
        return super().connect()

    def home(self) -> Pose:
        self._is_homed = True
        self._slip_m = np.zeros(3)
        return self._travel(self._home)

    def require_reach(self, poses: Sequence[Pose]) -> None:
        """Accept every pose: there is no machine to have limits."""

    def move_to(self, pose: Pose) -> Pose:
        self._require_homed()
        if self.stage.faults.strikes(self.name, "lost_steps"):
            self._slip_m[0] += _LOST_M
        return self._travel(pose)

    def pose(self) -> Pose:
        room_xyz_m, attitude_deg = self.stage.carriage.at(self.clock.now())
        attitude = vector3(attitude_deg) if self._is_turned else None
        return Pose(vector3(room_xyz_m - self._slip_m), attitude)

    def drive(self, times_s: Sequence[float], poses: Sequence[Pose]) -> Drive:
        self._require_homed()
        self._is_turned = any(pose.attitude_deg for pose in poses)
        knots_s = np.add(times_s, self.clock.now())
        self.stage.carriage.follow(
            knots_s,
            [pose.room_xyz_m + self._slip_m for pose in poses],
            np.unwrap(attitudes_deg(poses), period=360, axis=0),
        )
        return _DirectDrive(self, float(knots_s[-1]))

    def _require_homed(self) -> None:
        if not self._is_homed:
            raise InstrumentError(f"{self.name} has not been homed since it was connected")

    def _travel(self, pose: Pose) -> Pose:
        now_s = self.clock.now()
        from_xyz_m, from_deg = self.stage.carriage.at(now_s)
        to_xyz_m, to_deg = pose.room_xyz_m + self._slip_m, attitudes_deg([pose])[0]
        travel_s = max(self.settings.travel_s(math.dist(from_xyz_m, to_xyz_m)), _PERIOD_S)
        if isinstance(self.settings, GantrySettings) and (head := self.settings.head):
            travel_s = max(travel_s, np.abs(to_deg - from_deg).max() / head.speed_deg_s)
        self.stage.carriage.follow(
            [now_s, now_s + travel_s], [from_xyz_m, to_xyz_m], [from_deg, to_deg]
        )
        self.clock.sleep(travel_s)
        self._is_turned = pose.attitude_deg is not None
        return pose


@dataclass
class _DirectDrive:
    positioner: DirectPositioner
    ends_at_s: float
    is_done: bool = False

    def service(self) -> list[PoseReport]:
        now_s = self.positioner.clock.now()
        self.is_done = now_s >= self.ends_at_s
        return [PoseReport(now_s, self.positioner.pose())]


class DirectImu(_Direct, Imu):
    """Feels what an emulated sensor would, mounted square on the receiver."""

    def __init__(self, name: str, settings: InstrumentSettings, stage: Stage) -> None:
        super().__init__(name, ImuSettings(driver=settings.driver, address=""), stage)
        self._last_s = stage.clock.now()

    def read(self) -> ImuSample:
        self._last_s = self.clock.now()
        self.clock.sleep(1.001 * _PERIOD_S)
        return self.drain()[-1]

    def drain(self) -> list[ImuSample]:
        count = int((self.clock.now() - self._last_s) / _PERIOD_S)
        if not count:
            return []
        times_s = self._last_s + _PERIOD_S * np.arange(1, count + 1)
        self._last_s = float(times_s[-1])
        felt = feel(self.stage, self.settings, times_s)
        vectors = zip(attitude_of(felt.to_world), felt.gyro_deg_s, felt.accel_m_s2, strict=True)
        return [
            ImuSample(float(time_s), *map(vector3, sample))
            for time_s, sample in zip(times_s, vectors, strict=True)
        ]
