"""What a round is planned from, and how its points are picked."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.spatial.distance import cdist

from calibration import designs
from calibration.samplers import Site
from calibration.tours import short_tour
from db.fingerprints import Fingerprints
from estimators.field.light import LightField
from estimators.readings import Readings
from optics.arrays import Floats

_BODY_WEIGHT = 0.1
_DETOUR_SHARE = 0.5
"""The rest of a detour is won back by the points that later join it."""


class Forecast(Protocol):
    """What measuring each of some candidates would do for a method's error."""

    def gains(self) -> Floats:
        """Return the fall in error that each candidate promises, in any one unit."""

    def assume(self, candidate: int) -> None:
        """Go on as if a candidate had been measured."""


@dataclass
class Brief:
    """Poses are rows of x, y, z, roll, pitch and yaw."""

    site: Site
    leds_m: Floats
    measured: Fingerprints
    rng: np.random.Generator
    route_m: Floats
    """[n, 3]: the round's loop so far, from the reference. `join` and `pick` add to it."""

    @cached_property
    def light(self) -> LightField:
        rows = self.measured
        labels = {"reference_attitude_deg": rows.reference_attitude_deg}
        readings = Readings.of(rows.rss, **labels, **rows.inputs())
        return LightField.fit(readings, rows.room_xyz_m, self.leds_m)

    def split(self, poses: Floats) -> tuple[Floats, Floats | None]:
        """Return positions and attitudes, as the light field takes them."""
        return poses[:, :3], poses[:, 3:] if self.site.workspace.bounds[:, 3:].any() else None

    def shade(self, xyz_m: Floats) -> Floats:
        """Return the chance [n, LEDs] of a shadow.

        Few rows outline a shadow poorly. But a keep-out box is often the thing that casts it, so
        each box is taken to be as opaque as the rows behind it show.
        """
        seen_m = self.measured.room_xyz_m
        is_shadowed = self.light.shade(seen_m) > 0.5
        is_unexplained, chance = is_shadowed.copy(), np.zeros((len(xyz_m), len(self.leds_m)))
        for box in self.site.workspace.keep_out:
            is_behind = box.blocks(seen_m[:, None], self.leds_m)
            opacity = (is_shadowed[is_behind].sum() + 0.5) / (is_behind.sum() + 1)
            chance = np.maximum(chance, opacity * box.blocks(xyz_m[:, None], self.leds_m))
            is_unexplained &= ~is_behind
        return np.maximum(chance, self.light.shade(xyz_m) * is_unexplained.any(axis=0))

    def draw(self, count: int) -> Floats:
        """Draw fresh poses, evenly over the workspace."""
        return designs.halton(self.site.workspace, count, int(self.rng.integers(2**32)))

    def join(self, xyz_m: Floats) -> None:
        """Add positions [n, 3] to the loop."""
        depot_m, stops_m = self.route_m[0], np.vstack([self.route_m[1:], xyz_m])
        self.route_m = np.vstack([depot_m, stops_m[short_tour(depot_m, stops_m)]])

    def pick(self, forecast: Forecast, candidates: Floats, count: int) -> list[int]:
        """Pick candidates one by one, each for the most gain per second of rig time."""
        pace, xyz_m = self.site.pace, candidates[:, :3]
        picked: list[int] = []
        for _ in range(count):
            reach_m = cdist(xyz_m, self.route_m)
            legs_m = np.linalg.norm(self.route_m - np.roll(self.route_m, -1, axis=0), axis=1)
            detours_m = reach_m + np.roll(reach_m, -1, axis=1) - legs_m
            usual_s = pace.positioner.travel_s(legs_m.mean()) + pace.settle_s + pace.reading_s
            detour_s = _DETOUR_SHARE * detours_m.min(axis=1) / pace.positioner.speed_m_s
            worth = forecast.gains() / (usual_s + detour_s)
            worth[picked] = -np.inf
            picked.append(best := int(worth.argmax()))
            forecast.assume(best)
            self.route_m = np.insert(self.route_m, detours_m[best].argmin() + 1, xyz_m[best], 0)
        return picked


def tail_weights(square_errors: Floats) -> Floats:
    """Weigh tests so that lowering their square errors lowers the p95, more than the worst."""
    share = square_errors / max(float(np.quantile(square_errors, 0.95)), 1e-18)
    return (_BODY_WEIGHT + np.minimum(share, 1.0)) / np.maximum(share, 1.0)
