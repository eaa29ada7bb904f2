"""Readings for a model, one at a time as a rig takes them."""

import math
import signal
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, fields, replace

from calibration.bench import Bench
from calibration.reading import Reading
from calibration.recording.light import is_gapless
from calibration.recording.mover import Mover
from calibration.signals import Halted
from calibration.station import Paused
from calibration.warm_up import warm_up
from db import Campaign, Fingerprints
from drivers.instrument import Instrument
from lab.campaigns import site_of
from lab.itinerary import Itinerary, Trip, plan_trip
from lab.paths import sample_period_s
from lab.rig_record import require_same_leds, require_same_tones
from lab.rigfile import Rig
from lab.runs import Tell
from lab.wiring import wire
from optics.errors import InputError
from optics.settings import Vector3

_LONGEST_QUEUE_S = 0.25


@dataclass(frozen=True)
class Arrival:
    """One reading, with no pose unless it was stored with one."""

    row: Fingerprints
    age_s: float = 0.0
    """Since the middle of its capture."""
    is_simulated: bool = False
    is_rehearsal: bool = False
    """Only for the model to compile on, so that no reading has to queue behind that."""


class _HandsOff(Bench):
    """Connecting would stop the positioner and lock it, while somebody else may be driving it."""

    @property
    def instruments(self) -> dict[str, Instrument]:
        return {name: each for name, each in super().instruments.items() if name != "positioner"}


@dataclass
class LiveRig:
    """With no paths in the trip, nothing is moved."""

    rig: Rig
    trip: Trip
    trained_on: Campaign
    tell: Tell
    waits_for_warmth: bool = True
    standing_at: Vector3 | None = None
    """Where the receiver is at the start, from which range differences are zeroed."""
    _count: int = 0
    _lasted_s: float = 0.0

    def arrivals(self) -> Generator[Arrival]:
        """Light the rig and read it. Closing the generator makes the rig safe."""
        rig, trip = self.rig, self.trip
        if not require_same_leds(self.trained_on, rig):
            self.tell(f"{self.trained_on.name!r} has no record of its drive levels to compare.")
        if self.standing_at and not rig.room.contains(self.standing_at):
            raise InputError(f"{self.standing_at} is outside [room]; positions are in metres")
        itinerary = plan_trip(rig, trip) if trip.paths else None
        with wire(rig, simulate=trip.simulate, direct=trip.direct, seed=[trip.seed, 7]) as wired:
            bench = wired.bench
            if itinerary is None:
                bench = _HandsOff(*(getattr(bench, f.name) for f in fields(bench) if f.init))
            mover = Mover(bench, site_of(rig), rig.campaign, math.inf)
            with bench.session() as identities:
                is_simulated = any(identity.is_simulated for identity in identities.values())
                if self.trained_on.is_simulated and not is_simulated:
                    raise InputError(
                        "the model was trained on simulated data, and this rig is real"
                    )
                self._prepare(mover, itinerary)
                for arrival in self._read(mover, itinerary):
                    yield replace(arrival, is_simulated=is_simulated)

    def _prepare(self, mover: Mover, itinerary: Itinerary | None) -> None:
        for trajectory in itinerary.opening if itinerary else ():
            mover.require_route(mover.poses(trajectory))
        require_same_tones(self.trained_on, self.rig, mover.light())
        reference = None
        if itinerary:
            mover.home()
            reference = mover.go(mover.site.reference).room_xyz_m
        if self.waits_for_warmth and self.rig.campaign.longest_warm_up_s:
            self.tell("Waiting for the LEDs to warm up; keep the receiver still.")
            if not warm_up(mover):
                self.tell("The light is still changing; going on regardless.")
        if known_xyz_m := reference or self.standing_at:
            mover.bench.meter.zero_ranges(known_xyz_m, self.rig.workspace)
        elif mover.bench.meter.needs_reference:
            self.tell("There are no range differences: zeroing them needs --standing-at or --path.")

    def _read(self, mover: Mover, itinerary: Itinerary | None) -> Iterator[Arrival]:
        with closing(mover.stream()) as readings:
            first = self._row(mover, next(readings), 0)
        yield Arrival(first, is_rehearsal=True)
        if itinerary is None:
            yield from self._run(mover, 0)
            return
        with mover.bench.signals.patient(lambda: self.tell(mover.promise)):
            try:
                for sequence, trajectory in enumerate(itinerary):
                    if not itinerary.quota.left_s(self._count, self._lasted_s):
                        break
                    trajectory = itinerary.quota.cut(trajectory, self._count, self._lasted_s)
                    mover.require_route(mover.poses(trajectory))
                    with mover.driving(trajectory):
                        yield from self._run(mover, sequence)
            except Paused:
                mover.park()
                raise Halted(signal.SIGINT) from None
        mover.park()

    def _run(self, mover: Mover, sequence: int) -> Iterator[Arrival]:
        """Skip a card's readings that have grown stale while queueing behind a slow method."""
        clock, daq, period_s = mover.bench.clock, mover.bench.daq, sample_period_s(self.rig)
        oldest_s = period_s + _LONGEST_QUEUE_S if daq and is_gapless(type(daq)) else math.inf
        quota, origin_s = self.trip.quota(period_s), None
        with closing(mover.stream()) as readings:
            for reading in readings:
                origin_s = origin_s or reading.time_s - period_s - self._lasted_s
                self._lasted_s = reading.time_s - origin_s
                if clock.now() - reading.time_s <= oldest_s:
                    self._count += 1
                    yield Arrival(self._row(mover, reading, sequence), clock.now() - reading.time_s)
                if not quota.left_s(self._count, self._lasted_s):
                    return

    def _row(self, mover: Mover, reading: Reading, sequence: int) -> Fingerprints:
        row = mover.sense([reading], sequence)
        return replace(row, range_diff_m=None) if mover.bench.meter.needs_reference else row
