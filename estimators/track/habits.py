"""How the receiver was held in training, which is all there is to go by without an IMU."""

import math
from typing import NamedTuple, Self

import numpy as np

from estimators.field.compiling import helper
from estimators.field.forward import Vector
from estimators.field.holding import Holding
from estimators.intake import training_attitude_deg
from estimators.readings import Readings
from estimators.track.rotations import Quaternion, aimed, product, rotated, turn
from optics.pose import rotation_matrix, vector3

_LEAST_LEAN = np.radians(0.02) ** 2
_CLEAR_LEAN = np.sin(np.radians(5.0))
_STEADY_YAW = np.cos(np.radians(10.0))


class Habits(NamedTuple):
    mount: Vector
    """The photodiode's normal in the receiver's axes."""
    rest: Vector
    """Its mean normal in the room."""
    lean_variance: float
    bearing: float
    """Of the room's up in the receiver's axes, if it always leant one way; else NaN."""
    yaw: float
    """If it never turned; else NaN."""

    @classmethod
    def of(cls, holding: Holding, readings: Readings) -> Self:
        attitude_deg = training_attitude_deg(readings)
        is_known = ~np.isnan(attitude_deg).any(axis=1)
        attitude_deg = attitude_deg[is_known] if is_known.any() else np.zeros((1, 3))
        up = rotation_matrix(attitude_deg)[:, 2, :2] @ [1, 1j]
        heading = np.exp(1j * np.radians(attitude_deg[:, 2])).mean()
        return cls(
            vector3(holding.mount),
            vector3(holding.rest),
            float(holding.variance + holding.wobble + _LEAST_LEAN),
            float(np.angle(up.mean()) if abs(up.mean()) > _CLEAR_LEAN + 2 * up.std() else np.nan),
            float(np.angle(heading) if abs(heading) > _STEADY_YAW else np.nan),
        )


@helper
def usual_attitude(habits: Habits, normal: Vector) -> Quaternion:
    """Return the attitude with this normal that is most like those of training."""
    yaw = 0.0 if math.isnan(habits.yaw) else habits.yaw
    if math.isnan(habits.bearing):
        return aimed(turn(0.0, 0.0, yaw), habits.mount, normal)
    q = aimed((0.0, 0.0, 0.0, 1.0), habits.mount, normal)
    up = rotated((-q[0], -q[1], -q[2], q[3]), (0.0, 0.0, 1.0))
    twist = math.atan2(up[1], up[0]) - habits.bearing
    x, y, z = habits.mount
    return product(q, turn(x * twist, y * twist, z * twist))
