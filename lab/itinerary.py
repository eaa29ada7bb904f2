"""Which paths to drive on a rig, and for how long."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from pydantic import Field, NonNegativeInt

from calibration.paths import Trajectory
from calibration.recording.recorder import Quota
from calibration.tones import nominal_timing
from drivers.clock import SystemClock
from drivers.positioners import POSITIONERS
from lab.paths import find_paths, laps, sample_period_s, vehicle_of
from lab.rigfile import Rig
from optics.errors import InputError
from optics.settings import Table

MAX_SAMPLES = 10_000_000
MAX_DURATION_S = 7 * 24 * 3600
_LONGEST_READING_S = 0.5


class Trip(Table):
    """What a user asks for. Each path is driven once, or in turn until a limit is met."""

    paths: tuple[str, ...] = Field(("circle",), max_length=1000)
    samples: int | None = Field(None, ge=1, le=MAX_SAMPLES)
    duration_s: float | None = Field(None, gt=0, le=MAX_DURATION_S)
    seed: NonNegativeInt = 0
    simulate: bool = False
    direct: bool = False

    def quota(self, period_s: float) -> Quota:
        duration_s = max(self.duration_s or math.inf, period_s)
        return Quota(period_s, self.samples or math.inf, duration_s)


@dataclass(frozen=True)
class Itinerary:
    opening: list[Trajectory]
    """The first lap of each path, planned before anything is connected."""
    later: Iterator[Trajectory]
    quota: Quota

    def __iter__(self) -> Iterator[Trajectory]:
        return chain(self.opening, self.later)


def plan_trip(rig: Rig, trip: Trip) -> Itinerary:
    """Plan a trip, or refuse one that this rig cannot make. It touches no instrument."""
    if not trip.paths:
        raise InputError("name at least one path")
    if not trip.direct:
        POSITIONERS.build("positioner", rig.positioner, SystemClock()).require_paths()
    timing = nominal_timing(rig.daq)
    if (reading_s := rig.readings.captures * timing.samples / timing.rate_hz) > _LONGEST_READING_S:
        raise InputError(
            f"a reading takes {reading_s:g} s of light, and on the move the most is "
            f"{_LONGEST_READING_S:g} s; lower daq.capture_s or readings.captures"
        )
    quota = trip.quota(sample_period_s(rig))
    vehicle = vehicle_of(rig, trip.simulate)
    paths = find_paths(trip.paths, vehicle)
    planned = laps(paths, vehicle, trip.seed)
    opening = list(islice(planned, len(paths)))
    return Itinerary(opening, planned if trip.samples or trip.duration_s else iter(()), quota)
