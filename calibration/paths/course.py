"""Waypoints, before they have times."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from calibration.detours import Detours
from calibration.workspace import Workspace
from drivers.errors import SetupError
from optics.arrays import Floats
from optics.pose import Pose, vector3

XYZ, ATTITUDE, SPEED, PAUSE = slice(0, 3), slice(3, 6), 6, 7
CRUISE_M_S = 0.5
SAME_PLACE_M = 1e-4


@dataclass(frozen=True)
class Course:
    name: str
    waypoints: Floats
    """[n, 8]: position, attitude (NaN leaves an angle to the vehicle), the speed on the way
    there, and how long to stand there."""
    rounding: float = 0.03
    """How widely corners are rounded, as a share of the workspace's longest side."""
    acceleration_m_s2: float = 0.5
    sharpest_deg: float = 150.0
    """At a sharper corner the vehicle stops and turns on the spot."""
    is_exact: bool = False
    """Every waypoint must be visited, so none is dropped to avoid a keep-out box."""

    def avoiding(self, workspace: Workspace, berth_m: float) -> Self:
        """Go round the keep-out boxes, so much farther off than the clearance asks."""
        if not workspace.keep_out:
            return self
        wider = workspace.model_copy(update={"clearance_m": workspace.clearance_m + berth_m})
        waypoints = self.waypoints
        if not self.is_exact:
            waypoints = waypoints[wider.is_free(waypoints[:, XYZ])]
        detours, rows = Detours(wider), list(waypoints[:1])
        for start, end in pairwise(waypoints):
            turns = detours.path(vector3(start[XYZ]), Pose(vector3(end[XYZ])))[:-1]
            rows += [np.r_[turn.room_xyz_m, start[ATTITUDE], end[SPEED], 0.0] for turn in turns]
            rows.append(end)
        return replace(self, waypoints=np.reshape(rows, (-1, waypoints.shape[1])))

    def legs(self) -> Iterator[Floats]:
        """Split the waypoints where the vehicle comes to rest."""
        steps_m = np.linalg.norm(np.diff(self.waypoints[:, XYZ], axis=0), axis=1)
        if not (steps_m > SAME_PLACE_M).any():
            raise SetupError(f"[workspace] and its keep-out boxes leave no room for {self.name}")
        firsts = np.flatnonzero(np.r_[True, steps_m > SAME_PLACE_M])
        waypoints = self.waypoints[firsts]
        waypoints[:, PAUSE] = np.add.reduceat(self.waypoints[:, PAUSE], firsts)
        ahead = np.diff(waypoints[:, XYZ], axis=0)
        ahead /= np.linalg.norm(ahead, axis=1, keepdims=True)
        is_sharp = (ahead[1:] * ahead[:-1]).sum(axis=1) < np.cos(np.radians(self.sharpest_deg))
        stops = np.flatnonzero(np.r_[True, is_sharp | (waypoints[1:-1, PAUSE] > 0), True])
        return (waypoints[first : last + 1] for first, last in pairwise(stops))


def waypoints_at(room_xyz_m: Floats, speed_m_s: Floats | float, pause_s: Floats | float) -> Floats:
    """Return the waypoints of a course that leaves the attitude to the vehicle."""
    waypoints = np.full((len(room_xyz_m), 8), np.nan)
    waypoints[:, XYZ], waypoints[:, SPEED], waypoints[:, PAUSE] = room_xyz_m, speed_m_s, pause_s
    return waypoints


def speed_scale(top_speed_m_s: float) -> float:
    """Return what the paper's speeds, of up to 1 m/s, are multiplied by on a slower machine."""
    return min(1.0, 0.9 * top_speed_m_s)
