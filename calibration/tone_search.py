"""Find stated tones in somebody's recording: their true frequencies, and their shapes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from calibration.spectrum import Tone, amplitude_spectrum, fold
from drivers.daqs.role import Timing
from optics.arrays import Floats

REACH = 3e-3
"""How far, as a fraction, a tone may be from its stated frequency."""

_WINDOWS_IN_A_PIECE = 10
_MOST_PIECES = 32
_PADDING = 4
_FLOOR_BINS = 40
_STANDS_OUT = 4.0
_SQUARE_SHARE = 0.3
"""A receiver's bandwidth may leave only this much of a square's harmonics."""


def find_tones(samples: Floats, tones: Sequence[Tone], timing: Timing) -> list[Tone | None]:
    """Return each tone as it really is, or None where the recording does not hold it."""
    length = min(len(samples), _WINDOWS_IN_A_PIECE * timing.samples)
    starts = np.linspace(0, len(samples) - length, min(_MOST_PIECES, len(samples) // length))
    power = np.zeros(_PADDING * length // 2 + 1)
    for start in starts.astype(int):
        hz, piece = amplitude_spectrum(samples[start : start + length], timing.rate_hz, _PADDING)
        power += piece**2
    amplitude = np.sqrt(power)

    def peak(frequency_hz: float, reach_hz: float) -> tuple[float, float] | None:
        """Return the frequency and height of the line that stands out near a frequency."""
        centre = round(float(fold(frequency_hz, timing.rate_hz)) / hz[1])
        reach = round(reach_hz / hz[1]) + _PADDING
        low, high = max(centre - reach, 1), min(centre + reach + 1, len(hz) - 1)
        at = low + int(amplitude[low:high].argmax())
        around = _PADDING * _FLOOR_BINS
        floor = np.median(amplitude[max(low - around, 0) : high + around])
        left, top, right = amplitude[at - 1 : at + 2]
        if top <= max(left, right, _STANDS_OUT * floor, 1e-5 * amplitude.max()):
            return None
        return float(hz[1] * (at + (left - right) / (2 * (left - 2 * top + right)))), top

    found: list[Tone | None] = []
    for tone in tones:
        gaps_hz = [abs(t.frequency_hz - tone.frequency_hz) / 3 for t in tones if t is not tone]
        line = peak(tone.frequency_hz, min([REACH * tone.frequency_hz, *gaps_hz]))
        if line is None:
            found.append(None)
            continue
        is_square = all(
            (harmonic := peak(order * line[0], 0.0))
            and harmonic[1] * order > _SQUARE_SHARE * line[1]
            for order in (3, 5)
        )
        found.append(replace(tone, frequency_hz=line[0], shape="square" if is_square else "sine"))
    return found
