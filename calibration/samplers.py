"""Samplers choose where to measure next, from what has been stored."""

import itertools
import math
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from importlib import import_module
from typing import Protocol, Self

import numpy as np

from calibration import designs
from calibration.campaign_settings import Recipe
from calibration.pace import Pace
from calibration.tours import short_tour
from calibration.workspace import Workspace
from db.fingerprints import Fingerprints
from drivers.generators.settings import Led
from optics.arrays import Floats, Ints
from optics.errors import InputError
from optics.pose import Pose

_PASS_ENDS = (1 / 8, 1 / 4, 1 / 2)
_SMALLEST_PASS = 8


@dataclass(frozen=True, slots=True)
class Target:
    index: int
    """Its place in the sampler's sequence."""
    pose: Pose


@dataclass(frozen=True)
class Site:
    """What is known of a rig before anything is measured."""

    workspace: Workspace
    leds: Sequence[Led]
    reference: Pose
    flanks: Sequence[Pose]
    """Poses beside the reference, which each visit takes in too."""
    pace: Pace

    def misplacement(self, pose: Pose) -> Floats:
        """Return the share by which each LED changes within the positioner's tolerance."""
        distances_m = np.array([math.dist(led.position, pose.room_xyz_m) for led in self.leds])
        return 2 * self.pace.positioner.tolerance_m / np.maximum(distances_m, 1e-3)


@dataclass(frozen=True)
class History:
    """All that a sampler sees. It comes from the database, so a resumed run sees the same."""

    attempted: Set[int]
    """Indices that are stored, or that this run has skipped."""
    pose: Pose
    """Where the last stored point was sent; at first, the reference."""
    fingerprints: Callable[[], Fingerprints]
    """Loads the points fit to train on, drift-corrected, in the order stored."""
    indices: Callable[[], Ints] = lambda: np.empty(0, int)
    """Loads the index of each of those points."""
    planned: Callable[[], list[Target]] = list
    """Returns every target that was given to `keep`, in this run or an earlier one."""
    keep: Callable[[list[Target]], None] = lambda targets: None
    """Stores targets that could not be worked out again, as the drift correction moves on."""
    note: Callable[[str], None] = lambda message: None
    """Tells the user something and logs it, such as why the sampler has ended."""

    @classmethod
    def empty(cls, site: Site) -> Self:
        names = tuple(led.name for led in site.leds)
        nothing = Fingerprints(names, np.empty((0, len(names))), np.empty((0, 3)))
        return cls(frozenset(), site.reference, lambda: nothing)


class Sampler(Protocol):
    def propose(self, history: History) -> list[Target]:
        """Return the next targets in the order of travel; none ends the campaign."""


class RoutedSampler:
    """A fixed design, walked in passes that each cover the workspace and end near the reference."""

    def __init__(self, site: Site, recipe: Recipe) -> None:
        if recipe.sampler == "grid":
            rows = designs.grid(site.workspace, recipe.points, recipe.seed)
        else:
            rows = designs.halton(site.workspace, recipe.points, recipe.seed, recipe.has_corners)
        ends = [round(share * len(rows)) for share in _PASS_ENDS]
        ends = [0, *(end for end in ends if end >= _SMALLEST_PASS), len(rows)]
        depot, poses = np.array(site.reference.room_xyz_m), site.workspace.poses(rows)
        self.route = [
            Target(index, poses[index])
            for start, end in itertools.pairwise(ends)
            for index in (start + short_tour(depot, rows[start:end, :3])).tolist()
        ]

    def propose(self, history: History) -> list[Target]:
        return [target for target in self.route if target.index not in history.attempted]


def make_sampler(site: Site, recipe: Recipe) -> Sampler:
    if recipe.sampler == "grid" and recipe.has_corners:
        raise InputError("--corners is for Halton points; a grid already runs from edge to edge")
    if recipe.sampler == "active" or recipe.for_method or recipe.target_p95_m:
        return import_module("calibration.active").make_sampler(site, recipe)
    return RoutedSampler(site, recipe)
