"""`gp-logd`: its accuracy on public data, and its speed beside the published pipeline."""

import time
import tracemalloc
from collections.abc import Iterator

import numpy as np

import estimators
from benchmarks import public
from benchmarks.figure import Figure, best_time_s
from benchmarks.peers import PaperGpLogd
from estimators.multilateration import Multilateration, distances_m

_FIXES = 125_000


def run() -> Iterator[Figure]:
    data = public.warehouse()
    model = estimators.make("gp-logd", leds=data.leds).fit(data.rss, data.room_xyz_m)
    clean_cm = 100 * data.errors_m(model)
    noisy_cm = 100 * data.errors_m(model, public.WAREHOUSE_50_DB, draws=20)
    yield Figure("warehouse, mean", clean_cm.mean(), "cm", at_most=1.7)
    for name, value, published in (
        ("mean", noisy_cm.mean(), 3.7),
        ("p95", np.percentile(noisy_cm, 95), 10),
    ):
        beside = f"published {published}"
        yield Figure(f"warehouse at 50 dB, {name}", value, "cm", at_most=published, beside=beside)

    rss = np.resize(data.test_rss, (_FIXES, len(data.leds)))
    rss += np.random.default_rng(0).normal(0, public.WAREHOUSE_50_DB, rss.shape)
    peer = PaperGpLogd(data.leds, data.rss, data.room_xyz_m)
    ours_us = 1e6 * best_time_s(lambda: model.locate(rss)) / _FIXES
    peer_us = 1e6 * best_time_s(lambda: peer.predict(rss[:600])) / 600
    yield Figure("a fix among 125,000", ours_us, "us", beside=f"GP and L-BFGS-B {peer_us:,.0f}")
    yield Figure("speed over the published pipeline", peer_us / ours_us, "x", at_least=300)
    alone_us, peer_alone_us = (
        1e6 * best_time_s(lambda each=each: each.predict(rss[:1]), 50) for each in (model, peer)
    )
    yield Figure("one fix alone", alone_us, "us", beside=f"GP and L-BFGS-B {peer_alone_us:,.0f}")
    tracemalloc.start()
    model.locate(rss)
    yield Figure("memory for 125,000 fixes", tracemalloc.get_traced_memory()[1] / 1e6, "MB", 1000)
    tracemalloc.stop()

    grid = np.mgrid[-4:4:50j, -4:4:50j, 0:3.5:50j].reshape(3, -1).T
    solved = Multilateration.of(data.leds, data.room_xyz_m).solve(distances_m(grid, data.leds))
    worst_mm = 1e3 * np.linalg.norm(solved - grid, axis=1).max()
    yield Figure("multilateration of true distances, worst", worst_mm, "mm", at_most=0.5)

    data, start_s = public.massey(), time.perf_counter()
    model = estimators.make("gp-logd", leds=data.leds).fit(data.rss, data.room_xyz_m)
    yield Figure("Massey, training on 5,875 rows", time.perf_counter() - start_s, "s", at_most=60)
    mean_cm = 100 * data.errors_m(model).mean()
    yield Figure("Massey, mean", mean_cm, "cm", at_most=8.7, beside="the authors' 5-NN 10.9")
