"""`track` on paths that nothing trained on, its step beside `stfi`'s, and a real recording."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.figure import PUBLIC_DATA, Figure, best_time_s
from calibration import designs
from db import Database, Fingerprints
from estimators.metrics import score
from lab import models
from lab.direct import read_room
from lab.direct_paths import read_paths
from lab.evaluation import evaluate
from lab.presets import load_preset
from lab.rigfile import Rig
from lab.unsurveyed import train_from_leds
from lab.waveform_import import read_waveform_import
from lab.waveform_options import WaveformOptions

_POSES, _STEPS = 1000, 1000
_OTHER_ROOMS: dict[str, dict[str, Any]] = {
    "other LEDs": {"seed": 101},
    "rough LEDs, dark walls": {
        "seed": 102,
        "tilt_spread_deg": 3.0,
        "gain_spread": 0.1,
        "unevenness": 0.08,
        "survey_error_m": 0.03,
        "surfaces": {"walls": 0.3},
    },
}


def run() -> Iterator[Figure]:
    rig = load_preset("agv")
    model, paths = _calibrated(rig), read_paths(rig, ["paper"], seed=1)[0]
    yield from _accuracy(model, paths)
    yield from _hardship(model, paths)
    yield from _speed(rig, model, paths)
    for name, keys in _OTHER_ROOMS.items():
        other = load_preset("agv", **keys)
        rows, _ = read_paths(other, ["random"], samples=9000, seed=keys["seed"])
        yield _mean(name, _calibrated(other), rows)
    if PUBLIC_DATA.is_dir():
        yield from _wuhan()


def _calibrated(rig: Rig) -> Any:
    poses = designs.halton(rig.workspace, _POSES, 0)
    rows = read_room(rig, poses[:, :3], poses[:, 3:])
    return models.fit("track", {}, np.array([led.position for led in rig.leds]), rows)[0]


def _scores(model: Any, rows: Fingerprints, imu: bool, smooth: bool = False) -> dict[str, float]:
    fixes = models.locate(model.set_params(imu=imu, smooth=smooth), rows)
    return score(fixes, rows.room_xyz_m, rows.reference_attitude_deg)


def _mean(name: str, model: Any, rows: Fingerprints) -> Figure:
    """Score it causally without the IMU, beside each row on its own."""
    apart = replace(rows, sequence=np.arange(len(rows)))
    ours, single = (100 * _scores(model, each, imu=False)["mean_m"] for each in (rows, apart))
    return Figure(f"{name}: mean", ours, "cm", at_most=1.8, beside=f"single readings {single:.2f}")


def _accuracy(model: Any, paths: Fingerprints) -> Iterator[Figure]:
    yield _mean("the paper's ten paths", model, paths)
    for imu, smooth in ((False, False), (False, True), (True, False), (True, True)):
        scores = _scores(model, paths, imu, smooth)
        name = f"{'smoothed' if smooth else 'causal'}, {'with' if imu else 'no'} IMU"
        yield Figure(
            f"{name}: mean",
            100 * scores["mean_m"],
            "cm",
            at_most=1.8,
            beside=f"p95 {100 * scores['p95_m']:.2f}; stfi, published: 3.60 to 5.82",
        )
        limit_deg = 2.0 if imu else None
        yield Figure(f"{name}: yaw", scores["yaw_mean_deg"], "deg", limit_deg, beside="5 to 8")
        yield Figure(f"{name}: in the 95% region", 100 * scores["coverage_95"], "%", 99, 88)


def _hardship(model: Any, paths: Fingerprints) -> Iterator[Figure]:
    assert paths.time_s is not None
    yield _mean("5 readings a second", model, paths.take(slice(None, None, 10)))
    faster = replace(paths, time_s=paths.time_s / 4).take(slice(None, None, 4))
    yield _mean("four times the speed", model, faster)
    is_kept = np.random.default_rng(0).random(len(paths)) < 0.3
    yield _mean("70% of the readings dropped", model, paths.take(is_kept))
    rss = paths.rss.copy()
    for first in range(100, len(rss), 200):
        rss[first : first + 100, rss[first].argmax()] *= 0.3
    yield _mean("the brightest LED shaded half the time", model, replace(paths, rss=rss))


def _step_s(model: Any, rows: Fingerprints) -> float:
    """Return the mean time of `step`, with its starts and searches."""
    calls = [
        (rows.rss[row], {name: values[row] for name, values in rows.inputs().items()})
        for row in range(_STEPS)
    ]

    def follow() -> None:
        model.reset()
        for rss, inputs in calls:
            model.step(rss, **inputs)

    return best_time_s(follow) / _STEPS


def _speed(rig: Rig, model: Any, paths: Fingerprints) -> Iterator[Figure]:
    # A network's time does not depend on how long it was trained.
    stfi, _ = models.fit("stfi", {"steps": 5}, None, read_paths(rig, ["random"], samples=2000)[0])
    stfi_s = _step_s(stfi, paths)
    for imu in (False, True):
        step_s = _step_s(model.set_params(imu=imu), paths)
        name = f"step, {'with' if imu else 'no'} IMU"
        yield Figure(name, 1e3 * step_s, "ms", at_most=0.3, beside=f"stfi {1e3 * stfi_s:.2f}")
        yield Figure(f"{name}: times faster than stfi", stfi_s / step_s, at_least=10)
    for smooth in (False, True):
        model.set_params(smooth=smooth)
        row_s = best_time_s(lambda: models.locate(model, paths)) / len(paths)
        yield Figure(f"locate, {'smoothed' if smooth else 'causal'}: a row", 1e6 * row_s, "us")


def _wuhan() -> Iterator[Figure]:
    folder = PUBLIC_DATA / "wuhan"
    options = WaveformOptions(
        2000,
        scale=1 / 1.27,
        truth=folder / "truth.csv",
        imu=folder / "xsens.txt",
        imu_start_s=5.7,
        imu_yaw_deg=180,
    )
    with (
        tempfile.TemporaryDirectory() as scratch,
        Database.open(Path(scratch) / "lab.db", create=True) as database,
    ):
        read_waveform_import(
            folder / "waveform.txt", "wuhan", options, leds=folder / "leds.csv", tell=len
        ).store(database)
        started_s = time.perf_counter()
        model = train_from_leds(database, "wuhan", tell=len)
        yield Figure("wuhan: self-calibration", time.perf_counter() - started_s, "s")
        scores = evaluate(database, model, "wuhan").summary()
    yield Figure("wuhan: mean", 100 * scores["mean_m"], "cm", 10, beside="level receiver 19.7")
    yield Figure("wuhan: p95", 100 * scores["p95_m"], "cm", beside="level receiver 36.8")
    yield Figure("wuhan: in the 95% region", 100 * scores["coverage_95"], "%")
