"""What a positioner does for a rig. Every pose is the photodiode's, in room coordinates."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from pydantic import PositiveFloat

from drivers.errors import SetupError
from drivers.instrument import Instrument, InstrumentSettings
from optics.pose import Pose


class PositionerSettings(InstrumentSettings):
    speed_m_s: PositiveFloat = 0.05
    acceleration_m_s2: PositiveFloat = 0.2
    tolerance_m: PositiveFloat = 0.001
    """How far from its target an arrival may be."""

    def travel_s(self, distance_m: float) -> float:
        """Estimate a straight move from rest to rest."""
        return rest_to_rest_s(distance_m, self.speed_m_s, self.acceleration_m_s2)


def rest_to_rest_s(distance: float, speed: float, acceleration: float) -> float:
    """Return how long a move with a trapezoid of speed takes, in any one unit of length."""
    peak = min(speed, (distance * acceleration) ** 0.5)
    return distance / peak + peak / acceleration if distance else 0.0


@dataclass(frozen=True)
class PoseReport:
    """Where a positioner said that it was, and when."""

    time_s: float
    pose: Pose


class Drive(Protocol):
    """A timed path under way. `make_safe` on its positioner abandons it."""

    is_done: bool
    """Whether the machine has come to rest at the last pose."""

    def service(self) -> list[PoseReport]:
        """Keep the machine moving and return the new reports. Call it at least every 0.5 s."""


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

    def require_paths(self) -> None:
        """Raise `SetupError` unless this positioner can `drive`. It does no I/O."""
        if type(self).drive is Positioner.drive:
            raise self._no_paths()

    def drive(self, times_s: Sequence[float], poses: Sequence[Pose]) -> Drive:
        """Set off through poses at rising times, without stopping at each, and return at once.

        The machine must be at rest at the first pose. It lags the plan wherever it has to
        accelerate, so trust the reports.
        """
        raise self._no_paths()

    def _no_paths(self) -> SetupError:
        return SetupError(
            f"{self.name}: the {self.settings.driver} driver cannot follow a timed path and "
            "report its pose on the way; grbl, grblhal and fluidnc can"
        )
