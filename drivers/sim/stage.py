"""What emulators are plugged into."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from drivers.clock import Clock
from drivers.generators.settings import Modulation
from drivers.sim.carriage import Carriage
from drivers.sim.faults import Faults
from optics.arrays import Floats


@dataclass(frozen=True)
class Output:
    """What a generator's connector really carries, in open-circuit volts behind 50 ohm."""

    shape: Literal["sine", "square", "dc"]
    frequency_hz: float
    amplitude_vpp: float
    offset_v: float
    phase_rad: float = 0.0
    started_at_s: float = 0.0
    """When the waveform was at `phase_rad`."""
    duty: float = 0.5
    modulation: Modulation | None = None
    is_on_shared_reference: bool = False


class Light(Protocol):
    """The path from the generators' connectors, through the room, to the digitizer's inputs."""

    def drive(self, generator: str, channel: int, output: Output | None) -> None:
        """Learn what a connector carries from now on; None is off."""

    def photodiode_volts(self, start_s: float, rate_hz: float, samples: int) -> Floats:
        """Return the analogue signal with its noise, before any ADC."""

    def sync_volts(self, start_s: float, rate_hz: float, samples: int) -> Floats:
        """Return what the wired sync input carries."""


@dataclass(frozen=True)
class Stage:
    """Handed to each emulator as `Emulator(name, settings, stage)`."""

    clock: Clock
    light: Light
    carriage: Carriage
    faults: Faults
    rng: np.random.Generator
    quirks: Mapping[str, object]
    """Hidden properties of the instruments, from `[simulation.instruments]`, by key."""
