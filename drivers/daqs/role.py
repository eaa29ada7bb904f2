"""What a digitizer does for a rig."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from pydantic import NonNegativeInt, PositiveFloat, model_validator

from drivers.instrument import Instrument, InstrumentSettings
from optics.arrays import Floats

MAX_SAMPLES = 12_000_000


class DaqSettings(InstrumentSettings):
    channel: NonNegativeInt = 1
    """The photodiode's input."""
    sync_channel: NonNegativeInt | None = None
    """An input wired to a generator, as the phase reference for range differences."""
    rate_hz: PositiveFloat = 100e3
    """Asked for; the device's own answer is what counts."""
    capture_s: PositiveFloat = 0.12

    @property
    def inputs(self) -> tuple[int, ...]:
        """The photodiode's input, then the sync input if there is one."""
        return (self.channel,) if self.sync_channel is None else (self.channel, self.sync_channel)

    @model_validator(mode="after")
    def _check_keys_agree(self) -> Self:
        if self.sync_channel == self.channel:
            raise ValueError("sync_channel must be an input of its own, not the photodiode's")
        if not 1 <= self.rate_hz * self.capture_s <= MAX_SAMPLES:
            raise ValueError(f"rate_hz times capture_s must be 1 to {MAX_SAMPLES:,} samples")
        return self


@dataclass(frozen=True)
class Timing:
    rate_hz: float
    samples: int


@dataclass(frozen=True)
class Span:
    """The input range, and the size of one ADC step."""

    low_v: float
    high_v: float
    step_v: float


@dataclass(frozen=True)
class Capture:
    volts: Floats
    rate_hz: float
    """As the device reports it."""
    started_at_s: float
    span: Span
    is_clipped: bool
    sync_volts: Floats | None = None


class Daq(Instrument):
    Settings = DaqSettings
    settings: DaqSettings

    @abstractmethod
    def configure(self) -> Timing:
        """Set up captures as near to the settings as the device allows, on its widest range."""

    @abstractmethod
    def set_span(self, low_v: float, high_v: float) -> Span:
        """Choose the narrowest range that holds these volts, or else the widest."""

    @abstractmethod
    def capture(self) -> Capture:
        """Record once, starting after this call."""

    def stream(self) -> Iterator[Capture]:
        """Record until the iterator is closed. A device that can leave no gaps overrides this."""
        while True:
            yield self.capture()
