"""An Arduino that prints raw MPU9250 samples, in whatever layout the rig file describes."""

import numpy as np

from drivers.imus.arduino import ArduinoSettings
from drivers.imus.role import GRAVITY_M_S2
from drivers.instrument import SIMULATED_MARK
from drivers.sim.imus.sensor import Felt, StreamingSensor
from drivers.sim.stage import Stage
from optics.arrays import Floats

_BOOT_S = 1.5
_FIELD_UT = np.array([0.0, 20.0, -45.0])
_BYTES_PER_NUMBER = 9
_FASTEST_HZ = 100.0


class ArduinoEmulator(StreamingSensor):
    FAULTS = (*StreamingSensor.FAULTS, "not_a_number")
    settings: ArduinoSettings

    def __init__(self, name: str, settings: ArduinoSettings, stage: Stage) -> None:
        super().__init__(name, settings, stage)
        self.gyro_bias_deg_s = np.array([1.5, -2.0, 0.8])
        self._encoding = np.linalg.pinv(settings.decoding())

    def opened(self) -> None:
        self.next_sample_s = self.stage.clock.now() + _BOOT_S

    def receive(self, data: bytes) -> None:
        """Ignore it: the sketch never listens."""

    def pace(self) -> tuple[float, float, int]:
        size = _BYTES_PER_NUMBER * len(self.settings.columns)
        wire_s = self.settings.transfer_s(size)
        return max(1 / _FASTEST_HZ, 1.1 * wire_s), wire_s, size

    def encode(self, times_s: Floats, felt: Felt) -> bytes:
        # A raw sensor errs in tilt through its accelerometer.
        up = felt.to_world[:, 2]
        accel_m_s2 = felt.accel_m_s2 + GRAVITY_M_S2 * (up - felt.true_up)
        gyro_deg_s = felt.gyro_deg_s + self.gyro_bias_deg_s
        rows = np.hstack([accel_m_s2, gyro_deg_s, _FIELD_UT @ felt.to_world]) @ self._encoding
        if self.strikes("not_a_number"):
            rows[0] = np.nan
        layout = ",".join(["%.4f"] * rows.shape[1]) + "\r\n"
        text = layout * len(rows) % tuple(rows.flat)
        # The board cannot be asked what it is, so the emulator says so every second.
        if int(times_s[-1]) > int(times_s[0] - self.pace()[0]):
            text += f"MPU9250 {SIMULATED_MARK}\r\n"
        return text.encode()
