"""What is stored about a campaign, besides its readings."""

import platform
import time
import uuid
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from optics.arrays import Floats

Kind = Literal["fingerprints", "recording", "imported"]
Status = Literal["running", "stopped", "failed", "complete"]


@dataclass(frozen=True)
class Led:
    name: str
    position: tuple[float, float, float] | None = None
    """In the room, metres."""
    frequency_hz: float | None = None
    """The tone that it really had."""
    drive: dict[str, Any] = field(default_factory=dict)
    extras: dict[str, float] = field(default_factory=dict)
    """An LED table's other numeric columns, such as gain and order."""


def software_versions() -> dict[str, str]:
    from importlib.metadata import version

    packages = ("vlplab", "numpy", "scipy", "pyvisa", "pyserial")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


@dataclass(frozen=True)
class Campaign:
    name: str
    leds: tuple[Led, ...]
    kind: Kind = "fingerprints"
    status: Status = "running"
    """A campaign whose process was killed stays "running"."""
    is_simulated: bool = False
    rss_unit: str = "V"
    """Empty where it is not known."""
    created_at_s: float = field(default_factory=time.time)
    rig_time_s: float = 0.0
    rig_text: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    """The sampler's, the path's or the import's."""
    identities: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=software_versions)
    source: str = ""
    credit: str = ""
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))

    @property
    def led_names(self) -> tuple[str, ...]:
        return tuple(led.name for led in self.leds)

    @property
    def led_positions(self) -> Floats | None:
        """[LEDs, 3] in metres, or None unless every LED has a position."""
        positions = [led.position for led in self.leds]
        return None if None in positions else np.array(positions, dtype=float)


@dataclass(frozen=True)
class Event:
    """Something that happened during a campaign, such as a "fault" or a "skip"."""

    time_s: float
    kind: str
    message: str
    sampler_index: int | None = None
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Counts:
    points: int
    """Those fit to train on: neither reference visits nor excluded."""
    references: int
    excluded: int
    waveforms: int


@dataclass(frozen=True)
class Drift:
    """Each LED's brightness over time, as a ratio; it is taken as linear between the times."""

    time_s: Floats
    gain: Floats
    """[times, LEDs]."""

    def at(self, time_s: Floats) -> Floats:
        """Return the gains [points, LEDs]; they hold level beyond the first and last times."""
        return np.column_stack([np.interp(time_s, self.time_s, gain) for gain in self.gain.T])
