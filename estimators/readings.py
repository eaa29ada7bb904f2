"""What an estimator is given, checked once."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from optics.arrays import Bools, Floats, Ints
from optics.errors import InputError


class MissingInputError(InputError):
    """A method needs an input that these data lack."""


@dataclass(slots=True)
class Readings:
    """The RSS, and the optional keywords of `fit`, `predict` and `locate`. NaN is no value."""

    rss: Floats
    """[n, LEDs]"""
    noise: Floats | None = None
    """[n, LEDs]: each reading's sigma."""
    flags: Ints | None = None
    """[n, LEDs]: `ReadingFlag` bits."""
    range_diff_m: Floats | None = None
    """[n, LEDs]: the distance to each LED less the distance to the first."""
    attitude_deg: Floats | None = None
    """[n, 3]: what an IMU measured."""
    reference_attitude_deg: Floats | None = None
    """[n, 3]: the positioner's attitude. Like the positions it is a label, for `fit` only."""
    gyro_deg_s: Floats | None = None
    """[n, 3], in the receiver's axes."""
    accel_m_s2: Floats | None = None
    """[n, 3]: specific force in the receiver's axes."""
    time_s: Floats | None = None
    """[n]"""
    sequence: Ints | None = None
    """[n]: which continuous run a row belongs to."""

    @classmethod
    def of(cls, rss: ArrayLike, **inputs: ArrayLike | None) -> Self:
        """Check shapes. One row may come flat, and one value may stand for all rows."""
        table = as_numbers(rss, "rss")
        if table.ndim == 1:
            table = table[None]
        if table.ndim != 2 or not table.shape[1]:
            raise InputError(f"rss must be [readings, LEDs], not {list(table.shape)}")
        readings = cls(table)
        for name, value in inputs.items():
            if name not in _COLUMNS:
                raise InputError(f"unknown input {name!r}; choose from {', '.join(_COLUMNS)}")
            if value is not None:
                setattr(readings, name, _spread(name, value, table.shape))
        if readings.noise is not None and np.count_nonzero(readings.noise < 0):
            raise InputError("noise is a standard deviation and cannot be negative")
        return readings

    def __len__(self) -> int:
        return len(self.rss)

    def take(self, rows: slice | Ints | Bools) -> Self:
        """Return some of the rows."""
        values = ((field.name, getattr(self, field.name)) for field in fields(self))
        return replace(self, **{name: value[rows] for name, value in values if value is not None})

    def require(self, name: str) -> Any:
        """Return an input that the method cannot do without."""
        if (value := getattr(self, name)) is None:
            raise MissingInputError(f"this method needs {name}, which these data lack")
        return value


_PER_LED = (-1,)
_COLUMNS: dict[str, tuple[int, ...]] = {
    "noise": _PER_LED,
    "flags": _PER_LED,
    "range_diff_m": _PER_LED,
    "attitude_deg": (3,),
    "reference_attitude_deg": (3,),
    "gyro_deg_s": (3,),
    "accel_m_s2": (3,),
    "time_s": (),
    "sequence": (),
}


def as_numbers(values: ArrayLike, name: str) -> Floats:
    """Return a float array, refusing text, ragged rows and infinities."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None
    if np.count_nonzero(np.isinf(array)):
        raise InputError(f"{name} holds an infinite value; use NaN where there is no value")
    return array


def _spread(name: str, value: ArrayLike, rss_shape: tuple[int, ...]) -> np.ndarray:
    shape = rss_shape if _COLUMNS[name] == _PER_LED else (rss_shape[0], *_COLUMNS[name])
    given = as_numbers(value, name)
    spread = np.empty(shape, dtype=np.int64 if name in ("flags", "sequence") else float)
    try:
        spread[...] = given
    except ValueError:
        raise InputError(f"{name} must be {list(shape)}, not {list(given.shape)}") from None
    return spread
