"""Record a moving receiver on a rig file."""

import math
from collections import Counter
from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from calibration.campaign import Progress
from calibration.paths import Trajectory
from calibration.recording.logbook import Logbook, Run
from calibration.recording.mover import Mover
from calibration.recording.recorder import Blocks, Recorder, streamed_blocks
from calibration.reference import visit_s
from calibration.tones import nominal_timing, plan_tones
from db import Database, Fingerprints
from db.errors import require_name
from db.records import Status
from drivers.errors import SetupError
from lab.campaigns import site_of
from lab.direct_paths import read_trajectory
from lab.itinerary import Itinerary, Trip, plan_trip
from lab.rig_record import new_campaign
from lab.rigfile import Rig, parse_rig
from lab.runs import Shift, Tell, claim, ignore
from lab.wiring import Wired, wire

__all__ = ["Forecast", "Outcome", "Trip", "dry_run", "record"]

_BYTES_PER_SAMPLE, _BYTES_PER_READING = 230, 22
_LAPS_FORECAST = 100


@dataclass(frozen=True)
class Outcome:
    name: str
    status: Status
    reason: str
    samples: int
    duration_s: float
    """Of the samples; the rig's time also has warm-up and the moves between paths."""
    paths: dict[str, int]
    """The samples of each."""
    sequences: int
    faults: int
    rig_time_s: float
    is_simulated: bool
    was_interrupted: bool


@dataclass(frozen=True)
class Forecast:
    paths: list[Trajectory]
    """The first lap of each."""
    samples: int
    duration_s: float
    rig_time_s: float
    """Without any wait for cold LEDs."""
    disk_bytes: int


def record(
    db_path: Path | str,
    rig_text: str,
    name: str,
    trip: Trip,
    *,
    report: Callable[[Progress], object] = ignore,
    tell: Tell = ignore,
) -> Outcome:
    """Drive paths into a new recording. It is stored once every instrument has answered.

    `report` hears of samples once they are on disk, and `tell` of each event. A failure or a halt
    raises, with the rig safe and the data kept.
    """
    rig = parse_rig(rig_text)
    itinerary, site = plan_trip(rig, trip), site_of(rig)
    with (
        wire(rig, simulate=trip.simulate, direct=trip.direct, seed=[trip.seed, 5]) as wired,
        Database.open(db_path, create=True) as database,
        claim(database, name),
    ):
        database.require_unused(name)
        bench, shift = wired.bench, Shift(wired.bench, tell)
        mover, began_at_s = Mover(bench, site, rig.campaign, math.inf), bench.clock.now()
        with shift.session():
            mover.require_route([site.reference, *site.flanks])
            for trajectory in itinerary.opening:
                mover.require_route(mover.poses(trajectory))
            fields = {"created_at_s": began_at_s, "settings": trip.model_dump(mode="json")}
            campaign = new_campaign(
                name, rig_text, bench, mover.light(), kind="recording", **fields
            )
            with bench.signals.deferred():
                database.create_campaign(campaign)
            logbook = Logbook(database, name, mover, tell)
            blocks = _blocks(rig, trip, wired, mover)
            reporter = _reporter(itinerary, logbook, report)
            with shift.working(logbook, mover.promise):
                try:
                    Recorder(mover, logbook, itinerary.quota, blocks, reporter).run(itinerary)
                except SetupError as error:
                    raise SetupError(
                        f"{error}. (A recording is not resumed: {name!r} keeps "
                        f"{logbook.samples:,} samples; record the rest under a new name.)"
                    ) from error
        return _outcome(database, name, logbook, shift)


def dry_run(db_path: Path | str, rig_text: str, name: str, trip: Trip) -> Forecast:
    """Work out a recording's paths, time and disk. It touches no instrument and stores nothing."""
    rig = parse_rig(rig_text)
    require_name("a campaign", name)
    if Path(db_path).exists():
        with Database.open(db_path, read_only=True) as database:
            database.require_unused(name)
    plan_tones(rig.leds, rig.readings, nominal_timing(rig.daq))
    itinerary, site = plan_trip(rig, trip), site_of(rig)
    duration_s, driven_s, between_s = _duration_s(itinerary), 0.0, 0.0
    for lap, trajectory in enumerate(itinerary):
        if driven_s >= duration_s or lap >= max(_LAPS_FORECAST, len(itinerary.opening)):
            break
        start, end = rig.workspace.poses(trajectory.poses[[0, -1]])
        between_s += site.pace.point_s(site.reference, start) + site.pace.point_s(end, end)
        between_s += bool(rig.campaign.reference_every) * visit_s(site, end)
        driven_s += trajectory.duration_s
    rig_time_s = duration_s + between_s * max(duration_s / driven_s, 1.0)
    samples = round(duration_s / itinerary.quota.period_s)
    disk_bytes = samples * (_BYTES_PER_SAMPLE + _BYTES_PER_READING * len(rig.leds))
    return Forecast(itinerary.opening, samples, duration_s, rig_time_s, disk_bytes)


def _duration_s(itinerary: Itinerary) -> float:
    limit_s = itinerary.quota.left_s(0, 0.0)
    return limit_s if limit_s < math.inf else sum(each.duration_s for each in itinerary.opening)


def _blocks(rig: Rig, trip: Trip, wired: Wired, mover: Mover) -> Blocks:
    if not (trip.direct and (simulation := wired.simulation)):
        return lambda _, sequence: streamed_blocks(mover, sequence)

    def whole_path(trajectory: Trajectory, sequence: int) -> Generator[Fingerprints]:
        clock, rng = wired.bench.clock, np.random.default_rng([trip.seed, sequence, 6])
        run = read_trajectory(rig, simulation.world, trajectory, sequence, clock.now(), rng, True)
        clock.sleep(trajectory.duration_s)
        yield run

    return whole_path


def _reporter(
    itinerary: Itinerary, logbook: Logbook, report: Callable[[Progress], object]
) -> Callable[[Run], object]:
    quota, planned_s = itinerary.quota, _duration_s(itinerary)

    def tell_progress(run: Run) -> None:
        done = logbook.samples
        if (left_s := quota.left_s(done, logbook.duration_s)) == math.inf:
            left_s = max(planned_s - logbook.duration_s, quota.period_s)
        report(Progress(run.sequence, done, done + round(left_s / quota.period_s), left_s))

    return tell_progress


def _outcome(database: Database, name: str, logbook: Logbook, shift: Shift) -> Outcome:
    campaign, paths = database.campaign(name), Counter[str]()
    runs = [run for run in logbook.runs if run.samples and not run.is_excluded]
    for run in runs:
        paths[run.path] += run.samples
    return Outcome(
        name=name,
        status=campaign.status,
        reason=shift.reason,
        samples=logbook.samples,
        duration_s=logbook.duration_s,
        paths=dict(paths),
        sequences=len(runs),
        faults=sum(event.kind == "fault" for event in database.events(name)),
        rig_time_s=campaign.rig_time_s,
        is_simulated=campaign.is_simulated,
        was_interrupted=campaign.status == "stopped",
    )
