"""What each sensor should read at the estimate, and how that changes with the state."""

import math

from estimators.field.compiling import helper
from estimators.field.descent import across
from estimators.field.forward import DIFFUSE, DIRECT, VARIANCE, Tables, Vector, light_at
from estimators.field.trials import Setting
from estimators.track import state as s
from estimators.track.habits import Habits
from estimators.track.rotations import (
    Quaternion,
    axes_of,
    cross,
    dot,
    of_angles,
    product,
    rotated,
    turn,
    vector_at,
)
from estimators.track.state import Work, has_attitude
from optics.arrays import Floats

_GRAVITY_M_S2 = 9.80665
_ATTITUDE_NOISE, _GYRO_NOISE, _ACCEL_NOISE = 0.001**2, 0.003**2, 0.03**2
"""The least variance of one sample; the filter finds what there is beyond it."""
_LEAST_LIGHT_NOISE = 1e-5**2
_WHITE_SHARE = 0.05
"""Of the field's variance: what is too fine to carry over from one reading to the next."""


@helper
def seen_pose(state: Floats, q: Quaternion) -> tuple[Vector, Quaternion]:
    """Return the pose at the time of the light, which is ahead of a late IMU's."""
    lag_s, (x, y, z) = state[s.IMU_LAG], vector_at(state, s.VELOCITY)
    xyz_m = state[0] + x * lag_s, state[1] + y * lag_s, state[2] + z * lag_s
    x, y, z = vector_at(state, s.SPIN)
    return xyz_m, product(turn(x * lag_s, y * lag_s, z * lag_s), q)


@helper
def _sense_light(
    tables: Tables, setting: Setting, work: Work, row: Floats, q: Quaternion, mount: Vector
) -> None:
    estimate, light, errors = work.vectors[s.ESTIMATE], work.light, setting.errors
    xyz_m, q = seen_pose(estimate, q)
    axes, normal, lag_s = axes_of(q), rotated(q, mount), estimate[s.IMU_LAG]
    light_at(tables, xyz_m, normal, light)
    for led in range(len(light)):
        at, measured, slopes = light[led], work.measured[s.LIGHT + led], work.slopes[s.LIGHT + led]
        rss, sigma = row[s.RSS + led], row[s.RSS + len(light) + led]
        mean, doubt = at[DIRECT] + at[DIFFUSE], errors.model_scale * at[VARIANCE]
        if not rss < setting.ceiling or max(rss, mean) <= setting.floor:
            continue
        x, y, z = vector_at(at, DIRECT + 4)
        by_turn = cross(normal, (x + at[DIFFUSE + 4], y + at[DIFFUSE + 5], z + at[DIFFUSE + 6]))
        for i in range(3):
            by_move = at[DIRECT + 1 + i] + at[DIFFUSE + 1 + i]
            slopes[s.XYZ + i], slopes[s.TURN + i] = by_move, dot(by_turn, axes[i])
            slopes[s.VELOCITY + i], slopes[s.SPIN + i] = by_move * lag_s, by_turn[i] * lag_s
            rate = by_move * estimate[s.VELOCITY + i] + by_turn[i] * estimate[s.SPIN + i]
            slopes[s.IMU_LAG] += rate
        error = s.MODEL_ERROR + led
        slopes[s.GAIN], slopes[s.DRIFT], slopes[error] = mean, mean, math.sqrt(doubt)
        expected = mean * (1 + estimate[s.GAIN] + estimate[s.DRIFT])
        expected += slopes[error] * estimate[error]
        noise = sigma * sigma if sigma >= 0 else setting.usual_noise[led]
        noise += errors.noise + errors.flicker * mean * mean + _WHITE_SHARE * doubt
        measured[s.RESIDUAL] = max(rss, setting.floor) - expected
        measured[s.NOISE], measured[s.SIZE] = noise + _LEAST_LIGHT_NOISE, mean


