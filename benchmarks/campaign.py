"""The campaign loop's own cost, the length of routes, and drift correction. All simulated."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import estimators
from benchmarks.figure import Figure
from calibration import designs
from calibration.bench import Bench
from calibration.campaign import Loop
from calibration.campaign_settings import Recipe
from calibration.ledger import Ledger
from calibration.reading import Reading
from calibration.samplers import RoutedSampler
from calibration.station import Station
from db import Database
from drivers.imus.role import Imu, ImuSample
from drivers.instrument import SIMULATED_MARK, Identity
from drivers.positioners.role import Positioner
from drivers.sim.clock import VirtualClock
from lab.campaigns import collect, site_of
from lab.direct import read_room
from lab.presets import load_preset, preset_text
from lab.rig_record import new_campaign
from optics.arrays import Floats
from optics.pose import Pose

_LONG = 20_000
_WINDOW = 2_000
_DRIFT = 0.03
_SEEDS = range(5)


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _overhead(Path(folder))
        yield from _routes()
        yield from _drift(Path(folder))


class _Instant:
    """Instruments that take no time, so that only the loop is left to be timed."""

    needs_reference = False

    def connect(self) -> Identity:
        return Identity(SIMULATED_MARK)

    def make_safe(self, *_: object) -> None:
        """Do nothing."""

    close = require_reach = make_safe


class _InstantPositioner(_Instant, Positioner):
    def pose(self) -> Pose:
        return Pose((0.0, 0.0, 0.0))

    home = pose

    def move_to(self, pose: Pose) -> Pose:
        return pose


class _InstantImu(_Instant, Imu):
    def read(self) -> ImuSample:
        return ImuSample(self.clock.now(), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), (0.0, 0.0, 9.8))

    def drain(self) -> list[ImuSample]:
        return []


class _InstantMeter(_Instant):
    def __init__(self, clock: VirtualClock, leds: int) -> None:
        self._clock, self._ones, self._flags = clock, np.ones(leds), np.zeros(leds, int)

    def start(self) -> list[float]:
        return self._ones.tolist()

    def read(self) -> Reading:
        return Reading(self._clock.now(), self._ones, self._ones / 1000, self._flags)


def _overhead(folder: Path) -> Iterator[Figure]:
    """CPU time leaves out the wait for the disk's sync, and takes in visits and drift fits."""
    rig, clock, recipe = load_preset("warehouse"), VirtualClock(), Recipe(points=_LONG)
    positioner = _InstantPositioner("positioner", rig.positioner, clock)
    meter, imu = _InstantMeter(clock, len(rig.leds)), _InstantImu("imu", rig.imu, clock)
    bench = Bench(clock, rig.leds, {}, None, meter, positioner, imu, is_private=True)
    station, stamps_s = Station(bench, site_of(rig), rig.campaign, np.inf), []
    with Database.open(folder / "overhead.db", create=True) as database, bench.session():
        database.create_campaign(new_campaign("long", "", bench, station.light()))
        ledger = Ledger(database, "long", station, print)
        sampler = RoutedSampler(station.site, recipe)
        Loop(station, ledger, sampler, recipe, lambda _: stamps_s.append(time.process_time())).run()
    early, late = (1e3 * np.diff(each).mean() for each in (stamps_s[:_WINDOW], stamps_s[-_WINDOW:]))
    yield Figure("Loop and commit, a point", early, "ms", at_most=1.0, beside="Bluesky 4.6")
    yield Figure(f"The same, up to point {_LONG:,}", late, "ms", at_most=1.0)
    yield Figure("Late against early", late / early, "x", at_most=1.15)


def _length_m(room_xyz_m: Floats) -> float:
    return float(np.linalg.norm(np.diff(room_xyz_m, axis=0), axis=1).sum())


def _routes() -> Iterator[Figure]:
    for preset in ("warehouse", "desk", "hybrid"):
        site, gains = site_of(load_preset(preset)), []
        for seed in _SEEDS:
            route = RoutedSampler(site, Recipe(points=400, seed=seed)).route
            raw_m = _length_m(designs.halton(site.workspace, 400, seed)[:, :3])
            gains.append(raw_m / _length_m(np.array([each.pose.room_xyz_m for each in route])))
        name = f"Less travel than raw Halton, 400 points, {preset}, worst seed"
        yield Figure(name, min(gains), "x", at_least=4.0)


def _drift(folder: Path) -> Iterator[Figure]:
    """Each LED drifts by 3% over the campaign, some up and some down."""
    rig = load_preset("warehouse")
    positions = np.array([led.position for led in rig.leds])
    test = read_room(rig, designs.halton(rig.workspace, 2000, seed=99)[:, :3], seed=99)

    def errors_m(name: str, text: str, recipe: Recipe) -> tuple[float, float, float]:
        """Return the mean error with the drift corrected, that without, and the hours taken."""
        outcome = collect(folder / "drift.db", text, name, recipe)
        with Database.open(folder / "drift.db") as database:
            sets = database.fingerprints(name), database.points(name).usable(None).raw
        means_m = []
        for rows in sets:
            model = estimators.make("field", leds=positions)
            model.fit(rows.rss, rows.room_xyz_m, noise=rows.noise)
            misses_m = model.predict(test.rss, noise=test.noise) - test.room_xyz_m
            means_m.append(np.linalg.norm(misses_m, axis=1).mean())
        return *means_m, outcome.rig_time_s / 3600

    for points in (50, 400):
        means_m = []
        for seed in _SEEDS:
            recipe = Recipe(points=points, seed=seed, simulate=True, direct=True)
            _, steady_m, hours = errors_m(
                f"steady {points} {seed}", preset_text("warehouse"), recipe
            )
            signs = np.random.default_rng(seed).permutation([-1, -1, -1, 1, 1])
            leds = {
                led.name: {"drift_per_hour": float(sign * _DRIFT / hours)}
                for led, sign in zip(rig.leds, signs, strict=True)
            }
            text = preset_text("warehouse", leds=leds)
            means_m.append([steady_m, *errors_m(f"drifting {points} {seed}", text, recipe)[:2]])
        steady_m, corrected_m, raw_m = np.mean(means_m, axis=0)
        yield Figure(
            f"field's error with 3% drift against none, {points} points",
            corrected_m / steady_m,
            "x",
            at_most=1.2,
            beside=f"uncorrected {raw_m / steady_m:.2f}x; no drift {100 * steady_m:.2f} cm",
        )
