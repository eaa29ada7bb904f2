"""The RSS-TDOA hybrid and its two halves."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from estimators.base import Estimator
from estimators.fixes import Fixes, FixFlag
from estimators.gp import GaussianProcess
from estimators.intake import Intake, Mended
from estimators.pipelines import GpSettings
from estimators.readings import Readings
from estimators.regressor import Examples
from estimators.representations import features
from estimators.settings import NotNegative, checked
from optics.arrays import Floats, Ints


@dataclass
class Half:
    """A Gaussian process from normalised RSS, or from range differences, to position."""

    intake: Intake
    process: GaussianProcess

    @classmethod
    def of(cls, intake: Intake, readings: Readings, room_xyz_m: Floats, gp: GpSettings) -> Self:
        rows = intake.training_rows(readings)
        inputs = _features(intake, intake.mend(readings.take(rows)))
        return cls(intake, gp.train_gp(Examples.of(inputs, intake.span.inward(room_xyz_m[rows]))))

    def locate(self, readings: Readings) -> tuple[Fixes, Floats]:
        """Return the fixes, and the features that gave them."""
        mended = self.intake.mend(readings)
        inputs = _features(self.intake, mended)
        position = self.intake.span.outward(self.process.predict(inputs))
        return self.intake.judge(mended, position), inputs


@dataclass(eq=False, repr=False)
class Hybrid(GpSettings, Estimator):
    """Take the RSS fix if it is within `threshold` sigmas of the TDOA fix, else the TDOA fix.

    Where one input is missing or unsound, the other's fix stands.
    """

    leds: ArrayLike | None = None
    use: Literal["rss", "tdoa", "both"] = "both"
    threshold: NotNegative = 0.3

    rss_: Half | None = field(init=False)
    tdoa_: Half | None = field(init=False)

    def _fit(self, readings: Readings, positions: Floats) -> None:
        checked(type(self), self.get_params(deep=False))
        tdoa = None if self.use == "rss" else Intake.of_range_differences(readings, positions)
        rss = None if self.use == "tdoa" else Intake.of_rss(readings, positions)
        self.rss_, self.tdoa_ = (
            Half.of(intake, readings, positions, self) if intake else None for intake in (rss, tdoa)
        )

    def _locate(self, readings: Readings) -> Fixes:
        if self.rss_ is None or self.tdoa_ is None:
            only = self.rss_ or self.tdoa_
            assert only is not None
            return only.locate(readings)[0]
        if readings.range_diff_m is None:
            readings = replace(readings, range_diff_m=np.full(readings.rss.shape, np.nan))
        (by_rss, _), (by_tdoa, inputs) = self.rss_.locate(readings), self.tdoa_.locate(readings)
        apart_m = np.linalg.norm(by_rss.position - by_tdoa.position, axis=1)
        is_close = apart_m <= self.threshold * self.tdoa_.process.sigma(inputs)
        advantage = _doubt(by_tdoa.flags) - _doubt(by_rss.flags)
        takes_rss = np.where(advantage == 0, is_close, advantage > 0)
        return Fixes(
            np.where(takes_rss[:, None], by_rss.position, by_tdoa.position),
            np.where(takes_rss, by_rss.flags, by_tdoa.flags),
        )


def _features(intake: Intake, mended: Mended) -> Floats:
    if intake.levels is None:
        return mended.signatures
    return features("normalised", mended.signatures, intake.levels)


def _doubt(flags: Ints) -> Ints:
    """Rank fixes from sound (0) to worthless (3)."""
    worst_first = (FixFlag.TOO_FEW_LEDS, FixFlag.NO_FIT, FixFlag.LED_LEFT_OUT)
    return np.select([flags & int(flag) > 0 for flag in worst_first], [3, 2, 1])
