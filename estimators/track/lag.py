"""Find, from the readings alone, how far the IMU's clock is from the light's."""

from dataclasses import replace

import numpy as np

from estimators.readings import Readings
from estimators.track.state import PAUSE_S
from estimators.track.tracker import Tracker
from optics.pose import wrap_deg

_STEP_S, _MOST_STEPS = 0.1, 10
_CLEAR_GAIN = 25.0
"""The fall in surprise that it takes to doubt the time stamps."""
_MOST_ROWS, _FEWEST_ROWS = 1000, 50


def find_imu_lag_s(tracker: Tracker, readings: Readings) -> float:
    """Return how late the IMU is stamped, up to a second either way; zero unless that is clear."""
    if not tracker.uses_imu or readings.attitude_deg is None or readings.time_s is None:
        return 0.0
    if len(readings) < _FEWEST_ROWS or not np.median(np.diff(readings.time_s)) < PAUSE_S:
        return 0.0
    readings = liveliest(readings, _MOST_ROWS)

    def surprise(lag_s: float) -> float:
        return tracker.surprise(with_imu_moved(readings, lag_s))

    to_beat = surprise(0.0) - _CLEAR_GAIN
    is_of_use = to_beat < tracker.surprise(replace(readings, attitude_deg=None))
    if is_of_use and min(surprise(-_STEP_S), surprise(_STEP_S)) > to_beat + 3 * _CLEAR_GAIN:
        return 0.0
    coarse_s = min(_STEP_S * np.arange(-_MOST_STEPS, _MOST_STEPS + 1), key=surprise)
    lag_s = float(min(coarse_s + _STEP_S * np.linspace(-0.6, 0.6, 7), key=surprise))
    return lag_s if surprise(lag_s) < to_beat else 0.0


def liveliest(readings: Readings, count: int) -> Readings:
    """Return the consecutive rows over which the light changes most, noise aside."""
    if len(readings) <= count:
        return readings
    stride = 10
    change = np.nansum(np.abs(np.diff(readings.rss[::stride], axis=0)), axis=1)
    width = count // stride - 1
    first = stride * int(np.convolve(change, np.ones(width), "valid").argmax())
    return readings.take(slice(first, first + count))


def with_imu_moved(readings: Readings, lag_s: float) -> Readings:
    """Give each row what the IMU stamped `lag_s` later in the same run, or NaN past its end."""
    if not lag_s:
        return readings
    steps_s = np.diff(readings.require("time_s"))
    is_joined = (steps_s >= 0) & (steps_s < PAUSE_S)
    if readings.sequence is not None:
        is_joined &= np.diff(readings.sequence) == 0
    clock_s = np.append(0.0, np.cumsum(np.where(is_joined, steps_s, 2 * PAUSE_S)))
    place = np.interp(clock_s + lag_s, clock_s, np.arange(len(clock_s)), left=-1, right=-1)
    before = place.astype(int).clip(0, len(steps_s) - 1)
    share = np.where((place >= 0) & is_joined[before], place - before, np.nan)[:, None]
    moved = {}
    for name in ("attitude_deg", "gyro_deg_s", "accel_m_s2"):
        if (values := getattr(readings, name)) is not None:
            step = values[before + 1] - values[before]
            moved[name] = values[before] + share * (
                wrap_deg(step) if name == "attitude_deg" else step
            )
    return replace(readings, **moved)
