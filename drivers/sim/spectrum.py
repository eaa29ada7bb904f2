"""Periodic signals as spectral lines, which sample at any rate without numerical aliasing."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from drivers.sim.stage import Output
from optics.arrays import Complexes, Floats, Ints

_HARMONICS = 100
_MODULATED_HARMONICS = 15
_PHASES = 256
_FAINTEST = 2e-6
"""Lines weaker than this share of the strongest are left out."""
_ROLL_OFF_ORDER = 6


@dataclass(frozen=True)
class Lines:
    """The real part of the sum of `amplitude exp(i (harmonic carrier + sideband modulation))`."""

    harmonic: Ints
    sideband: Ints
    amplitude: Complexes

    @property
    def mean(self) -> float:
        return float(self.amplitude[(self.harmonic == 0) & (self.sideband == 0)].real.sum())

    @property
    def fundamental(self) -> float:
        """The amplitude of the sine that has the power of the tone and its sidebands."""
        return float(np.linalg.norm(self.amplitude[self.harmonic == 1]))


def lines_of(output: Output, response: Callable[[Floats], Floats]) -> Lines:
    """Analyse what a device with no memory makes of a generator's open-circuit volts."""
    modulation = output.modulation
    harmonic = np.arange(1 + (_MODULATED_HARMONICS if modulation else _HARMONICS))[:, None]
    depth = modulation.depth if modulation and modulation.kind == "am" else 0.0
    is_fm = modulation and modulation.kind == "fm"
    index = modulation.deviation_hz / modulation.rate_hz if modulation and is_fm else 0.0
    steps = 2 * math.ceil(index * _MODULATED_HARMONICS) + 64 if modulation else 1
    wave = np.sin(2 * np.pi * np.arange(steps) / steps)
    swing_v = output.amplitude_vpp / 2 * (1 + depth * wave) * (output.shape != "dc")
    if output.shape == "square":
        high, low = response(output.offset_v + swing_v), response(output.offset_v - swing_v)
        pulse = np.sinc(harmonic * output.duty) * np.exp(-1j * np.pi * harmonic * output.duty)
        series = (high - low) * output.duty * pulse + low * (harmonic == 0)
    else:
        carrier = np.sin(2 * np.pi * np.arange(_PHASES) / _PHASES)[:, None]
        period = response(output.offset_v + swing_v * carrier)
        series = np.fft.rfft(period, axis=0, norm="forward")[: len(harmonic)]
    series = series * np.where(harmonic, 2, 1) * np.exp(1j * harmonic * index * wave)
    amplitude = np.fft.fft(series, axis=1, norm="forward")
    rows, columns = np.nonzero(np.abs(amplitude) > _FAINTEST * np.abs(amplitude).max())
    return Lines(rows, (columns + steps // 2) % steps - steps // 2, amplitude[rows, columns])


def block_length(samples: int) -> int:
    """Return how many samples `synthesize` puts in a block."""
    return math.isqrt(samples) + 1


def synthesize(cycles_per_sample: Floats, amplitude: Complexes, samples: int) -> Floats:
    """Sample the sum of some lines, behind an anti-alias filter with its corner at the sample rate.

    `amplitude` is [1, lines] if steady. Otherwise it is [blocks + 1, lines], at the start of each
    block and the end of the last. A line's phasor is that of its block times that of its place in
    the block, so the sum is a matrix product.
    """
    length = block_length(samples)
    response = (1 + cycles_per_sample ** (2 * _ROLL_OFF_ORDER)) ** -0.5
    within = _powers(np.exp(2j * np.pi * cycles_per_sample), length).conj().view(float).T
    starts = _powers(np.exp(2j * np.pi * length * cycles_per_sample), math.ceil(samples / length))
    starts *= response
    blocks = np.multiply(starts, amplitude[: len(starts)], order="C").view(float) @ within
    if len(amplitude) > 1:
        slopes = np.multiply(starts, np.diff(amplitude, axis=0), order="C").view(float) @ within
        blocks += slopes * (np.arange(length) / length)
    return blocks.ravel()[:samples]


def _powers(base: Complexes, count: int) -> Complexes:
    factors = np.tile(base, (count, 1))
    factors[0] = 1.0
    return np.cumprod(factors, axis=0)
