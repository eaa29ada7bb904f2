"""Run fingerprint campaigns on a rig file, and continue them."""

import math
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from datetime import time as TimeOfDay
from pathlib import Path

from calibration.bench import Bench
from calibration.campaign import Loop, Progress, require_reach
from calibration.campaign_settings import Recipe
from calibration.dry_run import Forecast, forecast
from calibration.ledger import Ledger
from calibration.meter import reading_cost
from calibration.pace import Pace
from calibration.reference_pose import flank_poses, reference_pose
from calibration.samplers import History, Sampler, Site, make_sampler
from calibration.station import Station
from db import Campaign, Database
from db.database import require_free_name
from db.errors import require_name
from db.records import Status
from lab.rehearsal import rehearse
from lab.rig_record import new_campaign, require_same_instruments, require_same_rig
from lab.rigfile import Rig, parse_rig
from lab.runs import Shift, Tell, claim, ignore
from lab.wiring import wire
from optics.errors import InputError

__all__ = ["Outcome", "Progress", "Recipe", "collect", "dry_run", "resume", "site_of"]

Report = Callable[[Progress], object]


@dataclass(frozen=True)
class Outcome:
    """Where a campaign stands, over all of its runs."""

    name: str
    status: Status
    reason: str
    points: int
    wanted: int
    faults: int
    rig_time_s: float
    is_simulated: bool
    was_interrupted: bool = False
    """Ctrl-C ended this run."""


def site_of(rig: Rig) -> Site:
    """Return what a sampler may know of a rig."""
    pace = Pace(rig.positioner, rig.campaign.settle_s, reading_cost(rig.readings, rig.daq).seconds)
    reference = reference_pose(rig.workspace, rig.leds, rig.campaign)
    flanks = flank_poses(rig.workspace, rig.leds, reference)
    return Site(rig.workspace, rig.leds, reference, flanks, pace)


def dry_run(db_path: Path | str, rig_text: str, name: str, recipe: Recipe) -> Forecast:
    """Work out a campaign's route, time and disk. It touches no instrument and stores nothing."""
    rig = _checked_rig(rig_text, name, recipe)
    require_free_name(db_path, name)
    is_kept = (recipe.keeps_waveforms or rig.campaign.keep_waveforms) and not recipe.direct
    samples = is_kept * reading_cost(rig.readings, rig.daq).waveform_samples
    plan = forecast(site_of(rig), rig.campaign, recipe, samples)
    rehearse(rig, [] if recipe.direct else [target.pose for target in plan.route])
    return plan


def collect(
    db_path: Path | str,
    rig_text: str,
    name: str,
    recipe: Recipe,
    *,
    until: TimeOfDay | None = None,
    report: Report = ignore,
    tell: Tell = ignore,
) -> Outcome:
    """Measure a new campaign. It is stored once every instrument has answered.

    `until` is a time of day on the rig's clock. `report` hears of each point once it is on disk,
    and `tell` of each event. A failure or a halt raises, with the rig safe and the data kept.
    """
    rig = _checked_rig(rig_text, name, recipe)
    site = site_of(rig)
    sampler = make_sampler(site, recipe)
    with (
        wire(rig, simulate=recipe.simulate, direct=recipe.direct, seed=[recipe.seed, 0]) as wired,
        Database.open(db_path, create=True) as database,
        claim(database, name),
    ):
        database.require_unused(name)
        bench, began_at_s = wired.bench, wired.bench.clock.now()
        station = Station(bench, site, rig.campaign, _deadline_s(bench, until))
        run = _Run(database, name, recipe, station, sampler, report, tell)
        with run.session():
            require_reach(station, sampler.propose(History.empty(site)), recipe.points)
            campaign = new_campaign(
                name,
                rig_text,
                bench,
                station.light(),
                created_at_s=began_at_s,
                settings=recipe.model_dump(),
            )
            with bench.signals.deferred():
                database.create_campaign(campaign)
            run.measure()
        return run.outcome()


