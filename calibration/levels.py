"""Averaged light at one pose, and whether two such looks agree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from calibration.reading import Reading
from optics.arrays import Bools, Floats, Ints
from optics.flags import ReadingFlag

_SIGMAS = 5.0
_UNTRUSTED = ReadingFlag.CLIPPED | ReadingFlag.INTERFERENCE


@dataclass(frozen=True)
class Level:
    """Arrays are [LEDs]."""

    time_s: float
    rss: Floats
    sigma: Floats
    flags: Ints

    @classmethod
    def of(cls, *readings: Reading) -> Self:
        return cls(
            float(np.mean([reading.time_s for reading in readings])),
            np.mean([reading.rss for reading in readings], axis=0),
            np.linalg.norm([reading.sigma for reading in readings], axis=0) / len(readings),
            np.bitwise_or.reduce([reading.flags for reading in readings]),
        )

    def towards(self, later: Self, time_s: float) -> Self:
        """Interpolate to a time between this level and a later one."""
        share = (time_s - self.time_s) / (later.time_s - self.time_s)
        return replace(self, time_s=time_s, rss=self.rss + share * (later.rss - self.rss))

    @property
    def is_heard(self) -> Bools:
        return self.rss > _SIGMAS * self.sigma

    def carried(self, then: Self, now: Self) -> Self:
        """Apply the change between two levels of another pose, and take on their noise."""
        shares = [each.sigma / each._scale for each in (then, now)]
        sigma = np.linalg.norm([self.sigma, *(self.rss * share for share in shares)], axis=0)
        return replace(self, rss=self.rss * (1 + then.change(now)), sigma=sigma)

    @property
    def _scale(self) -> Floats:
        return np.fmax(np.fmax(np.abs(self.rss), _SIGMAS * self.sigma), np.finfo(float).tiny)

    @property
    def is_trusted(self) -> Bools:
        return np.isfinite(self.rss) & (self.sigma > 0) & (self.flags & _UNTRUSTED == 0)

    def excess(self, other: Self, leeway: Floats | float) -> Floats:
        """Return how far each LED differs, in sigmas, beyond a share of its strength."""
        gap = np.abs(other.rss - self.rss) - leeway * np.abs(self.rss)
        excess = np.zeros(len(gap))
        is_compared = self.is_trusted & other.is_trusted & (gap > 0)
        return np.divide(gap, np.hypot(self.sigma, other.sigma), out=excess, where=is_compared)

    def agrees(self, other: Self, leeway: Floats | float) -> bool:
        """Test the differences together, since a shift in position changes every LED a little."""
        leds = len(self.rss)
        return bool(
            np.square(self.excess(other, leeway)).sum() < leds + _SIGMAS * (2 * leds) ** 0.5
        )

    def change(self, later: Self) -> Floats:
        """Return each LED's change as a share of its strength, or of its noise if that is more."""
        is_compared = self.is_trusted & later.is_trusted
        return np.where(is_compared, (later.rss - self.rss) / self._scale, 0.0)


def relative_series(levels: Sequence[Level]) -> tuple[Floats, Floats, Floats]:
    """Return times [n], changes from each LED's mean as shares [n, LEDs], and their weights.

    A weight is one over the variance; it is zero where an LED was unheard or spoilt.
    """
    is_trusted = np.array([level.is_trusted for level in levels])
    rss = np.where(is_trusted, [level.rss for level in levels], 0.0)
    sigma = np.where(is_trusted, [level.sigma for level in levels], np.inf)
    mean = rss.sum(axis=0) / np.maximum(is_trusted.sum(axis=0), 1)
    is_used = mean > _SIGMAS * sigma
    shares = np.divide(rss, mean, out=np.ones_like(rss), where=is_used) - 1
    weights = np.where(is_used, np.square(mean / sigma), 0.0)
    return np.array([level.time_s for level in levels]), shares, weights
