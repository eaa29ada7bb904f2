"""Training rows as the fit sees them, and what they show about the receiver."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from estimators.readings import Readings
from optics.arrays import Bools, Floats, Ints
from optics.flags import ReadingFlag
from optics.pose import rotation_matrix

_UNTRUSTED = int(ReadingFlag.CLIPPED | ReadingFlag.INTERFERENCE)


@dataclass(frozen=True)
class Receiver:
    """How the receiver reports light that it cannot measure, in the data's own unit."""

    floor: float = -np.inf
    """A reading of exactly this means "at most this"."""
    ceiling: float = np.inf
    """A reading of this or more is clipped."""
    is_nan_faint: bool = False
    """Whether NaN means "at most the floor", and not "no reading"."""

    @classmethod
    def of(cls, rss: Floats, distance_m: Floats) -> Self:
        """Infer it from readings and their distances from the LEDs, both [n, LEDs]."""
        is_heard = ~np.isnan(rss)
        values, counts = np.unique(rss[is_heard], return_counts=True)
        piles_up = counts >= max(3, 2 * int(counts[1:-1].max(initial=0)) + 1, 0.002 * rss.size)
        floor = values[0] if piles_up[0] and len(values) > 2 else -np.inf
        ceiling = values[-1] if piles_up[-1] and len(values) > 2 else np.inf
        is_nan_faint = _is_nan_faint(rss, distance_m)
        return cls(float(values[0] if is_nan_faint else floor), float(ceiling), is_nan_faint)

    def with_faint(self, rss: Floats) -> Floats:
        """Put the floor where NaN means too faint to hear, unless a row heard nothing at all."""
        if not self.is_nan_faint:
            return rss
        is_nan = np.isnan(rss)
        return np.where(is_nan & ~is_nan.all(axis=1, keepdims=True), self.floor, rss)


def _is_nan_faint(rss: Floats, distance_m: Floats) -> bool:
    """Say whether the NaNs lie farther from their LEDs than chance would put them."""
    is_nan = np.isnan(rss)
    is_nan &= ~is_nan.all(axis=0) & ~is_nan.all(axis=1, keepdims=True)
    if is_nan.sum() < 3:
        return False
    rank = (distance_m.argsort(axis=0).argsort(axis=0) + 0.5) / len(rss)
    return bool(rank[is_nan].mean() - 0.5 > max(0.08, 0.9 / np.sqrt(is_nan.sum())))


def is_untrusted(readings: Readings) -> Bools:
    """Say which readings [n, LEDs] the rig flagged as clipped or jammed."""
    if readings.flags is None:
        return np.zeros(readings.rss.shape, dtype=bool)
    return (readings.flags & _UNTRUSTED) > 0


@dataclass(frozen=True)
class Observations:
    """Readings in units of the model's `unit`, at known poses."""

    xyz_m: Floats
    """[n, 3]"""
    axes: Floats
    """[n, 3, 3]: receiver-to-room rotations."""
    rss: Floats
    """[n, LEDs]; the floor where censored, and zero where unusable."""
    variance: Floats
    """[n, LEDs]: what the meter reported, else zero."""
    is_usable: Bools
    is_censored: Bools

    @classmethod
    def of(cls, readings: Readings, xyz_m: Floats, receiver: Receiver, unit: float) -> Self:
        """Gather them. A receiver whose attitude is not given is level."""
        rss = receiver.with_faint(readings.rss)
        is_usable = (rss < receiver.ceiling) & ~is_untrusted(readings)
        axes = np.tile(np.eye(3), (len(rss), 1, 1))
        for attitude_deg in (readings.attitude_deg, readings.reference_attitude_deg):
            if attitude_deg is not None:
                is_known = ~np.isnan(attitude_deg).any(axis=1)
                axes[is_known] = rotation_matrix(attitude_deg[is_known])
        noise = np.zeros_like(rss) if readings.noise is None else np.nan_to_num(readings.noise)
        return cls(
            xyz_m.copy(),
            axes,
            np.where(is_usable, rss, 0.0) / unit,
            (noise / unit) ** 2,
            is_usable,
            is_usable & (rss == receiver.floor),
        )

    @property
    def is_level(self) -> bool:
        """Whether the receiver always faced the same way, to within a degree or two."""
        return bool(self.axes[:, :, 2].std(axis=0).max() < 0.03)

    def __len__(self) -> int:
        return len(self.rss)

    def take(self, rows: slice | Ints | Bools) -> Self:
        """Return some of the rows."""
        return replace(self, **{f.name: getattr(self, f.name)[rows] for f in fields(self)})
