"""Gantries that run Marlin 2: Marlin/src/gcode/queue.cpp and marlinfw.org/meta/gcode."""

import math
import re
from functools import reduce
from operator import xor

import numpy as np
from pydantic import PositiveInt

from drivers.clock import Clock
from drivers.errors import InstrumentError, SetupError
from drivers.instrument import Identity
from drivers.positioners.gantry import PATIENCE, SHORTEST_STEP, Gantry
from drivers.positioners.kinematics import MM_PER_M, GantrySettings
from optics.arrays import Floats
from optics.pose import Pose

_REPLY_S = 3.0
"""Longer than the 2 s between two `busy` lines."""
_QUIET_S = 0.3
_ATTEMPTS = 4
_MOST_EXTENSIONS = 30
_HOMING_S = 120.0
_COORDINATE = re.compile(r"([XYZABC]):? ?(-?\d+\.\d+)")
_RESEND = re.compile(r"Resend: ?(\d+)")
_TROUBLE = ("halted", "Printer stopped", "Unknown command", "endstops hit", "paused for user")


class MarlinSettings(GantrySettings):
    baud: PositiveInt = 250000


class Marlin(Gantry):
    """Sends one numbered line at a time. A board that restarts gives itself away by the count."""

    Settings = MarlinSettings

    def __init__(self, name: str, settings: MarlinSettings, clock: Clock) -> None:
        super().__init__(name, settings, clock)
        self._line_number = 0
        self._firmware = ""

    def connect(self) -> Identity:
        self._resting_at = None
        self.link.open()
        self._stop()
        if self.settings.travel_min_mm is None:
            self._controller_travel_mm = self._software_endstops()
        return Identity(self._firmware)

    def pose(self) -> Pose:
        return self.kinematics.pose(self._joints())

    def _stop(self) -> None:
        # Unnumbered, so that it is acted on as it arrives. The empty line ends a half-sent one.
        self._synchronise(b"\nM410\n")

    def _home(self) -> Floats:
        self._stop()
        # This leaves the stopped state, and may discard whatever input is waiting.
        self.link.write(b"M999\n")
        self.clock.sleep(_QUIET_S)
        self._synchronise(b"")
        for line in ("G21", "G90", "M84 S0"):
            self._command(line)
        across_m = float(np.ptp(self._limits()[:, :3], axis=0).sum()) / MM_PER_M
        axes = " ".join(np.compress(self.kinematics.is_driven, list(self.kinematics.letters)))
        self._command(f"G28 {axes}", _HOMING_S + PATIENCE * self.settings.travel_s(across_m))
        return self._joints()

    def _move(self, target: Floats, step: Floats) -> Floats:
        expected_s = 0.0
        if np.abs(step).max() >= SHORTEST_STEP:
            # M114 rounds to 0.01 mm. The feed applies to the linear axes, if any of them moves.
            linear_mm, cruise_s = math.hypot(*step[:3]), self._cruise_s(step)
            length = linear_mm if linear_mm > 0.01 else math.hypot(*step)
            self._command(f"G1 {self._words(target)} F{60 * length / cruise_s:.3f}")
            expected_s = max(cruise_s, self.settings.travel_s(linear_mm / MM_PER_M))
        return self._joints(expected_s)

    def _joints(self, expected_s: float = 0.0) -> Floats:
        # M114 gives the target, so it is the position only once motion has ended.
        self._command("M400", _REPLY_S + PATIENCE * expected_s)
        said = " ".join(self._command("M114"))
        return self._coordinates(said.partition("Count")[0], self.kinematics.letters)

    def _coordinates(self, text: str, letters: str) -> Floats:
        values = dict(_COORDINATE.findall(text))
        if "Z" not in self.settings.axes:
            values.setdefault("Z", 0.0)
        if not values.keys() >= set(letters):
            raise InstrumentError(f"{self.name} gave {text!r}, not a position on {letters}")
        return np.array([values[letter] for letter in letters], dtype=float)

    def _software_endstops(self) -> Floats:
        try:
            ends = " ".join(self._command("M211")).partition("Min:")[2].partition("Max:")
            return np.array([self._coordinates(text, "XYZ") for text in ends[::2]])
        except InstrumentError as error:
            # This raises in turn if it was the link that failed.
            self._synchronise(b"")
            raise SetupError(
                f"{self.name} does not report its travel; give travel_min_mm and travel_max_mm"
            ) from error

    def _synchronise(self, first: bytes) -> None:
        """Get back in step, however many answers are owed, by asking who is there."""
        self.link.discard()
        heard: list[str] = []

        def is_identity(line: str) -> bool:
            heard.append(line)
            return "FIRMWARE_NAME:" in line

        # Several attempts outlast the boot loader of a board that has just been opened.
        for _ in range(_ATTEMPTS):
            self.link.write(first + b"M115\n")
            if self.link.hear_until(is_identity, _REPLY_S):
                break
        else:
            if any("busy: processing" in line for line in heard):
                self.link.write(b"M112\n")
                raise SetupError(f"{self.name} would not stop, so it was halted; reset the board")
            raise self.link.unanswered("answer to M115")
        self._firmware = heard[-1][heard[-1].index("FIRMWARE_NAME:") :]
        self.link.hear_until(lambda _: False, _QUIET_S)
        self._line_number = -1
        self._command("M110 N0")

    def _command(self, text: str, timeout_s: float = _REPLY_S) -> list[str]:
        """Send a line until it is taken, and return what was said before its `ok`."""
        while (line := self.link.read_line()) is not None:
            self._check(line)
        self._line_number += 1
        for _ in range(_ATTEMPTS):
            self.link.write(numbered(self._line_number, text))
            said = self._await_ok(text, timeout_s)
            wanted = [int(match[1]) for match in map(_RESEND.search, said) if match]
            if not wanted:
                return said
            if self._line_number and wanted[-1] != self._line_number:
                raise InstrumentError(f"{self.name} restarted and must be homed again")
        raise InstrumentError(f"{self.name} keeps mishearing {text!r}; check the cable")

    def _await_ok(self, text: str, timeout_s: float) -> list[str]:
        said: list[str] = []

        def is_ok(line: str) -> bool:
            self._check(line)
            said.append(line)
            return line.split()[:1] == ["ok"]

        # Marlin caps a feed silently, so a move may take longer for as long as it says it is busy.
        for _ in range(_MOST_EXTENSIONS):
            said.clear()
            if self.link.hear_until(is_ok, timeout_s):
                return said
            if not any("busy: processing" in line for line in said):
                break
        raise self.link.unanswered(f"answer to {text!r}")

    def _check(self, line: str) -> None:
        if line == "start":
            raise InstrumentError(f"{self.name} restarted and must be homed again")
        if any(sign in line for sign in _TROUBLE):
            raise InstrumentError(f"{self.name} said {line!r}")


def numbered(number: int, text: str) -> bytes:
    """Give a line its number and its checksum."""
    line = f"N{number} {text}".encode("ascii")
    return b"%s*%d\n" % (line, reduce(xor, line))
