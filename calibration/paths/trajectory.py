"""A course with a pose for every moment."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from calibration.paths.course import ATTITUDE, PAUSE, XYZ, Course
from calibration.paths.legs import HEADING, KNOT_S, TURN_SHARE, drive_leg, smoothed
from calibration.paths.shapes import draw
from calibration.paths.vehicle import Vehicle
from drivers.errors import SetupError
from optics.arrays import Floats
from optics.pose import wrap_deg

_SWAY_S = 0.4
"""How slowly the attitude wanders. The paper gives its spread only."""
_SWAYING_SPEED_SHARE = 0.15
_ROUNDING_SHARES = (1.0, 0.4, 0.1)
_DRAWS = 20


@dataclass(frozen=True)
class Trajectory:
    """It starts at rest, and ends at rest unless it was cut."""

    name: str
    time_s: Floats
    """[knots], from zero."""
    poses: Floats
    """[knots, 6]: x, y, z, roll, pitch, and a yaw that is not wrapped."""

    @property
    def duration_s(self) -> float:
        return float(self.time_s[-1])

    @property
    def length_m(self) -> float:
        return float(np.linalg.norm(np.diff(self.poses[:, XYZ], axis=0), axis=1).sum())

    def cut(self, seconds: float) -> Trajectory:
        """Keep the start, up to the first knot past a time. The machine brakes for itself."""
        knots = slice(max(int(np.searchsorted(self.time_s, min(seconds, self.duration_s))), 1) + 1)
        return Trajectory(self.name, self.time_s[knots], self.poses[knots])

    @cached_property
    def curve(self) -> CubicSpline:
        """`curve(time_s)` gives poses between the knots, and `curve(time_s, n)` derivatives."""
        return CubicSpline(self.time_s, self.poses, bc_type="clamped")


def plan(path: str | Course, vehicle: Vehicle, rng: Generator) -> Trajectory:
    """Time a course or one of `SHAPES`. Raises `SetupError` if the workspace has no room for it."""
    if not vehicle.span_m:
        raise SetupError("[workspace] is a single point, which leaves no room for a path")
    if isinstance(path, Course):
        return _plan(path, vehicle, rng)
    for _ in range(_DRAWS if vehicle.workspace.keep_out else 0):
        try:
            return _plan(draw(path, vehicle, rng), vehicle, rng)
        except SetupError:
            if path not in ("random", "multi-point"):
                raise
    return _plan(draw(path, vehicle, rng), vehicle, rng)


def _plan(course: Course, vehicle: Vehicle, rng: Generator) -> Trajectory:
    rows = _clear_of_boxes(course, vehicle)
    room_xyz_m = rows[:, XYZ].clip(vehicle.workspace.min, vehicle.workspace.max)
    poses = np.hstack([room_xyz_m, _attitudes_deg(rows, vehicle, rng)])
    draft = Trajectory(course.name, KNOT_S * np.arange(len(poses)), poses)
    steps, changes = np.diff(poses, axis=0) / KNOT_S, draft.curve(draft.time_s, 2)
    acceleration_m_s2 = np.linalg.norm(changes[:, XYZ], axis=1).max()
    slowing = max(
        1.0,
        np.linalg.norm(steps[:, XYZ], axis=1).max() / vehicle.speed_m_s,
        np.sqrt(acceleration_m_s2 / vehicle.acceleration_m_s2),
        np.abs(steps[:, ATTITUDE]).max() / vehicle.turn_deg_s,
    )
    return draft if slowing == 1 else replace(draft, time_s=slowing * draft.time_s)


def _clear_of_boxes(course: Course, vehicle: Vehicle) -> Floats:
    """Round the corners ever less; as a last resort, stop at each and cut none."""
    workspace = vehicle.workspace
    for share in _ROUNDING_SHARES:
        rounding_m = share * course.rounding * vehicle.span_m
        try:
            rows = _driven(course.avoiding(workspace, rounding_m), vehicle, rounding_m)
        except SetupError:
            continue
        ends = rows[:-1, XYZ], rows[1:, XYZ]
        if not any(box.blocks(*ends, workspace.clearance_m).any() for box in workspace.keep_out):
            return rows
    return _driven(replace(course.avoiding(workspace, 0.0), sharpest_deg=1e-3), vehicle, 0.0)


def _driven(course: Course, vehicle: Vehicle, rounding_m: float) -> Floats:
    """Join the legs with pauses, in which the vehicle turns to its next heading."""
    parts: list[Floats] = []
    for waypoints in course.legs():
        rows = drive_leg(waypoints, vehicle, rounding_m, course.acceleration_m_s2)
        before = parts[-1][-1] if parts else rows[0]
        turn_deg = float(wrap_deg(rows[0, HEADING] - before[HEADING]))
        rows[:, HEADING] += before[HEADING] + turn_deg - rows[0, HEADING]
        turn_s = np.pi / 2 * abs(turn_deg) / (TURN_SHARE * vehicle.turn_deg_s) * vehicle.is_steered
        parts += [_pause(before, rows[0], max(waypoints[0, PAUSE], turn_s)), rows]
    return np.vstack([*parts, _pause(rows[-1], rows[-1], waypoints[-1, PAUSE])])


def _pause(before: Floats, after: Floats, seconds: float) -> Floats:
    done = (1 - np.cos(np.linspace(0, np.pi, 2 + int(seconds / KNOT_S)))) / 2
    return np.asarray(before + done[:, None] * (after - before))


def _attitudes_deg(rows: Floats, vehicle: Vehicle, rng: Generator) -> Floats:
    """Steer, and sway while moving, wherever the course does not set an angle itself."""
    speed_m_s = np.linalg.norm(np.gradient(rows[:, XYZ], KNOT_S, axis=0), axis=1)
    swayed_s = KNOT_S * np.tanh(speed_m_s / (_SWAYING_SPEED_SHARE * speed_m_s.max())).cumsum()
    period_s = max(_SWAY_S, 20 * float(vehicle.sigma_deg.max()) / vehicle.turn_deg_s)
    angles_deg = vehicle.mean_deg + vehicle.sigma_deg * _laplace_noise(swayed_s / period_s, rng)
    angles_deg[:, 2] += rows[:, HEADING]
    angles_deg = np.where(np.isnan(rows[:, ATTITUDE]), angles_deg, rows[:, ATTITUDE])
    low, high = vehicle.angle_limits_deg
    off_centre_deg = (angles_deg[:, 2].min() + angles_deg[:, 2].max() - low[2] - high[2]) / 2
    angles_deg[:, 2] -= 360 * np.round(off_centre_deg / 360)
    return smoothed(angles_deg.clip(low, high), 0.7).clip(low, high)


def _laplace_noise(at: Floats, rng: Generator) -> Floats:
    """Return smooth noise [n, 3] of unit variance: ab + cd is Laplace if all four are normal."""
    per_period, margin = 4, 20
    count = int(per_period * at[-1]) + 2
    white = rng.standard_normal((count + 2 * margin, 4, 3))
    normal = gaussian_filter1d(white, per_period, axis=0)[margin:-margin]
    normal *= np.sqrt(2 * np.sqrt(np.pi) * per_period)
    a, b, c, d = CubicSpline(np.arange(count) / per_period, normal)(at).transpose(1, 0, 2)
    return np.asarray((a * b + c * d) / np.sqrt(2))
