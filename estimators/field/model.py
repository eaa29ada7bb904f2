"""The `field` method."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from estimators.base import Estimator
from estimators.field.light import LightField
from estimators.field.locator import Locator
from estimators.field.radio import Radio
from estimators.fixes import Fixes
from estimators.readings import Readings
from estimators.settings import NotNegative
from optics.arrays import Floats

_MOST_READINGS = 160_000
"""Rows times LEDs. More would cost memory and teach the processes nothing."""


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
        if self.leds is None or np.sum(readings.rss < 0) > 9 * np.sum(readings.rss >= 0):
            self.radio_ = Radio.fit(readings, positions)
        else:
            leds_m = self._led_positions()
            rows = np.random.default_rng(0).permutation(len(positions))
            rows = np.sort(rows[: _MOST_READINGS // len(leds_m)])
            readings, positions = readings.take(rows), positions[rows]
            self.adopt(LightField.fit(readings, positions, leds_m, self.survey_error_m), readings)

    def adopt(self, light: LightField, readings: Readings) -> None:
        """Locate from now on by a field that was fitted to these readings."""
        self.light_, self.locator_ = light, Locator.of(light, readings)
        self._bound(np.array([light.space.low_m, light.space.high_m]))

    def _locate(self, readings: Readings) -> Fixes:
        solver = self.locator_ or self.radio_
        assert solver
        return solver.locate(readings)
