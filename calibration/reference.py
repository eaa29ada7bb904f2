"""Revisit one pose, to follow drift and to catch lost steps and knocked LEDs.

A change that homing undoes was the positioner's. One that stays is the light's: drift if it is
small, and otherwise a jump.
"""

import math
from itertools import takewhile

import numpy as np

from calibration.campaign_settings import CampaignSettings
from calibration.ledger import Ledger
from calibration.levels import Level
from calibration.samplers import Site
from calibration.station import Sample, Station
from calibration.warm_up import warm_up
from drivers.errors import InstrumentError, SetupError
from optics.arrays import Bools, Floats
from optics.pose import Pose

READINGS_PER_VISIT = 4
_TIME_SHARE = 0.02
"""A visit comes early if its detour costs no more than this share of the time since the last."""
_FEWEST_POINTS_BETWEEN = 10
_MOST_HOMINGS = 3
_JUMP_SIGMAS = 4.0
_DIMMEST_WITNESS = 0.25
"""Against the reference. In less light than this, a shift in position might go unseen."""


def is_visit_due(
    site: Site, settings: CampaignSettings, here: Pose, upcoming: Pose, points: int, since_s: float
) -> bool:
    """Say whether to call at the reference next, so many points and seconds after the last."""
    if points >= settings.reference_every or points < _FEWEST_POINTS_BETWEEN:
        return points >= settings.reference_every
    pace, reference = site.pace, site.reference
    detour_s = pace.point_s(here, reference, READINGS_PER_VISIT) + pace.travel_s(
        reference, upcoming
    )
    return detour_s - pace.travel_s(here, upcoming) <= _TIME_SHARE * since_s


