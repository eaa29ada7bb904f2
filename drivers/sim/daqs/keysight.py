"""An emulated Keysight InfiniiVision DSO-X 2024A."""

from typing import ClassVar

import numpy as np

from drivers.sim.daqs.scope import ScopeEmulator
from drivers.sim.scpi import Reply

_MEMORY_POINTS = 1_000_000
_SCREEN_POINTS = 62_500
_TOP_RATE_HZ = 2e9


class InfiniiVisionEmulator(ScopeEmulator):
    FAULTS = (*ScopeEmulator.FAULTS, "bare_preamble", "holes")
    MAKER = "KEYSIGHT TECHNOLOGIES"
    NO_ERROR = '+0,"No error"'
    OFFSET_SIGN = 1
    TOP_SCALE_V = 5.0
    BLOCK_DIGITS = 8
    MIDDLE_CODE = 128
    FACTORY: ClassVar = {
        "TIM:MODE": "MAIN",
        "TIM:RANG": "1E-3",
        "ACQ:TYPE": "NORM",
        "WAV:SOUR": "CHAN1",
        "WAV:FORM": "BYTE",
        "WAV:BYT": "MSBF",
        "WAV:UNS": "1",
        "WAV:POIN:MODE": "NORM",
        "WAV:POIN": "1000",
    }
    model = "DSO-X 2024A"

    def reset(self) -> None:
        super().reset()
        self._was_ready = False
        self._reported_ready_at_s = 0.0

    def timing(self) -> tuple[float, int]:
        record_s = float(self.stored["TIM:RANG"])
        most = _MEMORY_POINTS if self.stored["WAV:POIN:MODE"] == "RAW" else _SCREEN_POINTS
        asked = most if self.stored["WAV:POIN"] == "MAX" else int(self.stored["WAV:POIN"])
        return record_s, min(asked, most, round(_TOP_RATE_HZ * record_s))

    def handle(self, key: str, channel: int, argument: str) -> Reply:
        # The arm event stays latched until it is read, even once the shot is over.
        if self._reported_ready_at_s < self.ready_at_s <= self.stage.clock.now():
            self._was_ready, self._reported_ready_at_s = True, self.ready_at_s
        return super().handle(key, channel, argument)

    def interpret(self, key: str, argument: str) -> Reply:
        match key:
            case "AER?":
                was_ready, self._was_ready = self._was_ready, False
                return f"{was_ready:+d}"
            case "OPER:COND?":
                return "+4136" if self.is_free_running or self.armed_at_s is not None else "+4128"
            case "WAV:PRE?":
                return "+0" if self.strikes("bare_preamble") else self._preamble()
            case "WAV:DATA?":
                return self.send(self._data())
            case "TRIG:FORC":
                self.force_trigger()
                return None
        raise LookupError(key)

    def _preamble(self) -> str:
        is_word = self.stored["WAV:FORM"] == "WORD"
        if not (record := self.source()):
            return f"{is_word:+d},+0,+0,+1,+0.0E+00,+0.0E+00,+0,+0.0E+00,+0.0E+00,+0"
        scale, points = 256 if is_word else 1, len(record.steps)
        return (
            f"{is_word:+d},+0,{points:+d},+1,{1 / record.rate_hz:+.8E},"
            f"{-points / record.rate_hz / 2:+.8E},+0,{record.step_v / scale:+.8E},"
            f"{record.middle_v:+.8E},{self.MIDDLE_CODE * scale:+d}"
        )

    def _data(self) -> bytes:
        if not (record := self.source()):
            return b""
        # Code 0 is kept for a hole, so 1 is the low rail.
        codes = np.maximum(record.steps + self.MIDDLE_CODE, 1).astype(np.uint16)
        if self.strikes("holes"):
            codes[-50:] = 0
        if self.stored["WAV:FORM"] != "WORD":
            return codes.astype(np.uint8).tobytes()
        return (codes << 8).astype("<u2" if self.stored["WAV:BYT"] == "LSBF" else ">u2").tobytes()
