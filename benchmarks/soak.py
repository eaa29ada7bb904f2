"""A long simulated campaign over the wire, with faults and kill -9, held against the truth.

This process serves the emulators, so they outlive each client. It needs Linux or macOS.
"""

import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from benchmarks.figure import Figure
from db import Database
from lab.direct import read_room
from lab.output import note
from lab.presets import preset_text
from lab.rigfile import parse_rig
from lab.serving import Served, serve
from optics.arrays import Floats
from optics.flags import ReadingFlag

_SPEED = 300.0
_KILLED_SHARE = 0.8
"""Kills fall in the first part, which leaves one long life in which to watch the memory."""
_EARLY_SHARE = 0.2
_MOST_GIVE_UPS = 20
_SIGMAS = 6.0
_BIAS = 0.002
_POSE_M = 1e-4
_TILT_DEG = 0.3
_CLIENT = """
import os, sys
from pathlib import Path
import psutil
from db import Database
from lab.campaigns import Recipe, collect, resume

folder, points, seed = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
def report(progress):
    resident_mb = psutil.Process().memory_info().rss / 1e6
    os.write(1, f"{progress.index} {progress.done} {resident_mb}{os.linesep}".encode())
with Database.open(folder / "soak.db", create=True) as database:
    is_begun = bool(database.campaign_names())
if is_begun:
    outcome = resume(folder / "soak.db", "soak", report=report)
else:
    text, recipe = (folder / "served.toml").read_text(), Recipe(points=points, seed=seed)
    outcome = collect(folder / "soak.db", text, "soak", recipe, report=report)
sys.exit(outcome.status != "complete")
"""


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        yield from soak(Path(folder), points=10_000, kills=50, fault_every=50)


def soak(folder: Path, points: int, kills: int, fault_every: int, seed: int = 0) -> list[Figure]:
    with serve(preset_text("desk", warm_up=0.0), speed=_SPEED, seed=seed) as served:
        (folder / "served.toml").write_text(served.text)
        trial = _Trial(folder, served, points, fault_every, seed)
        trial.run(kills)
        return list(trial.judge(kills))


