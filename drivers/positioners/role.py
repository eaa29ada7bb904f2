"""What a positioner does for a rig. Every pose is the photodiode's, in room coordinates."""

from abc import abstractmethod
from collections.abc import Sequence

from pydantic import PositiveFloat

from drivers.instrument import Instrument, InstrumentSettings
from optics.pose import Pose


class PositionerSettings(InstrumentSettings):
    speed_m_s: PositiveFloat = 0.05
    acceleration_m_s2: PositiveFloat = 0.2
    tolerance_m: PositiveFloat = 0.001
    """How far from its target an arrival may be."""

    def travel_s(self, distance_m: float) -> float:
        """Estimate a straight move from rest to rest."""
        peak_m_s = min(self.speed_m_s, (distance_m * self.acceleration_m_s2) ** 0.5)
        return distance_m / peak_m_s + peak_m_s / self.acceleration_m_s2 if distance_m else 0.0


class Positioner(Instrument):
    Settings = PositionerSettings
    settings: PositionerSettings

    @abstractmethod
    def home(self) -> Pose:
        """Find the origin. No move is accepted after `connect` until this has been done."""

    @abstractmethod
    def require_reach(self, poses: Sequence[Pose]) -> None:
        """Raise `SetupError` if a pose lies past the machine's limits. It moves nothing."""

    @abstractmethod
    def move_to(self, pose: Pose) -> Pose:
        """Move in a straight line, wait until at rest, and return the pose that is reported."""

    @abstractmethod
    def pose(self) -> Pose:
        """Return the pose that is reported now, moving or not."""
