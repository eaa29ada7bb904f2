"""How grblHAL and FluidNC differ from GRBL on the wire."""

import re

from drivers.sim.positioners.gcode import RefusalError
from drivers.sim.positioners.grbl import GrblEmulator
from drivers.sim.positioners.program import Steps


class GrblHalEmulator(GrblEmulator):
    BANNER = "GrblHAL 1.1f ['$' or '$HELP' for help]"
    BUILD = ("[VER:1.1f.20240402:{}]", "[OPT:VNMSL,15,1024]", "[FIRMWARE:grblHAL]")
    RECEIVE_BYTES = 1024
    LONGEST_LINE = 255
    LINE_END = re.compile(rb"\r?\n|\r")
    RESTARTS_ON_OPEN = False

    def _restart(self, after_s: float) -> None:
        self._last_error = 0
        super()._restart(after_s)

    def _refuse(self, code: int) -> None:
        self._last_error = code
        super()._refuse(code)

    def _system(self, line: str) -> Steps:
        yield from super()._system(line)
        self._last_error = 0

    def _gcode(self, text: str) -> Steps:
        if text and self._last_error:
            raise RefusalError(self._last_error)
        self._last_error = 0
        yield from super()._gcode(text)


class FluidNcEmulator(GrblEmulator):
    BANNER = "Grbl 3.9 [FluidNC v3.9.1 (noradio) '$' for help]"
    BUILD = ("[VER:3.9 FluidNC v3.9.1:{}]", "[OPT:PHS]", "[MSG: Machine: gantry]")
    RECEIVE_BYTES = 256
    LONGEST_LINE = 255
    RESTARTS_ON_OPEN = False

    def _boot(self, after_s: float) -> Steps:
        self.say("[MSG:INFO: FluidNC v3.9.1]", "[MSG:INFO: Configuration file:config.yaml]")
        yield from super()._boot(after_s)

    def execute(self, text: str) -> Steps:
        yield from super().execute(text)
        # As with `$Report/Interval` set, it reports its status unasked.
        self._report(self.time_s)
