"""What oscilloscopes share: ranges in volts per division, single shots and preambles."""

import math
import re
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from drivers.clock import Clock
from drivers.daqs.role import Capture, Daq, DaqSettings, Span, Timing
from drivers.errors import InstrumentError, SetupError
from drivers.instrument import Identity
from drivers.visa_link import VisaLink
from optics.arrays import Floats

POLL_S = 0.04
_PATIENCE_S = 5.0
_HALF_SCREEN_DIVISIONS = 4
_STEPS_PER_DIVISION = 25
_FIRST_SYNC_V = 2.0


def one_two_five(lowest: float, highest: float) -> list[float]:
    steps = (float(f"{digit}e{power}") for power in range(-9, 9) for digit in (1, 2, 5))
    return [step for step in steps if lowest <= step <= highest]


class Preamble(NamedTuple):
    format: float
    mode: float
    points: float
    averages: float
    xinc: float
    xorigin: float
    xref: float
    yinc: float
    yorigin: float
    yref: float

    @property
    def rate_hz(self) -> float:
        return float(f"{1 / self.xinc:.7g}")


@dataclass(frozen=True)
class Trace:
    volts: Floats
    rate_hz: float
    is_at_rail: bool

    def passes(self, span: Span) -> bool:
        """Say whether it is clipped. Off the screen counts: where the ADC ends varies by model."""
        return bool(
            self.is_at_rail
            or self.volts.min() < span.low_v - span.step_v
            or self.volts.max() > span.high_v + span.step_v
        )


