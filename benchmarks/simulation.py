"""How fast the simulated room gives readings."""

import time
import tracemalloc
from collections.abc import Iterator

import numpy as np

from benchmarks.figure import Figure, best_time_s
from lab.direct import read_room
from lab.presets import PRESETS, load_preset
from lab.wiring import wire
from optics.pose import Pose, vector3

_POSES = 1_000_000
_READINGS = 20


def run() -> Iterator[Figure]:
    rig = load_preset("agv")
    poses = np.random.default_rng(0).uniform(*rig.workspace.bounds, (_POSES, 6))
    tracemalloc.start()
    start_s = time.perf_counter()
    read_room(rig, poses[:, :3], poses[:, 3:])
    seconds, peak = time.perf_counter() - start_s, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    name = "A million agv poses, 16 LEDs, 8 bounces"
    yield Figure(f"{name}: time", seconds, "s", at_most=60, beside="STFI-Net paper: 6,000 s")
    yield Figure(f"{name}: peak allocation", peak / 1e9, "GB", at_most=2)
    for preset in PRESETS:
        for way, direct in (("over the wire", False), ("direct", True)):
            yield Figure(f"One {preset} reading, {way}", 1e3 * _reading_s(preset, direct), "ms")


def _reading_s(preset: str, direct: bool) -> float:
    rig = load_preset(preset)
    with wire(rig, simulate=True, direct=direct) as wired, wired.bench.session():
        bench = wired.bench
        bench.positioner.home()
        bench.positioner.move_to(Pose(vector3(rig.workspace.bounds[:, :3].mean(axis=0))))
        bench.meter.start()
        return best_time_s(lambda: [bench.meter.read() for _ in range(_READINGS)]) / _READINGS
