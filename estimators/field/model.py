"""The `field` method."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from estimators.base import Estimator
from estimators.field.light import LightField, affordable
from estimators.field.locator import Locator
from estimators.field.radio import Radio
from estimators.field.recalibration import SHIFT, Changes, recalibrate
from estimators.fixes import Fixes
from estimators.levels import are_decibels
from estimators.readings import MissingInputError, Readings
from estimators.settings import NotNegative
from optics.arrays import Floats


@dataclass(eq=False, repr=False)
class Field(Estimator):
    """Learn how much of each LED's light reaches each pose, and invert that.

    `survey_error_m` is how well `leds` is known; by default the fit judges it.
    """

    leds: ArrayLike | None = None
    survey_error_m: NotNegative | None = None

    light_: LightField | None = field(init=False)
    locator_: Locator | None = field(init=False)
    radio_: Radio | None = field(init=False)
    """Stands in for those two where there are no LED positions, or the RSS is in decibels."""

    def _fit(self, readings: Readings, positions: Floats) -> None:
        self.light_ = self.locator_ = self.radio_ = None
        if self.leds is None or are_decibels(readings.rss):
            self.radio_ = Radio.fit(readings, positions)
        else:
            leds_m = self._led_positions()
            readings, positions = affordable(readings, positions)
            self.adopt(LightField.fit(readings, positions, leds_m, self.survey_error_m), readings)

    def adopt(self, light: LightField, readings: Readings) -> None:
        """Locate from now on by a field that was fitted to these readings."""
        self.light_, self.locator_ = light, Locator.of(light, readings)
        self._bound(np.array([light.space.low_m, light.space.high_m]))

    def recalibrate(self, rss: ArrayLike, positions: ArrayLike, **inputs: Any) -> Changes:
        """Follow dust, ageing or a knock from about ten fresh rows. Return what has changed."""
        readings, room_xyz_m = self._labelled(rss, positions, inputs)
        self._check(readings.rss, {})
        if not (self.light_ and self.locator_):
            raise MissingInputError("recalibrating needs a model that knows the LEDs' positions")
        light, changes = recalibrate(
            self.light_, self.locator_.setting.errors, readings, room_xyz_m
        )
        self.locator_ = self.locator_.changed(light, changes.values[:, SHIFT], changes.variance)
        self.light_ = light
        return changes

    def _locate(self, readings: Readings) -> Fixes:
        solver = self.locator_ or self.radio_
        assert solver
        return solver.locate(readings)
