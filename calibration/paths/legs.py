"""One run from rest to rest: its corners rounded, and as fast as its limits allow."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from calibration.paths.course import ATTITUDE, SPEED, XYZ
from calibration.paths.vehicle import Vehicle
from optics.arrays import Floats

KNOT_S = 0.1
"""Twice the shortest segment that a G-code controller can be fed."""
HEADING = 6
TURN_SHARE = 0.5
"""The share of the head's speed that steering may use; the rest is left for the sway."""
_STEPS_PER_SPAN = 400
_ACCELERATION_SHARE = 0.6
"""For braking, and again for cornering: together they stay under the machine's limit."""
_SIDEWAYS_M_S2 = 0.8
_SMOOTHING_KNOTS = 1.5
_REACH = 3.0


def drive_leg(
    waypoints: Floats, vehicle: Vehicle, rounding_m: float, acceleration_m_s2: float
) -> Floats:
    """Return a row [knots, 7] each `KNOT_S`: position, the attitude asked for, and heading."""
    along_m = _distances_m(waypoints[:, XYZ])
    count = 3 + int(_STEPS_PER_SPAN * along_m[-1] / vehicle.span_m)
    dense_m, step_m = np.linspace(0, along_m[-1], count, retstep=True)
    poses = interpolated(dense_m, along_m, waypoints[:, : ATTITUDE.stop])
    if rounding_m:
        poses = smoothed(poses, min(rounding_m / step_m, count))
    asked_m_s = waypoints[np.searchsorted(along_m, dense_m).clip(1, len(along_m) - 1), SPEED]

    distance_m = _distances_m(poses[:, XYZ])
    ahead = np.gradient(poses[:, XYZ], distance_m, axis=0)
    heading_deg = _heading_deg(ahead, distance_m)
    bend = np.linalg.norm(np.gradient(ahead, distance_m, axis=0), axis=1)
    turned_deg = np.column_stack([poses[:, ATTITUDE], heading_deg * vehicle.is_steered])
    turn_deg_m = np.nanmax(np.abs(np.gradient(turned_deg, distance_m, axis=0)), axis=1)
    usable_m_s2 = _ACCELERATION_SHARE * vehicle.acceleration_m_s2
    limit_m_s = np.minimum.reduce(
        [
            np.minimum(asked_m_s, vehicle.speed_m_s),
            np.sqrt(min(usable_m_s2, _SIDEWAYS_M_S2) / (bend + 1e-12)),
            TURN_SHARE * vehicle.turn_deg_s / (turn_deg_m + 1e-12),
        ]
    )
    reached_m = _progress_m(distance_m, limit_m_s, min(usable_m_s2, acceleration_m_s2))
    return interpolated(reached_m, distance_m, np.column_stack([poses, heading_deg]))


def interpolated(at: Floats, known_at: Floats, rows: Floats) -> Floats:
    return np.column_stack([np.interp(at, known_at, column) for column in rows.T])


def smoothed(rows: Floats, sigma: float) -> Floats:
    """Blur rows along the first axis, keeping both ends in place and all within their hull."""
    reach = int(_REACH * sigma) + 1
    padded = np.pad(rows, [(reach, reach), (0, 0)], mode="reflect", reflect_type="odd")
    return np.asarray(gaussian_filter1d(padded, sigma, axis=0, truncate=_REACH)[reach:-reach])


def _distances_m(room_xyz_m: Floats) -> Floats:
    return np.r_[0.0, np.linalg.norm(np.diff(room_xyz_m, axis=0), axis=1).cumsum()]


def _heading_deg(ahead: Floats, distance_m: Floats) -> Floats:
    """Bridge the steep stretches, on which a heading means nothing."""
    is_level = np.hypot(ahead[:, 0], ahead[:, 1]) > 0.3
    if not is_level.any():
        return np.zeros(len(ahead))
    heading_rad = np.unwrap(np.arctan2(ahead[is_level, 1], ahead[is_level, 0]))
    return np.interp(distance_m, distance_m[is_level], np.degrees(heading_rad))


def _progress_m(distance_m: Floats, limit_m_s: Floats, acceleration_m_s2: float) -> Floats:
    """Return the distance at each knot. Speed squared may change by 2 a s over a distance s."""
    squared = np.r_[0.0, limit_m_s[1:-1] ** 2, 0.0]
    gain = 2 * acceleration_m_s2 * distance_m
    forward = gain + np.minimum.accumulate(squared - gain)
    backward = np.minimum.accumulate((squared + gain)[::-1])[::-1] - gain
    speed_m_s = np.sqrt(np.minimum(forward, backward).clip(0))
    time_s = np.r_[0.0, (2 * np.diff(distance_m) / (speed_m_s[1:] + speed_m_s[:-1])).cumsum()]
    rest_s = (_REACH * _SMOOTHING_KNOTS + 1) * KNOT_S
    knots_s = np.arange(-rest_s, time_s[-1] + rest_s, KNOT_S)
    step = np.searchsorted(time_s[1:-1], knots_s)
    since_s = knots_s.clip(0, time_s[-1]) - time_s[step]
    change_m_s2 = (np.diff(speed_m_s) / np.diff(time_s))[step]
    reached_m = distance_m[step] + since_s * (speed_m_s[step] + change_m_s2 * since_s / 2)
    return smoothed(reached_m[:, None], _SMOOTHING_KNOTS)[:, 0]
