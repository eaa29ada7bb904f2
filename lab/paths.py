"""The paths that a user names, planned for a rig file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, cycle
from pathlib import Path

import numpy as np

from calibration.meter import reading_cost
from calibration.paths import GROUPS, SHAPES, Course, Trajectory, Vehicle, plan
from calibration.recording.light import is_gapless
from drivers.daqs import DAQS
from lab.rigfile import Rig
from lab.waypoints import read_course
from optics.errors import InputError


def vehicle_of(rig: Rig, is_simulated: bool) -> Vehicle:
    """Describe what carries the receiver. Only a simulated one sways as `[simulation]` says."""
    vehicle = Vehicle.of(rig.workspace, rig.positioner)
    if not (is_simulated and "sway" in rig.simulation.model_fields_set):
        return vehicle
    sway = rig.simulation.sway
    return replace(vehicle, mean_deg=np.array(sway.mean_deg), sigma_deg=np.array(sway.sigma_deg))


def find_paths(names: Sequence[str], vehicle: Vehicle, folder: Path = Path()) -> list[str | Course]:
    """Resolve the names of shapes, of groups of shapes and of waypoint files."""
    paths: list[str | Course] = []
    for name in names:
        if (key := name.lower().replace("_", "-")) in SHAPES or key in GROUPS:
            paths += GROUPS.get(key, [key])
        elif (folder / name).is_file():
            paths.append(read_course(folder / name, vehicle))
        else:
            known = ", ".join([*SHAPES, *GROUPS])
            raise InputError(f"{name} is neither a waypoint file nor one of the paths {known}")
    return paths


def laps(paths: Sequence[str | Course], vehicle: Vehicle, seed: int) -> Iterator[Trajectory]:
    """Plan the paths in turn, over and over, each time with other draws."""
    for lap, path in zip(count(), cycle(paths)):
        yield plan(path, vehicle, np.random.default_rng([seed, lap, 3]))


def sample_period_s(rig: Rig) -> float:
    """Return the time between a recording's samples; for a scope, an estimate."""
    if not is_gapless(DAQS.load(rig.daq.driver)):
        return reading_cost(rig.readings, rig.daq).seconds
    return rig.daq.capture_s * rig.readings.captures
