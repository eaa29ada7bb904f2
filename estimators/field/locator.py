"""The light field made ready to invert: its tables, its errors and its starting nodes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from estimators.field import correction
from estimators.field import trials as t
from estimators.field.correction import Correction
from estimators.field.forward import DIFFUSE, DIRECT, LED_FAINT, LIGHT_COLUMNS, Tables
from estimators.field.holding import Holding
from estimators.field.light import LightField
from estimators.field.observations import Receiver, is_untrusted
from estimators.field.ranging import fit_anchors
from estimators.field.scatter import learn_errors
from estimators.field.search import Asked, locate_each
from estimators.field.starts import Starts
from estimators.field.tabulation import read_tables, tabulate
from estimators.field.trials import Setting, Work
from estimators.fixes import Fixes
from estimators.readings import Readings
from optics.arrays import Floats, Ints

_ABSENT = np.empty((0, 0))
_PROBED_NOISE = (0.03, 0.003, 0.0)
_SAFE_MARGIN = 20.0
_PLAIN_WALL = 0.2
"""A wall that reflects this much shows where it stands, and no fix should lie behind it."""
_NOISELESS, _GOOD_RECEIVER = 3e-5**2, 1e-3**2
"""Training rows free of noise were computed, and say nothing of a real receiver's."""


