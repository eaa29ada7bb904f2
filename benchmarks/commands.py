"""Each command that ends by itself, at a usual size and at ten times that. All simulated."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.figure import Figure
from benchmarks.metering import metered
from benchmarks.rooms import Size, sizes

_STUDY = """
train = "train"
tests = "test"
methods = ["w3nn", "gp-logd"]
sizes = [100, 400]
"""


def run() -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        costs = [metered("--help", Path(folder)) for _ in range(5)]
        yield min(costs, key=lambda cost: cost.seconds).figure("--help", 0.2)
        for command in ("methods", "init desk"):
            yield metered(command, Path(folder)).figure(command)
        yield metered("demo", Path(folder)).figure("demo", 60)
    for size in sizes():
        with TemporaryDirectory() as folder:
            Path(folder, "rig.toml").write_text(size.rig)
            Path(folder, "study.toml").write_text(_STUDY)
            for command in _commands(size):
                yield metered(command, Path(folder)).figure(f"{size.name}: {command}")


def _commands(size: Size) -> list[str]:
    return [
        "check rig.toml --simulate",
        "home rig.toml --simulate",
        "safe rig.toml --simulate",
        f"collect rig.toml train --points {size.points} --dry-run",
        f"collect rig.toml wired --points {size.points // 10} --waveforms --simulate",
        "demodulate wired again",
        f"collect rig.toml train --points {size.points} --simulate --direct",
        f"record rig.toml test --path random --samples {size.fixes} --simulate --direct",
        "list",
        "show train",
        "train train",
        "survey train",
        "evaluate train/field --on test",
        "evaluate train/field --cv",
        "export test -o test.csv",
        "import test.csv copy",
        "locate train/field test.csv -o positions.csv",
        "recalibrate train/field --as today",
        "study study.toml --workers 1",
        "report train --on test -o report.html",
    ]
