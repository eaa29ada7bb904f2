"""How an LED's intensity varies with direction.

Directions are unit vectors [..., 3] in the LED's own axes, which are the room's when it is not
tilted: it shines along -z. Intensities are relative, about 1 in the middle of the beam.
"""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from optics.arrays import Floats

_RINGS = 4
_LOBES = 4


class Pattern(Protocol):
    def intensity(self, direction: Floats) -> Floats: ...


@dataclass(frozen=True)
class Beam:
    """A Lambertian beam, with the rings and lobes of real optics and the shade of a housing."""

    order: float = 1.0
    rings: tuple[float, ...] = ()
    """Log intensity gains `rings[k] (cos((k + 1) 2 theta) - 1)`."""
    lobes: tuple[complex, ...] = ()
    """Log intensity gains the real part of `lobes[k] (sin(theta) exp(i phi))^(k + 1)`."""
    cutoff_deg: float = 90.0
    """Where the housing's rim has taken half of the light."""

    @classmethod
    def uneven(
        cls, rng: np.random.Generator, unevenness: float, order: float, cutoff_deg: float
    ) -> Self:
        """Draw a beam that strays from Lambert's law by about this fraction."""
        rings = unevenness * rng.standard_normal(_RINGS) / np.arange(1, _RINGS + 1)
        lobes = unevenness * (rng.standard_normal(_LOBES) + 1j * rng.standard_normal(_LOBES)) / 2
        return cls(order, tuple(rings.tolist()), tuple(lobes.tolist()), cutoff_deg)

    def intensity(self, direction: Floats) -> Floats:
        cosine = np.maximum(-direction[..., 2], 0.0)
        across = direction[..., 0] + 1j * direction[..., 1]
        double = 2 * cosine * cosine - 1
        log_gain = np.zeros_like(cosine)
        previous, wave = np.ones_like(cosine), double
        for ring in self.rings:
            log_gain += ring * (wave - 1)
            previous, wave = wave, 2 * double * wave - previous
        lobes = np.zeros_like(across)
        for lobe in reversed(self.lobes):
            lobes = (lobes + lobe) * across
        open_part = np.square(cosine * cosine)
        rim = max(np.cos(np.radians(self.cutoff_deg)) ** 4, 1e-30)
        return cosine**self.order * np.exp(log_gain + lobes.real) * open_part / (open_part + rim)
