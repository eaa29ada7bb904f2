"""An emulated Rigol DS1054Z."""

from typing import ClassVar

import numpy as np

from drivers.sim.daqs.scope import ScopeEmulator
from drivers.sim.scpi import OUT_OF_RANGE, SETTINGS_CONFLICT, Reply

_SCREEN_POINTS = 1200
_MOST_BYTES = 250_000
_DEPTHS = (12_000, 120_000, 1_200_000, 12_000_000)


class Ds1000zEmulator(ScopeEmulator):
    FAULTS = (*ScopeEmulator.FAULTS, "screen_preamble")
    MAKER = "RIGOL TECHNOLOGIES"
    OFFSET_SIGN = -1
    TOP_SCALE_V = 10.0
    BLOCK_DIGITS = 9
    MIDDLE_CODE = 127
    FACTORY: ClassVar = {
        "TIM:SCAL": "1E-6",
        "WAV:SOUR": "CHAN1",
        "WAV:MODE": "NORM",
        "WAV:FORM": "BYTE",
        "WAV:STAR": "1",
        "WAV:STOP": "1200",
    }
    model = "DS1054Z"

    def reset(self) -> None:
        super().reset()
        self._depth: int | None = None

    def timing(self) -> tuple[float, int]:
        return 12 * float(self.stored["TIM:SCAL"]), self._depth or self._depths()[0]

    def interpret(self, key: str, argument: str) -> Reply:
        match key:
            case "TRIG:STAT?":
                return self._state()
            case "ACQ:MDEP?":
                return str(self._depth or "AUTO")
            case "ACQ:SRAT?":
                return f"{self.timing()[1] / self.timing()[0]:e}"
            case "WAV:PRE?":
                return self._preamble()
            case "WAV:DATA?":
                return self.send(self._data())
            case "TFOR":
                self.force_trigger()
            case "ACQ:MDEP" if not self.is_free_running:
                self.complain(SETTINGS_CONFLICT)
            case "ACQ:MDEP" if int(argument) not in self._depths():
                self.complain(OUT_OF_RANGE)
            case "ACQ:MDEP":
                self._depth = int(argument)
            case _:
                raise LookupError(key)
        return None

    def _depths(self) -> list[int]:
        shown = sum(each.is_shown for each in self.inputs.values())
        return [depth // (1, 1, 2, 4, 4)[shown] for depth in _DEPTHS]

    def _state(self) -> str:
        now_s = self.stage.clock.now()
        if self.armed_at_s is None or now_s < self.armed_at_s:
            return "AUTO" if self.is_free_running else "STOP"
        if now_s < self.ready_at_s:
            return "RUN"
        return "WAIT" if self.is_waiting else "TD"

    def _stride(self, points: int) -> int:
        return 1 if self.stored["WAV:MODE"] == "RAW" else points // _SCREEN_POINTS

    def _preamble(self) -> str:
        mode = 2 if self.stored["WAV:MODE"] == "RAW" else 0
        if not (record := self.source()):
            return f"0,{mode},0,1,0.000000e+00,0.000000e+00,0,0.000000e+00,0,127"
        stride = self._stride(len(record.steps))
        points = _SCREEN_POINTS if self.strikes("screen_preamble") else len(record.steps) // stride
        return (
            f"0,{mode},{points},1,{stride / record.rate_hz:e},"
            f"{-len(record.steps) / record.rate_hz / 2:e},0,{record.step_v:e},"
            f"{round(-record.middle_v / record.step_v)},127"
        )

    def _data(self) -> bytes:
        start, stop = int(self.stored["WAV:STAR"]) - 1, int(self.stored["WAV:STOP"])
        if not (record := self.source()) or stop - start > _MOST_BYTES:
            return b""
        steps = record.steps[:: self._stride(len(record.steps))][start:stop]
        return (steps + self.MIDDLE_CODE).astype(np.uint8).tobytes()
