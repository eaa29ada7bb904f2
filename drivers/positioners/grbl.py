"""Gantries that run GRBL 1.1, grblHAL or FluidNC.

Moves are in machine coordinates (G53), so no offset left in the controller can shift them.
"""

import logging
import math
import re
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from drivers.clock import Clock
from drivers.errors import InstrumentError, LinkError, SetupError
from drivers.instrument import Identity
from drivers.positioners.gantry import PATIENCE, SHORTEST_STEP, Gantry
from drivers.positioners.grbl_drive import GrblDrive, require_rising
from drivers.positioners.grbl_protocol import REPLY_S, GrblProtocol, Status
from drivers.positioners.kinematics import LETTERS, MM_PER_M, GantrySettings, Kinematics, along
from drivers.positioners.role import Drive, rest_to_rest_s
from optics.arrays import Floats, Ints
from optics.pose import Pose, vector3
from optics.space import corners

logger = logging.getLogger(__name__)

_SETTING = re.compile(r"\$(\d+)=(-?\d+\.?\d*)")
_IDLE_DELAY, _INCHES, _HOMING, _HOMING_DIRECTIONS = 1, 13, 22, 23
_LOCATE_FEED, _SEEK_FEED, _PULL_OFF = 24, 25, 27
_STEPS_PER_MM, _TOP_FEED, _ACCELERATION, _TRAVEL = 100, 110, 120, 130
_ALWAYS_HELD = 255


