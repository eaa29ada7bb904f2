"""How long a rig takes, as far as its settings tell."""

import math
from dataclasses import dataclass

from drivers.positioners.role import PositionerSettings
from optics.pose import Pose


@dataclass(frozen=True)
class Pace:
    positioner: PositionerSettings
    settle_s: float
    reading_s: float

    def travel_s(self, start: Pose, end: Pose) -> float:
        return self.positioner.travel_s(math.dist(start.room_xyz_m, end.room_xyz_m))

    def point_s(self, start: Pose, end: Pose, readings: int = 1) -> float:
        """Estimate a straight move and the measurement at its end."""
        return self.travel_s(start, end) + self.settle_s + readings * self.reading_s
