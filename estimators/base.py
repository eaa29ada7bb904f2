"""The interface and the checks that every method shares."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError

from estimators.fixes import Fixes, FixFlag
from estimators.readings import MissingInputError, Readings, as_numbers
from optics.arrays import Floats
from optics.errors import InputError

_OUTSIDE_MARGIN = 0.15
"""Of the training box's diagonal."""


class Estimator(RegressorMixin, BaseEstimator, ABC):
    """Map signal strengths [n, LEDs] to room positions [n, 3] in metres.

    A method takes `leds` and its settings in the constructor and writes `_fit` and `_locate`.
    What it learns goes in annotated class attributes that end in `_`: see `estimators.storage`.
    """

    leds: ArrayLike | None
    n_features_in_: int
    bounds_: Floats
    """[2, 3]: the corners past which a fix is flagged as outside."""

    @abstractmethod
    def _fit(self, readings: Readings, positions: Floats) -> None: ...

    @abstractmethod
    def _locate(self, readings: Readings) -> Fixes: ...

    def fit(self, rss: ArrayLike, positions: ArrayLike, **inputs: Any) -> Self:
        """Learn from readings at known positions. `Readings` lists the optional inputs."""
        readings, room_xyz_m = self._labelled(rss, positions, inputs)
        self.n_features_in_ = readings.rss.shape[1]
        if self.leds is not None:
            self._led_positions()
        self._bound(room_xyz_m)
        self._fit(readings, room_xyz_m)
        return self

    def locate(self, rss: ArrayLike, **inputs: Any) -> Fixes:
        """Return positions and flags, with covariance and attitude where the method has them."""
        readings = self._check(rss, inputs)
        if not len(readings):
            return Fixes(np.empty((0, 3)), np.empty(0, dtype=np.int64))
        return self._guard(self._locate(readings))

    def predict(self, rss: ArrayLike, **inputs: Any) -> Floats:
        """Return `locate`'s positions."""
        return self.locate(rss, **inputs).position

    @staticmethod
    def _labelled(
        rss: ArrayLike, positions: ArrayLike, inputs: dict[str, Any]
    ) -> tuple[Readings, Floats]:
        readings = Readings.of(rss, **inputs)
        room_xyz_m = np.atleast_2d(as_numbers(positions, "positions"))
        if room_xyz_m.shape != (len(readings), 3):
            raise InputError(
                f"positions must be [{len(readings)}, 3], not {list(room_xyz_m.shape)}"
            )
        if np.isnan(room_xyz_m).any():
            raise InputError("a training position is NaN; leave out the rows with no position")
        if np.isnan(readings.rss).all() and readings.range_diff_m is None:
            raise InputError("there are no readings to train on")
        return readings, room_xyz_m

    def _bound(self, room_xyz_m: Floats) -> None:
        low, high = room_xyz_m.min(axis=0), room_xyz_m.max(axis=0)
        margin_m = _OUTSIDE_MARGIN * np.linalg.norm(high - low) + 1e-6
        self.bounds_ = np.array([low - margin_m, high + margin_m])

    def _check(self, rss: ArrayLike, inputs: dict[str, Any]) -> Readings:
        if not hasattr(self, "bounds_"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit first")
        readings = Readings.of(rss, **inputs)
        if readings.reference_attitude_deg is not None:
            raise InputError("reference_attitude_deg is a training label; give attitude_deg")
        if readings.rss.shape[1] != self.n_features_in_:
            raise InputError(
                f"the model has {self.n_features_in_} LEDs but rss has {readings.rss.shape[1]}"
            )
        return readings

    def _guard(self, fixes: Fixes) -> Fixes:
        """Let no fix out as NaN, or far outside the trained space without a flag."""
        is_inside = (fixes.position >= self.bounds_[0]) & (fixes.position <= self.bounds_[1])
        if np.count_nonzero(is_inside) < is_inside.size:
            has_failed = ~np.isfinite(fixes.position).all(axis=1)
            fixes.position[has_failed] = self.bounds_.mean(axis=0)
            fixes.flags[has_failed] |= int(FixFlag.NO_FIT)
            fixes.flags[~is_inside.all(axis=1) & ~has_failed] |= int(FixFlag.OUTSIDE)
        return fixes

    def _led_positions(self) -> Floats:
        """Return `leds` [LEDs, 3], for a method that cannot do without them."""
        if self.leds is None:
            raise MissingInputError("this method needs the LEDs' positions, which these data lack")
        leds = as_numbers(self.leds, "leds")
        if leds.shape != (self.n_features_in_, 3) or np.isnan(leds).any():
            raise InputError(
                f"leds must be [{self.n_features_in_}, 3] numbers, one row per RSS column"
            )
        return leds
