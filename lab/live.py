"""Locate readings one at a time, from a rig or from a stored recording."""

import math
import time
from collections.abc import Generator, Iterable, Iterator
from typing import Any

import numpy as np

from db import Campaign, Database
from lab import models
from lab.fix_tables import fix_columns
from lab.itinerary import Trip
from lab.live_rig import Arrival
from lab.models import Model
from optics.errors import InputError

Fix = dict[str, Any]

_LONGEST_WAIT_S = 1.0


def training_campaign(database: Database, model: Model) -> Campaign:
    """Return the campaign that a model learned from last, whose light it expects."""
    return database.campaign(model.info.provenance["trained_on"][-1]["campaign"])


def follow(model: Model, arrivals: Iterable[Arrival]) -> Iterator[Fix]:
    """Yield a fix for each reading. A tracker steps; any other method takes each on its own."""
    estimator: Any = model.estimator
    is_tracker = hasattr(estimator, "step")
    locate = estimator.step if is_tracker else estimator.locate
    for arrival in arrivals:
        started_s = time.perf_counter()
        row = models.with_leds(arrival.row, model.led_names)
        fixes = locate(row.rss, **row.inputs())
        compute_s = time.perf_counter() - started_s
        if arrival.is_rehearsal:
            if is_tracker:
                estimator.reset()
            continue
        columns = fix_columns(fixes, row.time_s, arrival.is_simulated or model.info.is_simulated)
        fix = {name: column.item(0) for name, column in columns.items()}
        fix |= {"latency_s": arrival.age_s + compute_s, "compute_s": compute_s}
        if row.sequence is not None:
            fix["sequence"] = int(row.sequence[0])
        if math.isfinite(error_m := math.dist(fixes.position[0], row.room_xyz_m[0])):
            fix |= {"true_xyz_m": row.room_xyz_m[0].tolist(), "error_m": error_m}
        yield fix


def replay(database: Database, model: Model, name: str, trip: Trip) -> Generator[Arrival]:
    """Load a stored recording, up to a trip's limits, to be given a reading at a time."""
    campaign, rows = database.campaign(name), database.fingerprints(name)
    model.require_unit(campaign.rss_unit, f"the recording {name!r}")
    if not len(rows):
        raise InputError(f"{name!r} has no readings to replay")
    rows = models.with_leds(rows, model.led_names).take(slice(trip.samples))
    if trip.duration_s:
        if rows.time_s is None:
            raise InputError(f"{name!r} has no times, so give --count in place of --duration")
        steps_s = np.diff(rows.time_s, prepend=rows.time_s[0])
        if rows.sequence is not None:
            steps_s[1:] *= np.diff(rows.sequence) == 0
        rows = rows.take(steps_s.cumsum() < trip.duration_s)
    return (
        Arrival(rows.take(slice(row, row + 1)), 0.0, campaign.is_simulated, is_rehearsal=not turn)
        for turn, row in enumerate([0, *range(len(rows))])
    )


def paced(fixes: Iterable[Fix], speed: float) -> Iterator[Fix]:
    """Let fixes out at a multiple of the pace of their own times, with long waits cut short."""
    due_s, before_s = 0.0, None
    for fix in fixes:
        time_s = fix.get("time_s", 0.0)
        if before_s is None:
            due_s = time.monotonic()
        elif time_s > before_s:
            due_s += min(time_s - before_s, _LONGEST_WAIT_S) / speed
        time.sleep(max(due_s - time.monotonic(), 0.0))
        before_s = time_s
        yield fix
