"""What a digitizer does for a rig."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import NonNegativeInt, PositiveFloat

from drivers.instrument import Instrument, InstrumentSettings
from optics.arrays import Floats


class DaqSettings(InstrumentSettings):
    channel: NonNegativeInt = 1
    """The photodiode's input."""
    sync_channel: NonNegativeInt | None = None
    """An input wired to a generator, as the phase reference for range differences."""
    rate_hz: PositiveFloat = 100e3
    """Asked for; the device's own answer is what counts."""
    capture_s: PositiveFloat = 0.12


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
