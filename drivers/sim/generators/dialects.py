"""Emulated Keysight, Rigol and Tektronix generators."""

import math
from typing import Any, ClassVar

from drivers.sim.generators.hardware import Channel, GeneratorEmulator
from drivers.sim.scpi import SETTINGS_CONFLICT, Reply, short, switch

_SHAPES = {"SIN": "sine", "SQU": "square", "DC": "dc"}
_HIGH_Z_OHM = 9.9e37
_SHARED = {
    "SOUR:VOLT:UNIT": "unit",
    "SOUR:VOLT:OFFS": "offset_v",
    "OUTP:POL": "is_inverted",
    "SOUR:AM:STAT": "is_am",
    "SOUR:AM:SOUR": "am_source",
    "SOUR:AM:INT:FUNC": "am_shape",
    "SOUR:AM:INT:FREQ": "am_rate_hz",
    "SOUR:AM:DEPT": "am_depth_percent",
    "SOUR:FM:STAT": "is_fm",
    "SOUR:FM:SOUR": "fm_source",
    "SOUR:FM:INT:FUNC": "fm_shape",
    "SOUR:FM:INT:FREQ": "fm_rate_hz",
    "SOUR:FM:DEV": "fm_deviation_hz",
}
_PLAIN = {
    "OUTP": "is_on",
    "OUTP:LOAD": "load_ohm",
    "SOUR:FUNC": "shape",
    "SOUR:FREQ": "frequency_hz",
    "SOUR:VOLT": "amplitude_vpp",
    "SOUR:PHAS": "phase_deg",
    "SOUR:FUNC:SQU:DCYC": "duty_percent",
}
_LIMITS = {"SOUR:VOLT:LIM:HIGH": "limit_high_v", "SOUR:VOLT:LIM:LOW": "limit_low_v"}


class _ScpiGenerator(GeneratorEmulator):
    HEADERS: ClassVar[dict[str, str]]
    """The channel's setting behind each header."""
    NUMBER: ClassVar[str]
    SWITCH: ClassVar[tuple[str, str]] = ("0", "1")
    POLARITY: ClassVar[tuple[str, str]] = ("NORM", "INV")
    reference_header: str | None

    def interpret(self, key: str, n: int, argument: str) -> Reply:
        header, is_query = key.removesuffix("?"), key.endswith("?")
        if header == self.reference_header:
            if is_query:
                return "EXT" if self.is_external else "INT"
            self.is_external = short(argument) == "EXT"
        elif is_query:
            return self._spell(self.HEADERS[header], self.get(n, self.HEADERS[header]))
        else:
            self.set(n, self.HEADERS[header], self._value(self.HEADERS[header], argument))
        return None

    def _value(self, setting: str, argument: str) -> Any:
        if setting == "is_inverted":
            return short(argument) == "INV"
        if setting.endswith("shape"):
            return _SHAPES[short(argument)]
        if isinstance(getattr(self.FACTORY, setting), bool):
            return switch(argument)
        if isinstance(getattr(self.FACTORY, setting), str):
            return short(argument)
        if setting == "load_ohm":
            return math.inf if short(argument) == "INF" else min(max(float(argument), 1.0), 1e4)
        return float(argument)

    def _spell(self, setting: str, value: Any) -> str:
        if setting.endswith("shape"):
            return next(word for word, shape in _SHAPES.items() if shape == value)
        if isinstance(value, bool):
            return (self.POLARITY if setting == "is_inverted" else self.SWITCH)[value]
        return value if isinstance(value, str) else self.NUMBER.format(min(value, _HIGH_Z_OHM))


class KeysightEmulator(_ScpiGenerator):
    MAKER = "Agilent Technologies"
    NO_ERROR = '+0,"No error"'
    FACTORY = Channel()
    TOP_HZ = 30e6
    HEADERS = _SHARED | _PLAIN | _LIMITS | {"SOUR:VOLT:LIM:STAT": "has_limits"}
    NUMBER = "{:+.15E}"
    model = "33522B"
    reference_header = "ROSC:SOUR"

    def reset(self) -> None:
        super().reset()
        self._picks_reference = True

    def interpret(self, key: str, n: int, argument: str) -> Reply:
        if key == "OUTP:LOAD" and self.channels[n].has_limits:
            self.complain(SETTINGS_CONFLICT)
            return None
        if key == "ROSC:SOUR:AUTO":
            self._picks_reference = switch(argument)
            return None
        if key == "ROSC:SOUR:AUTO?":
            return "ON" if self._picks_reference else "OFF"
        return super().interpret(key, n, argument)


class RigolEmulator(_ScpiGenerator):
    MAKER = "Rigol Technologies"
    FACTORY = Channel(amplitude_vpp=10.0)
    TOP_HZ = 60e6
    REPORTS_CLAMPING = False
    HEADERS = _SHARED | _PLAIN | {"OUTP:IMP": "load_ohm", "SOUR:TRAC": "is_coupled"}
    NUMBER = "{:.6E}"
    SWITCH = ("OFF", "ON")
    POLARITY = ("NORMAL", "INVERTED")
    model = "DG1062Z"
    reference_header = "SYST:ROSC:SOUR"


class TektronixEmulator(_ScpiGenerator):
    MAKER = "TEKTRONIX"
    FACTORY = Channel(frequency_hz=1e6, amplitude_vpp=2.0, has_limits=True)
    TOP_HZ = 50e6
    HEADERS = (
        _SHARED
        | _LIMITS
        | {
            "OUTP:STAT": "is_on",
            "OUTP:IMP": "load_ohm",
            "SOUR:FUNC:SHAP": "shape",
            "SOUR:FREQ:FIX": "frequency_hz",
            "SOUR:VOLT:LEV:IMM:AMPL": "amplitude_vpp",
            "SOUR:VOLT:AMPL": "amplitude_vpp",
            "SOUR:VOLT:LEV:IMM:OFFS": "offset_v",
            "SOUR:PHAS:ADJ": "phase_deg",
            "SOUR:VOLT:CONC": "is_coupled",
        }
    )
    NUMBER = "{:.11E}"
    model = "AFG31052"
    reference_header = "SOUR:ROSC:SOUR"

    def _value(self, setting: str, argument: str) -> Any:
        if setting == "phase_deg":
            number = argument.upper().removesuffix("DEG")
            return float(number) if number != argument.upper() else math.degrees(float(number))
        value = super()._value(setting, argument)
        return round(float(f"{value:.4g}"), 4) if setting == "amplitude_vpp" else value

    def _spell(self, setting: str, value: Any) -> str:
        return super()._spell(setting, math.radians(value) if setting == "phase_deg" else value)
