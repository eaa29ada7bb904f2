"""WitMotion WT901 sensors on their standard serial protocol."""

import struct
from typing import Literal, Self

import numpy as np
from pydantic import PositiveInt, model_validator

from drivers.clock import Clock
from drivers.errors import InstrumentError
from drivers.imus.role import ImuSample
from drivers.imus.stream import SILENCE_S, SerialImuSettings, StreamingImu
from drivers.instrument import SIMULATED_MARK, Identity
from optics.arrays import Floats
from optics.pose import rotation_matrix

FRAME_BYTES = 11
START, ACCELERATION, RATES, ANGLES, REGISTERS = 0x55, 0x51, 0x52, 0x53, 0x5F
CONTENT, RATE, READ, UNLOCK, UNLOCK_KEY = 0x02, 0x03, 0x27, 0x69, 0xB588
RATE_CODES = {10: 0x06, 20: 0x07, 50: 0x08, 100: 0x09, 200: 0x0B}
SCALES = np.repeat([16 * 9.8, 2000.0, 180.0], 3) / 32768
"""From counts to m/s^2, degrees a second and degrees."""
SIMULATED_VERSION = -1
"""The protocol has no room for text, so the emulator is known by this firmware version."""
_WANTED_CONTENT = 0b1110
_SAMPLE_BYTES = 3 * FRAME_BYTES
_WRITE_GAP_S = 0.2


class WitMotionSettings(SerialImuSettings):
    baud: PositiveInt = 9600
    rate_hz: Literal[10, 20, 50, 100, 200] | None = None
    """By default the highest, up to 100 Hz, that the baud rate carries."""

    @model_validator(mode="after")
    def _check_link_budget(self) -> Self:
        if not self._carries(self.rate_hz or min(RATE_CODES)):
            raise ValueError(f"{self.baud} baud is too slow for that rate_hz")
        return self

    @property
    def chosen_rate_hz(self) -> int:
        return self.rate_hz or max(filter(self._carries, (10, 20, 50, 100)))

    def _carries(self, rate_hz: int) -> bool:
        return rate_hz * self.transfer_s(_SAMPLE_BYTES) < 0.9


class WitMotion(StreamingImu):
    """Connecting sets the rate and the frames, but saves neither in the sensor."""

    Settings = WitMotionSettings
    settings: WitMotionSettings

    def __init__(self, name: str, settings: WitMotionSettings, clock: Clock) -> None:
        super().__init__(name, settings, clock)
        self.period_s = 1 / settings.chosen_rate_hz
        self.delay_s = settings.transfer_s(_SAMPLE_BYTES)
        self._unparsed = b""
        self._cycle: list[int] = []

    def connect(self) -> Identity:
        self.link.open()
        self._unparsed = b""
        wanted = (_WANTED_CONTENT, RATE_CODES[self.settings.chosen_rate_hz])
        if self._read_set_up() != wanted:
            for register, value in zip((CONTENT, RATE), wanted, strict=True):
                for command in ((UNLOCK, UNLOCK_KEY), (register, value)):
                    self._write(*command)
                    self.clock.sleep(_WRITE_GAP_S)
            if self._read_set_up() != wanted:
                raise InstrumentError(f"{self.name} did not accept its output rate and frames")
        version = self._await_frame(ANGLES)[3]
        self._pass_over_queue()
        firmware = SIMULATED_MARK if version == SIMULATED_VERSION else version & 0xFFFF
        return Identity(f"WitMotion, firmware {firmware}")

    def _write(self, register: int, value: int) -> None:
        self.link.write(struct.pack("<BBBH", 0xFF, 0xAA, register, value))

    def _read_set_up(self) -> tuple[int, ...]:
        self.link.discard()
        self._write(READ, CONTENT)
        return self._await_frame(REGISTERS)[:2]

    def _await_frame(self, wanted: int) -> tuple[int, ...]:
        found: list[tuple[int, ...]] = []

        def is_found() -> bool:
            found.extend(words for kind, words in self._frames(self.link.take()) if kind == wanted)
            return bool(found)

        if not self.clock.wait_until(is_found, SILENCE_S, self.period_s):
            raise self.link.unanswered("WitMotion frame (BLE and Modbus models are not supported)")
        return found[0]

    def _frames(self, data: bytes) -> list[tuple[int, tuple[int, ...]]]:
        data, frames = self._unparsed + data, []
        at = 0
        while 0 <= (at := data.find(START, at)) <= len(data) - FRAME_BYTES:
            kind = data[at + 1]
            if kind >> 4 == 5 and sum(data[at : at + 10]) & 0xFF == data[at + 10]:
                frames.append((kind, struct.unpack_from("<4h", data, at + 2)))
                at += FRAME_BYTES
            else:
                # The start byte also occurs in data, so the real frame may begin inside this one.
                frames.append((0, ()))
                at += 1
        self._unparsed = data[at:] if at >= 0 else b""
        return frames

    def _parse(self, data: bytes) -> Floats:
        rows = []
        for kind, words in self._frames(data):
            if kind == ACCELERATION:
                self._cycle = list(words[:3])
            elif kind == RATES and len(self._cycle) == 3:
                self._cycle += words[:3]
            elif kind == ANGLES and len(self._cycle) == 6:
                rows.append([*self._cycle, *words[:3]])
                self._cycle = []
            else:
                self._cycle = []
        return np.array(rows).reshape(-1, 9) * SCALES

    def _start_afresh(self) -> None:
        super()._start_afresh()
        self._unparsed, self._cycle = b"", []

    def _convert(self, times_s: Floats, rows: Floats) -> list[ImuSample]:
        return self._samples(times_s, rotation_matrix(rows[:, 6:]), rows[:, 3:6], rows[:, :3])