@helper
def _sense_ranges(anchors: Floats, work: Work, row: Floats) -> None:
    """Treat range differences as ranges with an unknown common offset."""
    estimate, leds, first_m = work.vectors[s.ESTIMATE], len(work.light), 0.0
    for led in range(len(anchors)):
        at = s.LIGHT + leds + led
        x, y, z = vector_at(anchors[led], 0)
        ray = estimate[0] - x, estimate[1] - y, estimate[2] - z
        distance_m = math.sqrt(dot(ray, ray) + 1e-12)
        first_m = first_m if led else distance_m
        excess_m = row[s.RSS + 2 * leds + led] - anchors[led, 3] - distance_m + first_m
        if not math.isnan(excess_m):
            for axis in range(3):
                work.slopes[at, s.XYZ + axis] = ray[axis] / distance_m
            work.slopes[at, s.RANGE_OFFSET] = 1.0
            work.measured[at, s.RESIDUAL] = excess_m - estimate[s.RANGE_OFFSET]
            work.measured[at, s.NOISE] = anchors[led, 4]


@helper
def _sense_attitude(work: Work, row: Floats, q: Quaternion) -> None:
    estimate, axes = work.vectors[s.ESTIMATE], axes_of(q)
    read = product(turn(0.0, 0.0, -estimate[s.IMU_TURN + 2]), of_angles(vector_at(row, s.IMU)))
    apart = product(read, (-q[0], -q[1], -q[2], q[3]))
    for i in range(3):
        at = s.ATTITUDE + i
        tilt = estimate[s.IMU_TURN + i] if i < 2 else 0.0
        work.measured[at, s.RESIDUAL] = 2 * apart[i] - tilt
        work.measured[at, s.NOISE] = _ATTITUDE_NOISE
        work.slopes[at, s.IMU_TURN + i] = 1.0
        for j in range(3):
            work.slopes[at, s.TURN + j] = axes[j][i]


@helper
def _sense_rates(work: Work, row: Floats, q: Quaternion) -> None:
    """Compare the gyroscope and the accelerometer with the state, in the room's axes."""
    estimate, axes = work.vectors[s.ESTIMATE], axes_of(q)
    for first, state, bias, up, noise in (
        (s.GYRO, s.SPIN, s.GYRO_BIAS, 0.0, _GYRO_NOISE),
        (s.ACCEL, s.ACCELERATION, s.ACCEL_BIAS, _GRAVITY_M_S2, _ACCEL_NOISE),
    ):
        x, y, z = vector_at(row, s.IMU + first)
        size = math.sqrt(x * x + y * y + z * z)
        # A force far from g is a knock, or is in another unit.
        if not (abs(size - up) < up / 2 if up else size < math.inf):
            continue
        read = rotated(q, (x - estimate[bias], y - estimate[bias + 1], z - estimate[bias + 2]))
        expected = estimate[state], estimate[state + 1], estimate[state + 2] + up
        for i in range(3):
            work.measured[first + i, s.RESIDUAL] = read[i] - expected[i]
            work.measured[first + i, s.NOISE] = noise
            work.slopes[first + i, state + i] = 1.0
            for j in range(3):
                work.slopes[first + i, bias + j] = axes[j][i]
                work.slopes[first + i, s.TURN + j] = cross(expected, axes[j])[i]


@helper
def linearise(
    tables: Tables, setting: Setting, habits: Habits, work: Work, row: Floats, q: Quaternion
) -> None:
    """Fill in the measurements' residuals, variances and slopes at the estimate."""
    for at in range(len(work.measured)):
        work.measured[at, s.NOISE] = 0.0
        for j in range(work.slopes.shape[1]):
            work.slopes[at, j] = 0.0
    _sense_light(tables, setting, work, row, q, habits.mount)
    _sense_ranges(setting.anchors, work, row)
    if has_attitude(row):
        _sense_attitude(work, row, q)
        if not math.isnan(row[s.WHEN]):
            _sense_rates(work, row, q)
        return
    axes, normal, sideways = axes_of(q), rotated(q, habits.mount), across(habits.rest)
    for i in range(2):
        work.measured[s.LEAN + i, s.RESIDUAL] = -dot(sideways[i], normal)
        work.measured[s.LEAN + i, s.NOISE] = habits.lean_variance
        for j in range(3):
            work.slopes[s.LEAN + i, s.TURN + j] = dot(sideways[i], cross(axes[j], normal))
