"""`svgp-logd` and `gp-logd` on 20,000 rows of the simulated warehouse."""

import time
from collections.abc import Iterator

import numpy as np

import estimators
from benchmarks.figure import Figure
from lab.direct import read_room
from lab.presets import load_preset

_ROWS = 20_000


def run() -> Iterator[Figure]:
    rig = load_preset("warehouse")
    xyz = np.random.default_rng(0).uniform(rig.workspace.min, rig.workspace.max, (_ROWS + 2000, 3))
    rss = read_room(rig, xyz).rss
    for method, rows in (("svgp-logd", _ROWS), ("gp-logd", _ROWS), ("gp-logd", 400)):
        model = estimators.make(method, leds=[led.position for led in rig.leds])
        start_s = time.perf_counter()
        model.fit(rss[:rows], xyz[:rows])
        name = f"{method} on {rows:,} simulated rows"
        yield Figure(f"{name}, training", time.perf_counter() - start_s, "s")
        errors_m = np.linalg.norm(model.predict(rss[_ROWS:]) - xyz[_ROWS:], axis=1)
        yield Figure(f"{name}, mean at 50 dB", 100 * errors_m.mean(), "cm")
