"""Windows of consecutive rows that never cross from one run into another."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from estimators.readings import MissingInputError, Readings
from optics.arrays import Ints

_GAP_INTERVALS = 10
"""A pause of this many usual intervals starts a new run."""


@dataclass
class Runs:
    """Rows sorted by sequence and time. A place is an index into that order."""

    order: Ints
    starts: Ints
    """[n]: for each place, the first place of its run."""

    @classmethod
    def of(cls, readings: Readings, interval_s: float | None = None) -> Self:
        sequence, time_s = readings.sequence, readings.time_s
        if sequence is None and time_s is None and len(readings) > 1:
            raise MissingInputError("this method needs sequence or time_s, which these data lack")
        if sequence is None:
            sequence = np.zeros(len(readings), dtype=np.int64)
        if time_s is None or np.isnan(time_s).any():
            time_s, interval_s = np.arange(float(len(readings))), None
        order = np.lexsort((time_s, sequence))
        is_break = (np.diff(sequence[order]) != 0) | is_pause(np.diff(time_s[order]), interval_s)
        places = np.arange(len(order))
        return cls(order, np.maximum.accumulate(places * np.append(True, is_break)))

    def window_ends(self, stride: int) -> Ints:
        """Return every `stride`th place of each run, and its last."""
        is_last = np.append(np.diff(self.starts) > 0, True)
        return np.flatnonzero(((np.arange(len(self.starts)) - self.starts) % stride == 0) | is_last)

    def windows(self, ends: Ints, length: int) -> Ints:
        """Return the rows [ends, length] up to each place. A run's first row stands for earlier."""
        places = ends[:, None] + np.arange(1 - length, 1)
        return self.order[np.maximum(places, self.starts[ends, None])]


def usual_interval_s(readings: Readings) -> float | None:
    """Return the median time from one row to the next, if there are times."""
    steps_s = np.empty(0) if readings.time_s is None else np.diff(readings.time_s)
    return float(np.median(steps_s[steps_s > 0])) if (steps_s > 0).any() else None


def is_pause(step_s: np.ndarray, interval_s: float | None) -> np.ndarray:
    """Say which steps in time are too long, or backwards, for one run."""
    return (step_s < 0) | (step_s > _GAP_INTERVALS * (interval_s or np.inf))
