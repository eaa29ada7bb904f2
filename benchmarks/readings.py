"""Demodulation beside its peers, on synthetic captures: bias, noise and time.

Each capture has a 100 ppm clock error, 40 dB between neighbouring tones, 2% distortion and mains
flicker. The peers are SciPy's flat-top periodogram, and a sine fit that is told the true tones.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import signal

from benchmarks.figure import Figure, best_time_s
from calibration.demodulation import Demodulator
from calibration.reading_settings import ReadingSettings
from calibration.tones import plan_tones
from drivers.daqs.role import Timing
from drivers.generators.settings import Led
from optics.arrays import Floats

TIMING = Timing(100e3, 12_000)
CLOCK_ERROR = 1e-4
NOISE_V = 0.005
CAPTURES = 1000
TIMED_CAPTURES = 20

Reader = Callable[[Floats], Floats]

_TIME_S = np.arange(TIMING.samples) / TIMING.rate_hz


def run() -> Iterator[Figure]:
    for count in (5, 36):
        yield from _compare(count)


def _compare(count: int) -> Iterator[Figure]:
    leds = [
        Led(name=f"L{n}", position=(0, 0, 1), generator=f"g{n}", channel=1) for n in range(count)
    ]
    plan = partial(plan_tones, leds, ReadingSettings(), TIMING)
    tones = sorted(plan().tones, key=lambda tone: tone.frequency_hz)
    stated_hz = np.array([tone.frequency_hz for tone in tones])
    true_hz = stated_hz * (1 + CLOCK_ERROR * (-1) ** (np.arange(count) // 2))
    amplitudes, rng = np.where(np.arange(count) % 2, 0.01, 1.0), np.random.default_rng(0)
    clean = [_capture(true_hz, amplitudes, rng) for _ in range(TIMED_CAPTURES)]
    noisy = [
        clean[n % len(clean)] + NOISE_V * rng.standard_normal(TIMING.samples)
        for n in range(CAPTURES)
    ]
    limit_v = NOISE_V * (2 / TIMING.samples) ** 0.5

    def bias_percent(read: Reader) -> float:
        return 100 * float(np.abs([read(volts) / amplitudes - 1 for volts in clean]).max())

    def noise_ratio(read: Reader) -> float:
        return float(np.sqrt(np.mean([(read(v) - amplitudes) ** 2 for v in noisy])) / limit_v)

    def time_ms(read: Reader) -> float:
        seconds = best_time_s(lambda: [read(volts) for volts in noisy[:TIMED_CAPTURES]])
        return 1e3 * seconds / TIMED_CAPTURES

    demodulator = Demodulator(tones, TIMING)

    def ours(volts: Floats) -> Floats:
        return demodulator.demodulate(volts).rss

    flat_top, fit = partial(_flat_top, stated_hz), partial(_sine_fit, true_hz)
    name = f"{count} LEDs"
    yield Figure(
        f"{name}: worst bias",
        bias_percent(ours),
        "%",
        at_most=0.1,
        beside=f"periodogram {bias_percent(flat_top):.2g}; sine fit {bias_percent(fit):.2g}",
    )
    yield Figure(
        f"{name}: noise over the limit",
        noise_ratio(ours),
        "x",
        at_most=1.1,
        beside=f"periodogram {noise_ratio(flat_top):.2f}",
    )
    ours_ms, fit_ms, flat_top_ms = map(time_ms, (ours, fit, flat_top))
    yield Figure(
        f"{name}: demodulating 12,000 samples",
        ours_ms,
        "ms",
        beside=f"periodogram {flat_top_ms:.2f}; sine fit {fit_ms:.1f}, or "
        f"{time_ms(_prepared_sine_fit(true_hz)):.2f} if prepared for clocks that never move",
    )
    yield Figure(f"{name}: speed over the sine fit", fit_ms / ours_ms, "x", at_least=2.0)
    yield Figure(f"{name}: planning the tones", 1e3 * best_time_s(plan), "ms")


def _capture(tones_hz: Floats, amplitudes: Floats, rng: np.random.Generator) -> Floats:
    phases = 2 * np.pi * (np.outer(_TIME_S, tones_hz) + rng.random(len(tones_hz)))
    flicker = 0.05 * np.sin(2 * np.pi * (100.1 * _TIME_S + rng.random()))
    return np.asarray((np.sin(phases) + 0.02 * np.cos(2 * phases)) @ amplitudes + flicker + 1.0)


def _flat_top(tones_hz: Floats, volts: Floats) -> Floats:
    """Read peaks off SciPy's periodogram, as a spectrum analyser would."""
    hz, power = signal.periodogram(volts, TIMING.rate_hz, "flattop", scaling="spectrum")
    return np.asarray(np.sqrt(2 * power[np.round(tones_hz / hz[1]).astype(int)]))


def _design(tones_hz: Floats) -> Floats:
    """Return cosines, then sines, of the tones, their second harmonics, flicker and the level."""
    phases = 2 * np.pi * np.outer(_TIME_S, [*tones_hz, *2 * tones_hz, 100.0])
    return np.hstack([np.cos(phases), np.sin(phases), np.ones((TIMING.samples, 1))])


def _amplitudes(parts: Floats, count: int) -> Floats:
    return np.asarray(np.hypot(*parts[:-1].reshape(2, -1))[:count])


def _sine_fit(tones_hz: Floats, volts: Floats) -> Floats:
    """Fit sines of known frequency by least squares: the peer that is as quiet as ours."""
    design = _design(tones_hz)
    return _amplitudes(np.linalg.solve(design.T @ design, volts @ design), len(tones_hz))


def _prepared_sine_fit(tones_hz: Floats) -> Reader:
    """Invert that fit once, outside the timing. It gives no sigma and follows no clock."""
    design = _design(tones_hz)
    inverse = np.linalg.solve(design.T @ design, design.T)
    return lambda volts: _amplitudes(inverse @ volts, len(tones_hz))
