"""What training rows say about a receiver: its unit, its floor, and the meaning of NaN."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from estimators.readings import MissingInputError, Readings
from optics.arrays import Bools, Floats
from optics.flags import ReadingFlag

_NEPERS_PER_DB = np.log(10) / 10
_UNTRUSTED = int(ReadingFlag.CLIPPED | ReadingFlag.INTERFERENCE)
_PLAUSIBLE = np.log(10)
"""A reading this far outside an LED's training range is a blocked LED or a glitch."""


@dataclass
class Levels:
    """Turn RSS into the natural log of power, for the LEDs that training heard."""

    is_decibel: bool
    is_nan_weak: bool
    """Whether NaN means too weak to hear, rather than a reading lost at random."""
    floor: float
    """In the RSS's own unit: nothing at or under it tells one weak signal from another."""
    is_live: Bools
    """[LEDs]: heard in training."""
    log_range: Floats
    """[2, live LEDs]: the lowest and the highest log power in training."""

    @classmethod
    def of(cls, readings: Readings, room_xyz_m: Floats) -> Self:
        rss = readings.rss
        heard = rss[~np.isnan(rss)]
        is_decibel = are_decibels(rss)
        if not (is_decibel or (heard > 0).any()):
            raise MissingInputError("this method needs rss, and these data hold no signal")
        is_live = ~np.isnan(rss).all(axis=0)
        is_nan_weak = is_decibel or _is_nan_weak(rss[:, is_live], room_xyz_m)
        if is_decibel:
            floor = float(heard.min()) - (1.0 if heard.size < rss.size else 0.0)
        else:
            floor = _linear_floor(heard, readings.noise, is_nan_weak)
        levels = cls(is_decibel, is_nan_weak, float(floor), is_live, np.empty(0))
        log_power = levels.log_power(rss)
        levels.log_range = np.array([np.nanmin(log_power, axis=0), np.nanmax(log_power, axis=0)])
        return levels

    @property
    def log_floor(self) -> float:
        return float(self.floor * _NEPERS_PER_DB if self.is_decibel else np.log(self.floor))

    def log_power(self, rss: Floats) -> Floats:
        """Map [n, LEDs] to [n, live LEDs], floored; NaN is left only for a lost reading."""
        floored = (np.fmax if self.is_nan_weak else np.maximum)(rss[:, self.is_live], self.floor)
        return floored * _NEPERS_PER_DB if self.is_decibel else np.log(floored)

    def rss(self, log_power: Floats) -> Floats:
        """Return log power to the RSS's own unit."""
        return log_power / _NEPERS_PER_DB if self.is_decibel else np.exp(log_power)

    def screen(self, readings: Readings) -> tuple[Floats, Bools]:
        """Return log power [n, live LEDs], and which of it is clipped, jammed or implausible."""
        log_power = self.log_power(readings.rss)
        low, high = self.log_range[0] - _PLAUSIBLE, self.log_range[1] + _PLAUSIBLE
        plausible = np.minimum(log_power, high)
        is_suspect = log_power > high
        if not self.is_decibel:  # A radio signal fades to nothing wherever a body is in the way.
            is_suspect |= log_power < low
        if readings.flags is not None:
            is_suspect |= (readings.flags[:, self.is_live] & _UNTRUSTED) > 0
        return plausible, is_suspect


def are_decibels(rss: Floats) -> bool:
    """Say whether readings are levels such as dBm, which are nearly all negative."""
    return bool(np.count_nonzero(rss < 0) > 9 * np.count_nonzero(rss >= 0))


def _linear_floor(heard: Floats, noise: Floats | None, is_nan_weak: bool) -> float:
    positive, negative = heard[heard > 0], heard[heard < 0]
    lowest = positive.min()
    if negative.size:  # Only noise makes a reading negative, so those show its size.
        floor = np.sqrt(np.mean(negative**2))
    elif positive.size < heard.size or is_nan_weak:
        floor = lowest / 2
    elif np.count_nonzero(heard == lowest) > max(8, 0.02 * heard.size):
        floor = lowest
    else:
        floor = lowest / 100  # Never reached, so a zero later on stands out as implausible.
    if noise is not None and np.isfinite(noise).any():
        floor = max(floor, np.nanmedian(noise))
    return float(max(floor, 1e-6 * np.median(positive)))


def _is_nan_weak(rss: Floats, room_xyz_m: Floats) -> bool:
    """Say whether an LED is, as a rule, dim next to the places where it is missing."""
    is_missing = np.isnan(rss)
    if np.count_nonzero(is_missing) < 5:
        return False
    from scipy.spatial import KDTree

    beside = []
    for column, is_gap in zip(rss.T, is_missing.T, strict=True):
        if is_gap.any():
            _, nearest = KDTree(room_xyz_m[~is_gap]).query(room_xyz_m[is_gap])
            heard = column[~is_gap]
            beside.append(heard[nearest] <= np.median(heard))
    is_dim = np.concatenate(beside)
    # By chance half are dim: ask for two standard errors more, and for a clear majority.
    return bool(is_dim.mean() > max(0.7, 0.5 + 1 / np.sqrt(is_dim.size)))
