"""Marlin 2, as heard on the wire."""

import math
import re
from functools import reduce
from operator import xor

import numpy as np

from drivers.instrument import SIMULATED_MARK
from drivers.positioners.kinematics import GantrySettings
from drivers.sim.positioners.machine import Machine
from drivers.sim.positioners.program import Controller, Steps
from drivers.sim.stage import Stage
from optics.arrays import Floats
from optics.space import Box

_BOOT_S = 1.0
_KEEP_ALIVE_S = 2.0
_NUMBERED = re.compile(r"(N(\d+) (.*?))(?:\*(\d+))?")
_STOPS = {"M410", "M112"}
_STOPPED = "Printer stopped due to errors. Fix the error and use M999 to restart."


class MarlinEmulator(Controller):
    FAULTS = ("restart", "alarm", "lost_steps", "dropped_link", "garbage", "silence", "refusal")
    LINE_END = re.compile(rb"[\r\n]")
    RESTARTS_ON_OPEN = True

    def __init__(self, name: str, settings: GantrySettings, stage: Stage, workspace: Box) -> None:
        super().__init__(name, stage, Machine(settings, stage, workspace, is_zero_at_top=False))
        self.announces_start = True
        self.unknown_commands: set[str] = set()
        """Commands that this build leaves out."""
        self.power_up(boot_s=0.0)

    def power_up(self, boot_s: float = _BOOT_S) -> None:
        self.machine.forget_position(self.stage.clock.now())
        self._target: Floats = np.zeros(len(self.machine.letters))
        self._line_number, self._feed_mm_min = 0, 1500.0
        self._is_stopped, self._is_deaf = False, True
        self.run_instead(self._boot(boot_s))

    def _boot(self, boot_s: float) -> Steps:
        yield from self.pause(boot_s)
        self._is_deaf = False
        if self.announces_start:
            self.say("start", "echo:Marlin 2.1.3")

    def receive(self, data: bytes) -> None:
        if self._is_deaf:
            return
        self.unread += data
        # Both stops are acted on as they arrive, ahead of the lines that wait.
        for stop in set(self.unread.decode("latin-1").split()) & (_STOPS - self.unknown_commands):
            self._stop_dead(self.stage.clock.now())
            if stop == "M112":
                self.say("Error:Printer halted. kill() called!")
                self._is_deaf = True
                self.run_instead(iter(()))
        self.catch_up()

    def execute(self, text: str) -> Steps:
        if not (text := text.partition(";")[0].strip()):
            return
        if match := _NUMBERED.fullmatch(text):
            if complaint := self._complaint(match):
                last, self.unread = self._line_number, b""
                self.say(f"Error:{complaint}, Last Line: {last}", f"Resend: {last + 1}", "ok")
                return
            self._line_number, text = int(match[2]), match[3]
        yield from self._obey(*text.split())
        self.say("ok")

    def _complaint(self, line: re.Match[str]) -> str | None:
        if int(line[2]) != self._line_number + 1 and not line[3].startswith("M110"):
            return "Line Number is not Last Line Number+1"
        if line[4] is None:
            return "No Checksum with line number"
        is_garbled = line[3].startswith("G1") and self.strikes("garbage")
        if is_garbled or int(line[4]) != reduce(xor, line[1].encode()):
            return "checksum mismatch"
        return None

    def _obey(self, code: str = "", *words: str) -> Steps:
        machine = self.machine
        match "" if code in self.unknown_commands else code:
            case "G0" | "G1" | "G28" if self._is_stopped:
                self.say(f"Error:{_STOPPED}")
            case "G0" | "G1":
                yield from self._move({word[0]: float(word[1:]) for word in words})
            case "G28":
                self._target = np.clip(0.0, *machine.limits)
                self._target[:3] = machine.limits[0, :3]
                machine.home(self.time_s, self._target, machine.speeds[0])
                yield from self._finish_moves()
            case "M400":
                yield from self._finish_moves()
            case "M114":
                counts = self._axes(machine.counted(self.time_s) * machine.steps_per_mm, ":{:.0f}")
                self.say(f"{self._axes(self._target, ':{:z.2f}')} E:0.00 Count {counts}")
            case "M115":
                self.say(f"FIRMWARE_NAME:Marlin 2.1.3 {SIMULATED_MARK}", "Cap:EMERGENCY_PARSER:1")
            case "M211":
                low, high = (self._axes(end, "{:z.2f}") for end in machine.limits)
                self.say("  M211 S1 ; ON", f"  Min:  {low}   Max:  {high}")
            case "M999":
                self._is_stopped = False
            case "G21" | "G90" | "M84" | "M110" | "M410":
                pass
            case _:
                self.say(f'echo:Unknown command: "{code}"')

    def _move(self, values: dict[str, float]) -> Steps:
        machine = self.machine
        if self.strikes("refusal"):
            self.say("echo:Home XYZ First")
            return
        self._feed_mm_min = values.get("F", self._feed_mm_min)
        target = np.array(list(map(values.get, machine.letters, self._target, strict=True)))
        if machine.is_past_limits(target):
            target = np.clip(target, *machine.limits)
        step = target - self._target
        if self.strikes("lost_steps"):
            machine.lose_steps(step)
        linear_mm = math.hypot(*step[:3])
        speed = self._feed_mm_min / 60 * (math.hypot(*step) / linear_mm if linear_mm > 0.01 else 1)
        if block := machine.block(target, self._target, speed):
            machine.planner.add(self.time_s, block)
        self._target = target
        if self.strikes("dropped_link"):
            self.hang_up()
        if self.strikes("silence"):
            self._is_deaf = True
        if self.strikes("alarm"):
            yield from self.part_way()
            self._stop_dead(self.time_s)
            self._is_stopped = True
            self.say(f"Error:{_STOPPED}")
        if self.strikes("restart"):
            yield from self.part_way()
            self.power_up()
            yield lambda: math.inf

    def opened(self) -> None:
        self._is_deaf = False
        super().opened()

    def _stop_dead(self, time_s: float) -> None:
        self.machine.planner.halt(time_s)
        self._target = self.machine.counted(time_s)

    def _finish_moves(self) -> Steps:
        planner = self.machine.planner
        while self.time_s < planner.end_s:
            speak_s = self.time_s + _KEEP_ALIVE_S
            yield lambda: min(planner.end_s, speak_s)  # noqa: B023
            if self.time_s < planner.end_s:
                self.say("echo:busy: processing")

    def _axes(self, values: Floats, layout: str) -> str:
        pairs = zip(self.machine.letters, values, strict=True)
        return " ".join(letter + layout.format(value) for letter, value in pairs)
