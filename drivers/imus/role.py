"""What an inertial sensor does for a rig."""

from abc import abstractmethod
from dataclasses import dataclass

from drivers.instrument import Instrument, InstrumentSettings
from optics.settings import Vector3


class ImuSettings(InstrumentSettings):
    mounting_deg: Vector3 = (0.0, 0.0, 0.0)
    """The sensor's attitude in the receiver's axes."""
    yaw_offset_deg: float = 0.0
    """Added to the sensor's yaw to give the room's."""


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
        """Return the samples since the last `read` or `drain`, oldest first, without waiting."""