class Scope(Daq):
    MODEL: ClassVar[str]
    """Matches the model field of `*IDN?`. The group is the number of channels."""
    SCALES_V: ClassVar[list[float]]
    OFFSET_SIGN: ClassVar[int]
    """The voltage at the middle of the screen, over the offset setting."""

    def __init__(self, name: str, settings: DaqSettings, clock: Clock) -> None:
        super().__init__(name, settings, clock)
        self.link = VisaLink(name, settings.address, clock)
        self.channels: tuple[int, ...] = ()
        self._timing: Timing | None = None
        self._spans: dict[int, Span] = {}

    def connect(self) -> Identity:
        identity = self.link.open()
        model = re.match(self.MODEL, identity.text.split(",")[1].strip().upper())
        if not model:
            raise SetupError(
                f"{self.link.label} says it is {identity.text!r}, which the "
                f"{self.settings.driver} driver does not know; check the address and the driver"
            )
        self.channels = tuple(range(1, int(model[1]) + 1))
        for channel in self.settings.inputs:
            if channel not in self.channels:
                raise SetupError(f"{self.link.label} has channels 1 to {model[1]}, not {channel}")
        # Whatever broke the link may have changed the settings too.
        if self._timing:
            self.configure()
        return identity

    def make_safe(self) -> None:
        """Do nothing: it drives nothing."""

    def close(self) -> None:
        self._timing = None
        self.link.close()

    def configure(self) -> Timing:
        inputs = self.settings.inputs
        # Averaging, inversion and filters left by the last user would all falsify readings.
        self.link.reset()
        for n in inputs:
            self.link.write(f":CHAN{n}:DISP 1", f":CHAN{n}:PROB 1", f":CHAN{n}:COUP DC")
        self.link.write(*(f":CHAN{n}:DISP 0" for n in self.channels if n not in inputs))
        for n in inputs:
            self._require(f":CHAN{n}:PROB", "1")
            self._require(f":CHAN{n}:COUP", "DC")
        self.set_span(-math.inf, math.inf)
        if self.settings.sync_channel is not None:
            self._set_span(self.settings.sync_channel, -_FIRST_SYNC_V, _FIRST_SYNC_V)
        # Only a record says for certain what rate and length the settings come to.
        _, (trace, *_) = self._record(self._set_time_base())
        self._timing = Timing(trace.rate_hz, len(trace.volts))
        return self._timing

    def set_span(self, low_v: float, high_v: float) -> Span:
        return self._set_span(self.settings.channel, low_v, high_v)

    def capture(self) -> Capture:
        timing = self._timing or self.configure()
        started_at_s, traces = self._record(timing.samples / timing.rate_hz)
        span = self._spans[self.settings.channel]
        is_as_set = self._read_span(self.settings.channel) == span
        if not is_as_set or any(Timing(t.rate_hz, len(t.volts)) != timing for t in traces):
            raise InstrumentError(
                f"{self.link.label} no longer has the range, rate or record length that it was "
                "given; leave its knobs alone while it is in use"
            )
        light, *sync = traces
        if sync and self._widen_sync(sync[0]):
            return self.capture()
        sync_volts = sync[0].volts if sync else None
        return Capture(
            light.volts, light.rate_hz, started_at_s, span, light.passes(span), sync_volts
        )

    @abstractmethod
    def _set_time_base(self) -> float:
        """Set the record's length and the form of its transfer; return its length in seconds."""

    @abstractmethod
    def _record(self, record_s: float) -> tuple[float, list[Trace]]:
        """Take a fresh single shot; return when it began, and each input's trace."""

    def _polls(self, record_s: float) -> Iterator[int]:
        """Count polls, pausing between them, and raise once the capture is overdue."""
        for count in range(math.ceil((_PATIENCE_S + 2 * record_s) / POLL_S)):
            yield count
            self.clock.sleep(POLL_S)
        raise InstrumentError(f"{self.link.label} did not finish its capture")

    def _preamble(self) -> Preamble:
        reply = self.link.query(":WAV:PRE?")
        if "," not in reply:
            # A DSO-X sometimes answers just +0 the first time.
            reply = self.link.query(":WAV:PRE?")
        try:
            preamble = Preamble(*map(float, reply.split(",")))
        except TypeError, ValueError:
            raise self.link.nonsense(":WAV:PRE?", reply) from None
        if not (preamble.xinc > 0 and preamble.yinc > 0 and np.isfinite(preamble).all()):
            raise InstrumentError(f"{self.link.label} gave an empty record")
        return preamble

    def _require(self, header: str, wanted: str) -> None:
        if wanted.isdigit():
            reply = f"{self.link.query_number(f'{header}?'):.15g}"
        else:
            reply = self.link.query(f"{header}?")
        if reply != wanted:
            raise InstrumentError(
                f"{self.link.label}: {header} was set to {wanted} but reads {reply[:40]!r}"
            )

    def _set_span(self, n: int, low_v: float, high_v: float) -> Span:
        needed_v = (high_v - low_v) / (2 * _HALF_SCREEN_DIVISIONS)
        *narrower, widest = self.SCALES_V
        # Fine scales allow little offset, so one that is wide enough may still not reach.
        for scale_v in [*(scale_v for scale_v in narrower if scale_v >= needed_v), widest]:
            middle_v = 0.0 if needed_v > widest else (low_v + high_v) / 2
            offset_v = 0.0 + self.OFFSET_SIGN * middle_v
            self.link.write(f":CHAN{n}:SCAL {scale_v:g}", f":CHAN{n}:OFFS {offset_v:.6g}")
            span = self._spans[n] = self._read_span(n)
            if span.low_v <= low_v and high_v <= span.high_v:
                break
        return span

    def _read_span(self, n: int) -> Span:
        scale_v = self.link.query_number(f":CHAN{n}:SCAL?")
        middle_v = self.OFFSET_SIGN * self.link.query_number(f":CHAN{n}:OFFS?")
        half_v = _HALF_SCREEN_DIVISIONS * scale_v
        return Span(middle_v - half_v, middle_v + half_v, scale_v / _STEPS_PER_DIVISION)

    def _widen_sync(self, trace: Trace) -> bool:
        """Widen the sync input if it clipped, and say whether that changed anything."""
        n = self.settings.sync_channel
        assert n is not None
        span = self._spans[n]
        return trace.passes(span) and self._set_span(n, 2 * span.low_v, 2 * span.high_v) != span
