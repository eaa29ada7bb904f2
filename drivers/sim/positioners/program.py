"""Firmware that works through lines one at a time, some of which take a while."""

import math
import re
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import ClassVar

from drivers.sim.positioners.machine import Machine
from drivers.sim.serial_device import SerialDevice
from drivers.sim.stage import Stage

Steps = Iterator[Callable[[], float]]
"""Work that waits by yielding a function, which says when it may go on."""


def _at_once() -> float:
    return -math.inf


class Controller(SerialDevice):
    """Each step runs at the time when it fell due, however late the emulator catches up."""

    LINE_END: ClassVar[re.Pattern[bytes]]
    RESTARTS_ON_OPEN: ClassVar[bool]

    def __init__(self, name: str, stage: Stage, machine: Machine) -> None:
        super().__init__(name, stage)
        self.machine = machine
        self.unread = b""
        self.time_s = stage.clock.now()
        """The time of the step that is running."""
        self._steps: Steps | None = None
        self._due_s: Callable[[], float] = _at_once

    @property
    def limit_violations(self) -> int:
        """How many moves have been commanded past the travel."""
        return self.machine.limit_violations

    @abstractmethod
    def power_up(self) -> None:
        """Start afresh, knowing no position."""

    @abstractmethod
    def execute(self, text: str) -> Steps:
        """Obey one line and answer it."""

    def opened(self) -> None:
        if self.stage.quirks.get("gantry_restarts_on_open", self.RESTARTS_ON_OPEN):
            self.power_up()

    def run_instead(self, steps: Steps) -> None:
        """Abandon the line in hand and those that wait."""
        self.unread, self._steps, self._due_s = b"", steps, _at_once

    def pause(self, seconds: float) -> Steps:
        until_s = self.time_s + seconds
        yield lambda: until_s

    def part_way(self) -> Steps:
        """Wait until the motion is well under way."""
        yield from self.pause(min((self.machine.planner.end_s - self.time_s) / 2, 0.5))

    def catch_up(self) -> None:
        now_s = self.stage.clock.now()
        while (steps := self._steps or self._next_line()) and self._due_s() <= now_s:
            self.time_s = max(self.time_s, self._due_s())
            due_s = next(steps, None)
            if self._steps is steps:
                self._steps, self._due_s = (steps, due_s) if due_s else (None, _at_once)
        self.time_s = now_s

    def next_event_s(self) -> float | None:
        due_s = self._due_s() if self._steps else math.inf
        return None if due_s == math.inf else max(due_s, self.time_s)

    def _next_line(self) -> Steps | None:
        if self.unread and (end := self.LINE_END.search(self.unread)):
            text, self.unread = self.unread[: end.start()], self.unread[end.end() :]
            self._steps = self.execute(text.decode("ascii", "replace"))
        return self._steps
