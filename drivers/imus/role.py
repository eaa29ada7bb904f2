"""What an inertial sensor does for a rig."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from drivers.instrument import Instrument, InstrumentSettings
from optics.arrays import Floats
from optics.pose import attitude_of, rotation_matrix
from optics.settings import Vector3

GRAVITY_M_S2 = 9.80665


class ImuSettings(InstrumentSettings):
    mounting_deg: Vector3 = (0.0, 0.0, 0.0)
    """The sensor's attitude in the receiver's axes."""
    yaw_offset_deg: float = 0.0
    """Added to the sensor's yaw to give the room's."""

    @property
    def knows_heading(self) -> bool:
        """Whether the yaw stays right when the receiver is turned between two reads."""
        return True

    def rotations(self) -> Floats:
        """Return the sensor-to-receiver and the sensor's-world-to-room rotations [2, 3, 3]."""
        return rotation_matrix([self.mounting_deg, (0.0, 0.0, self.yaw_offset_deg)])


@dataclass(frozen=True)
class ImuSample:
    """The receiver's attitude in the room, with rates and specific force in the receiver's axes."""

    time_s: float
    attitude_deg: Vector3
    gyro_deg_s: Vector3
    accel_m_s2: Vector3


class Imu(Instrument):
    Settings = ImuSettings
    settings: ImuSettings

    @abstractmethod
    def read(self) -> ImuSample:
        """Return a sample that was taken after this call began."""

    @abstractmethod
    def drain(self) -> list[ImuSample]:
        """Return the samples since the last `read` or `drain`, oldest first, without waiting.

        Each has its own time on the clock. Samples whose time cannot be known, because the
        port's buffer overflowed, are left out, so call it at least twice a second.
        """

    def make_safe(self) -> None:
        """Do nothing: a sensor has no outputs."""

    def _samples(
        self, times_s: Floats, to_world: Floats, gyro_deg_s: Floats, accel_m_s2: Floats
    ) -> list[ImuSample]:
        """Turn the sensor's rotations [n, 3, 3] and vectors [n, 3] into the receiver's samples."""
        mounting, heading = self.settings.rotations()
        attitudes_deg = attitude_of(heading @ to_world @ mounting.T)
        vectors = np.stack([attitudes_deg, gyro_deg_s @ mounting.T, accel_m_s2 @ mounting.T], 1)
        return [
            ImuSample(time_s, *map(tuple, row))
            for time_s, row in zip(times_s.tolist(), vectors.tolist(), strict=True)
        ]
