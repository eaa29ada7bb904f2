"""Fingerprints as square grey images, with pixels from 0 to 1."""

from dataclasses import dataclass
from math import isqrt
from typing import Self

import numpy as np

from optics.arrays import Floats

_WHITE = 255
_CUBIC_A = -0.5


@dataclass
class Shades:
    """Scale all channels alike, from the lowest value in training to the highest."""

    low: float
    high: float

    @classmethod
    def of(cls, values: Floats) -> Self:
        return cls(float(values.min()), float(values.max()))

    def apply(self, values: Floats) -> Floats:
        return np.maximum(values - self.low, 0.0) / (self.high - self.low or 1.0)


def squares(pixels: Floats) -> Floats:
    """Lay rows [n, channels] into the smallest squares [n, side, side], padded with zeros."""
    side = isqrt(pixels.shape[1] - 1) + 1
    return np.pad(pixels, ((0, 0), (0, side**2 - pixels.shape[1]))).reshape(-1, side, side)


def doubled(images: Floats) -> Floats:
    """Enlarge images twofold by Keys's cubic convolution, repeating the edge pixels.

    The kernel has the paper's a = -0.5, where torch and OpenCV have -0.75.
    """
    side, a = images.shape[-1], _CUBIC_A
    sources = np.arange(-2, side + 2)
    x = np.abs((np.arange(2 * side)[:, None] - 0.5) / 2 - sources)
    near, far = (a + 2) * x**3 - (a + 3) * x**2 + 1, a * (x**3 - 5 * x**2 + 8 * x - 4)
    weights = np.select([x <= 1, x < 2], [near, far]) @ np.eye(side)[sources.clip(0, side - 1)]
    return np.maximum(weights @ images @ weights.T, 0.0)


def spectra(images: Floats) -> Floats:
    """Return the centred log magnitude of each image's 2-D FFT; a white image peaks at 1."""
    magnitude = np.abs(np.fft.fftshift(np.fft.fft2(images), axes=(-2, -1)))
    return np.log1p(_WHITE * magnitude) / np.log1p(_WHITE * images.shape[-1] ** 2)
