"""The conversation with GRBL 1.1 and its descendants: gnea/grbl, doc/markdown/interface.md."""

import math
import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from drivers.clock import Clock
from drivers.errors import InstrumentError
from drivers.serial_link import SerialLink
from optics.arrays import Floats

REPLY_S = 2.0
STATUS_PERIOD_S = 0.2
RECEIVE_BYTES = 127
_START_UP_S = 2.5
_STATUS_REPLY_S = 0.5
_MM_PER_INCH = 25.4
_MOVING = ("Run", "Jog", "Hold:1", "Door:2", "Door:3")
_NUMBERS = r"(-?\d+\.\d+(?:,-?\d+\.\d+)+)"
_STATUS = re.compile(rf"<([\w:]+)\|([MW])Pos:{_NUMBERS}(?:\|.*)?>")
_OFFSET = re.compile(rf"\|WCO:{_NUMBERS}[|>]")
_BANNER = re.compile(r"Grbl(HAL)? \S+ \[")
_EXPLANATIONS = {
    "ALARM:1": "a limit switch was hit",
    "ALARM:2": "a move would pass the soft limits",
    "ALARM:3": "it was reset while moving",
    "ALARM:8": "a homing switch stayed closed; check $27 and the wiring",
    "ALARM:9": "a homing switch was not found; check the wiring",
    "error:5": "homing is off; set $22=1",
    "error:8": "it is not idle",
    "error:9": "it is locked by an alarm",
    "error:20": "the firmware does not support that",
}


@dataclass(frozen=True)
class Status:
    time_s: float
    state: str
    machine: Floats
    """X, Y and Z in millimetres, then any rotary axes in degrees."""


class GrblProtocol:
    """Pairs lines with their answers. An alarm, a restart or an error raises as it is heard."""

    def __init__(self, name: str, link: SerialLink, clock: Clock) -> None:
        self._name, self._link, self._clock = name, link, clock
        self.unanswered: deque[str] = deque()
        self.reports_inches = False
        self._messages: list[str] = []
        self._offset_text = ""
        self._status: Status | None = None
        self._asked_s = -math.inf
        self._is_status_owed = False

    def await_start_up(self) -> None:
        """Wait out the restart that opening the port may cause, halting a board that runs on."""
        self._link.write(b"!")
        self._await_banner()

    def abort(self, stopping_s: float) -> None:
        """Slow to a stop, then reset, which empties the queue and any half-sent line."""
        self._link.discard()
        self._link.write(b"!")
        deadline_s = self._clock.now() + stopping_s
        while self._state() in _MOVING and self._clock.now() < deadline_s:
            pass
        self._link.write(b"\x18")
        # A FluidNC banner can be anything, so a status report is the proof of life.
        self._await_banner()
        self.unanswered.clear()
        if self._state() is None:
            raise self._link.unanswered("answer to a reset")

    def send(self, line: str) -> None:
        self.unanswered.append(line)
        self._link.write(line.encode("ascii") + b"\n")

    def command(self, line: str, timeout_s: float = REPLY_S) -> list[str]:
        """Send a line, wait for its `ok`, and return what was said in between."""
        self.listen()
        self._messages = []
        self.send(line)
        if not self._hear_until(lambda: not self.unanswered, timeout_s):
            raise self._link.unanswered(f"answer to {line!r} in {timeout_s:.1f} s")
        return self._messages

    def listen(self) -> Status | None:
        """Take in what has arrived, without waiting, and return a status that was asked for."""
        while (line := self._link.read_line()) is not None:
            self._hear(line)
        status, self._status = self._status, None
        return status

    @property
    def status_age_s(self) -> float:
        """The time since a status was last asked for."""
        return self._clock.now() - self._asked_s

    def ask_status(self) -> None:
        """Ask for a status, waiting first if need be so as to ask five times a second at most."""
        if self.status_age_s < STATUS_PERIOD_S:
            self._clock.sleep(STATUS_PERIOD_S - self.status_age_s)
        self._asked_s, self._is_status_owed = self._clock.now(), True
        self._link.write(b"?")

    def status(self) -> Status:
        """Return a fresh status, asking again if one is garbled."""
        for _ in range(3):
            self.listen()
            self.ask_status()
            self._hear_until(lambda: not self._is_status_owed, _STATUS_REPLY_S)
            if status := self.listen():
                return status
        raise self._link.unanswered("status report")

    def work_zero(self) -> Floats:
        """Return the machine coordinates of the work coordinates' origin."""
        if not self._offset_text:
            raise self._link.unanswered("work offset")
        return self._millimetres(self._offset_text)

    def _millimetres(self, text: str) -> Floats:
        """Read reported coordinates. `$13` puts the linear ones in inches."""
        values = np.array(text.split(","), dtype=float)
        values[:3] *= _MM_PER_INCH if self.reports_inches else 1.0
        return values

    def _hear(self, line: str) -> None:
        if line == "ok":
            with suppress(IndexError):
                self.unanswered.popleft()
        elif line.startswith("<"):
            self._hear_status(line)
        elif line.startswith("error:"):
            refused = self.unanswered.popleft() if self.unanswered else "a line"
            raise InstrumentError(f"{self._name} refused {refused!r} with {_explain(line)}")
        elif line.startswith("ALARM:"):
            raise InstrumentError(f"{self._name} raised {_explain(line)}; it must be homed again")
        elif _BANNER.search(line):
            raise InstrumentError(f"{self._name} restarted and must be homed again")
        else:
            self._messages.append(line)

    def _hear_status(self, line: str) -> None:
        self._note_offset(line)
        if not (report := _STATUS.fullmatch(line)) or not self._is_status_owed:
            return
        position = self._millimetres(report[3])
        if report[2] == "W":
            if self._offset_text.count(",") != report[3].count(","):
                return
            position += self.work_zero()
        self._status, self._is_status_owed = Status(self._asked_s, report[1], position), False

    def _note_offset(self, line: str) -> None:
        # It comes after a reset or a change, then only in every 10th to 30th report.
        if offset := _OFFSET.search(line):
            self._offset_text = offset[1]

    def _state(self) -> str | None:
        """Ask for the state alone, passing over alarms and answers to abandoned lines."""
        self.ask_status()
        self._is_status_owed, state = False, None

        def hear(line: str) -> str | None:
            nonlocal state
            self._note_offset(line)
            if report := _STATUS.search(line):
                state = report[1]
            return state

        self._link.hear_until(hear, _STATUS_REPLY_S)
        return state

    def _await_banner(self) -> None:
        self._link.hear_until(_BANNER.search, _START_UP_S)

    def _hear_until(self, is_enough: Callable[[], bool], timeout_s: float) -> bool:
        def hear(line: str) -> bool:
            self._hear(line)
            return is_enough()

        return self._link.hear_until(hear, timeout_s)


def _explain(code: str) -> str:
    return f"{code} ({_EXPLANATIONS[code]})" if code in _EXPLANATIONS else code
