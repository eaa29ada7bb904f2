"""A user's waypoint file."""

from pathlib import Path

import numpy as np

from calibration.paths import Course, Vehicle
from calibration.paths.course import ATTITUDE, CRUISE_M_S, SAME_PLACE_M, speed_scale, waypoints_at
from db.tables import Table, read_table
from db.tables.headers import ANGLE_UNITS, LENGTH_UNITS, TIME_UNITS
from optics.arrays import Bools, Floats
from optics.pose import wrap_deg

MAX_WAYPOINTS = 10_000
MAX_HOURS = 12
_MAX_CROSSINGS = 1000
_SPEED_UNITS = {f"{length}/s": size for length, size in LENGTH_UNITS.items()}
_ROUNDING, _SHARPEST_DEG = 0.005, 30.0


def read_course(path: Path, vehicle: Vehicle) -> Course:
    """Read x and y, and any of z, roll, pitch, yaw, pause, and speed or time."""
    table = read_table(path, default_names=("x", "y", "z"))
    if not 2 <= len(table) <= MAX_WAYPOINTS:
        raise table.error(f"a path needs 2 to {MAX_WAYPOINTS:,} waypoints, not {len(table):,}")
    workspace, room_xyz_m = vehicle.workspace, table.positions(option="")
    if table.position_headers()[2] is None:
        room_xyz_m[:, 2] = (workspace.min[2] + workspace.max[2]) / 2
    _refuse(
        table,
        ~workspace.is_free(room_xyz_m),
        "this waypoint is outside [workspace], or in a keep-out box; positions are in metres",
    )
    steps_m = np.r_[0.0, np.linalg.norm(np.diff(room_xyz_m, axis=0), axis=1)]
    if steps_m.max() <= SAME_PLACE_M:
        raise table.error("the waypoints are all in one place")
    speed_m_s, pause_s = _pace(table, steps_m, vehicle)
    hours = (steps_m / speed_m_s + pause_s).sum() / 3600
    if hours > MAX_HOURS or steps_m.sum() > _MAX_CROSSINGS * vehicle.span_m:
        raise table.error(
            f"a path may last {MAX_HOURS} hours and cross the workspace {_MAX_CROSSINGS:,} times; "
            "split it into several files"
        )
    waypoints = waypoints_at(room_xyz_m, speed_m_s, pause_s)
    waypoints[:, ATTITUDE] = _attitudes_deg(table, vehicle)
    return Course(path.stem, waypoints, _ROUNDING, sharpest_deg=_SHARPEST_DEG, is_exact=True)


def _pace(table: Table, steps_m: Floats, vehicle: Vehicle) -> tuple[Floats, Floats]:
    """Return the speed on the way to each waypoint, and the pause there."""
    speed_m_s = np.full(len(table), CRUISE_M_S * speed_scale(vehicle.speed_m_s))
    pause_s = np.zeros(len(table))
    if table.has("pause"):
        pause_s = np.nan_to_num(table.converted("pause", TIME_UNITS, may_be_empty=True))
        _refuse(table, pause_s < 0, "a pause cannot be negative")
    if time := table.find("time", "t"):
        taken_s = np.diff(table.converted(time, TIME_UNITS), prepend=-np.inf)
        _refuse(table, taken_s <= 0, "each time must be later than the one before")
        speed_m_s = np.where(steps_m > 0, steps_m / taken_s, speed_m_s)
        pause_s[1:] += np.where(steps_m > 0, 0.0, taken_s)[1:]
    elif speed := table.find("speed_m_s", "speed"):
        units = _SPEED_UNITS | {"s": 1.0} if speed.lower().endswith("_m_s") else _SPEED_UNITS
        given = table.converted(speed, units, may_be_empty=True)
        speed_m_s[1:] = np.where(np.isnan(given), speed_m_s, given)[1:]
    _refuse(
        table,
        (speed_m_s <= 0) | (speed_m_s > vehicle.speed_m_s * (1 + 1e-9)),
        f"the speed must be over 0 and at most the positioner's {vehicle.speed_m_s:g} m/s",
    )
    return speed_m_s, pause_s


def _attitudes_deg(table: Table, vehicle: Vehicle) -> Floats:
    angles_deg = np.full((len(table), 3), np.nan)
    for axis, name in enumerate(("roll", "pitch", "yaw")):
        if not table.has(name):
            continue
        low, high = vehicle.angle_limits_deg[:, axis]
        middle = (low + high) / 2
        angle_deg = table.converted(name, ANGLE_UNITS)
        if name == "yaw":
            angle_deg = np.unwrap(angle_deg, period=360)
            centre = (angle_deg.min() + angle_deg.max()) / 2
            angle_deg += middle + wrap_deg(centre - middle) - centre
        _refuse(
            table,
            (angle_deg < low - 1e-6) | (angle_deg > high + 1e-6),
            f"the {name} must stay from {low:g} to {high:g} degrees; see [workspace] {name}_deg",
        )
        angles_deg[:, axis] = angle_deg
    return angles_deg


def _refuse(table: Table, is_wrong: Bools, message: str) -> None:
    if is_wrong.any():
        raise table.error(message, int(is_wrong.argmax()))
