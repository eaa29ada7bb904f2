"""Choose the poses that a campaign keeps coming back to."""

from collections.abc import Sequence

import numpy as np

from calibration import designs
from calibration.campaign_settings import CampaignSettings
from calibration.workspace import Workspace
from drivers.generators.settings import Led
from optics.arrays import Floats
from optics.errors import InputError
from optics.pose import Pose, vector3

_FLANK_SPREAD = 0.5
"""As a share of the height to the LEDs. A degree of tilt then shows as nearly 1% of light."""


def reference_pose(workspace: Workspace, leds: Sequence[Led], settings: CampaignSettings) -> Pose:
    """Choose a pose, as level as may be, whose light would show a shift or a tilted LED."""
    room_xyz_m = np.array(settings.reference or _most_telling(workspace, leds))
    if not workspace.is_free(room_xyz_m):
        raise InputError("campaign.reference is outside [workspace], or in a keep-out box")
    attitude_deg = np.clip(0.0, *workspace.bounds[:, 3:])
    return workspace.poses(np.hstack([room_xyz_m, attitude_deg])[None])[0]


def flank_poses(workspace: Workspace, leds: Sequence[Led], reference: Pose) -> list[Pose]:
    """Choose poses inwards of the reference along x and y, so that no tilt of an LED is unseen."""
    here = np.array(reference.room_xyz_m)
    headroom_m = abs(np.mean([led.position[2] for led in leds]) - here[2])
    inwards = np.where(2 * here > np.add(workspace.min, workspace.max), -1.0, 1.0)
    wanted = here + _FLANK_SPREAD * headroom_m * np.diag(inwards)[:2]
    spots = np.vstack([np.clip(wanted, workspace.min, workspace.max), _spots(workspace)])
    spots = spots[workspace.is_free(spots)]
    nearest = np.linalg.norm(spots - wanted[:, None], axis=-1).argmin(axis=1)
    return [Pose(vector3(spot), reference.attitude_deg) for spot in spots[nearest]]


def _spots(workspace: Workspace) -> Floats:
    return designs.grid(workspace, 200)[:, :3]


def _most_telling(workspace: Workspace, leds: Sequence[Led]) -> Floats:
    spots = _spots(workspace)
    rays = np.array([led.position for led in leds]) - spots[:, None]
    squared_m2 = np.square(rays).sum(axis=-1) + 1e-6
    cosine = np.clip(rays[..., 2] / np.sqrt(squared_m2), 1e-3, 1 - 1e-6)
    # The sine is what a small tilt or shift shows; the high power keeps LEDs in the field of view.
    slope = np.sqrt(1 - cosine**2) * cosine**4 / squared_m2
    return spots[np.log(slope).sum(axis=1).argmax()]
