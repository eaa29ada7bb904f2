"""The steel and steppers under an emulated G-code controller."""

import math

import numpy as np

from drivers.positioners.kinematics import LETTERS, MM_PER_M, GantrySettings, Kinematics, along
from drivers.sim.positioners.planner import Block, Planner
from drivers.sim.stage import Stage
from optics.arrays import Floats
from optics.pose import vector3
from optics.space import Box, corners

PULL_OFF_MM = 1.0
_SPARE_MM = 10.0
_STEP_RATE_HZ = 25_000
_FINEST_STEPS_PER_MM = 250
_CORNER_DEVIATION_MM = 0.2
_LOST_SHARE_OF_TRAVEL = 0.02


class Machine:
    """A gantry built to suit a rig file and its workspace. Arrays are [axes], in G-code order.

    The planner moves the true position. The controller knows only its count of steps, which
    lost steps and restarts set apart from the truth until the next homing.
    """

    def __init__(
        self, settings: GantrySettings, stage: Stage, workspace: Box, is_zero_at_top: bool
    ) -> None:
        self._stage = stage
        head = settings.head
        with_z = settings.model_copy(update={"axes": "XYZ"})
        needed_mm = Kinematics(with_z).level_mm(corners([workspace.min, workspace.max]))
        swing_mm = 2 * math.hypot(*head.lever_m) * MM_PER_M if head else 0.0
        low, high = needed_mm.min(axis=0) - swing_mm, needed_mm.max(axis=0) + swing_mm
        self.work_zero_mm = np.zeros(3)
        if settings.origin_m is None and is_zero_at_top:
            top_mm = settings.travel_max_mm or -PULL_OFF_MM
            self.work_zero_mm = np.round(top_mm - high, 3)
            if "Z" not in settings.axes:
                self.work_zero_mm[2] = -needed_mm[0, 2]
        self._kinematics = Kinematics(settings, vector3(self.work_zero_mm))
        self._columns = [LETTERS.index(letter) for letter in self._kinematics.letters]
        self.letters = LETTERS[: max(self._columns) + 1]
        low, high = low + self.work_zero_mm, high + self.work_zero_mm

        self.limits = np.zeros((2, len(self.letters)))
        if settings.travel_min_mm is not None:
            self.limits[:, :3] = settings.travel_min_mm, settings.travel_max_mm
        elif is_zero_at_top:
            self.limits[0, :3] = np.floor(np.minimum(low, 0.0) - _SPARE_MM)
        else:
            self.limits[:, :3] = np.floor(low), np.ceil(high)
        self.speeds = np.full(len(self.letters), settings.speed_m_s * MM_PER_M)
        self.accelerations = np.full(len(self.letters), settings.acceleration_m_s2 * MM_PER_M)
        if head:
            self.limits[:, self._columns[3:]] = head.limits_deg()
            self.speeds[3:], self.accelerations[3:] = head.speed_deg_s, 10 * head.speed_deg_s
        self.steps_per_mm = np.minimum(_FINEST_STEPS_PER_MM, _STEP_RATE_HZ // self.speeds)

        self.limit_violations = 0
        self._error: Floats = np.zeros(len(self.letters))
        """The true position less the controller's count."""
        start = self.limits.mean(axis=0)
        start[:3] = np.clip((low + high) / 2, *self.limits[:, :3])
        self.planner = Planner(start, self._publish, _CORNER_DEVIATION_MM)
        self.planner.halt(stage.clock.now())

    def counted(self, time_s: float) -> Floats:
        """Return the position by the controller's count."""
        return self._whole_steps(self.planner.at(time_s)[0] - self._error)

    def block(self, target: Floats, start: Floats, speed: float) -> Block | None:
        """Plan a move between counted positions, or nothing if it is under one step."""
        target = self._whole_steps(target)
        step = target - self._whole_steps(start)
        if not step.any():
            return None
        speed = min(speed, along(self.speeds, step))
        return Block(target + self._error, speed, along(self.accelerations, step))

    def is_past_limits(self, target: Floats) -> bool:
        """Say whether a target lies outside the travel, and count it if so."""
        is_past = ((target < self.limits[0] - 1e-3) | (target > self.limits[1] + 1e-3)).any()
        self.limit_violations += int(is_past)
        return bool(is_past)

    def home(self, time_s: float, target: Floats, speed: float) -> None:
        """Travel to the switches, Z first, which puts the count right."""
        self._error = np.zeros_like(self._error)
        start = self.planner.at(time_s)[0]
        raised = np.where(np.arange(len(start)) == 2, target, start)
        blocks = self.block(raised, start, speed), self.block(target, raised, speed)
        self.planner.add(time_s, *filter(None, blocks))

    def forget_position(self, time_s: float) -> None:
        """Stop dead and start counting from zero, as after a power cut."""
        self.planner.halt(time_s)
        self._error = self.planner.end

    def lose_steps(self, step: Floats) -> None:
        """Fall short on the longer horizontal axis of the step that comes next."""
        axis = int(np.abs(step[:2]).argmax())
        lost = np.zeros_like(self._error)
        lost[axis] = math.copysign(_LOST_SHARE_OF_TRAVEL * np.ptp(self.limits[:, axis]), step[axis])
        self._error = self._error - lost

    def _whole_steps(self, position: Floats) -> Floats:
        return np.round(position * self.steps_per_mm) / self.steps_per_mm + 0.0

    def _publish(self, times_s: Floats, points: Floats) -> None:
        # End stops hold the carriage even when the count has it somewhere else.
        held = np.clip(points, self.limits[0] - 1.0, self.limits[1] + 1.0)
        self._stage.carriage.follow(times_s, *self._kinematics.place(held[:, self._columns]))
