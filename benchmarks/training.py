"""Training times on the warehouse's 400 points: `gp` beside gpflow, and converged stopping.

The papers' schedules take most of the four minutes that this needs. Imports are not timed.
"""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import estimators
from benchmarks import public
from benchmarks.figure import Figure

_SEEDS = range(3)


def run() -> Iterator[Figure]:
    data = public.warehouse()

    def measure(method: str, **settings: Any) -> tuple[float, float]:
        """Return the mean training time in seconds and the mean error in centimetres."""
        results = []
        for seed in _SEEDS:
            model = estimators.make(method, leds=data.leds, seed=seed, **settings)
            start_s = time.perf_counter()
            model.fit(data.rss, data.room_xyz_m)
            results.append((time.perf_counter() - start_s, 100 * data.errors_m(model).mean()))
        return tuple(np.mean(results, axis=0))

    for method, settings in {"gpflow-logd": {}, "kan-logd": {"steps": 1}}.items():
        estimators.make(method, data.leds, **settings).fit(data.rss[:20], data.room_xyz_m[:20])

    (ours_s, _), (peer_s, _) = measure("gp-logd"), measure("gpflow-logd")
    beside = f"{ours_s:.2f} s against {peer_s:.2f} s"
    yield Figure("gp-logd, speed over gpflow-logd", peer_s / ours_s, "x", at_least=2, beside=beside)

    for method in ("nn-logd", "kan-logd"):
        (ours_s, ours_cm), (paper_s, paper_cm) = measure(method), measure(method, schedule="paper")
        name, beside = "over the paper's schedule", f"{ours_s:.1f} s against {paper_s:.1f} s"
        yield Figure(f"{method}, speed {name}", paper_s / ours_s, "x", at_least=5, beside=beside)
        beside = f"{ours_cm:.1f} cm against {paper_cm:.1f} cm"
        yield Figure(f"{method}, error {name}", ours_cm / paper_cm, "x", at_most=1.1, beside=beside)
