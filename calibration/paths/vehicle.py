"""What carries the receiver along a path: its limits, and how it holds the receiver."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from calibration.workspace import Workspace
from drivers.positioners.kinematics import GantrySettings
from drivers.positioners.role import PositionerSettings
from optics.arrays import Floats

_SIGMAS_IN_RANGE = 7.0
_FASTEST_TURN_DEG_S = 180.0


@dataclass(frozen=True)
class Vehicle:
    """Triples are (roll, pitch, yaw); yaw's mean and sigma are measured from the heading."""

    workspace: Workspace
    speed_m_s: float
    acceleration_m_s2: float
    turn_deg_s: float
    angle_limits_deg: Floats
    """The lowest and highest [2, 3]. Yaw is not wrapped."""
    mean_deg: Floats
    sigma_deg: Floats

    @classmethod
    def of(cls, workspace: Workspace, positioner: PositionerSettings) -> Self:
        """Describe a rig. Roll and pitch sway about the middle of the workspace's ranges."""
        head = positioner.head if isinstance(positioner, GantrySettings) else None
        limits_deg = workspace.bounds[:, 3:]
        is_tilt = np.array([1.0, 1.0, 0.0])
        mean_deg = is_tilt * limits_deg.mean(axis=0)
        sigma_deg = is_tilt * np.ptp(limits_deg, axis=0) / _SIGMAS_IN_RANGE
        if head and head.yaw_axis and np.ptp(limits_deg[:, 2]) >= 360:
            limits_deg[:, 2] = np.add([head.min_deg[2], head.max_deg[2]], head.heading_deg)
        turn_deg_s = min(head.speed_deg_s if head else np.inf, _FASTEST_TURN_DEG_S)
        pace = positioner.speed_m_s, positioner.acceleration_m_s2
        return cls(workspace, *pace, turn_deg_s, limits_deg, mean_deg, sigma_deg)

    @property
    def span_m(self) -> float:
        return float(self.workspace.size_m.max())

    @property
    def is_steered(self) -> bool:
        """Whether the yaw can follow the heading."""
        return bool(np.ptp(self.angle_limits_deg[:, 2]))
