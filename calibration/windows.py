"""Demodulate a long, gapless recording window by window."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from calibration import clashes
from calibration.demodulation import Demodulator
from calibration.harmonics import without_harmonics
from calibration.spectrum import Tone
from calibration.tone_search import REACH, find_tones
from calibration.tones import MAX_SAMPLES, MIN_SAMPLES
from drivers.daqs.role import Timing
from optics.arrays import Bools, Floats, Ints
from optics.errors import InputError

_SHORTEST_WINDOW_S = 0.1
_SAMPLES_PER_TONE = 64
_FEWEST_WINDOWS_FOR_HARMONICS = 10
_FEWEST_CLIPPED = 10
_PILE_UP = 4


@dataclass(frozen=True)
class Windowed:
    """Arrays are [windows, tones]."""

    rss: Floats
    sigma: Floats
    flags: Ints
    tones: list[Tone]
    """As they were found in the recording."""
    warnings: list[str]


def window_timing(tones: Sequence[Tone], rate_hz: float, window_s: float | None) -> Timing:
    """Return a window. By default it is the fewest tenths of a second that keep tones apart."""
    samples = rate_hz * (window_s or _default_window_s([t.frequency_hz for t in tones], rate_hz))
    if not MIN_SAMPLES <= samples <= MAX_SAMPLES:
        raise InputError(
            f"a window would hold {samples:,.9g} samples, outside {MIN_SAMPLES} to "
            f"{MAX_SAMPLES:,}; change --window"
        )
    return Timing(rate_hz, round(samples))


def _default_window_s(tones_hz: Sequence[float], rate_hz: float) -> float:
    gaps_hz = np.diff(np.unique([0.0, *tones_hz]))
    needed_s = max(
        clashes.TONE_GAP_BINS / gaps_hz.min(), _SAMPLES_PER_TONE * len(tones_hz) / rate_hz
    )
    return round(_SHORTEST_WINDOW_S * float(np.ceil(needed_s / _SHORTEST_WINDOW_S - 1e-9)), 6)


def demodulate_windows(
    samples: Floats, starts: Ints, stated: Sequence[Tone], timing: Timing, mains_hz: float
) -> Windowed:
    """Measure the windows of `timing.samples` that begin at `starts`.

    The recording exists, so a clash is named and worked round, unless no reading could be right.
    """
    found = clashes.find_clashes(stated, timing, mains_hz)
    if fatal := [clash for clash in found if clash.is_fatal and clash.kind == "tone"]:
        raise InputError(
            f"{'; '.join(clashes.summarise(fatal))}; check the tones, --rate and --window"
        )
    tones, warnings = _as_found(samples, stated, timing)
    shaped = [replace(given, shape=tone.shape) for given, tone in zip(stated, tones, strict=True)]
    found = clashes.find_clashes(shaped, timing, mains_hz)
    warnings += clashes.summarise(found)

    is_clipped, fitted = _at_rails(samples), tones
    is_long = len(samples) >= _FEWEST_WINDOWS_FOR_HARMONICS * timing.samples
    has_squares = any(tone.shape == "square" for tone in tones)
    if is_long and has_squares and any(clash.kind == "harmonic" for clash in found):
        samples = without_harmonics(samples, tones, timing)
        fitted = [replace(tone, shape="sine") for tone in tones]
        warnings.append("the odd harmonics of the square tones were measured and subtracted")
    demodulator = Demodulator(fitted, timing, mains_hz)
    rss, sigma = np.empty((2, len(starts), len(tones)))
    flags = np.empty(rss.shape, dtype=np.int32)
    for row, start in enumerate(starts):
        window = slice(start, start + timing.samples)
        levels = demodulator.demodulate(samples[window], is_clipped=bool(is_clipped[window].any()))
        rss[row], sigma[row], flags[row] = levels.rss, levels.sigma, levels.flags
    return Windowed(rss, sigma, flags, tones, warnings)


def _as_found(
    samples: Floats, stated: Sequence[Tone], timing: Timing
) -> tuple[list[Tone], list[str]]:
    found = find_tones(samples, stated, timing)
    pairs = list(zip(stated, found, strict=True))
    missing = [f"{given.name} ({given.frequency_hz:g} Hz)" for given, tone in pairs if not tone]
    absence = f"the waveform has no tone within {REACH:.1%} of {', '.join(missing)}"
    if 2 * len(missing) > len(stated):
        raise InputError(f"{absence}; check --rate and the tones")
    return [tone or given for given, tone in pairs], [absence] if missing else []


def _at_rails(samples: Floats) -> Bools:
    """Mark the samples at an extreme where they pile up, as they do at the end of a range."""
    is_marked = np.zeros(len(samples), dtype=bool)
    for signed in (samples, -samples):
        is_top = signed == signed.max()
        if (count := int(is_top.sum())) < _FEWEST_CLIPPED or is_top.all():
            continue
        rest = signed[~is_top]
        next_highest = np.partition(rest, -min(count, len(rest)))[-count:]
        if count > _PILE_UP * np.unique(next_highest, return_counts=True)[1].max():
            is_marked |= is_top
    return is_marked
