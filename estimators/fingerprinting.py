"""What the methods that map one reading to one position have in common."""

from abc import abstractmethod

import numpy as np

from estimators.base import Estimator
from estimators.blocks import blocks
from estimators.fixes import Fixes
from estimators.intake import Intake, Mended
from estimators.levels import Levels
from estimators.readings import Readings
from estimators.settings import checked
from optics.arrays import Floats


class Fingerprinting(Estimator):
    """Mend the readings, hand them to `_learn` or `_solve`, and flag doubtful answers."""

    intake_: Intake

    @abstractmethod
    def _learn(self, mended: Mended, readings: Readings, room_xyz_m: Floats) -> None: ...

    @abstractmethod
    def _solve(self, mended: Mended, readings: Readings) -> Floats:
        """Return positions [n, 3]; it may add to `mended.flags`."""

    @property
    def _is_scale_free(self) -> bool:
        """Whether the method ignores a factor common to all LEDs."""
        return False

    @property
    def _levels(self) -> Levels:
        assert self.intake_.levels is not None
        return self.intake_.levels

    def _fit(self, readings: Readings, positions: Floats) -> None:
        checked(type(self), self.get_params(deep=False))
        self.intake_ = Intake.of_rss(readings, positions, is_scale_free=self._is_scale_free)
        rows = self.intake_.training_rows(readings)
        readings = readings.take(rows)
        self._learn(self.intake_.mend(readings), readings, positions[rows])

    def _locate(self, readings: Readings) -> Fixes:
        fixes = Fixes(np.empty((len(readings), 3)), np.empty(len(readings), dtype=np.int64))
        for block in blocks(len(readings), min(self.n_features_in_, 64), 32_768):
            part = readings.take(block)
            mended = self.intake_.mend(part)
            judged = self.intake_.judge(mended, self._solve(mended, part))
            fixes.position[block], fixes.flags[block] = judged.position, judged.flags
        return fixes
