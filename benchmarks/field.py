"""The `field` method against its targets, beside `gp-logd`. It has the same settings throughout."""

import time
import tracemalloc
from collections.abc import Iterator

import numpy as np
from scipy.stats import qmc

import estimators
from benchmarks import public
from benchmarks.figure import Figure, best_time_s
from benchmarks.peers import PaperGpLogd
from benchmarks.public import WAREHOUSE_50_DB, Split
from db import Fingerprints
from estimators.metrics import score
from lab import models
from lab.direct import read_room
from lab.presets import load_preset
from lab.rigfile import Rig
from optics.arrays import Floats
from optics.channel import Channel, Luminaire, Surfaces
from optics.patterns import Beam
from optics.space import Box

_BOTH = ("field", "gp-logd")
_FRESH_SEEDS = range(101, 106)
_ROUGH = {
    "tilt_spread_deg": 3.0,
    "gain_spread": 0.1,
    "unevenness": 0.1,
    "survey_error_m": 0.015,
    "surfaces": {"walls": 0.7},
}
_CABINET = {"min": (0.5, -2.0, 0.0), "max": (1.5, 1.0, 2.5)}


def run() -> Iterator[Figure]:
    for part in (_warehouse, _massey, _rooms, _radio, _speed, _size):
        yield from part()


def _scores(method: str, data: Split, rows: object, noise: float = 0.0) -> list[dict[str, float]]:
    """Score a method that is told the noise, then one that is not, on five draws of it."""
    model = estimators.make(method, leds=data.leds).fit(data.rss[rows], data.room_xyz_m[rows])
    rss, xyz_m = (np.tile(a, (5 if noise else 1, 1)) for a in (data.test_rss, data.test_xyz_m))
    rss += noise * np.random.default_rng(0).standard_normal(rss.shape)
    return [score(model.locate(rss, noise=told), xyz_m) for told in (noise or None, None)]


def _cm(name: str, ours_m: float, theirs_m: float, at_most: float | None) -> Figure:
    return Figure(name, 100 * ours_m, "cm", at_most=at_most, beside=f"gp-logd {100 * theirs_m:.2f}")


def _coverage(name: str, share: float) -> Figure:
    return Figure(f"{name}, truth in the 95% region", 100 * share, "%", at_least=90, at_most=98)


def _warehouse() -> Iterator[Figure]:
    data = public.warehouse()
    for rows, decibels, targets in (
        (50, 50, {"mean": 1.85, "p95": 5.0}),
        (400, 50, {"mean": 1.2, "p95": 3.7}),
        (400, 30, {"mean": 11.0}),
    ):
        noise = WAREHOUSE_50_DB * 10 ** ((50 - decibels) / 20)
        ours, theirs = (_scores(method, data, slice(rows), noise) for method in _BOTH)
        for told, scores, slack in zip(("", ", noise not told"), ours, (1, 1.3), strict=True):
            name = f"warehouse, {rows} rows, {decibels} dB{told}"
            for key, target in targets.items():
                measured = scores[f"{key}_m"], theirs[0][f"{key}_m"]
                yield _cm(f"{name}, {key}", *measured, round(slack * target, 2))
            yield _coverage(name, scores["coverage_95"])


def _massey() -> Iterator[Figure]:
    data = public.massey()
    for name, sets, target in (
        ("Massey, 25 points, median of five sets", public.massey_spread_rows(25), 10.9),
        ("Massey, all training rows", [slice(None)], 8.5),
    ):
        ours, theirs = ([_scores(method, data, rows)[0] for rows in sets] for method in _BOTH)
        yield _cm(f"{name}, mean", _median(ours, "mean_m"), _median(theirs, "mean_m"), target)
        yield _coverage(name, _median(ours, "coverage_95"))


def _median(scores: list[dict[str, float]], key: str) -> float:
    return float(np.median([each[key] for each in scores]))


def _on_rig(method: str, rig: Rig, train: Fingerprints, test: Fingerprints) -> dict[str, float]:
    model, _ = models.fit(method, {}, np.array([led.position for led in rig.leds]), train)
    return score(models.locate(model, test), test.room_xyz_m)


def _scattered(rig: Rig, count: int, seed: int) -> Floats:
    xyz_m = rig.workspace.min + rig.workspace.size_m * qmc.Halton(3, seed=seed).random(2 * count)
    for obstacle in rig.simulation.obstacles:
        xyz_m = xyz_m[~obstacle.contains(xyz_m)]
    return xyz_m[:count]


