"""Positions and attitudes.

An attitude is (roll, pitch, yaw) in degrees. It turns the receiver's axes into the room's by
R = Rz(yaw) Ry(pitch) Rx(roll). The photodiode looks along the receiver's +z, so all zeros is
level and facing up.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from optics.arrays import Floats
from optics.settings import Vector3


@dataclass(frozen=True, slots=True)
class Pose:
    """Where the photodiode is. The attitude is None where nothing sets or reports it."""

    room_xyz_m: Vector3
    attitude_deg: Vector3 | None = None


def vector3(values: ArrayLike) -> Vector3:
    """Turn three numbers into a plain tuple."""
    x, y, z = np.asarray(values, dtype=float).tolist()
    return x, y, z


def rotation_matrix(attitude_deg: ArrayLike) -> Floats:
    """Turn attitudes [..., 3] into receiver-to-room rotations [..., 3, 3]; NaN stays NaN."""
    angles = np.moveaxis(np.radians(np.asarray(attitude_deg, dtype=float)), -1, 0)
    (cr, cp, cy), (sr, sp, sy) = np.cos(angles), np.sin(angles)
    rows = [
        [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
        [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
        [-sp, cp * sr, cp * cr],
    ]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def attitude_of(rotation: ArrayLike) -> Floats:
    """Turn receiver-to-room rotations [..., 3, 3] into attitudes [..., 3]."""
    r = np.asarray(rotation, dtype=float)
    roll = np.arctan2(r[..., 2, 1], r[..., 2, 2])
    pitch = np.arctan2(-r[..., 2, 0], np.hypot(r[..., 2, 1], r[..., 2, 2]))
    yaw = np.arctan2(r[..., 1, 0], r[..., 0, 0])
    return np.degrees(np.stack([roll, pitch, yaw], axis=-1))


def normal_of(attitude_deg: ArrayLike) -> Floats:
    """Return the unit vectors [..., 3] along which the photodiode looks, in room axes."""
    return rotation_matrix(attitude_deg)[..., 2]


def wrap_deg(angle_deg: ArrayLike) -> Floats:
    """Bring angles into [-180, 180)."""
    return (np.asarray(angle_deg, dtype=float) + 180.0) % 360.0 - 180.0