@dataclass
class _Trial:
    folder: Path
    served: Served
    points: int
    fault_every: int
    seed: int
    acknowledged: Counter[int] = field(default_factory=Counter)
    captured_xyz_m: list[Floats] = field(default_factory=list)
    """Where the carriage truly was at each capture."""
    memory_mb: list[float] = field(default_factory=list)
    """The last client's resident size, at each of its points."""
    kills: int = 0
    give_ups: int = 0
    resets: int = 0

    def run(self, kills: int) -> None:
        self._trace_captures()
        rng = np.random.default_rng(self.seed)
        moments = sorted(rng.integers(1, _KILLED_SHARE * self.points, kills).tolist())
        while code := self._live(rng, moments[self.kills] if self.kills < kills else np.inf):
            self.kills += code < 0
            self.give_ups += code > 0
            if self.give_ups > _MOST_GIVE_UPS:
                raise RuntimeError(f"the campaign keeps failing; see {self.folder / 'errors.log'}")
            note(f"{len(self.acknowledged):,} points, {self.kills} kills")

    def _live(self, rng: np.random.Generator, killed_at: float) -> int:
        """Run one client until it ends or is killed, and return its exit status."""
        arguments = [
            sys.executable,
            "-c",
            _CLIENT,
            *map(str, (self.folder, self.points, self.seed)),
        ]
        self.memory_mb = []
        with (
            (self.folder / "errors.log").open("a") as log,
            subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=log, text=True) as client,
        ):
            # The delay moves the kill off the end of a point, into a move, a capture or a commit.
            # Some kills come while the client is still connecting, homing or checking.
            is_early = killed_at < np.inf and rng.random() < _EARLY_SHARE
            killer = threading.Timer(rng.uniform(0, 6.0 if is_early else 0.1), client.kill)
            if is_early:
                killer.start()
            try:
                for line in client.stdout or ():
                    index, done, resident_mb = line.split()
                    self.acknowledged[int(index)] += 1
                    self.memory_mb.append(float(resident_mb))
                    if rng.random() < 1 / self.fault_every:
                        self._inject(rng)
                    if int(done) >= killed_at and not killer.ident:
                        killer.start()
                    if int(done) >= killed_at + 3:
                        client.kill()
                return client.wait()
            finally:
                killer.cancel()
                client.kill()

    def _inject(self, rng: np.random.Generator) -> None:
        simulation = self.served.simulation
        role = rng.choice(["generator", "daq", "imu", "positioner"])
        name = str(rng.choice(["a", "b"]) if role == "generator" else role)
        emulator = simulation.emulators[name]
        kind = str(rng.choice([*emulator.FAULTS, *["silent reset"] * (role == "generator")]))
        assert simulation.server
        with simulation.server.lock:
            if kind == "silent reset":
                emulator.reset()
                self.resets += 1
            else:
                simulation.faults.arm(name, kind)

    def _trace_captures(self) -> None:
        world, carriage = self.served.simulation.world, self.served.simulation.stage.carriage
        capture = world.photodiode_volts

        def traced(start_s: float, rate_hz: float, samples: int) -> Floats:
            self.captured_xyz_m.append(carriage.at(start_s)[0])
            return capture(start_s, rate_hz, samples)

        world.photodiode_volts = traced

    def judge(self, kills: int) -> Iterator[Figure]:
        simulation, rig = self.served.simulation, parse_rig(self.served.text)
        with Database.open(self.folder / "soak.db", read_only=True) as database:
            rows, kept = database.points("soak"), database.fingerprints("soak")
        indices = rows.sampler_index[rows.is_usable].tolist()
        lost = self.acknowledged - Counter(rows.sampler_index.tolist())
        truth = read_room(rig, kept.room_xyz_m, is_noisy=False).rss
        is_flagged = kept.flags & (ReadingFlag.CLIPPED | ReadingFlag.INTERFERENCE) > 0
        is_right = np.abs(kept.rss - truth) <= _SIGMAS * kept.noise + _BIAS * truth
        astray_m = KDTree(self.captured_xyz_m).query(kept.room_xyz_m)[0]
        is_placed = (astray_m < _POSE_M) & (np.abs(kept.attitude_deg[:, :2]) < _TILT_DEG).all(1)
        extremes_v = simulation.world.extremes_v
        overdriven = sum(
            extremes_v[led.name][0] < led.min_v - 1e-9 or extremes_v[led.name][1] > led.max_v + 1e-9
            for led in rig.leds
        )
        faults = simulation.faults.fired.total() + self.resets
        kinds = len({kind for _, kind in simulation.faults.fired}) + bool(self.resets)
        yield Figure("Points to train on", len(set(indices)), at_least=self.points)
        yield Figure("Faults that struck", faults, beside=f"of {kinds} kinds")
        yield Figure("kill -9", self.kills, at_least=kills)
        yield Figure("Runs that stopped and were resumed", self.give_ups)
        yield Figure(
            "Points rejected and measured again", (rows.is_excluded & ~rows.is_reference).sum()
        )
        yield Figure("Acknowledged points lost", lost.total(), at_most=0)
        yield Figure("Points doubled", len(indices) - len(set(indices)), at_most=0)
        yield Figure("Wrong readings unflagged", (~is_right & ~is_flagged).sum(), at_most=0)
        yield Figure("Readings flagged", is_flagged.sum())
        yield Figure("Wrong poses", (~is_placed).sum(), at_most=0)
        yield Figure("LEDs driven past a limit", overdriven, at_most=0)
        violations = simulation.emulators["positioner"].limit_violations
        yield Figure("Moves past a travel limit", violations, at_most=0)
        yield Figure("LEDs left lit", len(simulation.world.lit), at_most=0)
        later_mb = self.memory_mb[len(self.memory_mb) // 4 :]
        yield Figure(
            f"Memory growth over the last {len(later_mb):,} points",
            later_mb[-1] - later_mb[0],
            "MB",
            at_most=5.0,
            beside=f"of {later_mb[-1]:.0f} MB",
        )
