"""What one instrument has lately reported, read at the times of another's readings."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from scipy.interpolate import CubicSpline

from calibration.paths.legs import interpolated
from optics.arrays import Floats
from optics.pose import wrap_deg

_CLOSEST_S = 1e-3
_KEPT_BEHIND = 8
_LONGEST_GAP = 2.5
"""In usual intervals: one lost report is bridged, and two are not."""


class Series:
    """Rows whose first three columns are an attitude. A short gap is always bridged."""

    def __init__(self, short_gap_s: float) -> None:
        self.time_s: list[float] = []
        self._rows: list[Sequence[float]] = []
        self._short_gap_s = short_gap_s

    def add(self, time_s: float, row: Sequence[float]) -> None:
        if not self.time_s or time_s > self.time_s[-1] + _CLOSEST_S:
            self.time_s.append(time_s)
            self._rows.append(row)

    def take(self, time_s: Floats, is_curved: bool = False) -> Floats:
        """Return the rows at rising times, and forget what no later time will need.

        They are NaN where reports are missing. The newest report holds until another is overdue.
        """
        stale = slice(max(bisect_left(self.time_s, time_s[0]) - _KEPT_BEHIND, 0))
        del self.time_s[stale], self._rows[stale]
        known_s, rows = np.array(self.time_s), np.array(self._rows)
        rows[:, :3] = np.unwrap(rows[:, :3], period=360, axis=0)
        if is_curved and len(known_s) > 1:
            taken = CubicSpline(known_s, rows)(time_s.clip(known_s[0], known_s[-1]))
        else:
            taken = interpolated(time_s, known_s, rows)
        taken[:, :3] = wrap_deg(taken[:, :3])
        after = np.searchsorted(known_s, time_s)
        gap_s = np.maximum(known_s[after.clip(max=len(known_s) - 1)], time_s)
        gap_s -= np.minimum(known_s[(after - 1).clip(0)], time_s)
        usual_s = np.median(np.diff(known_s)) if len(known_s) > 1 else 0.0
        taken[gap_s > max(_LONGEST_GAP * usual_s, self._short_gap_s)] = np.nan
        return taken