class Grbl(Gantry):
    MAX_STEP_RATE_HZ: ClassVar[float] = 30_000

    def __init__(self, name: str, settings: GantrySettings, clock: Clock) -> None:
        super().__init__(name, settings, clock)
        self._protocol = GrblProtocol(name, self.link, clock)
        self._columns = [LETTERS.index(letter) for letter in self.kinematics.letters]
        self._stored: dict[int, float] = {}
        """The controller's numbered settings."""
        self._work_zero_mm: Floats | None = None

    def connect(self) -> Identity:
        self._resting_at = None
        self.link.open()
        self._protocol.await_start_up()
        self._stop()
        build = [line for line in self._protocol.command("$I") if _names_the_build(line)]
        stored = map(_SETTING.match, self._protocol.command("$$"))
        is_first = not self._stored
        self._stored = {int(match[1]): float(match[2]) for match in stored if match}
        self._protocol.reports_inches = bool(self._stored.get(_INCHES))
        self._check_set_up(is_first)
        self._learn_travel(is_zero_at_home=any(re.match(r"\[OPT:\w*Z", line) for line in build))
        text = " ".join([self.settings.driver, *build])
        if self.settings.origin_m is None:
            # Read once, so that an offset changed in the night cannot move the room.
            if self._work_zero_mm is None:
                self._work_zero_mm = self._protocol.work_zero()[:3]
                self.kinematics = Kinematics(self.settings, vector3(self._work_zero_mm))
            text += " work zero {:.3f},{:.3f},{:.3f}".format(*self._work_zero_mm)
        return Identity(text)

    def pose(self) -> Pose:
        return self.kinematics.pose(self._joints(self._protocol.status()))

    def homing_stages(self, start_xyz_m: Floats) -> list[Floats]:
        """Follow the stock cycle: Z to its switch, then X and Y."""
        if _HOMING_DIRECTIONS not in self._stored:
            return super().homing_stages(start_xyz_m)
        start_mm, home_mm = self.kinematics.level_mm(start_xyz_m), self._switches_mm()
        lifted_mm = np.where([False, False, True], home_mm, start_mm)
        stages_mm = np.vstack([start_mm, lifted_mm]), corners(np.vstack([lifted_mm, home_mm]))
        return list(map(self.kinematics.level_xyz_m, stages_mm))

    def drive(self, times_s: Sequence[float], poses: Sequence[Pose]) -> Drive:
        durations_s = require_rising(times_s, len(poses))
        joints = self._reachable_joints(poses)
        lines, allowed_s, pause_s = [], REPLY_S, 0.0
        steps = np.diff(joints, axis=0)
        for target, step, duration_s in zip(joints[1:], steps, durations_s, strict=True):
            if np.abs(step).max() < SHORTEST_STEP:
                pause_s += duration_s
                continue
            if pause_s:
                lines.append(f"G4 P{pause_s:.3f}")
            self._require_pace(step, duration_s)
            lines.append(self._move_line(target, step, duration_s))
            allowed_s += PATIENCE * self._expected_s(step, duration_s) + pause_s
            pause_s = 0.0
        lines.append(f"G4 P{pause_s:.3f}")
        if self._resting_at is not None and not self._is_at(joints[0], self._resting_at):
            raise SetupError(f"{self.name} must be moved to the start of a path before driving it")
        start = self.kinematics.pose(self._set_off())
        return GrblDrive(
            self.name,
            self._protocol,
            self.clock,
            start,
            lines,
            allowed_s + pause_s,
            pose_of=lambda status: self.kinematics.pose(self._joints(status)),
            arrive=lambda status: self._arrive(joints[-1], self._at_rest(status)),
        )

    def _stop(self) -> None:
        braking_s = self._top_speeds() / self._accelerations()
        self._protocol.abort(REPLY_S + PATIENCE * float(braking_s.max()))

    def _home(self) -> Floats:
        # Homing is refused in a hold, and only a reset ends the silence after a limit alarm.
        self._stop()
        self._protocol.command("$H", self._homing_s())
        self._protocol.command("G21 G90 G94")
        joints = self._at_rest(self._protocol.status())
        slack_mm = self._stored.get(_PULL_OFF, 0.0) + 1.0
        is_astray = np.abs(joints[:3] - self._switches_mm()) > slack_mm
        if self.settings.travel_min_mm is None and is_astray[: len(self.settings.axes)].any():
            raise SetupError(
                f"{self.name} homed to {self._words(joints)}, which is not where its "
                "settings put the switches; give travel_min_mm and travel_max_mm"
            )
        return joints

    def _move(self, target: Floats, step: Floats) -> Floats:
        if np.abs(step).max() >= SHORTEST_STEP:
            cruise_s = self._cruise_s(step)
            allowed_s = REPLY_S + PATIENCE * self._expected_s(step, cruise_s)
            try:
                self._protocol.command(self._move_line(target, step, cruise_s))
                # `ok` only means queued. A dwell on its own line is answered once motion has ended.
                self._protocol.command("G4 P0", allowed_s)
            except LinkError:
                # A hold at the machine also keeps answers back, and must not be taken for a fault.
                self._joints(self._protocol.status())
                raise
        return self._at_rest(self._protocol.status())

    def _move_line(self, target: Floats, step: Floats, duration_s: float) -> str:
        # The feed applies to the length of the whole step, degrees counting as millimetres.
        return f"G53 G1 {self._words(target)} F{60 * math.hypot(*step) / duration_s:.3f}"

    def _expected_s(self, step: Floats, cruise_s: float) -> float:
        length = math.hypot(*step)
        speed = min(length / cruise_s, along(self._top_speeds(), step))
        return rest_to_rest_s(length, speed, along(self._accelerations(), step))

    def _require_pace(self, step: Floats, duration_s: float) -> None:
        shortest_s = max(self._cruise_s(step), float(np.max(np.abs(step) / self._top_speeds())))
        if shortest_s > duration_s * 1.01:
            raise SetupError(
                f"the path is {shortest_s / duration_s:.2f} times too fast for {self.name}; slow "
                "it down, or raise speed_m_s, the head's speed_deg_s or the controller's $110 on"
            )

    def _joints(self, status: Status) -> Floats:
        if status.state.startswith(("Hold", "Door")):
            raise SetupError(
                f"{self.name} was stopped at the machine ({status.state}); resume once it is clear"
            )
        if len(status.machine) <= max(self._columns):
            raise SetupError(
                f"{self.name} reports {len(status.machine)} axes, too few for "
                f"{self.kinematics.letters}; check [positioner.head]"
            )
        return status.machine[self._columns]

    def _at_rest(self, status: Status) -> Floats:
        joints = self._joints(status)
        if status.state != "Idle":
            raise InstrumentError(f"{self.name} should be at rest but is in state {status.state}")
        return joints

    def _per_axis(self, first: int, default: float) -> Floats:
        return np.array([self._stored.get(first + column) or default for column in self._columns])

    def _top_speeds(self) -> Floats:
        return self._per_axis(_TOP_FEED, 60 * self.settings.speed_m_s * MM_PER_M) / 60

    def _accelerations(self) -> Floats:
        return self._per_axis(_ACCELERATION, self.settings.acceleration_m_s2 * MM_PER_M)

    def _homing_s(self) -> float:
        """Bound the cycle: each axis in turn may search 1.5 travels, then creep to its switch."""
        seek_feed = self._stored.get(_SEEK_FEED) or 200.0
        seek_mm_s = np.minimum(self._top_speeds(), seek_feed / 60)
        locate_mm_s = (self._stored.get(_LOCATE_FEED) or 25.0) / 60
        locate_s = 5 * self._stored.get(_PULL_OFF, 1.0) / locate_mm_s
        return float(np.sum(1.5 * self._per_axis(_TRAVEL, 1000.0) / seek_mm_s + locate_s + 5))

    def _homes_low(self) -> Ints:
        """Return 1 for each linear axis whose switch is at its low end."""
        return int(self._stored.get(_HOMING_DIRECTIONS, 0)) >> np.arange(3) & 1

    def _switches_mm(self) -> Floats:
        low_mm, high_mm = self._limits()[:, :3]
        return np.where(self._homes_low(), low_mm, high_mm)

    def _learn_travel(self, is_zero_at_home: bool) -> None:
        """Work out the machine space, which stays a pull-off clear of each homing switch."""
        if not all(self._stored.get(_TRAVEL + axis) for axis in range(len(self.settings.axes))):
            if self.settings.travel_min_mm is None:
                raise SetupError(
                    f"{self.name} does not report its travel; give travel_min_mm and travel_max_mm"
                )
            return
        travel_mm = self._per_axis(_TRAVEL, 0.0)[:3]
        homes_low = self._homes_low()
        if is_zero_at_home:
            low = travel_mm * (homes_low - 1)
            high = low + travel_mm
        else:
            pull_off_mm = self._stored.get(_PULL_OFF, 0.0)
            low, high = pull_off_mm * homes_low - travel_mm, pull_off_mm * (homes_low - 1)
        self._controller_travel_mm = np.array([low, high])

    def _check_set_up(self, should_warn: bool) -> None:
        if self._stored.get(_HOMING) == 0:
            raise SetupError(
                f"{self.name} has homing switched off, so its position cannot be known; "
                "fit limit switches and set $22=1"
            )
        fastest_mm_s = max(self.settings.speed_m_s * MM_PER_M, self._stored.get(_SEEK_FEED, 0) / 60)
        rates_hz = self._per_axis(_STEPS_PER_MM, 0.0) * np.minimum(self._top_speeds(), fastest_mm_s)
        for letter, rate_hz in zip(self.settings.axes, rates_hz, strict=False):
            if rate_hz > self.MAX_STEP_RATE_HZ:
                number = _TOP_FEED + LETTERS.index(letter)
                raise SetupError(
                    f"{self.name} would need {rate_hz:.0f} steps/s on {letter}, and its firmware "
                    f"manages {self.MAX_STEP_RATE_HZ:.0f}; lower ${number}"
                )
        if should_warn and self._stored.get(_IDLE_DELAY, _ALWAYS_HELD) != _ALWAYS_HELD:
            logger.warning(
                "%s releases its motors at rest, so an axis can sink or slip unseen; set $1=255",
                self.name,
            )


class GrblHal(Grbl):
    """It repeats an error until the next reset, which connecting and homing both send."""

    MAX_STEP_RATE_HZ = math.inf


class FluidNc(Grbl):
    """Its banner can be anything, and it may push status reports unasked."""

    MAX_STEP_RATE_HZ = math.inf


def _names_the_build(line: str) -> bool:
    return line.startswith(("[VER:", "[OPT:", "[FIRMWARE:"))
