"""Revisit one pose, to follow drift and to catch lost steps and knocked LEDs.

A change that homing undoes was the positioner's. One that stays is the light's. Two flanking poses
then show whether a beam moved, which one pose alone can miss; and measuring a stored point again
shows whether brightness stepped or drifted.
"""

import itertools
from dataclasses import replace
from typing import NoReturn

import numpy as np

from calibration import witnesses
from calibration.campaign_settings import CampaignSettings
from calibration.ledger import Ledger, Stored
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
_MOST_REJECTIONS_IN_A_ROW = 5
_PLAIN_SIGMAS = 4.0
_LARGEST_FADE = 0.25
"""An LED that loses more of its light than this between two visits is shaded or failing."""
_BEND = 0.2
"""How far drift may stray from a straight line between two visits, as a share of its size."""


def is_visit_due(
    site: Site, settings: CampaignSettings, here: Pose, upcoming: Pose, points: int, since_s: float
) -> bool:
    """Say whether to call at the reference next, so many points and seconds after the last."""
    if points >= settings.reference_every or points < _FEWEST_POINTS_BETWEEN:
        return points >= settings.reference_every
    detour_s = visit_s(site, here) + site.pace.travel_s(site.flanks[-1], upcoming)
    return detour_s - site.pace.travel_s(here, upcoming) <= _TIME_SHARE * since_s


