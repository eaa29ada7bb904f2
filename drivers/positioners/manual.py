"""A person, who is told where to put the receiver."""

import math
import re
import sys
from collections.abc import Sequence

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from drivers.clock import Clock
from drivers.errors import InstrumentError, SetupError
from drivers.instrument import Identity
from drivers.positioners.role import Positioner, PositionerSettings, Speed, describe
from drivers.serial_link import SerialLink, SerialSettings
from optics.pose import Pose, vector3

GREETING = "vlplab will say where to put the receiver."
_GREETING_S = 1.0
_LONGEST_WAIT_S = 3600.0


class ManualSettings(PositionerSettings, SerialSettings):
    address: str = ""
    """A serial terminal to hold the dialogue on. By default it is the program's own."""
    speed_m_s: Speed = 0.5
    tolerance_m: PositiveFloat = 0.1
    placing_s: NonNegativeFloat = 15.0
    """How long a placement takes besides the walk, for estimates of time."""

    def travel_s(self, distance_m: float) -> float:
        return super().travel_s(distance_m) + self.placing_s * bool(distance_m)


class Manual(Positioner):
    """Reports the pose that the person was asked for, or the position that they type instead."""

    Settings = ManualSettings
    settings: ManualSettings
    MOVES_STRAIGHT = False

    def __init__(self, name: str, settings: ManualSettings, clock: Clock) -> None:
        super().__init__(name, settings, clock)
        self._link = SerialLink(name, settings, clock) if settings.address else None
        self._pose = Pose((0.0, 0.0, 0.0))
        self._is_homed = False

    def connect(self) -> Identity:
        self._is_homed, introduction = False, None
        if self._link:
            self._link.open()
            introduction = self._ask_on(self._link, GREETING, _GREETING_S)
        return Identity(" ".join(filter(None, ["placed by hand", introduction])))

    def make_safe(self) -> None:
        self._is_homed = False

    def close(self) -> None:
        self._is_homed = False
        if self._link:
            self._link.close()

    def home(self) -> Pose:
        """Ask for nothing. Until the first placement, the room's origin stands in for the pose."""
        self._is_homed = True
        return self._pose

    def require_reach(self, poses: Sequence[Pose]) -> None:
        """Accept every pose."""

    def move_to(self, pose: Pose) -> Pose:
        if not self._is_homed:
            raise InstrumentError(f"{self.name} must be homed before it moves")
        # The person can only go by the digits that they are shown.
        attitude_deg = pose.attitude_deg and vector3(np.round(pose.attitude_deg, 1))
        asked = Pose(vector3(np.round(pose.room_xyz_m, 3)), attitude_deg)
        question = (
            f"Put the receiver at {describe(asked)}. Stand clear, then press Enter, "
            "or type the x y z that you measured."
        )
        complaint = ""
        while answer := self._ask(complaint + question):
            try:
                typed = vector3([float(word) for word in re.split(r",?\s+|[,;]\s*", answer)])
            except ValueError:
                complaint = f"{answer!r:.60} is not three numbers, such as 1.25 0.4 0. "
                continue
            if math.dist(typed, pose.room_xyz_m) <= self.settings.tolerance_m:
                asked = Pose(typed, attitude_deg)
                break
            complaint = f"That is over {self.settings.tolerance_m:g} m away; type metres. "
        self._pose = asked
        return asked

    def pose(self) -> Pose:
        return self._pose

    def _ask(self, question: str) -> str:
        if self._link:
            if (answer := self._ask_on(self._link, question, _LONGEST_WAIT_S)) is None:
                raise self._link.unanswered("answer")
            return answer
        _drop_typing_ahead()
        print(question, file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            raise SetupError(f"{self.name} needs a person at the keyboard, but the input has ended")
        return line.strip()

    def _ask_on(self, link: SerialLink, question: str, timeout_s: float) -> str | None:
        link.discard()
        link.write(question.encode("ascii", "replace") + b"\r\n")
        answers: list[str] = []

        def hear(line: str) -> bool:
            answers.append(line)
            return True

        return answers[0] if link.hear_until(hear, timeout_s) else None


def _drop_typing_ahead() -> None:
    """Forget a second press of Enter, which would confirm a placement that nobody has made."""
    if not sys.stdin.isatty():
        return
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
