"""What a sensor on the simulated carriage feels, and a stream of it."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from drivers.imus.role import GRAVITY_M_S2, ImuSettings
from drivers.imus.stream import SILENCE_S
from drivers.sim.serial_device import NOISE, SerialDevice
from drivers.sim.stage import Stage
from optics.arrays import Floats
from optics.pose import rotation_matrix

_BUFFER_BYTES = 4096
_SPAN_S = 0.025
"""Derivatives are differences over this time each way, which acts as the sensor's filter."""
_LOOK_BACK_S = np.linspace(-1.0, -0.05, 20)
_RING_DEG_S, _RING_DECAY_S, _RING_RAD_S = 3.0, 0.12, 2 * math.pi * 7
_GYRO_NOISE_DEG_S, _ACCEL_NOISE_M_S2, _TILT_NOISE_DEG = 0.05, 0.01, 0.02


@dataclass(frozen=True)
class Felt:
    """Rotations [n, 3, 3] to the sensor's own world, and vectors [n, 3] in its axes."""

    to_world: Floats
    gyro_deg_s: Floats
    accel_m_s2: Floats
    true_up: Floats
    """The vertical, free of the error that `to_world` has."""


def feel(stage: Stage, settings: ImuSettings, times_s: Floats) -> Felt:
    """Sample the true motion, adding noise and the mount's ringing after a move."""
    count = len(times_s)
    history_s = np.concatenate([times_s[0] + _LOOK_BACK_S, times_s])
    xyz_m, angles_deg = stage.carriage.at(np.add.outer([-_SPAN_S, 0.0, _SPAN_S], history_s))
    is_moving = ((xyz_m[0] != xyz_m[1]) | (angles_deg[0] != angles_deg[1])).any(axis=1)
    moved_s = np.maximum.accumulate(np.where(is_moving, history_s, history_s[0] - 10))
    rested_s = (history_s - moved_s)[-count:]
    ring_deg_s = _RING_DEG_S * np.exp(-rested_s / _RING_DECAY_S) * (rested_s > 0)
    xyz_m, angles_deg = xyz_m[:, -count:], angles_deg[:, -count:]

    tilt_noise_deg = np.array(stage.quirks.get("imu_tilt_noise_deg", _TILT_NOISE_DEG), float)
    noise = stage.rng.standard_normal((3, count, 3))
    reported_deg = angles_deg[1] + tilt_noise_deg * noise[0]
    reported_deg[:, 1] += ring_deg_s / _RING_RAD_S * np.sin(_RING_RAD_S * rested_s)
    before, now, after, reported = rotation_matrix([*angles_deg, reported_deg])
    spin = now.transpose(0, 2, 1) @ (after - before) / (2 * _SPAN_S)
    gyro_deg_s = np.degrees(spin[:, [2, 0, 1], [1, 2, 0]]) + _GYRO_NOISE_DEG_S * noise[1]
    # The mount swings in an ellipse, so it is never still in the middle of a swing.
    gyro_deg_s[:, 0] += 0.5 * ring_deg_s * np.sin(_RING_RAD_S * rested_s)
    gyro_deg_s[:, 1] += ring_deg_s * np.cos(_RING_RAD_S * rested_s)
    force = (xyz_m[0] - 2 * xyz_m[1] + xyz_m[2]) / _SPAN_S**2 + (0.0, 0.0, GRAVITY_M_S2)
    accel_m_s2 = np.einsum("nij,ni->nj", now, force) + _ACCEL_NOISE_M_S2 * noise[2]
    mounting, heading = settings.rotations()
    vectors = (vector @ mounting for vector in (gyro_deg_s, accel_m_s2, now[:, 2]))
    return Felt(heading.T @ reported @ mounting, *vectors)


class StreamingSensor(SerialDevice):
    """Works out its samples only when they are collected.

    Like a port's buffer, it keeps the oldest few kilobytes of a long wait and loses the rest.
    """

    FAULTS: ClassVar[tuple[str, ...]] = ("dropped_link", "garbage", "silence")

    def __init__(self, name: str, settings: ImuSettings, stage: Stage) -> None:
        super().__init__(name, stage)
        self.settings = settings
        self.next_sample_s = stage.clock.now()

    @abstractmethod
    def pace(self) -> tuple[float, float, int]:
        """Return the period, the time that a sample spends on the wire, and its size in bytes."""

    @abstractmethod
    def encode(self, times_s: Floats, felt: Felt) -> bytes: ...

    def catch_up(self) -> None:
        period_s, delay_s, size = self.pace()
        due = math.floor((self.stage.clock.now() - delay_s - self.next_sample_s) / period_s) + 1
        if due <= 0:
            return
        times_s = self.next_sample_s + period_s * np.arange(min(due, _BUFFER_BYTES // size))
        self.next_sample_s += due * period_s
        if self.listener is None:
            return
        if self.strikes("silence"):
            self.next_sample_s += 5 * SILENCE_S
            return
        data = self.encode(times_s, feel(self.stage, self.settings, times_s))
        if self.strikes("garbage"):
            data = data[: size // 2] + NOISE + data[size // 2 :]
        self.sent += data
        if self.strikes("dropped_link"):
            self.hang_up()

    def opened(self) -> None:
        self.next_sample_s = min(self.next_sample_s, self.stage.clock.now() + self.pace()[0])
