"""The simulated rigs that several benchmarks use."""

from typing import NamedTuple

import numpy as np
import tomlkit

from lab.presets import preset_text


class Size(NamedTuple):
    name: str
    rig: str
    points: int
    fixes: int


def hall() -> str:
    """Return the warehouse's rig file with 36 LEDs and 70% walls."""
    rig = tomlkit.parse(preset_text("warehouse", surfaces={"walls": 0.7})).unwrap()
    places_m = np.mgrid[-3.3:3.3:6j, -3.3:3.3:6j, 5:5:1j].reshape(3, -1).T.tolist()
    rig["generators"] = {
        f"g{n}": {"driver": "keysight-33500", "address": f"TCPIP::g{n}.invalid::5025::SOCKET"}
        for n in range(18)
    }
    rig["leds"] = [
        {"name": f"led{n}", "position": place_m, "generator": f"g{n // 2}", "channel": 1 + n % 2}
        for n, place_m in enumerate(places_m)
    ]
    return tomlkit.dumps(rig)


def sizes() -> list[Size]:
    """Return a usual size, and ten times that, whose fixes hold a million readings."""
    return [
        Size("usual", preset_text("warehouse"), 400, 2_800),
        Size("large", hall(), 4_000, 28_000),
    ]
