"""What a consumer IMU reports over one run, worked out from the true motion in bulk."""

import numpy as np
from numpy.random import Generator

from drivers.imus.role import GRAVITY_M_S2
from optics.arrays import Floats
from optics.pose import rotation_matrix, wrap_deg

_GYRO_NOISE_DEG_S, _GYRO_BIAS_DEG_S = 0.1, 0.05
_ACCEL_NOISE_M_S2, _ACCEL_BIAS_M_S2 = 0.02, 0.02
_TILT_WANDER_DEG, _TILT_WANDER_S = 0.2, 3.0
_YAW_OFFSET_DEG, _YAW_DRIFT_DEG_S, _YAW_WALK_DEG_RTS = 1.0, 0.03, 0.05


def sense(
    attitude_deg: Floats,
    rates_deg_s: Floats,
    acceleration_m_s2: Floats,
    period_s: float,
    noise_deg: float,
    rng: Generator | None,
) -> tuple[Floats, Floats, Floats]:
    """Return the attitudes, gyro rates and specific forces [n, 3]; with no `rng`, exact.

    The rates that go in are those of roll, pitch and yaw, and the acceleration is in room axes.
    """
    roll, pitch = np.radians(attitude_deg[:, :2]).T
    d_roll, d_pitch, d_yaw = rates_deg_s.T
    gyro_deg_s = np.column_stack(
        [
            d_roll - d_yaw * np.sin(pitch),
            d_pitch * np.cos(roll) + d_yaw * np.cos(pitch) * np.sin(roll),
            d_yaw * np.cos(pitch) * np.cos(roll) - d_pitch * np.sin(roll),
        ]
    )
    force = acceleration_m_s2 + np.array([0.0, 0.0, GRAVITY_M_S2])
    accel_m_s2 = np.einsum("nij,ni->nj", rotation_matrix(attitude_deg), force)
    if rng is None:
        return wrap_deg(attitude_deg), gyro_deg_s, accel_m_s2
    shape = attitude_deg.shape
    error_deg = _slow_error_deg(shape[0], period_s, rng) + rng.normal(0, noise_deg, shape)
    return (
        wrap_deg(attitude_deg + error_deg),
        gyro_deg_s + rng.normal(rng.normal(0, _GYRO_BIAS_DEG_S, 3), _GYRO_NOISE_DEG_S, shape),
        accel_m_s2 + rng.normal(rng.normal(0, _ACCEL_BIAS_M_S2, 3), _ACCEL_NOISE_M_S2, shape),
    )


def _slow_error_deg(count: int, period_s: float, rng: Generator) -> Floats:
    """Gravity keeps pulling roll and pitch back; nothing does so for the yaw."""
    from scipy.signal import lfilter

    kept = np.exp(-period_s / _TILT_WANDER_S)
    pushes = rng.normal(0, _TILT_WANDER_DEG, (count, 2))
    pushes[1:] *= np.sqrt(1 - kept**2)
    drift_deg = period_s * rng.normal(0, _YAW_DRIFT_DEG_S)
    steps_deg = rng.normal(drift_deg, _YAW_WALK_DEG_RTS * np.sqrt(period_s), count)
    yaw_deg = rng.normal(0, _YAW_OFFSET_DEG) + steps_deg.cumsum()
    return np.column_stack([lfilter([1.0], [1.0, -kept], pushes, axis=0), yaw_deg])
