"""The noise on a tone's amplitude: how large it is, and how to keep it from adding to the tone."""

import numpy as np
from numpy.typing import ArrayLike

from optics.arrays import Floats, Ints
from optics.flags import ReadingFlag

UNDER_NOISE_SIGMAS = 3.0

_SPUR = 8.0
"""A bin this many times the mean power is a line, not noise: noise gets there once in 3,000."""


def white_sigma(noise_v: ArrayLike, step_v: ArrayLike, samples: int) -> Floats:
    """Return the least possible sigma of an amplitude, given rms noise and the ADC's step."""
    return np.sqrt((np.square(noise_v) + np.square(step_v) / 12) * 2 / samples)


def flag_readings(rss: ArrayLike, sigma: ArrayLike) -> Ints:
    """Return the `UNDER_NOISE` bit of each reading."""
    is_dim = np.asarray(rss) <= UNDER_NOISE_SIGMAS * np.asarray(sigma)
    return np.where(is_dim, int(ReadingFlag.UNDER_NOISE), 0)


def floor_power(powers: Floats) -> Floats:
    """Return the mean power [...] of spectral bins [..., bins], leaving out stray lines."""
    middle = powers.shape[-1] // 2
    typical = np.partition(powers, middle)[..., middle, None] / np.log(2)
    is_noise = powers <= _SPUR * typical
    return np.asarray((powers * is_noise).sum(axis=-1) / is_noise.sum(axis=-1))


def debias(power: Floats, sigma: Floats, lines: Ints) -> tuple[Floats, Floats]:
    """Turn the summed power of each tone's lines into an amplitude and its sigma.

    `sigma` is the noise on each part of one line's phasor. The magnitude of a noisy phasor reads
    1.25 sigma in the dark and sigma^2 / 2A too high in the light. No function of it is unbiased
    everywhere; the one for single lines is within 0.3 sigma at worst, and 0.05 from 3 sigma up.
    """
    sigma = np.maximum(sigma, 1e-100)
    snr2 = power / sigma**2
    single = np.sqrt(snr2) - 0.5 / np.sqrt(snr2 + 1) - 1.6 * np.exp(-snr2 / 1.5)
    excess = snr2 - (2 * lines - 1)
    band = np.sign(excess) * np.sqrt(np.abs(excess))
    widening = np.sqrt(1 + (lines - 1) / np.maximum(excess, np.sqrt(lines)))
    return np.where(lines == 1, single, band) * sigma, widening * sigma


def staircase_variance(amplitudes_v: Floats, residual_rms_v: float, step_v: float) -> Floats:
    """Return each amplitude's variance from quantisation error that follows the tone itself.

    Noise of half a step, or other tones of several steps, dither that error away. This is the
    first term of the staircase's Fourier series, with Bessel functions replaced by their envelopes.
    """
    dither = max((residual_rms_v / step_v) ** 2 - 1 / 12, 0.0)
    turn = np.maximum(2 * np.pi * amplitudes_v / step_v, 1e-12)
    j0_squared = np.minimum(1.0, 1 / (np.pi * turn))
    j1_squared = np.minimum(turn**2 / 4, j0_squared)
    others = j0_squared.prod() / j0_squared
    return np.asarray(
        2 * (step_v / np.pi) ** 2 * j1_squared * others * np.exp(-4 * np.pi**2 * dither)
    )
