"""Straight moves with trapezoids of speed, blended at their corners as GRBL's planner does."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from optics.arrays import Floats

_KNOT_S = 0.01
_MOST_KNOTS = 40
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Block:
    """A move to a point, with its top speed and acceleration along the way."""

    end: Floats
    speed: float
    acceleration: float


@dataclass(frozen=True)
class _Phase:
    """A stretch of constant acceleration."""

    start_s: float
    duration_s: float
    start: Floats
    direction: Floats
    speed: float
    acceleration: float

    def at(self, elapsed_s: Floats | float) -> Floats:
        distance = elapsed_s * (self.speed + 0.5 * self.acceleration * elapsed_s)
        return self.start + np.multiply.outer(distance, self.direction)


class Planner:
    """The motion of a set of axes. Each new plan is published as times [n] and points [n, axes]."""

    def __init__(
        self, position: Floats, publish: Callable[[Floats, Floats], None], deviation: float
    ) -> None:
        self._publish = publish
        self._deviation = deviation
        """How far an arc may cut a corner, which sets the speed through it."""
        self._blocks: list[Block] = []
        self._block_ends_s: list[float] = []
        self._phases: list[_Phase] = []
        self.end = position
        self.end_s = -math.inf

    def at(self, time_s: float) -> tuple[Floats, float]:
        """Return the position and the speed."""
        if time_s >= self.end_s or not self._phases:
            return self.end, 0.0
        index = bisect_right(self._phases, time_s, key=lambda phase: phase.start_s) - 1
        phase = self._phases[max(index, 0)]
        elapsed_s = max(time_s - phase.start_s, 0.0)
        return phase.at(elapsed_s), max(phase.speed + phase.acceleration * elapsed_s, 0.0)

    def queued(self, time_s: float) -> list[Block]:
        return self._blocks[bisect_right(self._block_ends_s, time_s) :]

    def room_s(self, capacity: int) -> float:
        """Return when a queue of this capacity can take another block."""
        return self._block_ends_s[-capacity] if len(self._blocks) >= capacity else -math.inf

    def add(self, time_s: float, *blocks: Block) -> None:
        self._plan(time_s, *self.at(time_s), [*self.queued(time_s), *blocks])

    def brake(self, time_s: float) -> list[Block]:
        """Slow to a stop along the path, and return the blocks that are left undone."""
        position, speed = self.at(time_s)
        undone, braking = self.queued(time_s), []
        point, squared = position, speed**2
        while undone and squared > _NEGLIGIBLE:
            block = undone[0]
            length = math.dist(point, block.end)
            distance = squared / (2 * block.acceleration)
            if distance < length:
                point = point + (block.end - point) * distance / length
            else:
                point = undone.pop(0).end
            squared -= 2 * block.acceleration * min(distance, length)
            braking.append(Block(point, block.speed, block.acceleration))
        self._plan(time_s, position, speed, braking)
        return undone

    def halt(self, time_s: float) -> None:
        """Stop dead."""
        self._plan(time_s, self.at(time_s)[0], 0.0, [])

    def _plan(self, time_s: float, position: Floats, speed: float, blocks: list[Block]) -> None:
        self._blocks, self._block_ends_s, self._phases = [], [], []
        self.end, self.end_s = position, time_s
        starts, lengths, directions = [], [], []
        for block in blocks:
            if (length := math.dist(self.end, block.end)) > _NEGLIGIBLE:
                self._blocks.append(block)
                starts.append(self.end)
                lengths.append(length)
                directions.append((block.end - self.end) / length)
                self.end = block.end
        corners = self._corner_speeds(speed, lengths, directions)
        for block, start, length, direction, speeds in zip(
            self._blocks, starts, lengths, directions, pairwise(corners), strict=False
        ):
            self._add_trapezoid(block, start, length, direction, *speeds)
            self._block_ends_s.append(self.end_s)
        self._publish_plan()

    def _corner_speeds(
        self, speed: float, lengths: list[float], directions: Sequence[Floats]
    ) -> list[float]:
        speeds = [speed]
        for (before, after), (incoming, outgoing) in zip(
            pairwise(self._blocks), pairwise(directions), strict=True
        ):
            sine = math.sqrt(max(0.5 * (1 + float(incoming @ outgoing)), 0.0))
            radius = self._deviation * sine / max(1 - sine, _NEGLIGIBLE)
            speeds.append(min(before.speed, after.speed, math.sqrt(after.acceleration * radius)))
        speeds.append(0.0)
        gains = [2 * block.acceleration * n for block, n in zip(self._blocks, lengths, strict=True)]
        for index in range(len(gains) - 1, 0, -1):
            speeds[index] = min(speeds[index], math.sqrt(speeds[index + 1] ** 2 + gains[index]))
        for index, gain in enumerate(gains):
            speeds[index + 1] = min(speeds[index + 1], math.sqrt(speeds[index] ** 2 + gain))
        return speeds

    def _add_trapezoid(
        self,
        block: Block,
        start: Floats,
        length: float,
        direction: Floats,
        entering: float,
        leaving: float,
    ) -> None:
        rate = block.acceleration
        reachable = math.sqrt(rate * length + (entering**2 + leaving**2) / 2)
        peak = max(min(block.speed, reachable), entering, leaving)
        ramps = (2 * peak**2 - entering**2 - leaving**2) / (2 * rate)
        for duration_s, speed, acceleration in (
            ((peak - entering) / rate, entering, rate),
            ((length - ramps) / peak, peak, 0.0),
            ((peak - leaving) / rate, peak, -rate),
        ):
            if duration_s > _NEGLIGIBLE:
                phase = _Phase(self.end_s, duration_s, start, direction, speed, acceleration)
                self._phases.append(phase)
                start = phase.at(duration_s)
                self.end_s += duration_s

    def _publish_plan(self) -> None:
        times, points = [], []
        for phase in self._phases:
            knots = math.ceil(phase.duration_s / _KNOT_S) if phase.acceleration else 1
            knots = min(knots, _MOST_KNOTS)
            elapsed_s = np.arange(knots) * (phase.duration_s / knots)
            times.append(phase.start_s + elapsed_s)
            points.append(phase.at(elapsed_s))
        self._publish(np.concatenate([*times, [self.end_s]]), np.vstack([*points, self.end]))
