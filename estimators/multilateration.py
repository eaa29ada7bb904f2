"""Positions from distances to the LEDs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from estimators.least_squares import minimise
from estimators.readings import MissingInputError
from estimators.span import Span
from optics.arrays import Floats, Ints

_THIN = 0.2
"""LEDs whose thinnest spread is under this share of their widest count as nearly coplanar."""
_FLAT_M = 1e-6


@dataclass
class Multilateration:
    """Solve within a span, on axes through the LEDs' centroid from their widest to their thinnest.

    Distances to coplanar LEDs fit two mirror images, so the answer is taken on the side of the
    LEDs where the training positions were.
    """

    frame: Span
    anchors: Floats
    """[LEDs, dimensions]: the LEDs projected into the frame."""
    offset_m2: Floats
    """[LEDs]: their squared distances from the span."""
    is_thin: bool
    """Whether the last axis is too thin for linear equations; it then points at the receiver."""
    is_one_sided: bool

    @classmethod
    def of(cls, leds: Floats, room_xyz_m: Floats) -> Self:
        """Prepare for LEDs [LEDs, 3] and receivers in the span of positions [n, 3]."""
        span = Span.of(room_xyz_m)
        projected = span.inward(leds)
        centre = projected.mean(axis=0)
        variance, axes = np.linalg.eigh(np.atleast_2d(np.cov(projected.T, bias=True)))
        spread_m = np.sqrt(np.maximum(variance[::-1], 0.0))
        if (spread_m[:-1] < _FLAT_M).any():
            raise MissingInputError(
                f"distances to these LEDs cannot fix a position in {span.dimensions} dimensions; "
                "this method needs more LEDs, not all in one line"
            )
        frame = Span(span.outward(centre), axes.T[::-1] @ span.basis)
        depth_m = frame.inward(room_xyz_m)[:, -1]
        if depth_m.mean() < 0:
            frame.basis[-1] *= -1
            depth_m = -depth_m
        anchors = frame.inward(leds)
        return cls(
            frame,
            anchors,
            offset_m2=((leds - frame.outward(anchors)) ** 2).sum(axis=1),
            is_thin=bool(spread_m[-1] < _THIN * spread_m[0] + _FLAT_M),
            is_one_sided=bool(depth_m.min() > -0.05 * depth_m.max()),
        )

    @property
    def is_ambiguous(self) -> bool:
        """Whether training went to both sides of LEDs that cannot tell the sides apart."""
        return self.is_thin and not self.is_one_sided and np.abs(self.anchors[:, -1]).max() < 0.02

    def closed_form(self, distance_m: Floats) -> Floats:
        """Solve the linearised equations for distances [n, LEDs], giving positions [n, 3]."""
        return self.frame.outward(self._start(distance_m.T).T)

    def solve(self, distance_m: Floats) -> Floats:
        """Minimise the squared errors of distances [n, LEDs], giving positions [n, 3]."""
        measured_m = np.ascontiguousarray(distance_m.T)

        def residuals(point: Floats, rows: Ints) -> tuple[Floats, Floats]:
            range_m, direction = ranges(point, self.anchors, self.offset_m2)
            return range_m - measured_m.take(rows, axis=1), direction

        point = minimise(residuals, self._start(measured_m))
        if self.is_thin and self.is_one_sided:
            point[-1] = np.abs(point[-1])
        return self.frame.outward(point.T)

    def _start(self, distance_m: Floats) -> Floats:
        # For each LED a, |p|² - 2 a.p = d² - offset² - |a|². The anchors are centred and their
        # axes orthogonal, so each axis solves alone and the mean over the LEDs is |p|².
        known = distance_m**2 - (self.offset_m2 + (self.anchors**2).sum(axis=1))[:, None]
        extent_m2 = np.maximum((self.anchors**2).sum(axis=0), _FLAT_M**2)
        point = (self.anchors / (-2 * extent_m2)).T @ known
        if self.is_thin:
            depth_m = np.sqrt(np.abs(known.mean(axis=0) - (point[:-1] ** 2).sum(axis=0)))
            has_side = self.is_one_sided or self.is_ambiguous
            point[-1] = depth_m if has_side else np.copysign(depth_m, point[-1])
        return point


def ranges(point: Floats, anchors: Floats, offset_m2: Floats) -> tuple[Floats, Floats]:
    """Return distances [LEDs, n] from points [k, n], and their gradients [k, LEDs, n]."""
    direction = point[:, None] - anchors.T[:, :, None]
    range_m = np.sqrt(np.einsum("imn,imn->mn", direction, direction) + (offset_m2[:, None] + 1e-18))
    direction /= range_m
    return range_m, direction


def distances_m(room_xyz_m: Floats, leds: Floats) -> Floats:
    """Return the distances [n, LEDs] from positions [n, 3] to the LEDs."""
    return np.linalg.norm(room_xyz_m[:, None] - leds, axis=2)
