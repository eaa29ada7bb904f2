"""What a report costs at a usual size and far beyond it, and what the live page costs."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.figure import Figure, best_time_s
from benchmarks.metering import metered
from db import Campaign, Database, Fingerprints, Led
from lab.reports.following import Follower
from lab.reports.server import LivePage

_SIZES = {"400 points, 5 LEDs": (400, 5), "a million points, 36 LEDs": (1_000_000, 36)}
_BLOCK = 100_000


def run() -> Iterator[Figure]:
    for label, (points, leds) in _SIZES.items():
        with TemporaryDirectory() as folder:
            db_path, page = Path(folder, "lab.db"), Path(folder, "report.html")
            _store(db_path, points, leds)
            yield metered("report made-up -o report.html", Path(folder)).figure(f"report: {label}")
            yield Figure(f"its page: {label}", page.stat().st_size / 1e6, "MB")
            live = LivePage(Follower(db_path), rest_per_work=0)
            live.current()
            yield Figure(f"watch, finding no change: {label}", best_time_s(live.current), "s")


def _store(db_path: Path, points: int, count: int) -> None:
    rng = np.random.default_rng(0)
    leds_m = rng.uniform([0, 0, 4], [10, 10, 4], (count, 3))
    leds = tuple(Led(f"L{number}", tuple(xyz)) for number, xyz in enumerate(leds_m))
    campaign = Campaign("made-up", leds, "imported", "complete", is_simulated=True)
    with Database.open(db_path, create=True) as database:
        writer = database.create_campaign(campaign)
        for start in range(0, points, _BLOCK):
            xyz_m = rng.uniform(0, [10, 10, 2], (min(_BLOCK, points - start), 3))
            rss = np.linalg.norm(xyz_m[:, None] - leds_m, axis=2) ** -4
            writer.append_block(Fingerprints(campaign.led_names, rss, xyz_m))
