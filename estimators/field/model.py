"""The `field` method."""

from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from estimators.base import Estimator
from estimators.field.light import LightField
from estimators.field.locator import Locator
from estimators.fixes import Fixes
from estimators.readings import Readings
from estimators.settings import NotNegative
from optics.arrays import Floats


@dataclass(eq=False, repr=False)
class Field(Estimator):
    """Learn how much of each LED's light reaches each pose, and invert that.

    `survey_error_m` is how well `leds` is known; by default the fit judges it.
    """

    leds: ArrayLike | None = None
    survey_error_m: NotNegative | None = None

    light_: LightField = field(init=False)
    locator_: Locator = field(init=False)

    def _fit(self, readings: Readings, positions: Floats) -> None:
        self.light_ = LightField.fit(
            readings, positions, self._led_positions(), self.survey_error_m
        )
        self.locator_ = Locator.of(self.light_, readings)

    def _locate(self, readings: Readings) -> Fixes:
        return self.locator_.locate(readings)
