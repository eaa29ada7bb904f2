"""The `track` method."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from estimators.field import Field
from estimators.field.light import LightField
from estimators.field.space import farthest_rows
from estimators.fixes import Fixes
from estimators.readings import MissingInputError, Readings
from estimators.track.habits import Habits
from estimators.track.lag import find_imu_lag_s, with_imu_moved
from estimators.track.tracker import Tracker
from optics.arrays import Floats, Ints
from optics.errors import InputError

_MOST_POSES, _MOST_CANDIDATES = 2000, 20_000
"""Of a recording, whose neighbouring rows say much the same."""


@dataclass(eq=False, repr=False)
class Track(Field):
    """Follow a moving receiver through the light field.

    `imu` uses the IMU's attitude, rates and accelerations where there are any. `smooth` lets
    `locate` use later readings too; `step` never does.
    """

    imu: bool = True
    smooth: bool = True

    habits_: Habits = field(init=False)
    _live: Tracker | None = field(init=False, default=None)

    def step(self, rss: ArrayLike, **inputs: Any) -> Fixes:
        """Locate the next reading of a run. A new sequence or a pause starts afresh."""
        reading = self._check(rss, inputs)
        if len(reading) != 1:
            raise InputError(f"step takes one reading, not {len(reading)}; use locate for many")
        live = self._live
        if live is None or live.locator is not self.locator_ or live.uses_imu != self.imu:
            live = self._live = self.tracker()
        return self._guard(live.filter(reading))

    def reset(self) -> None:
        """Forget the readings given to `step`."""
        self._live = None

    def adopt(self, light: LightField, readings: Readings) -> None:
        super().adopt(light, readings)
        assert self.locator_
        self.habits_ = Habits.of(self.locator_.holding, readings)

    def _fit(self, readings: Readings, positions: Floats) -> None:
        self._led_positions()
        rows = np.arange(len(readings))
        if readings.sequence is not None and len(rows) > _MOST_POSES:
            rows = np.random.default_rng(0).permutation(rows)[:_MOST_CANDIDATES]
            rows = np.sort(rows[farthest_rows(positions[rows], _MOST_POSES)])
        super()._fit(readings.take(rows), positions[rows])
        if self.locator_ is None:
            raise MissingInputError("this method needs rss in a linear unit, not in decibels")

    def _locate(self, readings: Readings) -> Fixes:
        tracker, order = self.tracker(), run_order(readings)
        readings = readings.take(order)
        if self.smooth:
            fixes = tracker.smooth(with_imu_moved(readings, find_imu_lag_s(tracker, readings)))
        else:
            fixes = tracker.filter(readings)
        back = np.argsort(order)
        return Fixes(*(getattr(fixes, column.name)[back] for column in fields(Fixes)))

    def tracker(self) -> Tracker:
        """Return a filter that has seen no readings."""
        assert self.locator_
        return Tracker.of(self.locator_, self.habits_, self.imu)


def run_order(readings: Readings) -> Ints:
    """Bring each sequence's rows together, and sort them by time if they have been shuffled.

    A clock that goes back only now and then marks one run after another.
    """
    sequence = np.zeros(len(readings)) if readings.sequence is None else readings.sequence
    order = np.argsort(sequence, kind="stable")
    if readings.time_s is None or np.isnan(readings.time_s).any():
        return order
    is_shuffled = np.count_nonzero(np.diff(readings.time_s[order]) < 0) > len(order) / 4
    return np.lexsort((readings.time_s, sequence)) if is_shuffled else order
