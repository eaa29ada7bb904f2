"""A positioner and an IMU that act on the simulated carriage with no wire between."""

import math
from collections.abc import Sequence

import numpy as np

from drivers.errors import SetupError
from drivers.imus.role import Imu, ImuSample
from drivers.instrument import SIMULATED_MARK, Identity, Instrument, InstrumentSettings
from drivers.positioners.role import Positioner
from drivers.sim.stage import Stage
from optics.pose import Pose, vector3, wrap_deg

_LOST_M = 0.05
_IMU_PERIOD_S = 0.01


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

    FAULTS = ("lost-steps",)

    def __init__(self, name: str, settings: InstrumentSettings, stage: Stage) -> None:
        super().__init__(name, settings, stage)
        self._home = self._pose = Pose(vector3(stage.carriage.at(stage.clock.now())[0]))
        self._slip_m = np.zeros(3)
        self._is_homed = False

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
        if not self._is_homed:
            raise SetupError(f"{self.name} has not been homed since it was connected")
        if self.stage.faults.strikes(self.name, "lost-steps"):
            self._slip_m[0] += _LOST_M
        return self._travel(pose)

    def pose(self) -> Pose:
        return self._pose

    def _travel(self, pose: Pose) -> Pose:
        now_s = self.clock.now()
        from_xyz_m, from_deg = self.stage.carriage.at(now_s)
        to_xyz_m = pose.room_xyz_m + self._slip_m
        travel_s = max(self.settings.travel_s(math.dist(from_xyz_m, to_xyz_m)), _IMU_PERIOD_S)
        to_deg = pose.attitude_deg or (0.0, 0.0, 0.0)
        self.stage.carriage.follow(
            [now_s, now_s + travel_s], [from_xyz_m, to_xyz_m], [from_deg, to_deg]
        )
        self.clock.sleep(travel_s)
        self._pose = pose
        return pose


class DirectImu(_Direct, Imu):
    """Reports the carriage's attitude, with `imu_noise_deg` of error in each sample."""

    def __init__(self, name: str, settings: InstrumentSettings, stage: Stage) -> None:
        super().__init__(name, settings, stage)
        self._last_s = stage.clock.now()

    def read(self) -> ImuSample:
        self._last_s = self.clock.now()
        self.clock.sleep(1.001 * _IMU_PERIOD_S)
        return self.drain()[-1]

    def drain(self) -> list[ImuSample]:
        count = int((self.clock.now() - self._last_s) / _IMU_PERIOD_S)
        times_s = self._last_s + _IMU_PERIOD_S * np.arange(1, count + 1)
        self._last_s += count * _IMU_PERIOD_S
        _, attitude_deg = self.stage.carriage.at(times_s)
        noise_deg = self.stage.quirks["imu_noise_deg"] * self.stage.rng.standard_normal((count, 3))
        return [
            ImuSample(float(time_s), vector3(attitude), (0.0, 0.0, 0.0), (0.0, 0.0, 9.80665))
            for time_s, attitude in zip(times_s, wrap_deg(attitude_deg + noise_deg), strict=True)
        ]
