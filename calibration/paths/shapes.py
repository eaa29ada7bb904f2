"""The STFI-Net paper's paths, which it names but does not dimension, and random ones.

Coordinates are shares of the workspace's sides, and speeds are the paper's, in m/s.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from calibration.paths.course import CRUISE_M_S, Course, speed_scale, waypoints_at
from calibration.paths.vehicle import Vehicle
from optics.arrays import Floats

_NEAR, _FAR = 0.2, 0.8


@dataclass(frozen=True)
class _Sketch:
    name: str
    vehicle: Vehicle
    rng: Generator

    def course(
        self,
        shares: ArrayLike,
        speed_m_s: ArrayLike = CRUISE_M_S,
        pause_s: ArrayLike = 0.0,
        **style: Any,
    ) -> Course:
        """Lay points [n, 2 or 3] over the workspace; those with no height are half way up."""
        points, workspace = np.asarray(shares, dtype=float), self.vehicle.workspace
        points = np.pad(points, [(0, 0), (0, 3 - points.shape[1])], constant_values=0.5)
        speeds = np.multiply(speed_m_s, speed_scale(self.vehicle.speed_m_s))
        room_xyz_m = workspace.min + points * workspace.size_m
        return Course(self.name, waypoints_at(room_xyz_m, speeds, np.asarray(pause_s)), **style)

    def arc(self, centre: ArrayLike, radius: float, start_rad: float, turns: float) -> Floats:
        """Return points on a true circle, whose radius is a share of the shorter side."""
        sides_m = self.vehicle.workspace.size_m[:2]
        angles = start_rad + 2 * np.pi * np.linspace(0, turns, 2 + int(120 * abs(turns)))
        squeeze = sides_m.min() / np.maximum(sides_m, 1e-12)
        return centre + radius * squeeze * np.column_stack([np.cos(angles), np.sin(angles)])


def _line(sketch: _Sketch) -> Course:
    return sketch.course([(_NEAR, _NEAR), (_FAR, _FAR)])


def _rectangle(sketch: _Sketch) -> Course:
    return sketch.course([(_NEAR, 0.3), (_FAR, 0.3), (_FAR, 0.7), (_NEAR, 0.7), (_NEAR, 0.3)])


def _circle(sketch: _Sketch) -> Course:
    return sketch.course(sketch.arc((0.5, 0.5), 0.3, 0.0, 1.0), rounding=0.01)


def _z(sketch: _Sketch) -> Course:
    return sketch.course([(_NEAR, _FAR), (_FAR, _FAR), (_NEAR, _NEAR), (_FAR, _NEAR)])


def _accelerated_line(sketch: _Sketch) -> Course:
    points = np.linspace((0.1, 0.85), (0.9, 0.15), 16)
    return sketch.course(points, [0.2, 0.2, *[1.0] * 13, 0.2], acceleration_m_s2=0.3)


def _decelerated_turn(sketch: _Sketch) -> Course:
    points = [(0.15, 0.25), (0.65, 0.25), (0.75, 0.25), (0.75, 0.35), (0.75, 0.85)]
    return sketch.course(points, [0.8, 0.8, 0.3, 0.3, 0.8], rounding=0.04)


def _multi_point(sketch: _Sketch) -> Course:
    """Stop at three to five targets, in the shortest order."""
    targets = sketch.rng.uniform(0.15, 0.85, (sketch.rng.integers(3, 6), 2))
    tours = np.array([[(0.15, 0.15), *order] for order in permutations(targets)])
    lengths = np.linalg.norm(np.diff(tours, axis=1), axis=2).sum(axis=1)
    return sketch.course(tours[lengths.argmin()], 0.7, pause_s=1.0)


def _s_curve(sketch: _Sketch) -> Course:
    along = np.linspace(0, 1, 100)
    points = np.column_stack([0.15 + 0.7 * along, 0.5 + 0.2 * np.sin(2 * np.pi * along)])
    return sketch.course(points, 0.6, rounding=0.01)


def _obstacle_avoidance(sketch: _Sketch) -> Course:
    """Swerve round two obstacles that are only imagined, one to each side."""
    x = [0.1, 0.25, 0.32, 0.4, 0.47, 0.55, 0.62, 0.7, 0.77, 0.9]
    y = [0.55, 0.55, 0.68, 0.68, 0.55, 0.55, 0.42, 0.42, 0.55, 0.55]
    speeds = [0.7, 0.7, 0.4, 0.4, 0.4, 0.7, 0.4, 0.4, 0.4, 0.7]
    return sketch.course(np.column_stack([x, y]), speeds, rounding=0.02)


def _composite(sketch: _Sketch) -> Course:
    """Accelerate, turn slowly, swerve, stop, and curve away."""
    x = [0.15, 0.72, 0.8, 0.8, 0.8, 0.68, 0.68, 0.8, 0.8, 0.55, 0.45, 0.25, 0.15]
    y = [0.15, 0.15, 0.15, 0.23, 0.38, 0.45, 0.55, 0.62, 0.82, 0.82, 0.55, 0.55, 0.75]
    speeds = [1.0, 1.0, 0.3, 0.3, 0.8, 0.4, 0.4, 0.4, 0.8, 0.7, 0.7, 0.7, 0.7]
    return sketch.course(np.column_stack([x, y]), speeds, np.arange(13) == 8)


def _random(sketch: _Sketch) -> Course:
    """Join straights and arcs at varied speeds, with stops. Every other one keeps its height."""
    rng, pieces = sketch.rng, []
    for _ in range(rng.integers(5, 10)):
        if rng.random() < 0.2:
            radius = rng.uniform(0.08, 0.45)
            centre, turns = rng.uniform(radius, 1 - radius, 2), rng.uniform(0.2, 0.8)
            start_rad = rng.uniform(0, 2 * np.pi)
            pieces.append(sketch.arc(centre, radius, start_rad, turns * rng.choice([-1, 1])))
        else:
            # Lines between points crowd the middle, so the points crowd the edges.
            pieces.append(rng.beta(0.5, 0.5, (1, 2)))
    counts, points = np.array([len(piece) for piece in pieces]), np.vstack(pieces)
    travelled = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
    phase = rng.random() + rng.choice([0, rng.uniform(-0.4, 0.4)]) * travelled
    heights = 1 - np.abs(phase % 2 - 1)
    pause_s = np.zeros(len(points))
    pause_s[counts.cumsum() - 1] = rng.uniform(0.3, 2, len(counts)) * (
        rng.random(len(counts)) < 0.15
    )
    return sketch.course(
        np.column_stack([points, heights]),
        np.repeat(rng.uniform(0.25, 1.0, len(counts)), counts),
        pause_s,
        rounding=rng.uniform(0.015, 0.1),
        acceleration_m_s2=rng.uniform(0.3, 0.8),
    )


_BASIC = {"line": _line, "rectangle": _rectangle, "circle": _circle, "z": _z}
_INDUSTRIAL = {
    "accelerated-line": _accelerated_line,
    "decelerated-turn": _decelerated_turn,
    "multi-point": _multi_point,
    "s-curve": _s_curve,
    "obstacle-avoidance": _obstacle_avoidance,
    "composite": _composite,
}
SHAPES: dict[str, Callable[[_Sketch], Course]] = _BASIC | _INDUSTRIAL | {"random": _random}
GROUPS = {"basic": (*_BASIC,), "industrial": (*_INDUSTRIAL,), "paper": (*_BASIC, *_INDUSTRIAL)}


def draw(name: str, vehicle: Vehicle, rng: Generator) -> Course:
    """Lay one of `SHAPES` over a vehicle's workspace."""
    return SHAPES[name](_Sketch(name, vehicle, rng))
