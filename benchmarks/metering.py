"""Time a command, and find its peak memory. It needs Linux or macOS."""

import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.figure import Figure

# A child inherits its parent's peak memory, so a small process stands between us and the command.
_METER = """
import resource, subprocess, sys, time
started_s = time.perf_counter()
status = subprocess.run(sys.argv[1:]).returncode
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - started_s, peak * (1 if sys.platform == "darwin" else 1024))
sys.exit(status)
"""


class CommandError(RuntimeError):
    """Holds the last line that a failed command wrote."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_gb: float
    output: str

    def figure(self, name: str, at_most_s: float | None = None) -> Figure:
        return Figure(name, self.seconds, "s", at_most_s, beside=f"{self.peak_gb:.2f} GB")


def metered(arguments: str, folder: Path) -> Cost:
    """Run `vlplab ARGUMENTS` in a folder, on the database there."""
    command = [sys.executable, "-m", "lab", *shlex.split(arguments)]
    environment = os.environ | {"VLPLAB_DB": "lab.db"}
    done = subprocess.run(
        [sys.executable, "-c", _METER, *command],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise CommandError(done.stderr.strip().rpartition("\n")[2])
    output, _, costs = done.stdout.rstrip().rpartition("\n")
    seconds, peak_bytes = map(float, costs.split())
    return Cost(seconds, peak_bytes / 1e9, output)
