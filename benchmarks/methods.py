"""What each method costs to train and to use, at a usual size and at ten times that. All simulated.

The deep networks train only briefly here; their full times are in the papers' studies.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.figure import Figure
from benchmarks.metering import CommandError, metered
from benchmarks.rooms import Size, sizes
from estimators import METHODS
from lab.presets import preset_text

_BRIEF = {
    **dict.fromkeys(("dual-cnn", "cnn", "dnn"), "--set epochs=1"),
    **dict.fromkeys(("stfi", "cnn-lstm"), "--set steps=20"),
}
_RANGED, _MOVING = ("gp-tdoa", "gp-hybrid"), ("stfi", "cnn-lstm")


def run() -> Iterator[Figure]:
    for size in sizes():
        yield from costs(size, size.rig, [name for name in METHODS if name not in _RANGED])
        yield from costs(size, preset_text("hybrid"), _RANGED)


def costs(size: Size, rig: str, methods: Iterable[str]) -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        folder, direct = Path(scratch), "--simulate --direct"
        (folder / "rig.toml").write_text(rig)
        metered(f"collect rig.toml points --points {size.points} {direct}", folder)
        for seed, name in enumerate(("drive", "test")):
            path = f"--path random --samples {size.fixes} --seed {seed}"
            metered(f"record rig.toml {name} {path} {direct}", folder)
        for method in methods:
            name, data = f"{size.name}: {method}", "drive" if method in _MOVING else "points"
            train = f"train {data} --method {method} --as model {_BRIEF.get(method, '')} --json"
            try:
                trained = metered(train, folder)
            except CommandError as error:
                yield Figure(f"{name}, training", float("nan"), beside=str(error))
                continue
            tested = metered("evaluate model --on test --json", folder)
            (training,), (scores,) = json.loads(trained.output), json.loads(tested.output)
            beside = f"`train` {trained.seconds:.1f} s, {trained.peak_gb:.2f} GB"
            yield Figure(f"{name}, training", training["training_s"], "s", beside=beside)
            beside = f"`evaluate` {tested.seconds:.1f} s, {tested.peak_gb:.2f} GB"
            beside += f"; mean {100 * scores['mean_m']:.1f} cm"
            yield Figure(f"{name}, a fix", 1e6 * scores["fix_s"], "us", beside=beside)