def resume(
    db_path: Path | str,
    name: str,
    rig_text: str | None = None,
    *,
    until: TimeOfDay | None = None,
    report: Report = ignore,
    tell: Tell = ignore,
) -> Outcome:
    """Continue a campaign, however it stopped. A rig file may bring new addresses."""
    with Database.open(db_path) as database, claim(database, name):
        campaign = database.campaign(name)
        if campaign.kind != "fingerprints":
            raise InputError(f"{name!r} was not made by `collect`, so it cannot be resumed")
        recipe = Recipe.model_validate(campaign.settings)
        rig_text = campaign.rig_text if rig_text is None else rig_text
        rig = parse_rig(rig_text)
        has_visits = database.counts(name).references > 0
        require_same_rig(parse_rig(campaign.rig_text), rig, name, has_visits)
        if campaign.status == "complete":
            return _outcome(database, name, "it was already complete")
        site, (rows, latest_s) = site_of(rig), _extent(database, campaign)
        sampler = make_sampler(site, recipe)
        with wire(
            rig,
            simulate=recipe.simulate,
            direct=recipe.direct,
            seed=[recipe.seed, rows],
            start_s=latest_s,
            age_s=latest_s - campaign.created_at_s,
        ) as wired:
            bench = wired.bench
            station = Station(bench, site, rig.campaign, _deadline_s(bench, until))
            station.tones_hz = [led.frequency_hz or math.nan for led in campaign.leds]
            run = _Run(database, name, recipe, station, sampler, report, tell)
            with run.session():
                require_same_instruments(campaign, bench)
                run.measure(rig_text)
            return run.outcome()


@dataclass
class _Run:
    """One process's share of a campaign."""

    database: Database
    name: str
    recipe: Recipe
    station: Station
    sampler: Sampler
    report: Report
    tell: Tell
    _ledger: Ledger | None = None

    def __post_init__(self) -> None:
        self._shift = Shift(self.station.bench, self.tell)

    @contextmanager
    def session(self) -> Iterator[None]:
        """Hold the bench, and once it is safe say how to go on with whatever is left."""
        try:
            with self._shift.session():
                yield
        finally:
            if (ledger := self._ledger) and self._shift.status != "complete":
                waiting = f", the last {len(ledger.unchecked)} not yet checked at the reference"
                self.tell(
                    f"{len(ledger.done):,} points are stored{waiting * bool(ledger.unchecked)}. "
                    f"To go on: vlplab resume {shlex.quote(self.name)}"
                )

    def measure(self, resumed_rig_text: str | None = None) -> None:
        self._ledger = ledger = Ledger(self.database, self.name, self.station, self.tell)
        loop, shift = (
            Loop(self.station, ledger, self.sampler, self.recipe, self.report),
            self._shift,
        )
        with shift.working(ledger, "Finishing this point."):
            if resumed_rig_text is not None:
                ledger.reopen(resumed_rig_text)
            loop.run()
        if shift.status == "complete" and loop.skipped:
            shift.status, shift.reason = "stopped", f"{len(loop.skipped)} skipped"

    def outcome(self) -> Outcome:
        was_interrupted = self.station.bench.signals.is_stop_requested
        return _outcome(self.database, self.name, self._shift.reason, was_interrupted)


def _checked_rig(rig_text: str, name: str, recipe: Recipe) -> Rig:
    require_name("a campaign", name)
    if recipe.direct and recipe.keeps_waveforms:
        raise InputError("--direct makes no waveforms to keep; leave out one of the two")
    return parse_rig(rig_text)


def _outcome(database: Database, name: str, reason: str, was_interrupted: bool = False) -> Outcome:
    campaign = database.campaign(name)
    return Outcome(
        name=name,
        status=campaign.status,
        reason=reason,
        points=database.counts(name).points,
        wanted=campaign.settings["points"],
        faults=sum(event.kind == "fault" for event in database.events(name)),
        rig_time_s=campaign.rig_time_s,
        is_simulated=campaign.is_simulated,
        was_interrupted=was_interrupted and campaign.status != "complete",
    )


def _extent(database: Database, campaign: Campaign) -> tuple[int, float]:
    """Return how many rows a campaign has, and the latest time that it knows of."""
    points = database.points(campaign.name)
    times_s = [campaign.created_at_s, *(event.time_s for event in database.events(campaign.name))]
    if points.raw.time_s is not None:
        times_s.append(float(points.raw.time_s.max()))
    return len(points), max(times_s)


def _deadline_s(bench: Bench, until: TimeOfDay | None) -> float:
    """Return when the rig's clock next shows a time of day."""
    if until is None:
        return math.inf
    now = datetime.fromtimestamp(bench.clock.now())
    deadline = datetime.combine(now.date(), until)
    return (deadline + timedelta(days=deadline <= now)).timestamp()
