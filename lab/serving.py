"""Serve a rig's emulators to other processes, as `vlplab simulate` does."""

from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from drivers.clock import SystemClock
from drivers.instrument import InstrumentSettings
from drivers.sim.server import LoopbackServer
from lab.direct import Seed
from lab.rigfile import parse_rig
from lab.simulation import Simulation
from optics.errors import InputError

MAX_SPEED = 10_000

_HEADER = "# Written by `vlplab simulate`. These addresses last only as long as it runs.\n"
_PUMP_S = 0.0005


@dataclass(frozen=True)
class Served:
    text: str
    """The rig file for clients."""
    simulation: Simulation


@contextmanager
def serve(
    rig_text: str, *, speed: float = 1.0, seed: Seed = 0, source: str = "the rig file"
) -> Iterator[Served]:
    """Run emulators on loopback, at a multiple of real time. Their state outlives any client."""
    if not 0 < speed <= MAX_SPEED:
        raise InputError(f"the speed must be above 0 and at most {MAX_SPEED}, not {speed:g}")
    rig = parse_rig(rig_text, source)
    simulation = Simulation.of(rig, SystemClock(speed), seed)
    # Solving the reflections takes a moment, in which a client's first capture would time out.
    simulation.world.rss(rig.workspace.min)
    with LoopbackServer(_PUMP_S) as server:
        served = simulation.emulate(rig, server)
        document: Any = tomlkit.parse(rig_text.removeprefix(_HEADER))
        for name, table in zip(rig.generators, document["generators"].values(), strict=True):
            _repoint(table, rig.generators[name], served.generators[name])
        for role in ("daq", "imu", "positioner"):
            if role in document:
                _repoint(document[role], getattr(rig, role), getattr(served, role))
        if speed != rig.simulation.served_speed:
            document.setdefault("simulation", {})["served_speed"] = speed
        yield Served(_HEADER + tomlkit.dumps(document), simulation)


def require_replaceable(path: Path) -> None:
    """Refuse to write over any file but one that was served before."""
    if path.exists() and path.stat().st_size:
        with path.open(encoding="utf-8", errors="replace") as file:
            if file.readline(len(_HEADER)) != _HEADER:
                raise InputError(
                    f"{path} exists, and `vlplab simulate` did not write it; "
                    "choose another name with -o"
                )


def _repoint(
    table: MutableMapping[str, Any], before: InstrumentSettings, after: InstrumentSettings
) -> None:
    old = before.model_dump(mode="json")
    for key, value in after.model_dump(mode="json").items():
        if value is None:
            table.pop(key, None)
        elif value != old.get(key):
            table[key] = value
