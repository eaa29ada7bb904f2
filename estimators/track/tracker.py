"""Run the compiled filter over readings, giving it a global search whenever it asks."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from estimators.field import trials as t
from estimators.field.locator import Locator
from estimators.field.observations import is_untrusted
from estimators.fixes import Fixes, FixFlag
from estimators.readings import Readings
from estimators.track import state as s
from estimators.track.attitudes import write_attitudes
from estimators.track.following import follow
from estimators.track.habits import Habits
from estimators.track.smoothing import smooth
from estimators.track.state import Belief, Output, Work
from optics.arrays import Floats, Ints

_UNSEARCHED = np.empty((0, t.START)), np.empty(0, dtype=np.int64)
_BLOCK_BYTES, _LEAST_BLOCK = 50e6, 100
"""What smoothing keeps at a time. The last quarter of a block only informs the rest."""


@dataclass
class Tracker:
    locator: Locator
    habits: Habits
    uses_imu: bool
    belief: Belief
    work: Work

    @classmethod
    def of(cls, locator: Locator, habits: Habits, uses_imu: bool) -> Self:
        leds = len(locator.tables.leds)
        return cls(locator, habits, uses_imu, Belief.of(leds), Work.of(leds))

    def filter(self, readings: Readings) -> Fixes:
        """Locate each reading from itself and those before it."""
        output = self._follow(readings, is_kept=False)
        return self._fixes(output.fixes, output.flags)

    def smooth(self, readings: Readings) -> Fixes:
        """Locate each reading from those on both sides of it."""
        block = max(int(_BLOCK_BYTES / (3 * self.belief.covariance.nbytes)), _LEAST_BLOCK)
        fixes, flags = [], []
        for first in range(0, len(readings), block):
            output = self._follow(readings.take(slice(first, first + block)), is_kept=True)
            count, ahead = len(output.flags), replace(self, belief=self.belief.copy())
            later = ahead._follow(readings.take(slice(first + block, first + block * 5 // 4)), True)
            joined: list[Any] = [np.concatenate(pair) for pair in zip(output, later, strict=True)]
            output = Output(*joined)
            smooth(output)
            fixes.append(output.fixes[:count])
            flags.append(output.flags[:count])
        return self._fixes(np.concatenate(fixes), np.concatenate(flags))

    def surprise(self, readings: Readings) -> float:
        """Return -2 log of the light's likelihood, which needs no known position."""
        fresh = self.of(self.locator, self.habits, self.uses_imu)
        return float(fresh._follow(readings, is_kept=False).fixes[:, s.FIX_SURPRISE].sum())

    def _follow(self, readings: Readings, is_kept: bool) -> Output:
        rows, locator = self._rows(readings), self.locator
        output = Output.of(len(rows), len(self.belief.mean), is_kept)
        model = locator.tables, locator.setting, self.habits, self.belief, self.work
        first, count = follow(*model, rows, 0, *_UNSEARCHED, output), 1
        while first < len(rows):
            searched = self._search(readings.take(slice(first, first + count)))
            stopped = follow(*model, rows, first, *searched, output)
            # Rows that each need a search, as in a static campaign, get them in bulk.
            first, count = stopped, 2 * count if stopped == first + count else 1
        return output

    def _search(self, readings: Readings) -> tuple[Floats, Ints]:
        """Search the whole room. Where the light contradicts the IMU, believe the light."""
        if readings.attitude_deg is None or not self.uses_imu:
            return self.locator.solve(replace(readings, attitude_deg=None))
        answers, flags = self.locator.solve(readings)
        is_poor = (flags & int(FixFlag.NO_FIT) > 0) | (answers[:, t.BLOCKED] > 0)
        rows = np.flatnonzero(is_poor | (answers[:, t.ADDED_NOISE] > 0))
        if len(rows):
            other, its_flags = self.locator.solve(replace(readings.take(rows), attitude_deg=None))
            is_better = other[:, t.COST] + 10 < answers[rows, t.COST]
            answers[rows[is_better]], flags[rows[is_better]] = (
                other[is_better],
                its_flags[is_better],
            )
        return answers, flags

    def _rows(self, readings: Readings) -> Floats:
        """Lay the readings out as `state` describes."""
        leds, unit = readings.rss.shape[1], self.locator.unit
        rows = np.full((len(readings), s.RSS + 3 * leds), np.nan)
        rss = rows[:, s.RSS : s.RSS + leds]
        np.divide(self.locator.receiver.with_faint(readings.rss), unit, out=rss)
        if readings.flags is not None:
            rss[is_untrusted(readings)] = np.nan
        rows[:, s.WHICH] = 0 if readings.sequence is None else readings.sequence
        if readings.time_s is not None:
            rows[:, s.WHEN] = readings.time_s
        for values, first, scale in (
            (readings.noise, s.RSS + leds, 1 / unit),
            (readings.range_diff_m, s.RSS + 2 * leds, 1.0),
            (readings.attitude_deg, s.IMU + s.ATTITUDE, np.pi / 180),
            (readings.gyro_deg_s, s.IMU + s.GYRO, np.pi / 180),
            (readings.accel_m_s2, s.IMU + s.ACCEL, 1.0),
        ):
            if values is not None and (self.uses_imu or first >= s.RSS):
                np.multiply(values, scale, out=rows[:, first : first + values.shape[1]])
        return rows

    def _fixes(self, fixes: Floats, flags: Ints) -> Fixes:
        attitude_deg = np.empty((len(fixes), 3))
        write_attitudes(self.habits, fixes, flags, attitude_deg)
        covariance = fixes[:, s.FIX_COVARIANCE : s.FIX_QUATERNION].reshape(-1, 3, 3)
        return Fixes(fixes[:, :3].copy(), flags, covariance.copy(), attitude_deg)
