"""The rig file's `[generators.*]` and `[[leds]]` tables."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from drivers.instrument import InstrumentSettings
from optics.settings import Name, Table, Vector3


class GeneratorSettings(InstrumentSettings):
    reference: Literal["internal", "external"] = "internal"
    """Where the 10 MHz clock comes from. Range differences need every generator on one."""


class Modulation(Table):
    """Sine modulation of an LED's tone."""

    kind: Literal["am", "fm"]
    rate_hz: PositiveFloat
    depth: float = Field(0.5, gt=0, le=1)
    """AM only: 0 to 1."""
    deviation_hz: PositiveFloat = 100.0
    """FM only."""


class Drive(Table):
    """What one generator channel puts out. Volts are those across the real load."""

    channel: PositiveInt
    frequency_hz: PositiveFloat | None = None
    """Planned unless given."""
    shape: Literal["sine", "square"] = "sine"
    amplitude_vpp: PositiveFloat = 1.0
    offset_v: float = 0.5
    load_ohm: PositiveFloat | Literal["high-z"] = "high-z"
    """What is really attached to the output."""
    min_v: float = 0.0
    max_v: float = 1.0
    modulation: Modulation | None = None

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        low, high = self.offset_v - self.amplitude_vpp / 2, self.offset_v + self.amplitude_vpp / 2
        if low < self.min_v - 1e-9 or high > self.max_v + 1e-9:
            raise ValueError(
                f"the drive spans {low:g} to {high:g} V, past the LED's limits of "
                f"{self.min_v:g} to {self.max_v:g} V; change amplitude_vpp or offset_v"
            )
        return self


class Led(Drive):
    name: Name
    position: Vector3
    """Surveyed, in room metres."""
    generator: str
