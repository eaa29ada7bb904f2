"""Keysight (Agilent) 33500B and 33600A."""

from drivers.generators.levels import Levels
from drivers.generators.scpi import ScpiGenerator, Settings


class Keysight33500(ScpiGenerator):
    MODEL = r"33[56]\d(\d)[AB]"
    REFERENCE = "ROSC:SOUR"

    def _choose_reference(self, is_external: bool) -> None:
        if is_external:
            self._set({"ROSC:SOUR:AUTO": "OFF"})
        super()._choose_reference(is_external)

    def _lifted_limits(self, levels: Levels) -> Settings:
        # It refuses a change of load while they are on.
        return {"SOUR{n}:VOLT:LIM:STAT": "OFF"}

    def _limits(self, levels: Levels) -> Settings:
        low_v, high_v = levels.backstop_v
        return {
            "SOUR{n}:VOLT:LIM:HIGH": high_v,
            "SOUR{n}:VOLT:LIM:LOW": low_v,
            "SOUR{n}:VOLT:LIM:STAT": "ON",
        }
