"""GRBL 1.1h, as heard on the wire."""

import math
import re
from typing import ClassVar

import numpy as np

from drivers.instrument import SIMULATED_MARK
from drivers.positioners.kinematics import GantrySettings
from drivers.sim.positioners import gcode
from drivers.sim.positioners.gcode import RefusalError
from drivers.sim.positioners.grbl_memory import MM_PER_INCH, Memory
from drivers.sim.positioners.machine import Machine
from drivers.sim.positioners.planner import Block
from drivers.sim.positioners.program import Controller, Steps
from drivers.sim.serial_device import NOISE
from drivers.sim.stage import Stage
from optics.arrays import Floats
from optics.space import Box

_PLANNER_BLOCKS = 15
_BOOT_S = 1.0
_REAL_TIME = re.compile(rb"([?!~\x18\x80-\xff])")
_DEFAULT_MODES = {"motion": 0, "units": 21, "distance": 90}
_HELP = "[HLP:$$ $# $G $I $N $x=val $Nx=line $J=line $SLP $C $X $H ~ ! ? ctrl-x]"


class GrblEmulator(Controller):
    FAULTS = ("restart", "alarm", "lost_steps", "dropped_link", "garbage", "silence", "refusal")
    BANNER: ClassVar[str] = "Grbl 1.1h ['$' for help]"
    BUILD: ClassVar[tuple[str, ...]] = ("[VER:1.1h.20190830:{}]", "[OPT:V,15,128]")
    RECEIVE_BYTES: ClassVar[int] = 128
    LONGEST_LINE: ClassVar[int] = 79
    LINE_END = re.compile(rb"[\r\n]")
    RESTARTS_ON_OPEN = True

    def __init__(self, name: str, settings: GantrySettings, stage: Stage, workspace: Box) -> None:
        super().__init__(name, stage, Machine(settings, stage, workspace, is_zero_at_top=True))
        self.memory = Memory(self.machine)
        self.status_requests = 0
        self._mode = ""
        """Alarm, Check, Home or Jog; otherwise the state follows from the motion."""
        self.power_up(boot_s=0.0)

    def power_up(self, boot_s: float = _BOOT_S, is_memory_blank: bool = False) -> None:
        self.machine.forget_position(self.stage.clock.now())
        if is_memory_blank:
            self.memory.erase()
            self.say("error:7", *self.memory.listing())
        self._mode = "Alarm" if self.memory.values[22] else ""
        self._restart(boot_s)

    def receive(self, data: bytes) -> None:
        for piece in _REAL_TIME.split(data):
            if self._is_booting or (self._is_deaf and piece != b"\x18"):
                continue
            if _REAL_TIME.fullmatch(piece):
                self._act_at_once(piece)
            else:
                # Whole lines leave the buffer as they come, unless an earlier one is waiting.
                for part in piece.splitlines(keepends=True):
                    self.unread += part[: self.RECEIVE_BYTES - len(self.unread)]
                    self.catch_up()
        self.catch_up()

    def execute(self, text: str) -> Steps:
        line = gcode.clean(text)
        try:
            if len(line) > self.LONGEST_LINE:
                raise RefusalError(11)
            yield from self._system(line) if line.startswith("$") else self._gcode(line)
        except RefusalError as refusal:
            self._refuse(refusal.code)
        else:
            self.say("ok")
            if line == "$C" and not self._mode:
                self._restart(0.0)

    def _refuse(self, code: int) -> None:
        self.say(f"error:{code}")

    def _restart(self, after_s: float) -> None:
        self._modes, self._feed_mm_min = dict(_DEFAULT_MODES), 0.0
        self._held: list[Block] | None = None
        self._target = self.machine.counted(self.stage.clock.now())
        self._reports_until_offset = self._reports_until_overrides = 0
        self._is_deaf = self._is_status_owed = self._is_ok_owed = False
        self._is_booting = after_s > 0
        self.run_instead(self._boot(after_s))

    def _boot(self, after_s: float) -> Steps:
        yield from self.pause(after_s)
        self._is_booting = False
        self.say("", self.BANNER)
        if self._mode == "Alarm":
            self.say("[MSG:'$H'|'$X' to unlock]")

    def _act_at_once(self, byte: bytes) -> None:
        now_s, planner = self.stage.clock.now(), self.machine.planner
        state = self._state(now_s)
        if byte == b"?":
            self.status_requests += 1
            self._is_status_owed = state == "Home"
            if not self._is_status_owed:
                self._report(now_s)
        elif byte == b"\x18":
            self._reset(now_s, state)
        elif state == "Jog" and byte in (b"!", b"\x85"):
            planner.brake(now_s)
            self._target = self.machine.counted(math.inf)
        elif byte == b"!" and state in ("Idle", "Run"):
            self._held = planner.brake(now_s)
        elif byte == b"~" and state == "Hold:0":
            planner.add(now_s, *self._held or ())
            self._held = None

    def _reset(self, now_s: float, state: str) -> None:
        was_moving = now_s < self.machine.planner.end_s or state == "Home"
        self.machine.planner.halt(now_s)
        if self._is_ok_owed:
            self.say("ok")
        if was_moving:
            self.say("ALARM:6" if state == "Home" else "ALARM:3")
        self._mode = "Alarm" if was_moving or state == "Alarm" else ""
        self._restart(0.5 if was_moving else 0.0)

    def _state(self, time_s: float) -> str:
        is_moving = time_s < self.machine.planner.end_s
        if self._held is not None:
            return f"Hold:{is_moving:d}"
        if self._mode and (self._mode != "Jog" or is_moving):
            return self._mode
        return "Run" if is_moving else "Idle"

    def _report(self, time_s: float) -> None:
        memory, state = self.memory, self._state(time_s)
        mask, position = int(memory.values[10]), self.machine.counted(time_s)
        kind, position = ("MPos", position) if mask & 1 else ("WPos", position - memory.work_zero)
        fields = [state, f"{kind}:{memory.coordinates(position)}"]
        if mask & 2:
            free_blocks = _PLANNER_BLOCKS - len(self.machine.planner.queued(time_s))
            fields.append(f"Bf:{free_blocks},{self.RECEIVE_BYTES - len(self.unread)}")
        feed = 60 * self.machine.planner.at(time_s)[1]
        fields.append(f"FS:{feed / MM_PER_INCH:.1f},0" if memory.values[13] else f"FS:{feed:.0f},0")
        is_busy = state not in ("Idle", "Alarm", "Check")
        if not self._reports_until_offset:
            fields.append(f"WCO:{memory.coordinates(memory.work_zero)}")
            self._reports_until_offset = 30 if is_busy else 10
            self._reports_until_overrides = max(self._reports_until_overrides, 1)
        if not self._reports_until_overrides:
            fields.append("Ov:100,100,100")
            self._reports_until_overrides = 20 if is_busy else 10
        self._reports_until_offset -= 1
        self._reports_until_overrides -= 1
        if state == "Idle" and self._modes["motion"] == 1 and self.strikes("garbage"):
            self.sent += NOISE
        self.say(f"<{'|'.join(fields)}>")

    def _system(self, line: str) -> Steps:
        state = self._state(self.time_s)
        if line == "$":
            self.say(_HELP)
        elif line == "$G":
            words = "G{motion} G54 G17 G{units} G{distance}".format(**self._modes)
            self.say(f"[GC:{words} G94 M5 M9 T0 F{self._feed_mm_min:.0f} S0]")
        elif line == "$X":
            if state == "Alarm":
                self._mode = ""
                self.say("[MSG:Caution: Unlocked]")
        elif line == "$C" and state in ("Idle", "Check"):
            self._mode = "Check" if state == "Idle" else ""
            self.say("[MSG:Enabled]" if self._mode else "[MSG:Disabled]")
        elif line.startswith("$J=") and state in ("Idle", "Jog"):
            yield from self._jog(gcode.parse(line[3:], self.machine.letters))
        elif state not in ("Idle", "Alarm"):
            raise RefusalError(8)
        elif line == "$H":
            yield from self._home()
        elif line == "$$":
            self.say(*self.memory.listing())
        elif line == "$#":
            self.say(*self.memory.offsets())
        elif line == "$I":
            self.say(*(part.format(SIMULATED_MARK) for part in self.BUILD))
        elif line == "$N":
            self.say("$N0=", "$N1=")
        elif self.memory.write(line) == 13:
            self._reports_until_offset = 0

    def _home(self) -> Steps:
        values, machine = self.memory.values, self.machine
        if not values[22]:
            raise RefusalError(5)
        self._mode = "Home"
        target = np.clip(0.0, *machine.limits)
        homes_low = int(values[23]) >> np.arange(3) & 1
        target[:3] = np.where(homes_low, *(machine.limits[:, :3] + [[values[27]], [-values[27]]]))
        machine.home(self.time_s, target, values[25] / 60)
        yield lambda: machine.planner.end_s
        yield from self.pause(2 * values[27] / (values[24] / 60))
        if self._is_status_owed:
            self._is_status_owed = False
            self._report(self.time_s)
        self._mode, self._target = "", machine.counted(self.time_s)

    def _jog(self, line: gcode.Line) -> Steps:
        if "F" not in line.values:
            raise RefusalError(22)
        target = self._aim(line, self._modes | line.modes)
        if self.memory.values[20] and self.machine.is_past_limits(target):
            raise RefusalError(15)
        self._mode = "Jog"
        yield from self._queue(target, line.values["F"] / 60)

    def _gcode(self, text: str) -> Steps:
        if text and self._state(self.time_s) in ("Alarm", "Jog"):
            raise RefusalError(9)
        line = gcode.parse(text, self.machine.letters)
        modes = self._modes | line.modes
        once = modes.pop("once", None)
        is_move = once != 10 and any(axis in line.values for axis in self.machine.letters)
        feed = self._feed_mm_min
        if "F" in line.values:
            feed = line.values["F"] * (MM_PER_INCH if modes["units"] == 20 else 1.0)
        if once in (4, 10) and "P" not in line.values:
            raise RefusalError(28)
        if is_move and modes["motion"] == 1 and not feed:
            raise RefusalError(22)
        self._modes, self._feed_mm_min = modes, feed
        if once == 4:
            yield lambda: self.machine.planner.end_s if self._held is None else math.inf
            yield from self.pause(line.values["P"])
        if once == 10:
            self._set_work_zero(line.values)
        if is_move and self._mode != "Check":
            self._mode = ""
            yield from self._move(self._aim(line, modes), feed if modes["motion"] else math.inf)

    def _set_work_zero(self, values: dict[str, float]) -> None:
        for axis, letter in enumerate(self.machine.letters):
            if (value := values.get(letter)) is not None:
                is_here = values.get("L") == 20
                self.memory.work_zero[axis] = self._target[axis] - value if is_here else value
        self._reports_until_offset = 0

    def _aim(self, line: gcode.Line, modes: dict[str, int]) -> Floats:
        base = self._target if modes["distance"] == 91 else self.memory.work_zero
        target = self._target.copy()
        for axis, letter in enumerate(self.machine.letters):
            if letter in line.values:
                unit = MM_PER_INCH if modes["units"] == 20 and axis < 3 else 1.0
                is_absolute = line.modes.get("once") == 53
                target[axis] = line.values[letter] * unit + (0.0 if is_absolute else base[axis])
        return target

    def _move(self, target: Floats, feed_mm_min: float) -> Steps:
        if self.machine.is_past_limits(target) and self.memory.values[20]:
            self._is_ok_owed = True
            yield from self._lock(2)
        if self.strikes("refusal"):
            raise RefusalError(2)
        if self.strikes("lost_steps"):
            self.machine.lose_steps(target - self._target)
        yield from self._queue(target, feed_mm_min / 60)
        if self.strikes("dropped_link"):
            self.hang_up()
        if self.strikes("silence"):
            self._is_deaf = True
            yield lambda: math.inf
        if self.strikes("alarm"):
            yield from self.part_way()
            yield from self._lock(1)
        if self.strikes("restart"):
            yield from self.part_way()
            self.power_up()
            yield lambda: math.inf

    def _queue(self, target: Floats, speed_mm_s: float) -> Steps:
        planner = self.machine.planner
        yield lambda: planner.room_s(_PLANNER_BLOCKS) if self._held is None else math.inf
        if block := self.machine.block(target, self._target, speed_mm_s):
            planner.add(self.time_s, block)
        self._target = target

    def _lock(self, alarm: int) -> Steps:
        """Stop dead and hear nothing more until a reset."""
        self.machine.planner.halt(self.time_s)
        self._mode, self._is_deaf = "Alarm", True
        self.say(f"ALARM:{alarm}", "[MSG:Reset to continue]")
        yield lambda: math.inf
