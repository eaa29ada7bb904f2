"""What a positioner does for a rig. Every pose is the photodiode's, in room coordinates."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Protocol

import numpy as np
from pydantic import Field, PositiveFloat

from drivers.errors import SetupError
from drivers.instrument import Instrument, InstrumentSettings
from optics.arrays import Floats
from optics.pose import Pose, normal_of

Speed = Annotated[float, Field(ge=1e-5, le=5.0)]
"""In metres a second. A higher one was meant in millimetres."""


class PositionerSettings(InstrumentSettings):
    speed_m_s: Speed = 0.05
    acceleration_m_s2: float = Field(0.2, ge=1e-4)
    tolerance_m: PositiveFloat = 0.001
    """How far from its target an arrival may be."""

    @property
    def arrival_deg(self) -> float:
        """How far from its target's attitude an arrival may be."""
        return 1.0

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
    MOVES_STRAIGHT: ClassVar[bool] = True
    """False for a person, who finds their own way and needs no detours."""

    @abstractmethod
    def home(self) -> Pose:
        """Find the origin. No move is accepted after `connect` until this has been done."""

    def homing_stages(self, start_xyz_m: Floats) -> list[Floats]:
        """Say where homing may go from the space between some places [n, 3]. It moves nothing.

        Each stage stays in the bounding box of its points [m, 3]. One that stays put has none.
        """
        return []

    @abstractmethod
    def require_reach(self, poses: Sequence[Pose]) -> None:
        """Raise `SetupError` if a pose lies past the machine's limits. It moves nothing."""

    @abstractmethod
    def move_to(self, pose: Pose) -> Pose:
        """Move, wait until at rest, and return the pose that is reported."""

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


def attitudes_deg(poses: Sequence[Pose], heading_deg: float = 0.0) -> Floats:
    """Return the attitudes [n, 3] of poses, taking those with none to be level."""
    level = (0.0, 0.0, heading_deg)
    return np.array([pose.attitude_deg or level for pose in poses], dtype=float).reshape(-1, 3)


def require_aim(
    name: str, poses: Sequence[Pose], reached_deg: Floats, slack_deg: float = 0.1
) -> None:
    """Refuse poses at which the photodiode would not look the way that they ask."""
    wanted_deg = attitudes_deg(poses)
    if not (wanted_deg.any() or reached_deg.any()):
        return
    apart = np.linalg.norm(normal_of(wanted_deg) - normal_of(reached_deg), axis=-1)
    for row in np.flatnonzero(~(apart <= math.radians(slack_deg)))[:1]:
        raise SetupError(
            f"{name} cannot tilt the receiver to {describe(poses[row])}; that takes a G-code "
            "gantry whose [positioner.head] has the axes for it"
        )


def describe(pose: Pose) -> str:
    """Write a pose for people."""
    text = "x {:.3f}, y {:.3f}, z {:.3f} m".format(*pose.room_xyz_m)
    if pose.attitude_deg is None:
        return text
    return text + ", roll {:.1f}, pitch {:.1f}, yaw {:.1f} deg".format(*pose.attitude_deg)
