"""What emulated oscilloscopes share: channels, an 8-bit ADC and the course of a single shot."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from drivers.sim.daqs.inputs import DaqEmulator
from drivers.sim.scpi import LINK_FAULTS, Reply, block, short, switch

_ARMING_S = 0.08
_SLOW_ARMING_S = 0.7
_BYTES_PER_S = 1e6
_STEPS_PER_DIVISION = 25
_FINE_SCALE_V, _FINE_OFFSET_V, _COARSE_OFFSET_V = 0.5, 2.0, 50.0


@dataclass
class Input:
    """Volts are those at the connector. The probe ratio changes only the figures shown."""

    is_shown: bool
    probe: float = 10.0
    coupling: str = "DC"
    scale_v: float = 0.1
    middle_v: float = 0.0


@dataclass(frozen=True)
class Record:
    steps: np.ndarray
    """Signed ADC steps from the middle, which is `middle_v` as shown."""
    step_v: float
    middle_v: float
    rate_hz: float


class ScopeEmulator(DaqEmulator):
    FAULTS: ClassVar[tuple[str, ...]] = (
        *LINK_FAULTS,
        "slow_arming",
        "ignored_single",
        "never_triggers",
        "self_triggered",
        "empty_record",
        "short_record",
        "cut_block",
        "unstated_length",
        "no_final_lf",
        "turned_knob",
    )
    OFFSET_SIGN: ClassVar[int]
    TOP_SCALE_V: ClassVar[float]
    BLOCK_DIGITS: ClassVar[int]
    MIDDLE_CODE: ClassVar[int]
    FACTORY: ClassVar[dict[str, str]]
    """The settings that are only stored and read back, by header."""

    def reset(self) -> None:
        self.inputs = {n: Input(is_shown=n == 1) for n in (1, 2, 3, 4)}
        self.stored = dict(self.FACTORY)
        self.records: dict[int, Record] = {}
        self.is_free_running = True
        self.armed_at_s: float | None = None
        """When the single shot under way begins to sample."""
        self._triggered_at_s = math.inf
        self._is_deaf = False

    def handle(self, key: str, channel: int, argument: str) -> Reply:
        self._finish_shot()
        if key.startswith("CHAN:"):
            return self._handle_input(key[5:], self.inputs[channel], argument)
        if key in ("RUN", "STOP"):
            self.is_free_running, self.armed_at_s = key == "RUN", None
        elif key == "SING":
            self._begin_shot()
        elif key in self.stored:
            self.stored[key] = argument.upper()
        elif key[:-1] in self.stored:
            return self.stored[key[:-1]]
        else:
            return self.interpret(key, argument)
        return None

    @abstractmethod
    def interpret(self, key: str, argument: str) -> Reply:
        """Act on a command that only this family has."""

    @abstractmethod
    def timing(self) -> tuple[float, int]:
        """Return the seconds and the points of a record."""

    @property
    def is_waiting(self) -> bool:
        """Whether the half before the trigger has been sampled, and no trigger has come."""
        return self._triggered_at_s == math.inf and self.stage.clock.now() >= self.ready_at_s

    @property
    def ready_at_s(self) -> float:
        return math.inf if self.armed_at_s is None else self.armed_at_s + self.timing()[0] / 2

    def force_trigger(self) -> None:
        if self.is_waiting and not self._is_deaf:
            self._triggered_at_s = self.stage.clock.now()

    def source(self) -> Record | None:
        """Return the record that transfers read, which exists only once the scope has stopped."""
        is_stopped = not self.is_free_running and self.armed_at_s is None
        return self.records.get(int(self.stored["WAV:SOUR"][-1])) if is_stopped else None

    def send(self, data: bytes) -> bytes:
        self.busy_until_s = self.stage.clock.now() + len(data) / _BYTES_PER_S
        if self.strikes("short_record"):
            data = data[:-64]
        if self.strikes("unstated_length"):
            return b"#0" + data + b"\n"
        framed = block(data, self.BLOCK_DIGITS)
        if self.strikes("cut_block"):
            return framed[:145]
        return framed[:-1] if self.strikes("no_final_lf") else framed

    def _handle_input(self, key: str, each: Input, argument: str) -> Reply:
        match key:
            case "DISP?":
                return str(int(each.is_shown))
            case "COUP?":
                return each.coupling
            case "PROB?":
                return f"{each.probe:e}"
            case "SCAL?":
                return f"{each.scale_v * each.probe:e}"
            case "OFFS?":
                return f"{self.OFFSET_SIGN * each.middle_v * each.probe:e}"
            case "DISP":
                each.is_shown = switch(argument)
            case "COUP":
                each.coupling = short(argument)
            case "PROB":
                each.probe = max(float(argument), 0.01)
            case "SCAL":
                each.scale_v = min(max(float(argument) / each.probe, 1e-3), self.TOP_SCALE_V)
            case "OFFS":
                each.middle_v = self.OFFSET_SIGN * float(argument) / each.probe
            case _:
                raise LookupError(key)
        reach_v = _FINE_OFFSET_V if each.scale_v < _FINE_SCALE_V else _COARSE_OFFSET_V
        step_v = each.scale_v / _STEPS_PER_DIVISION
        each.middle_v = round(min(max(each.middle_v, -reach_v), reach_v) / step_v) * step_v
        return None

    def _begin_shot(self) -> None:
        if not self.is_free_running and self.strikes("ignored_single"):
            return
        if self.strikes("turned_knob"):
            self.inputs[self.settings.channel].probe = 10.0
        now_s = self.stage.clock.now()
        self.armed_at_s = now_s + (_SLOW_ARMING_S if self.strikes("slow_arming") else _ARMING_S)
        self._is_deaf = self.strikes("never_triggers")
        self._triggered_at_s = self.ready_at_s if self.strikes("self_triggered") else math.inf

    def _finish_shot(self) -> None:
        if self.armed_at_s is None or self._triggered_at_s == math.inf:
            return
        record_s, points = self.timing()
        if self.stage.clock.now() < self._triggered_at_s + record_s / 2 - 1e-6:
            return
        self.is_free_running, self.armed_at_s, self.records = False, None, {}
        if self.strikes("empty_record"):
            return
        start_s, rate_hz = self._triggered_at_s - record_s / 2, points / record_s
        for n, each in self.inputs.items():
            if each.is_shown:
                volts = self.input_volts(n, start_s, rate_hz, points)
                volts -= each.middle_v + (volts.mean() if each.coupling == "AC" else 0.0)
                step_v = each.scale_v / _STEPS_PER_DIVISION
                steps = np.rint(volts / step_v).clip(-self.MIDDLE_CODE, 255 - self.MIDDLE_CODE)
                self.records[n] = Record(
                    steps.astype(np.int16), step_v * each.probe, each.middle_v * each.probe, rate_hz
                )
