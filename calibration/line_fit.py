"""Least squares for sinusoids of known frequency, without ever forming the design matrix.

Time t runs from -1 to 1 across the capture. A line is Re[(phasor + slope t) exp(i w n)], with n
counted from the middle sample; a slope takes up a small frequency error or a change of amplitude.
About that middle, even and odd functions are orthogonal, so they are solved apart, and their inner
products are Dirichlet kernels. The samples are folded into a square so that the one pass over them
is a matrix product.
"""

import math
from dataclasses import dataclass

import numpy as np

from optics.arrays import Complexes, Floats


@dataclass(frozen=True)
class Solution:
    phasors: Complexes
    slopes: Complexes
    residual: Floats


class LineFit:
    """A fit that is prepared once and used on many captures.

    `cycles` [lines] is in cycles a sample. The first lines also have slopes. `ridge` holds a
    penalty for each line and then each slope, relative to its own weight in the fit.
    """

    def __init__(self, cycles: Floats, ridge: Floats, samples: int) -> None:
        self._samples, self._lines = samples, len(cycles)
        self._sloped = len(ridge) - len(cycles)
        omega = 2 * np.pi * cycles
        width = math.isqrt(samples - 1) + 1
        column = np.arange(width)[:, None]
        row = np.arange(0, samples, width)[:, None] - (samples - 1) / 2
        across = np.exp(-1j * column * omega)
        self._across = np.hstack([across, across[:, : self._sloped] * column * 2 / samples]).view(
            float
        )
        self._down = np.exp(-1j * row * omega)
        self._row_time = row * 2 / samples
        self._even, self._odd = _inverse_grams(omega, self._sloped, ridge, samples)
        variances = (np.diag(self._even) + np.diag(self._odd)) * samples / 4
        self.phasor_inflation = variances[: self._lines]
        """Each phasor's noise variance over that of a lone line's phasor."""
        self.slope_inflation = variances[self._lines :]

    def solve(self, signal: Floats) -> Solution:
        lines, sloped = self._lines, self._sloped
        folded = np.zeros((len(self._down), len(self._across)))
        folded.ravel()[: self._samples] = signal
        rows = (folded @ self._across).view(complex)
        plain = np.einsum("rl,rl->l", rows[:, :lines], self._down)
        timed_rows = rows[:, lines:] + rows[:, :sloped] * self._row_time
        timed = np.einsum("rl,rl->l", timed_rows, self._down[:, :sloped])
        even = self._even @ np.concatenate([plain.real, timed.imag])
        odd = self._odd @ np.concatenate([plain.imag, timed.real])
        phasors, slopes = even[:lines] + 1j * odd[:lines], odd[lines:] + 1j * even[lines:]

        up = self._down.conj()
        rows[:, :lines] = up * phasors
        rows[:, lines:] = up[:, :sloped] * slopes
        rows[:, :sloped] += rows[:, lines:] * self._row_time
        folded -= rows.view(float) @ self._across.T
        return Solution(phasors, slopes, folded.ravel()[: self._samples])


def _inverse_grams(omega: Floats, sloped: int, ridge: Floats, samples: int) -> list[Floats]:
    """Invert the normal matrices of [cos, -t sin] and of [-sin, t cos]."""
    below = _moments(omega[:, None] - omega, samples)
    above = _moments(omega[:, None] + omega, samples)
    inverses = []
    for sign in (1, -1):
        plain = below[0] + sign * above[0]
        mixed = (sign * below[1] - above[1])[:, :sloped]
        timed = (below[2] - sign * above[2])[:sloped, :sloped]
        gram = (np.block([[plain, mixed], [mixed.T, timed]]) + np.diag(ridge * samples)) / 2
        inverses.append(np.linalg.inv(gram))
    return inverses


def _moments(omega: Floats, samples: int) -> tuple[Floats, Floats, Floats]:
    """Return the sums of cos(w n), t sin(w n) and t^2 cos(w n) over a capture."""
    turns = np.round(omega / (2 * np.pi))
    half = omega / 2 - np.pi * turns
    sign = 1 - 2 * (turns * (samples - 1) % 2)
    is_tiny = np.abs(half) * samples < 1e-3
    sine, cosine = np.where(is_tiny, 1.0, np.sin(half)), np.cos(half)
    spread = 1 - samples**-2.0
    zeroth = np.sin(samples * half) / sine
    first = (zeroth * cosine / samples - np.cos(samples * half)) / sine
    second = spread * zeroth - 2 * first * cosine / (sine * samples)
    limit = samples * spread / 3
    return (
        sign * np.where(is_tiny, samples - limit * (half * samples) ** 2 / 2, zeroth),
        sign * np.where(is_tiny, limit * half * samples, first),
        sign * np.where(is_tiny, limit, second),
    )
