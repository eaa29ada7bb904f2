"""What digitizers behind a maker's library share."""

from abc import abstractmethod
from collections.abc import Generator, Iterator
from contextlib import closing
from pkgutil import resolve_name
from typing import Any, ClassVar

from drivers.clock import Clock
from drivers.daqs.role import Capture, Daq, DaqSettings, Span, Timing
from optics.arrays import Floats

STAND_IN_SCHEME = "stand-in://"
"""Begins the address of an emulated card, which a stand-in for the maker's library reaches."""


class Card(Daq):
    """It holds the device only while it records, and streams with no gaps.

    A range cannot change in mid-stream, so changing it ends the stream, as a capture does.
    """

    STAND_IN: ClassVar[str]

    def __init__(self, name: str, settings: DaqSettings, clock: Clock) -> None:
        super().__init__(name, settings, clock)
        self.label = f"{name} at {settings.address}"
        self.library: Any = None
        self._recording: Generator[Capture] | None = None

    def make_safe(self) -> None:
        """End the recording under way, which frees the device."""
        if self._recording:
            self._recording.close()

    def close(self) -> None:
        self.make_safe()
        if self.library and self.settings.address.startswith(STAND_IN_SCHEME):
            self.library.hang_up()

    def capture(self) -> Capture:
        with closing(self._begin(is_endless=False)) as recording:
            return next(recording)

    def stream(self) -> Iterator[Capture]:
        return self._begin(is_endless=True)

    @abstractmethod
    def _import_library(self) -> Any:
        """Return the maker's library, or say how to install it."""

    @abstractmethod
    def _record(self, is_endless: bool) -> Generator[Capture]:
        """Hold the device, and yield one capture after another."""

    def _load(self) -> None:
        self.close()
        if self.settings.address.startswith(STAND_IN_SCHEME):
            self.library = resolve_name(self.STAND_IN)(self.settings.address, self.clock)
        else:
            self.library = self._import_library()

    def _begin(self, is_endless: bool) -> Generator[Capture]:
        self.make_safe()
        self._recording = self._record(is_endless)
        return self._recording

    def _timing_at(self, rate_hz: float) -> Timing:
        return Timing(rate_hz, max(round(rate_hz * self.settings.capture_s), 2))


def capture_of(volts: Floats, rate_hz: float, started_at_s: float, span: Span) -> Capture:
    """Wrap volts, [inputs, samples]. A card has no flag for clipping, so its range must tell."""
    light = volts[0]
    is_clipped = light.min() <= span.low_v + span.step_v or light.max() >= span.high_v - span.step_v
    sync = volts[1] if len(volts) > 1 else None
    return Capture(light, rate_hz, started_at_s, span, bool(is_clipped), sync)