@dataclass(frozen=True)
class Locator:
    unit: float
    receiver: Receiver
    holding: Holding
    tables: Tables
    setting: Setting
    starts: Starts
    correction: Correction | None = None

    @classmethod
    def of(cls, light: LightField, readings: Readings) -> Self:
        """Prepare a field that was fitted to these readings."""
        posterior, space, receiver = light.posterior, light.space, light.receiver
        errors = learn_errors(posterior, space)
        holding = Holding.of(posterior, readings, errors.wobble)
        tables = tabulate(posterior, space)
        data, physics = posterior.data, posterior.physics
        gap_m = space.gap_m.copy()
        if (room := physics.enclosure) and room.reflectance[:4].min() > _PLAIN_WALL:
            to_wall_m = np.abs(room.box_m - [space.low_m, space.high_m]).max(axis=0)
            gap_m[:2] = np.minimum(gap_m, 1.5 * to_wall_m + 0.005 * space.span_m)[:2]
        metered = np.median(data.variance, axis=0)
        setting = Setting(
            np.vstack([space.low_m, space.high_m, gap_m, space.centre_m, space.flat]),
            fit_anchors(readings.range_diff_m, data.xyz_m, physics.xyz_m, posterior.led_sigma_m),
            metered if metered.any() or errors.noise > _NOISELESS else metered + _GOOD_RECEIVER,
            bool(metered.any()),
            space.dimensions,
            space.span_m,
            receiver.floor / light.unit,
            receiver.ceiling / light.unit,
            errors,
        )
        starts = Starts.of(tables, space, physics.normals(data.axes), bool(physics.enclosure))
        return (
            cls(light.unit, receiver, holding, tables, setting, starts)
            ._probed()
            ._corrected(readings, data.xyz_m)
        )

    def changed(self, light: LightField, shift_m: Floats, variance: float) -> Self:
        """Follow a recalibrated field, given its LEDs' shifts and its added relative variance."""
        posterior, errors = light.posterior, self.setting.errors
        anchors = self.setting.anchors.copy()
        anchors[:, :3] += shift_m
        errors = errors._replace(flicker=errors.flicker + variance)
        tables, setting = (
            tabulate(posterior, light.space),
            self.setting._replace(anchors=anchors, errors=errors),
        )
        starts = Starts.of(
            tables, light.space, self.starts.normals, bool(posterior.physics.enclosure)
        )
        return replace(self, tables=tables, setting=setting, starts=starts)._probed()

    def locate(self, readings: Readings) -> Fixes:
        answers, flags = self.solve(readings)
        position = answers[:, :3].copy()
        covariance = answers[:, t.COVARIANCE : t.MISFIT].reshape(-1, 3, 3).copy()
        if self.correction:
            position -= self.correction.error_m(position, self._residuals(readings, answers))
            covariance *= np.sqrt(self.correction.share_left)
        if self.setting.dimensions < 3:
            centre_m, flat = self.setting.space[t.CENTRE], self.setting.space[t.FLAT :]
            lift_m = (position - centre_m) @ flat
            is_flat = np.abs(lift_m).max(axis=1) < 1e-4 * self.setting.span_m
            free = np.eye(3) - flat
            position[is_flat] = centre_m @ flat + position[is_flat] @ free
            covariance[is_flat] = free @ covariance[is_flat] @ free
        return Fixes(position, flags, covariance)

    def solve(self, readings: Readings) -> tuple[Floats, Ints]:
        """Return each reading's pooled trial, whose columns `trials` names, and its flags."""
        rss = self.receiver.with_faint(readings.rss) / self.unit
        if readings.flags is not None:
            rss[is_untrusted(readings)] = np.nan
        asked = Asked(
            np.ascontiguousarray(rss),
            _ABSENT if readings.noise is None else np.ascontiguousarray(readings.noise / self.unit),
            _ABSENT if readings.range_diff_m is None else readings.range_diff_m.copy(),
            self.holding.believe(readings.attitude_deg),
        )
        answers, flags = np.empty((len(rss), t.START)), np.empty(len(rss), dtype=np.int64)
        work = Work.of(len(self.starts.roots), len(self.starts.safe_noise), LIGHT_COLUMNS)
        locate_each(self.tables, self.setting, self.starts, asked, work, answers, flags)
        return answers, flags

    def _residuals(self, readings: Readings, answers: Floats) -> Floats:
        """Return by what share [n, LEDs] readings differ from the light at their fixes."""
        light = read_tables(self.tables, answers[:, :3], answers[:, t.NORMAL : t.NORMAL + 3])
        expected = np.maximum(light[..., DIRECT] + light[..., DIFFUSE], self.setting.floor)
        rss = np.maximum(self.receiver.with_faint(readings.rss) / self.unit, self.setting.floor)
        size = (np.abs(rss) + np.abs(expected)) / 2 + self.tables.leds[:, LED_FAINT]
        return np.nan_to_num((rss - expected) / size).clip(-0.3, 0.3)

    def _corrected(self, readings: Readings, xyz_m: Floats) -> Self:
        rows = np.random.default_rng(0).permutation(len(xyz_m))[: correction.MOST_ROWS]
        if len(rows) < correction.FEWEST_ROWS:
            return self
        readings = readings.take(rows)
        answers, _ = self.solve(readings)
        fix_m, residuals = answers[:, :3], self._residuals(readings, answers)
        learned = Correction.fit(fix_m, residuals, fix_m - xyz_m[rows], self.setting.span_m)
        return replace(self, correction=learned)

    def _probed(self) -> Self:
        """Locate each node's own light, to learn where one descent is enough."""
        starts = self.starts
        rss, xyz_m = starts.roots.T.astype(float) ** 2 * self.unit, starts.xyz_m.T.astype(float)
        level = replace(self, holding=replace(self.holding, variance=0.0))
        safe = np.full(len(rss), (3 * _PROBED_NOISE[0]) ** 2)
        rows = np.arange(len(rss))
        for sigma, below in zip(_PROBED_NOISE, (*_PROBED_NOISE[1:], 0.0), strict=True):
            answers, _ = level.solve(Readings.of(rss[rows], noise=sigma * self.unit))
            rows = rows[answers[:, t.MARGIN] < _SAFE_MARGIN]
            safe[rows] = below**2 + 1e-8 * (sigma > 0)
        _, near = KDTree(xyz_m).query(
            xyz_m, range(1, min(len(safe), 3**self.setting.dimensions // 2 + 1) + 1)
        )
        return replace(self, starts=starts._replace(safe_noise=safe[near].min(axis=1)))