class Watch:
    """Keeps the station ready, and lets no point stand until the reference has vouched for it."""

    def __init__(self, station: Station, ledger: Ledger) -> None:
        self._station = station
        self._ledger = ledger
        self._settings = station.settings
        self._pose = station.site.reference
        self._is_warm = False
        self._was_reset = True
        """A homing or a relighting may have hidden what was wrong with the unchecked points."""

    @property
    def is_on(self) -> bool:
        return self._settings.reference_every > 0

    def visit_s(self, start: Pose) -> float:
        return self._station.site.pace.point_s(start, self._pose, READINGS_PER_VISIT)

    def is_due(self, upcoming: Pose) -> bool:
        station, ledger = self._station, self._ledger
        if not self.is_on or not ledger.visits:
            return self.is_on
        since_s = station.bench.clock.now() - ledger.visits[-1].time_s
        return is_visit_due(
            station.site, self._settings, station.pose, upcoming, len(ledger.unchecked), since_s
        )

    def prepare(self, is_visit_wanted: bool = False) -> None:
        """Mend what has failed; visit the reference if that called for it, or if asked."""
        self._mend()
        if self.is_on and (self._was_reset or is_visit_wanted):
            self._check()
        elif self._station.bench.meter.needs_reference:
            self._station.zero_ranges(self._station.go(self._pose))
        self._was_reset = False

    def _mend(self) -> None:
        station = self._station
        station.reconnect()
        if not station.is_lit:
            self._was_reset, self._is_warm = True, False
            station.light()
        if station.homed_at_s is None:
            self._was_reset = True
            station.home()
        if not self._is_warm and self._settings.longest_warm_up_s:
            if self.is_on:
                station.go(self._pose)
            if not warm_up(station):
                self._ledger.log("warm-up", "the LEDs are still changing; going on regardless")
            self._is_warm = True

    def _check(self) -> None:
        ledger, was_reset = self._ledger, self._was_reset
        last = ledger.visits[-1] if ledger.visits else None
        first, sample, level = self._visit_until_sure(last)
        if last:
            self._refuse_jump(last, level)
            changed = np.abs(last.change(level))
            drifted = 2 * changed * (level.time_s - first.time_s) / (level.time_s - last.time_s)
            if not level.agrees(first, self._leeway(self._pose) + np.minimum(drifted, changed)):
                ledger.reject(ledger.unchecked, "the reference read differently until homing")
        if self._station.bench.meter.needs_reference:
            self._station.zero_ranges(sample.reported)
        if last and was_reset:
            self._call_witness(level, changed)
        ledger.add_visit(sample, level)

    def _visit_until_sure(self, last: Level | None) -> tuple[Level, Sample, Level]:
        """Home and visit again until the light is as it was, or reads the same twice.

        Return the first visit's level, and the last visit's sample and level.
        """
        station, leeway = self._station, self._leeway(self._pose)
        sample, first = self._look(self._pose)
        unhomed_s = first.time_s - (station.homed_at_s or 0.0)
        if last and last.agrees(first, leeway) and unhomed_s < self._settings.home_every_s:
            return first, sample, first
        level = first
        for _ in range(_MOST_HOMINGS):
            previous, self._was_reset = level, True
            if last and level is first and self._jumped(last, level).any():
                # A generator that restarted by itself looks like a knocked LED.
                station.park()
                station.distrust_everything()
                self._mend()
            else:
                station.home()
            sample, level = self._look(self._pose)
            minutes = (level.time_s - previous.time_s) / 60
            warming = minutes * self._settings.warm_up_percent_per_min / 100
            if (last and last.agrees(level, leeway)) or previous.agrees(level, leeway + warming):
                return first, sample, level
        raise InstrumentError(
            "the reference pose reads differently after each homing; check the limit switches "
            "and the LEDs, or raise campaign.repeatability_percent"
        )

    def _refuse_jump(self, last: Level, level: Level) -> None:
        if not (jumped := self._jumped(last, level)).any():
            return
        changes = zip(self._station.site.leds, last.change(level), jumped, strict=True)
        what = ", ".join(f"{led.name} by {change:+.1%}" for led, change, hit in changes if hit)
        reason = f"the light at the reference pose changed: {what}"
        self._ledger.reject(self._ledger.unchecked, reason)
        raise SetupError(
            f"{reason}. Was an LED knocked or shaded? Put it right and resume, or start a new "
            "campaign. If only its brightness changed, resume with a higher campaign.jump_percent"
        )

    def _call_witness(self, reference: Level, changed: Floats) -> None:
        """Measure the last unchecked point again. Lost steps stay lost, so it speaks for all."""
        ledger, least = self._ledger, _DIMMEST_WITNESS * np.nansum(reference.rss)
        dim = list(takewhile(lambda p: np.nansum(p.level.rss) < least, reversed(ledger.unchecked)))
        ledger.reject(dim, "the light was too dim to confirm the pose after a restart")
        if ledger.unchecked:
            witness = ledger.unchecked[-1]
            _, level = self._look(witness.target.pose)
            if not witness.level.agrees(level, self._leeway(witness.target.pose) + changed):
                ledger.reject(ledger.unchecked, "the last point read differently after a restart")

    def _look(self, pose: Pose) -> tuple[Sample, Level]:
        sample = self._station.measure(pose)
        more = (self._station.read() for _ in range(READINGS_PER_VISIT - 1))
        return sample, Level.of(sample.reading, *more)

    def _jumped(self, last: Level, level: Level) -> Bools:
        allowed = self._leeway(self._pose) + self._settings.jump_percent / 100
        return last.excess(level, allowed) > _JUMP_SIGMAS

    def _leeway(self, pose: Pose) -> Floats:
        """Return the share by which each LED may differ between two arrivals at a pose."""
        site = self._station.site
        distances_m = np.array([math.dist(led.position, pose.room_xyz_m) for led in site.leds])
        misplaced = 2 * site.pace.positioner.tolerance_m / np.maximum(distances_m, 1e-3)
        return self._settings.repeatability_percent / 100 + misplaced
