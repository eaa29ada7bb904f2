"""Choose the pose that a campaign keeps coming back to."""

from collections.abc import Sequence

import numpy as np

from calibration import designs
from calibration.campaign_settings import CampaignSettings
from calibration.workspace import Workspace
from drivers.generators.settings import Led
from optics.arrays import Floats
from optics.errors import InputError
from optics.pose import Pose


def reference_pose(workspace: Workspace, leds: Sequence[Led], settings: CampaignSettings) -> Pose:
    """Choose a pose, as level as may be, whose light would show a shift or a tilted LED."""
    room_xyz_m = np.array(settings.reference or _most_telling(workspace, leds))
    if not workspace.is_free(room_xyz_m):
        raise InputError("campaign.reference is outside [workspace], or in a keep-out box")
    attitude_deg = np.clip(0.0, *workspace.bounds[:, 3:])
    return workspace.poses(np.hstack([room_xyz_m, attitude_deg])[None])[0]


def _most_telling(workspace: Workspace, leds: Sequence[Led]) -> Floats:
    spots = designs.grid(workspace, 200)[:, :3]
    rays = np.array([led.position for led in leds]) - spots[:, None]
    squared_m2 = np.square(rays).sum(axis=-1) + 1e-6
    cosine = np.clip(rays[..., 2] / np.sqrt(squared_m2), 1e-3, 1 - 1e-6)
    # The sine is what a small tilt or shift shows; the high power keeps LEDs in the field of view.
    slope = np.sqrt(1 - cosine**2) * cosine**4 / squared_m2
    return spots[np.log(slope).sum(axis=1).argmax()]