def _rooms() -> Iterator[Figure]:
    for name, obstacles, target in (("70% walls", [], 0.4), ("walls and a shadow", [_CABINET], 1)):
        ours, theirs = [], []
        for seed in _FRESH_SEEDS:
            rig = load_preset("warehouse", seed=seed, obstacles=obstacles, **_ROUGH)
            train = read_room(rig, _scattered(rig, 100, seed), seed=0)
            test = read_room(rig, _scattered(rig, 1000, 0), seed=1)
            ours.append(_on_rig("field", rig, train, test))
            theirs.append(_on_rig("gp-logd", rig, train, test))
        name = f"five simulated rooms, {name}, 100 points"
        worst = max(a["mean_m"] / b["mean_m"] for a, b in zip(ours, theirs, strict=True))
        yield _cm(f"{name}, median mean", _median(ours, "mean_m"), _median(theirs, "mean_m"), None)
        yield Figure(f"{name}, worst mean over gp-logd's", worst, "x", at_most=target)
        yield _coverage(name, _median(ours, "coverage_95"))


def _radio() -> Iterator[Figure]:
    gains = []
    for name in public.RADIO_SETS:
        data = public.radio(name)
        ours, theirs = (
            data.errors_m(estimators.make(method).fit(data.rss, data.room_xyz_m)).mean()
            for method in ("field", "w3nn")
        )
        gains.append(100 * (1 - ours / theirs))
        yield Figure(f"radio, {name}, mean", ours, "m", beside=f"w3nn {theirs:.2f}")
    yield Figure("radio, mean gain over w3nn", np.mean(gains), "%", at_least=15)


def _speed() -> Iterator[Figure]:
    data = public.warehouse()
    rss = np.random.default_rng(0).normal(data.test_rss, WAREHOUSE_50_DB)
    ours = estimators.make("field", leds=data.leds).fit(data.rss, data.room_xyz_m)
    theirs = PaperGpLogd(data.leds, data.rss, data.room_xyz_m)
    for name, batches, target in (("in a batch", [rss], 500), ("singly", rss[:200, None], 20)):
        count = sum(map(len, batches))
        their_s = best_time_s(lambda b=batches: [theirs.predict(rows) for rows in b]) / count
        for told, noise in (("", WAREHOUSE_50_DB), (", noise not told", None)):
            our_s = best_time_s(
                lambda b=batches, n=noise: [ours.predict(r, noise=n) for r in b], 30
            )
            beside = f"{1e6 * our_s / count:.1f} µs a fix against {1e6 * their_s:.0f}"
            ratio = their_s * count / our_s
            label = f"speed over the published pipeline, {name}{told}"
            yield Figure(label, ratio, "x", at_least=target, beside=beside)


def _size() -> Iterator[Figure]:
    for side in (2, 6):
        seconds, peak_gb, mean_m = _fit_hall(side)
        name = f"20,000 simulated rows, {side**2} LEDs, 70% walls"
        yield Figure(f"{name}, fit", seconds, "s", at_most=60, beside=f"mean {100 * mean_m:.2f} cm")
        yield Figure(f"{name}, peak of its arrays", peak_gb, "GB", at_most=2)


def _fit_hall(side: int) -> tuple[float, float, float]:
    rng, steps = np.random.default_rng(0), 2.0 * np.arange(side) + 1
    leds = np.array([(x, y, 3.0) for x in steps for y in steps])
    lamps = [
        Luminaire(tuple(led), 1.0, tuple(rng.normal(0, 3, 3)), Beam.uneven(rng, 0.1, 1.0, 80.0))
        for led in rng.normal(leds, 0.015)
    ]
    hall = Box(min=(0, 0, 0), max=(2 * side, 2 * side, 3.1))
    xyz_m = rng.random((21_000, 3)) * [2 * side, 2 * side, 1.5]
    rss = rng.normal(Channel(lamps, hall, Surfaces(walls=0.7)).irradiance(xyz_m), 5e-4)
    tracemalloc.start()
    started_s = time.perf_counter()
    model = estimators.make("field", leds=leds).fit(rss[1000:], xyz_m[1000:])
    seconds, peak = time.perf_counter() - started_s, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e9, score(model.locate(rss[:1000]), xyz_m[:1000])["mean_m"]
