"""Keep the digitizer's range just wide enough for the light."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from calibration.demodulation import Levels
from calibration.noise import white_sigma
from drivers.daqs.role import Capture, Daq, Span
from optics.arrays import Floats

MARGIN = 1.5
"""The range that is asked for, over the signal's swing."""
WIDEST_V = 1000.0
"""Asking for this gives any digitizer's widest range."""

_MOST_CAPTURES = 5
_LEAST_SWING_V = 1e-6
_LOOSE = 2.6
"""Ranges go in steps of up to 2.5, so one this much wider than wanted has a better below it."""
_WORTH_A_RECAPTURE = 0.25
"""The share of a reading's variance that a second capture must remove."""


def wanted_span(low_v: ArrayLike, high_v: ArrayLike) -> tuple[Floats, Floats]:
    """Return the range to ask for, given a signal's extremes."""
    middle_v = np.add(low_v, high_v) / 2
    half_v = MARGIN * np.maximum(np.subtract(high_v, low_v), _LEAST_SWING_V) / 2
    return middle_v - half_v, middle_v + half_v


def headroom(capture: Capture) -> float:
    """Return the share of the range that lies between the signal and the nearer end."""
    span = capture.span
    spare_v = min(capture.volts.min() - span.low_v, span.high_v - capture.volts.max())
    return float(spare_v / (span.high_v - span.low_v))


def capture_in_range(daq: Daq, measure: Callable[[Capture], Levels]) -> tuple[Capture, Levels]:
    """Capture, again if it clipped or was coarse, and leave the range ready for the next point.

    The capture is clipped only when no range holds the signal.
    """
    kept: tuple[Capture, Levels] | None = None
    for attempt in range(_MOST_CAPTURES):
        capture = daq.capture()
        if capture.is_clipped:
            if _widen(daq, capture, is_last_resort=attempt > 0) == capture.span or kept:
                break
            continue
        kept = capture, measure(capture)
        span = follow(daq, capture)
        if not _is_coarse(capture, kept[1], span):
            break
    return kept or (capture, measure(capture))


def follow(daq: Daq, capture: Capture) -> Span:
    """Move the range if the next capture would fit it badly, and return the range now set."""
    span = capture.span
    if capture.is_clipped:
        return _widen(daq, capture, is_last_resort=False)
    # A sample stands for anything within half a step.
    low_v, high_v = wanted_span(
        capture.volts.min() - span.step_v / 2, capture.volts.max() + span.step_v / 2
    )
    is_loose = span.high_v - span.low_v > _LOOSE * (high_v - low_v)
    if is_loose or headroom(capture) < 0.08:
        return daq.set_span(float(low_v), float(high_v))
    return span


def _widen(daq: Daq, capture: Capture, is_last_resort: bool) -> Span:
    span = capture.span
    width_v = span.high_v - span.low_v
    is_pinned = np.ptp(capture.volts) < width_v / 20
    if is_last_resort or is_pinned:
        return daq.set_span(-WIDEST_V, WIDEST_V)
    middle_v = float(capture.volts.mean())
    return daq.set_span(middle_v - 1.5 * width_v, middle_v + 1.5 * width_v)


def _is_coarse(capture: Capture, levels: Levels, span: Span) -> bool:
    """Say whether a capture on another range would have much less noise."""
    samples = len(capture.volts)
    removed = (capture.span.step_v**2 - span.step_v**2) / (6 * samples)
    # On a range far too wide, sigma is mostly the steps' own error, so it is no yardstick.
    white = float(white_sigma(levels.residual_rms, 0.0, samples))
    return bool(removed > _WORTH_A_RECAPTURE * np.minimum(levels.sigma.min(), white) ** 2)
