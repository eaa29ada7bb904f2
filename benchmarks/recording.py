"""How fast recordings are made, and how true their poses are."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.figure import Figure, best_time_s
from benchmarks.metering import metered
from calibration.recording.mover import Mover
from calibration.recording.recorder import streamed_blocks
from db import Database, Fingerprints
from lab.campaigns import site_of
from lab.itinerary import Trip, plan_trip
from lab.live_feed import KEPT_FIXES, Feed
from lab.presets import load_preset, preset_text
from lab.wiring import wire
from optics.pose import wrap_deg

_SAMPLES = 1_000_000


def run() -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        yield from _a_million(Path(folder))
        yield _feed(Path(folder))
    yield from _over_the_wire()


def _a_million(folder: Path) -> Iterator[Figure]:
    (folder / "agv.toml").write_text(preset_text("agv"))
    arguments = f"record agv.toml r --path random --samples {_SAMPLES} --simulate --direct"
    cost = metered(arguments, folder)
    with Database.open(folder / "lab.db", read_only=True) as database:
        assert database.counts("r").points == _SAMPLES
    name = "A million agv samples into the database, by the command"
    yield Figure(f"{name}: time", cost.seconds, "s", at_most=60, beside="STFI-Net paper: 6,000 s")
    yield Figure(f"{name}: peak memory", cost.peak_gb, "GB", 2)
    yield Figure(f"{name}: disk", (folder / "lab.db").stat().st_size / 1e9, "GB")


def _feed(folder: Path) -> Figure:
    feed, line = Feed(folder / "lab.db"), f'"{"x" * 400}"'
    for _ in range(KEPT_FIXES):
        feed.add(line)
    return Figure("Writing the live feed, five times a second", 1e3 * best_time_s(feed.close), "ms")


def _over_the_wire() -> Iterator[Figure]:
    """Drive the composite path, at up to 1 m/s, on reports that come five times a second."""
    rig = load_preset("agv")
    (path,) = plan_trip(rig, Trip(paths=("composite",), simulate=True))
    with wire(rig, simulate=True) as wired, wired.bench.session():
        assert wired.simulation is not None
        mover = Mover(wired.bench, site_of(rig), rig.campaign, np.inf)
        mover.light()
        mover.home()
        with mover.driving(path):
            started_s = time.thread_time()
            rows = Fingerprints.joined(list(streamed_blocks(mover, 0)))
            seconds = time.thread_time() - started_s
        assert rows.time_s is not None and rows.reference_attitude_deg is not None
        room_xyz_m, attitude_deg = wired.simulation.stage.carriage.at(rows.time_s)
    errors_mm = 1e3 * np.linalg.norm(rows.room_xyz_m - room_xyz_m, axis=1)
    errors_deg = np.abs(wrap_deg(rows.reference_attitude_deg - attitude_deg))
    name = "agv over the wire"
    yield Figure(f"{name}: interpolated position, mean error", errors_mm.mean(), "mm")
    yield Figure(f"{name}: interpolated position, worst error", errors_mm.max(), "mm")
    yield Figure(f"{name}: interpolated attitude, worst error", errors_deg.max(), "deg")
    yield Figure(f"{name}: CPU for a 20 ms sample", 1e3 * seconds / len(rows), "ms", at_most=20)
