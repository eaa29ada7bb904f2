"""A WitMotion WT901, as heard on the wire."""

import math
import re

import numpy as np

from drivers.imus import witmotion
from drivers.imus.witmotion import CONTENT, FRAME_BYTES, RATE, RATE_CODES, WitMotionSettings
from drivers.sim.imus.sensor import Felt, StreamingSensor
from drivers.sim.stage import Stage
from optics.arrays import Floats
from optics.pose import attitude_of

_COMMAND = re.compile(rb"\xff\xaa(.)(..)", re.DOTALL)
_RATES_HZ = {code: rate_hz for rate_hz, code in RATE_CODES.items()}
_UNLOCKED_S = 10.0
_TEMPERATURE = 2500


class WitMotionEmulator(StreamingSensor):
    settings: WitMotionSettings

    def __init__(self, name: str, settings: WitMotionSettings, stage: Stage) -> None:
        super().__init__(name, settings, stage)
        self.registers = {CONTENT: 0x1E, RATE: RATE_CODES[10]}
        self._unread = b""
        self._locks_at_s = -math.inf

    def receive(self, data: bytes) -> None:
        self._unread += data
        while command := _COMMAND.search(self._unread):
            self._unread = self._unread[command.end() :]
            register, value = command[1][0], int.from_bytes(command[2], "little")
            if register == witmotion.READ:
                words = [self.registers.get(value + index, 0) for index in range(4)]
                self.sent += _frames([witmotion.REGISTERS], np.array([[words]]))
            elif (register, value) == (witmotion.UNLOCK, witmotion.UNLOCK_KEY):
                self._locks_at_s = self.stage.clock.now() + _UNLOCKED_S
            elif self.stage.clock.now() < self._locks_at_s:
                self.registers[register] = value

    def pace(self) -> tuple[float, float, int]:
        size = FRAME_BYTES * max(self.registers[CONTENT].bit_count(), 1)
        return 1 / _RATES_HZ.get(self.registers[RATE], 10), self.settings.transfer_s(size), size

    def encode(self, times_s: Floats, felt: Felt) -> bytes:
        values = np.hstack([felt.accel_m_s2, felt.gyro_deg_s, attitude_of(felt.to_world)])
        words = np.zeros((len(times_s), 4, 4))
        words[:, :3, :3] = np.clip(values / witmotion.SCALES, -32768, 32767).reshape(-1, 3, 3)
        words[:, :, 3] = _TEMPERATURE, 0, witmotion.SIMULATED_VERSION, _TEMPERATURE
        chosen = [index for index in range(4) if self.registers[CONTENT] >> (index + 1) & 1]
        return _frames([witmotion.ACCELERATION + index for index in chosen], words[:, chosen])


def _frames(kinds: list[int], words: Floats) -> bytes:
    """Pack words [samples, kinds, 4] with their start bytes and checksums."""
    frames = np.empty((*words.shape[:2], FRAME_BYTES), np.uint8)
    frames[..., 0], frames[..., 1] = witmotion.START, kinds
    frames[..., 2:10] = np.ascontiguousarray(np.round(words), "<i2").view(np.uint8)
    frames[..., 10] = frames[..., :10].sum(axis=-1) & 0xFF
    return frames.tobytes()
