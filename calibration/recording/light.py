"""One reading after another, each with the time at which its light was captured."""

import math
from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from calibration import spans
from calibration.demodulation import Levels
from calibration.meter import ToneMeter
from calibration.reading import Meter, Reading
from drivers.clock import Clock
from drivers.daqs.role import Capture, Daq

_ROOM_TO_GROW = 4.0
"""A card's range over the signal: two bits of its sixteen buy a stream that is seldom broken."""
_LEAST_HEADROOM = 0.1
_LARGEST_CLOCK_ERROR = 2e-4
_SETTLING_S = 1.0


def is_gapless(driver: type[Daq]) -> bool:
    return driver.stream is not Daq.stream


def stream_light(meter: Meter, clock: Clock) -> Generator[Reading | None]:
    """Yield after every capture, so that other instruments get their turn; None is no reading."""
    if not isinstance(meter, ToneMeter):
        while True:
            yield meter.read()
    daq = meter.daq
    taken: list[tuple[Capture, Levels]] = []
    try:
        for capture in _gapless(daq, clock) if is_gapless(type(daq)) else _triggered(daq):
            taken = [] if capture is None else [*taken, (capture, meter.measure(capture))]
            if len(taken) < meter.settings.captures:
                yield None
            else:
                yield meter.merge(taken)
                taken = []
    finally:
        if is_gapless(type(daq)):
            daq.make_safe()


def _triggered(daq: Daq) -> Iterator[Capture | None]:
    """Follow the light with the range. A clipped capture is kept only if no range would do."""
    while True:
        capture = daq.capture()
        span = spans.follow(daq, capture)
        yield None if capture.is_clipped and span != capture.span else capture


def _gapless(daq: Daq, clock: Clock) -> Iterator[Capture | None]:
    """Break the stream only to widen its range."""
    widest = daq.set_span(-spans.WIDEST_V, spans.WIDEST_V)
    capture = daq.capture()
    while True:
        reach_v = _ROOM_TO_GROW * float(np.abs(capture.volts).max())
        is_widest = daq.set_span(-reach_v, reach_v) == widest
        for capture in on_our_clock(daq.stream(), clock):
            yield None if capture.is_clipped and not is_widest else capture
            if not is_widest and spans.headroom(capture) < _LEAST_HEADROOM:
                break


def on_our_clock(captures: Iterator[Capture], clock: Clock) -> Iterator[Capture]:
    """Take out the drift of a card's sample clock, which at 50 ppm is 0.18 s an hour.

    Captures may be fetched late but never early, so their least delay shows the drift.
    """
    least_s = usual_s = math.inf
    streamed_s = 0.0
    for capture in captures:
        length_s = len(capture.volts) / capture.rate_hz
        delay_s = clock.now() - capture.started_at_s
        least_s = min(delay_s, least_s + _LARGEST_CLOCK_ERROR * length_s)
        if streamed_s < _SETTLING_S:
            usual_s = least_s
        streamed_s += length_s
        limit_s = _LARGEST_CLOCK_ERROR * streamed_s
        yield replace(capture, started_at_s=capture.started_at_s + max(least_s - usual_s, -limit_s))
