"""The active sampler against routed Halton, and how honest `--target-p95` is. All simulated.

Campaigns run whole, with their reference visits, and each model is scored on fresh points. A
saving is read off Halton's curve of p95 against cost, where that falls to the active sampler's.
"""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tomlkit

from benchmarks.figure import Figure
from benchmarks.rooms import hall
from calibration import designs
from db import Database, Fingerprints
from estimators.metrics import errors_m
from lab import models
from lab.campaigns import Recipe, collect
from lab.direct import read_room
from lab.presets import preset_text
from lab.rigfile import parse_rig

_SEEDS = range(100, 110)
"""Each draws a room and a Halton sequence. None was used to develop the sampler."""
_BLIND_POINTS = 3000

Room = Callable[[int], str]


class _Result(NamedTuple):
    points: float
    rig_time_s: float
    p95_m: float


def run() -> Iterator[Figure]:
    yield from for_gp_logd()
    yield from for_field()
    yield from in_shadow()
    yield from stopping()
    yield from speed()


def for_gp_logd() -> Iterator[Figure]:
    for points in (130, 260):
        sizes = (130, 200, 300, 400, 600, 800)
        yield from _savings("warehouse", _warehouse, "gp-logd", points, sizes, 35)


def for_field() -> Iterator[Figure]:
    cases = [("warehouse", 25), ("warehouse", 50), ("warehouse", 150), ("hybrid", 25), ("tilt", 25)]
    for preset, points in cases:
        room = partial(_preset, preset)
        active, halton = (_mean(room, "field", each, points) for each in ("active", "halton"))
        yield Figure(
            f"field, {preset}, {points} points: p95 against Halton's",
            active.p95_m / halton.p95_m,
            "x",
            at_most=1.0,
            beside=f"{100 * active.p95_m:.2f} cm, in {active.rig_time_s / halton.rig_time_s:.2f}x "
            "the rig time",
        )


def in_shadow() -> Iterator[Figure]:
    for points in (40, 60, 100):
        sizes = (60, 80, 120, 180)
        yield from _savings("walls and a shadow", _shadowed, "field", points, sizes, 25)


def stopping() -> Iterator[Figure]:
    """Targets lie on the falling part of the curve, where stopping early is easiest."""
    for method, target_m in (("gp-logd", 0.2), ("field", 0.06)):
        for sampler in ("halton", "active"):
            results = [_run(_warehouse(s), s, method, sampler, 432, target_m) for s in _SEEDS]
            stopped = [each for each in results if each.points < 432]
            yield Figure(
                f"{method}, {sampler}, --target-p95 {target_m}: stops that a blind test refutes",
                sum(each.p95_m > target_m for each in stopped),
                f"of {len(stopped)}",
                at_most=0,
                beside=f"median {np.median([each.points for each in results]):.0f} points; worst "
                f"p95 at a stop {max((each.p95_m for each in stopped), default=np.nan):.3f} m",
            )


def speed() -> Iterator[Figure]:
    for name, text in (("5 LEDs", _warehouse(0)), ("36 LEDs and walls", hall())):
        for method in ("field", "gp-logd"):
            started_s = time.perf_counter()
            _collect(text, 0, method, "active", 400)
            each_s = (time.perf_counter() - started_s) / 400
            yield Figure(f"{method}, {name}: computing a point, of 400", each_s, "s", at_most=1)


def _savings(
    name: str, room: Room, method: str, points: int, sizes: Sequence[int], percent: float
) -> Iterator[Figure]:
    active = _mean(room, method, "active", points)
    curve = np.log([_mean(room, method, "halton", size) for size in sizes])
    # Halton's best so far, so that a lucky size counts for it. Past the last size, that size.
    best = np.minimum.accumulate(curve[:, 2])
    level = np.log(active.p95_m)
    needed, needed_s = (np.exp(np.interp(-level, -best, curve[:, cost])) for cost in (0, 1))
    title = f"{method}, {name}, {points} active points"
    beside = f"p95 {100 * active.p95_m:.2f} cm; Halton needs {'over ' * int(level < best[-1])}"
    yield Figure(
        f"{title}: points saved",
        100 * (1 - points / needed),
        "%",
        at_least=percent,
        beside=f"{beside}{needed:.0f} points",
    )
    yield Figure(
        f"{title}: rig time saved",
        100 * (1 - active.rig_time_s / needed_s),
        "%",
        at_least=percent,
        beside=f"{active.rig_time_s / 60:.0f} min against {needed_s / 60:.0f}",
    )


def _mean(room: Room, method: str, sampler: str, points: int) -> _Result:
    """Return the geometric mean over the seeds."""
    results = [_run(room(seed), seed, method, sampler, points) for seed in _SEEDS]
    return _Result(*np.exp(np.log(results).mean(axis=0)))


@cache
def _run(
    text: str, seed: int, method: str, sampler: str, points: int, target_m: float | None = None
) -> _Result:
    rows, rig_time_s = _collect(text, seed, method, sampler, points, target_m)
    model, _ = models.fit(
        method, {}, np.array([led.position for led in parse_rig(text).leds]), rows
    )
    blind = _blind(text)
    misses_m = errors_m(models.locate(model, blind), blind.room_xyz_m)
    return _Result(len(rows), rig_time_s, float(np.percentile(misses_m, 95)))


def _collect(
    text: str, seed: int, method: str, sampler: Any, points: int, target_m: float | None = None
) -> tuple[Fingerprints, float]:
    recipe = Recipe(
        sampler=sampler,
        points=points,
        seed=seed,
        for_method=method if sampler == "active" or target_m else None,
        target_p95_m=target_m,
        simulate=True,
        direct=True,
    )
    with tempfile.TemporaryDirectory() as folder:
        outcome = collect(Path(folder, "lab.db"), text, "run", recipe)
        with Database.open(Path(folder, "lab.db")) as database:
            return database.fingerprints("run"), outcome.rig_time_s


@cache
def _blind(text: str) -> Fingerprints:
    rig = parse_rig(text)
    poses = designs.halton(rig.workspace, _BLIND_POINTS, seed=999)
    return read_room(rig, poses[:, :3], poses[:, 3:], seed=999)


def _preset(name: str, seed: int) -> str:
    return preset_text(name, seed=seed, gain_spread=0.03, tilt_spread_deg=1.0, unevenness=0.04)


_warehouse = partial(_preset, "warehouse")


def _shadowed(seed: int) -> str:
    """Tilted, uneven LEDs, 70% walls, and a cabinet somewhere that the receiver must avoid."""
    rng = np.random.default_rng(seed)
    centre_m, half_m = rng.uniform(-2.5, 2.5, 2), rng.uniform(0.4, 1.2, 2)
    box = {
        "min": [*(centre_m - half_m).tolist(), 0.0],
        "max": [*(centre_m + half_m).tolist(), rng.uniform(1.8, 2.8)],
    }
    flaws = {"survey_error_m": 0.015, "tilt_spread_deg": 3.0, "unevenness": 0.1, "gain_spread": 0.1}
    text = preset_text("warehouse", seed=seed, surfaces={"walls": 0.7}, obstacles=[box], **flaws)
    rig = tomlkit.parse(text).unwrap()
    rig["workspace"]["keep_out"] = [box]
    return tomlkit.dumps(rig)