def visit_s(site: Site, start: Pose) -> float:
    """Estimate a visit that finds nothing wrong."""
    legs = itertools.pairwise([start, site.reference, *site.flanks])
    return sum(site.pace.point_s(*leg, READINGS_PER_VISIT) for leg in legs)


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
        self._rejections_in_a_row = 0

    @property
    def is_on(self) -> bool:
        return self._settings.reference_every > 0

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
        station = self._station
        self._mend()
        if self.is_on and (self._was_reset or is_visit_wanted):
            self._check()
        elif not self.is_on:
            if station.is_homing_due:
                station.home()
            if station.bench.meter.needs_reference:
                station.zero_ranges(station.go(self._pose))
        self._was_reset = False

    def _mend(self) -> None:
        station, visits = self._station, self._ledger.visits
        station.reconnect()
        if not station.is_lit:
            self._was_reset, self._is_warm = True, False
            station.light()
        if station.homed_at_s is None:
            self._was_reset = True
            self._ledger.tell("Homing.")
            station.home()
        if not self._is_warm and self._settings.longest_warm_up_s:
            _, level = self._look(self._pose)
            if not (visits and self._is_expected(level)):
                self._ledger.tell("Waiting for the LEDs to warm up.")
                if not warm_up(station):
                    self._ledger.log("warm-up", "the LEDs are still changing; going on regardless")
            self._is_warm = True

    def _check(self, is_second_opinion: bool = False) -> None:
        station, ledger, was_reset = self._station, self._ledger, self._was_reset
        first, sample, level = self._visit_until_sure()
        if not ledger.visits:
            self._begin(sample, level)
            return
        last = ledger.visits[-1]
        changed = np.abs(last.change(level))
        drifted = 2 * changed * (level.time_s - first.time_s) / (level.time_s - last.time_s)
        if not level.agrees(first, self._leeway(self._pose) + np.minimum(drifted, changed)):
            self._reject("the reference read differently until the rig was homed and lit again")
        if not (fading := self._find_fading(level)):
            station.zero_ranges(sample.reported)
        if trouble := fading or self._find_knock(level):
            if not is_second_opinion:
                # A generator that restarted by itself, or steps lost just now, look the same.
                station.distrust_the_light()
                station.home()
                self._mend()
                self._was_reset = True
                self._check(is_second_opinion=True)
            elif fading or len(ledger.done) > len(ledger.unchecked):
                self._refuse(trouble)
            else:
                self._reject(trouble)
                self._begin(*self._look(self._pose))
            return
        if not self._is_expected(level):
            self._reject_if_sudden(level)
        if was_reset:
            self._call_witnesses(level)
        if ledger.unchecked:
            self._rejections_in_a_row = 0
        ledger.add_visit(sample, level)

    def _begin(self, sample: Sample, level: Level) -> None:
        """Take the readings that all later ones are held against."""
        station, ledger = self._station, self._ledger
        if not level.is_heard.any():
            raise SetupError(
                "no LED is heard at the reference pose; run `vlplab check`, and if that pose is "
                "shaded, set campaign.reference and resume with --rig"
            )
        leds = zip(station.site.leds, level.is_heard, strict=True)
        if unheard := ", ".join(led.name for led, is_heard in leds if not is_heard):
            ledger.log("unheard", f"{unheard} cannot be heard at the reference, nor followed")
        station.zero_ranges(sample.reported)
        ledger.begin_visits(sample, level, [self._look(pose)[1] for pose in station.site.flanks])

    def _visit_until_sure(self) -> tuple[Level, Sample, Level]:
        """Home and visit again until the light is as expected, or reads the same twice.

        Return the first visit's level, and the last visit's sample and level.
        """
        station, visits = self._station, self._ledger.visits
        sample, first = self._look(self._pose)
        if not visits or (self._is_expected(first) and not station.is_homing_due):
            return first, sample, first
        level, self._was_reset = first, True
        for _ in range(_MOST_HOMINGS):
            previous = level
            station.home()
            sample, level = self._look(self._pose)
            leeway = self._leeway(self._pose) + self._warming(previous, level)
            if previous.agrees(level, leeway) or self._is_expected(level):
                return first, sample, level
        raise InstrumentError(
            "the reference pose reads differently after each homing; check the limit switches, "
            "or raise campaign.repeatability_percent. If the LEDs drift fast, raise "
            "campaign.warm_up_percent_per_min above their rate"
        )

    def _is_expected(self, level: Level) -> bool:
        """Say whether the reference reads as it last did, or as its drift so far would have it."""
        visits, leeway = self._ledger.visits, self._leeway(self._pose)
        last = visits[-1]
        if last.agrees(level, leeway) or len(visits) < 2:
            return last.agrees(level, leeway)
        ahead = min((level.time_s - last.time_s) / (last.time_s - visits[-2].time_s), 2.0)
        trend = ahead * visits[-2].change(last)
        return replace(last, rss=last.rss * (1 + trend)).agrees(
            level, self._leeway(self._pose, trend)
        )

    def _find_fading(self, level: Level) -> str | None:
        last = self._ledger.visits[-1]
        has_faded = (level.rss < last.rss) & (last.excess(level, _LARGEST_FADE) > _PLAIN_SIGMAS)
        if not has_faded.any():
            return None
        return f"{self._describe(last, level, has_faded)}: an LED is shaded or failing"

    def _find_knock(self, level: Level) -> str | None:
        """Describe any LED that has changed by one share here and by another at a flank."""
        station, start = self._station, self._ledger.visits[0]
        for pose, before in zip(station.site.flanks, self._ledger.flanks, strict=True):
            expected = before.carried(start, level)
            leeway = self._leeway(pose, start.change(level) / 2) + self._warming(start, before)
            if not expected.agrees(now := self._look(pose)[1], leeway):
                excess = expected.excess(now, leeway)
                what = self._describe(
                    expected, now, excess >= np.minimum(excess.max(), _PLAIN_SIGMAS)
                )
                return f"{what} against the reference pose: an LED was knocked or moved"
        return None

    def _reject_if_sudden(self, level: Level) -> None:
        """Tell drift from a step in brightness, by a point measured half-way between visits."""
        last = self._ledger.visits[-1]
        excess = last.excess(level, self._leeway(self._pose))
        middle_s = (last.time_s + level.time_s) / 2
        bright = [
            point for point in self._ledger.unchecked if point.level.is_heard[excess.argmax()]
        ]
        middle = min(bright, key=lambda point: abs(point.level.time_s - middle_s), default=None)
        if not (middle and self._confirms(middle, level)):
            self._reject(f"{self._describe(last, level, excess == excess.max())}, all at once")

    def _call_witnesses(self, level: Level) -> None:
        ledger = self._ledger
        dim = witnesses.too_dim(ledger.unchecked, level)
        ledger.reject(dim, "the light was too dim to confirm the pose after a restart")
        called = witnesses.of_a_restart(ledger.unchecked, self._station.site)
        if not all(self._confirms(point, level) for point in called):
            self._reject("a point read differently after a restart")

    def _confirms(self, point: Stored, level: Level) -> bool:
        """Measure an unchecked point again; say whether steady drift explains any difference."""
        last, pose = self._ledger.visits[-1], point.target.pose
        expected = point.level.carried(last.towards(level, point.level.time_s), level)
        return expected.agrees(self._look(pose)[1], self._leeway(pose, last.change(level)))

    def _describe(self, before: Level, now: Level, is_named: Bools) -> str:
        leds = zip(self._station.site.leds, before.change(now), is_named, strict=True)
        changes = (f"{led.name} by {share:+.1%}" for led, share, named in leds if named)
        return f"the light changed, {', '.join(changes)}"

    def _refuse(self, reason: str) -> NoReturn:
        self._ledger.reject(self._ledger.unchecked, reason)
        raise SetupError(
            f"{reason}, so new points would not match those stored. Put it right and resume, or "
            "start a new campaign. If this is within the rig's scatter, resume with a higher "
            "campaign.repeatability_percent"
        )

    def _reject(self, reason: str) -> None:
        self._rejections_in_a_row += bool(self._ledger.unchecked)
        self._ledger.reject(self._ledger.unchecked, reason)
        if self._rejections_in_a_row >= _MOST_REJECTIONS_IN_A_ROW:
            raise SetupError(
                f"{_MOST_REJECTIONS_IN_A_ROW} checks in a row failed; in the last, {reason}. "
                "If steps are being lost, lower the positioner's speed or acceleration and resume"
            )

    def _look(self, pose: Pose) -> tuple[Sample, Level]:
        sample = self._station.measure(pose)
        more = (self._station.read() for _ in range(READINGS_PER_VISIT - 1))
        return sample, Level.of(sample.reading, *more)

    def _leeway(self, pose: Pose, drift: Floats | float = 0.0) -> Floats:
        """Return the share by which each LED may differ between two arrivals at a pose."""
        scatter = self._settings.repeatability_percent / 100 + self._station.site.misplacement(pose)
        return np.fmax(scatter, _BEND * np.abs(drift))

    def _warming(self, earlier: Level, later: Level) -> float:
        """Return the share by which LEDs that count as warm may change between two looks."""
        return (later.time_s - earlier.time_s) / 60 * self._settings.warm_up_percent_per_min / 100
