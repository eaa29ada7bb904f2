"""The arrays that the compiled filter works in, in radians and the model's unit of light."""

import math
from copy import deepcopy
from typing import NamedTuple, Self

import numpy as np

from estimators.field.compiling import helper
from estimators.field.forward import LIGHT_COLUMNS
from optics.arrays import Floats, Ints

XYZ, TURN, VELOCITY, ACCELERATION, SPIN = 0, 3, 6, 9, 12
"""The state. TURN is the attitude's error, in the receiver's axes; SPIN is in the room's."""
IMU_TURN, GYRO_BIAS, ACCEL_BIAS, DRIFT, IMU_LAG = 15, 18, 21, 24, 25
"""How the IMU's attitude is turned from the truth, and its biases; how much brighter all LEDs are
than in training; and how late the IMU is. The motion is on its clock, and the light sees ahead."""
GAIN, RANGE_OFFSET, MODEL_ERROR = 26, 27, 28
"""What all LEDs share in one reading; then the field's error for each LED, in its own sigmas."""
POSE = 6

PAUSE_S = 1.5
"""After a longer gap the last pose says nothing."""

ATTITUDE, GYRO, ACCEL, LEAN, LIGHT = 0, 3, 6, 9, 11
"""The measurements. LEAN is the habit of leaning as in training. Ranges follow the light."""
LIGHT_SENSOR = 4
"""Sensors are numbered in that order."""

RESIDUAL, NOISE, SCORE, SIZE = range(4)
"""Columns of `Work.measured`. NOISE is a variance, or zero where there is no measurement. SCORE
is how many sigmas it lies from what all else expects, and SIZE how much light is expected."""

QUATERNION, TIME, INTERVAL, SEQUENCE, AGE, UNCHECKED, DOUBT, STRAIN = 0, 4, 5, 6, 7, 8, 9, 10
"""Entries of `Belief.memory`. AGE counts the rows since a start, or is zero with no track.
UNCHECKED counts the rows since a global search, and DOUBT sums by how much those did better.
STRAIN is how much larger the field's variance is than it says."""
VIGOUR, TREND, ADDED_NOISE, MEMORY_SIZE = 11, 17, 23, 28
"""The process noise, and the recent corrections, of ACCELERATION and SPIN; each sensor's excess."""

FIX_XYZ, FIX_COVARIANCE, FIX_QUATERNION, FIX_SURPRISE, FIX_FILTERED, FIX_COLUMNS = (
    0,
    3,
    12,
    16,
    17,
    29,
)
"""The surprise is -2 log of the light's likelihood, given the IMU and the rows before. Then
stand the filter's own position and covariance, since at a start the fix is the search's."""


@helper
def sensor_of(at: int) -> int:
    """Return the number of the sensor that a measurement belongs to."""
    return at // 3 if at < LIGHT else LIGHT_SENSOR


@helper
def has_attitude(row: Floats) -> bool:
    return not math.isnan(row[IMU] + row[IMU + 1] + row[IMU + 2])


class Belief(NamedTuple):
    """All that one step hands to the next."""

    mean: Floats
    covariance: Floats
    memory: Floats
    left_out: Ints
    """[measurements]: 1 for those that disagreed with the rest."""

    @classmethod
    def of(cls, leds: int) -> Self:
        states = MODEL_ERROR + leds
        left_out = np.zeros(LIGHT + 2 * leds, dtype=np.int64)
        return cls(np.zeros(states), np.zeros((states, states)), np.zeros(MEMORY_SIZE), left_out)

    def copy(self) -> Self:
        return deepcopy(self)


class Work(NamedTuple):
    """One step in the making."""

    vectors: Floats
    """[5, states]: see below."""
    matrices: Floats
    """[4, states, states]"""
    slopes: Floats
    """[measurements, states]"""
    measured: Floats
    left_out: Ints
    light: Floats

    @classmethod
    def of(cls, leds: int) -> Self:
        states, measurements = MODEL_ERROR + leds, LIGHT + 2 * leds
        return cls(
            np.zeros((5, states)),
            np.zeros((4, states, states)),
            np.zeros((measurements, states)),
            np.zeros((measurements, 4)),
            np.zeros(measurements, dtype=np.int64),
            np.zeros((leds, LIGHT_COLUMNS)),
        )


PREDICTED, CORRECTION, ESTIMATE, NEXT, SPARE = range(5)
"""Rows of `Work.vectors`. The estimate is the prediction with its correction."""
PRIOR, POSTERIOR, CROSS, TRANSITION = range(4)
"""`Work.matrices`. CROSS is the covariance of the predicted state with the last one."""

WHEN, WHICH, IMU, RSS = 0, 1, 2, 11
"""Columns of a row of input: time, sequence, the IMU's nine, then all the RSS, sigmas, ranges."""


class Output(NamedTuple):
    """A row for each reading. The last three are for smoothing, and have no rows without it."""

    fixes: Floats
    flags: Ints
    corrections: Floats
    """[n, states]"""
    slopes: Floats
    """[n, 3, states]: of the position at the light's time."""
    matrices: Floats
    """[n, 3, states, states]: PRIOR, POSTERIOR and CROSS."""

    @classmethod
    def of(cls, rows: int, states: int, is_kept: bool) -> Self:
        kept = rows * is_kept
        return cls(
            np.empty((rows, FIX_COLUMNS)),
            np.empty(rows, dtype=np.int64),
            np.empty((kept, states)),
            np.zeros((kept, 3, states)),
            np.empty((kept, 3, states, states)),
        )
