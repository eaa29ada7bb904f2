"""Tektronix AFG3000 and AFG31000."""

from drivers.generators.levels import Levels
from drivers.generators.scpi import ScpiGenerator, Settings

_HIGH, _LOW = "SOUR{n}:VOLT:LIM:HIGH", "SOUR{n}:VOLT:LIM:LOW"


class TektronixAfg(ScpiGenerator):
    MODEL = r"AFG3\d{2,3}([12])(?!\d)"
    OUTPUT = "OUTP{n}:STAT"
    LOAD = "OUTP{n}:IMP"
    SHAPE = "SOUR{n}:FUNC:SHAP"
    FREQUENCY = "SOUR{n}:FREQ:FIX"
    AMPLITUDE = "SOUR{n}:VOLT:LEV:IMM:AMPL"
    OFFSET = "SOUR{n}:VOLT:LEV:IMM:OFFS"
    PHASE = "SOUR{n}:PHAS:ADJ"
    DUTY = None
    REFERENCE = "SOUR:ROSC:SOUR"

    def _lifted_limits(self, levels: Levels) -> Settings:
        # They have no switch, and their figures depend on the load setting.
        return {self.LOAD: levels.load_ohm, _HIGH: levels.window_v, _LOW: -levels.window_v}

    def _limits(self, levels: Levels) -> Settings:
        low_v, high_v = levels.backstop_v
        return {_HIGH: high_v, _LOW: low_v}
