"""A campaign's points as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from optics.arrays import Bools, Floats, Ints

_INPUTS = (
    "noise",
    "flags",
    "attitude_deg",
    "gyro_deg_s",
    "accel_m_s2",
    "range_diff_m",
    "time_s",
    "sequence",
)


@dataclass(frozen=True)
class Fingerprints:
    """Readings with the poses at which they were taken; None is what was never recorded."""

    led_names: tuple[str, ...]
    rss: Floats
    """[points, LEDs]; NaN is no reading."""
    room_xyz_m: Floats
    """[points, 3], as the positioner reported; NaN where unknown."""
    noise: Floats | None = None
    """[points, LEDs]: each reading's sigma."""
    flags: Ints | None = None
    """[points, LEDs]: `ReadingFlag` bits."""
    range_diff_m: Floats | None = None
    """[points, LEDs]: the distance to each LED less the distance to the first."""
    attitude_deg: Floats | None = None
    """[points, 3], as the IMU measured."""
    reference_attitude_deg: Floats | None = None
    """[points, 3], as the positioner reported: a label, like the position."""
    gyro_deg_s: Floats | None = None
    accel_m_s2: Floats | None = None
    time_s: Floats | None = None
    sequence: Ints | None = None
    """[points]: which continuous run a moving sample belongs to."""

    def __len__(self) -> int:
        return len(self.rss)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Put blocks that hold the same arrays end to end."""
        names = [name for name, value in vars(parts[0]).items() if isinstance(value, np.ndarray)]
        arrays: dict[str, Any] = {n: np.concatenate([getattr(p, n) for p in parts]) for n in names}
        return replace(parts[0], **arrays)

    def take(self, rows: slice | Ints | Bools) -> Self:
        """Return some of the points."""
        values = ((field.name, getattr(self, field.name)) for field in fields(self))
        taken: dict[str, Any] = {k: v[rows] for k, v in values if isinstance(v, np.ndarray)}
        return replace(self, **taken)

    def inputs(self) -> dict[str, Any]:
        """Return what a receiver knows besides the RSS, as an estimator's keywords."""
        return {name: value for name in _INPUTS if (value := getattr(self, name)) is not None}
