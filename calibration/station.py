"""Bring a connected bench to a pose and measure there, mending it after a fault."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np

from calibration.bench import Bench
from calibration.campaign_settings import CampaignSettings
from calibration.detours import Detours
from calibration.reading import Reading
from calibration.samplers import Site
from calibration.whereabouts import Whereabouts
from drivers.errors import InstrumentError, SetupError
from drivers.imus.role import ImuSample
from drivers.positioners.role import PositionerSettings
from optics.pose import Pose, normal_of

_STILL_SAMPLES = 2
_LONGEST_SWAY_S = 20.0
_CAUTION = 1.5
"""Estimates of time are stretched by this before they are held against a deadline."""
_SHUTDOWN_S = 5.0


class Paused(Exception):
    """Ctrl-C was pressed, or the deadline leaves no time for the next step."""


@dataclass(frozen=True)
class Sample:
    commanded: Pose
    reported: Pose
    reading: Reading
    imu: ImuSample | None


class Station:
    def __init__(self, bench: Bench, site: Site, settings: CampaignSettings, until_s: float):
        self.bench = bench
        self.site = site
        self.settings = settings
        self.pose = site.reference
        """The last pose reached; the reference stands in until the first homing."""
        self.whereabouts = Whereabouts(bench, site.workspace)
        self.homed_at_s: float | None = None
        self.is_lit = False
        self.tones_hz: list[float] | None = None
        """Once known, every lighting must give these."""
        self._across_s = site.pace.positioner.travel_s(float(site.workspace.size_m.sum()))
        self._obstacles = site.workspace.keep_out * bench.positioner.MOVES_STRAIGHT
        """A person finds their own way round."""
        self._detours = Detours(site.workspace.model_copy(update={"keep_out": self._obstacles}))
        self._reported: Pose | None = None
        self._until_s = until_s - _SHUTDOWN_S - self._across_s * bool(self._obstacles)
        self._home: Pose | None = None
        self._faulty: set[str] = set()
        self._light_path = set(bench.instruments) - {"positioner", "imu"}

    @property
    def is_homing_due(self) -> bool:
        since_s = self.bench.clock.now() - (self.homed_at_s or 0.0)
        return since_s >= self.settings.home_every_s

    def require_route(self, poses: Sequence[Pose]) -> None:
        """Raise `SetupError` unless the poses can be reached in turn. It moves nothing."""
        is_free = self.site.workspace.is_free([pose.room_xyz_m for pose in poses])
        if not is_free.all():
            where = poses[int(is_free.argmin())].room_xyz_m
            raise SetupError(f"{where} is outside [workspace], or in a keep-out box")
        self.bench.positioner.require_reach(self._detours.route(self.pose.room_xyz_m, poses))
        if self.homed_at_s is None:
            self.whereabouts.require_clear_homing()

    def has_time(self, needed_s: float) -> bool:
        return self.bench.clock.now() + _CAUTION * needed_s < self._until_s

    def proceed(self, needed_s: float = 0.0) -> None:
        """Raise `Paused` unless a step of this length may begin."""
        if self.bench.signals.is_stop_requested or not self.has_time(needed_s):
            raise Paused

    def wait(self, seconds: float) -> None:
        self.proceed(seconds)
        self.bench.clock.wait_until(lambda: self.bench.signals.is_stop_requested, seconds, 1.0)

    def distrust_the_light(self) -> None:
        """Have the generators and the digitizer connected and set up afresh."""
        self._faulty.update(self._light_path)

    def reconnect(self) -> None:
        """Connect afresh whatever has failed, and forget what that undoes."""
        if names := [name for name in self.bench.instruments if name in self._faulty]:
            if self._light_path.intersection(names):
                self.is_lit = False
            self.bench.connect(names)
            self._faulty.clear()

    def light(self) -> list[float]:
        """Light every LED and return the tones, in hertz."""
        with self._blaming(*self._light_path):
            tones_hz = self.bench.meter.start()
        if self.tones_hz and not np.allclose(tones_hz, self.tones_hz, rtol=1e-6):
            raise SetupError(
                f"the tones are now {tones_hz} Hz, but the campaign began with {self.tones_hz}; "
                "start a new campaign"
            )
        self.is_lit, self.tones_hz = True, tones_hz
        return tones_hz

    def home(self) -> None:
        self.proceed(self._across_s)
        self.park()
        self.whereabouts.require_clear_homing()
        self.homed_at_s = self._reported = None
        with self._blaming("positioner"):
            self.pose = self._home = self.bench.positioner.home()
        self.homed_at_s = self.bench.clock.now()
        self.whereabouts.park()

    def park(self) -> None:
        """Go home round the keep-out boxes, of which a homing cycle knows nothing."""
        if self._obstacles and self._home and self.homed_at_s is not None:
            outward = self._detours.path(self._home.room_xyz_m, self.pose)
            self._follow([*reversed(outward[:-1]), self._home])
            self.whereabouts.park()

    def go(self, pose: Pose) -> Pose:
        """Travel round the keep-out boxes, wait to settle, and return the pose reported."""
        if self._reported and pose == self.pose:
            return self._reported
        legs = self._detours.path(self.pose.room_xyz_m, pose)
        self.proceed(self._travel_s(legs) + self.site.pace.point_s(pose, pose))
        reported = self._follow(legs)
        self.bench.clock.sleep(self.settings.settle_s)
        return reported

    def measure(self, pose: Pose) -> Sample:
        reported = self.go(pose)
        imu = self._await_stillness()
        return Sample(pose, reported, self.read(), imu)

    def read(self) -> Reading:
        with self._blaming("daq"):
            return self.bench.meter.read()

    def zero_ranges(self, reported: Pose) -> None:
        """Measure the offsets of range differences here, if a lighting has left them unknown."""
        if self.bench.meter.needs_reference:
            with self._blaming("daq"):
                self.bench.meter.zero_ranges(reported.room_xyz_m, self.site.workspace)

    def _travel_s(self, legs: list[Pose]) -> float:
        return sum(map(self.site.pace.travel_s, [self.pose, *legs], legs, strict=False))

    def _follow(self, legs: list[Pose]) -> Pose:
        positioner = self.bench.positioner
        with self._blaming("positioner"):
            if len(legs) > 1:
                positioner.require_reach(legs)
            for leg in legs:
                self.whereabouts.leave([self.pose, leg])
                reported = positioner.move_to(leg)
                _require_arrival(leg, reported, positioner.settings)
                self.pose, self._reported = leg, reported
        return reported

    def _await_stillness(self) -> ImuSample | None:
        if self.bench.imu is None:
            return None
        deadline_s, still = self.bench.clock.now() + _LONGEST_SWAY_S, 0
        with self._blaming("imu"):
            while still < _STILL_SAMPLES:
                sample = self.bench.imu.read()
                rate_deg_s = math.hypot(*sample.gyro_deg_s)
                still = 0 if rate_deg_s > self.settings.still_deg_s else still + 1
                if not still and self.bench.clock.now() > deadline_s:
                    raise InstrumentError(
                        f"imu: still turning at {rate_deg_s:.1f} deg/s after {_LONGEST_SWAY_S:g} s;"
                        " steady the receiver, or raise campaign.still_deg_s"
                    )
        return sample

    @contextmanager
    def _blaming(self, *names: str) -> Iterator[None]:
        try:
            yield
        except InstrumentError:
            self._faulty.update(names)
            if "positioner" in names:
                self.homed_at_s = None
                with suppress(InstrumentError):
                    self.bench.positioner.make_safe()
            raise


def _require_arrival(target: Pose, reported: Pose, settings: PositionerSettings) -> None:
    miss_m = math.dist(target.room_xyz_m, reported.room_xyz_m)
    if not miss_m <= settings.tolerance_m:
        raise InstrumentError(
            f"positioner: stopped {1000 * miss_m:.1f} mm from its target, "
            f"past its tolerance of {1000 * settings.tolerance_m:g} mm"
        )
    if target.attitude_deg and reported.attitude_deg:
        # A head with two axes matches where the photodiode looks, but not its spin.
        miss_deg = math.degrees(math.dist(*normal_of([target.attitude_deg, reported.attitude_deg])))
        if not miss_deg <= settings.arrival_deg:
            raise InstrumentError(f"positioner: stopped {miss_deg:.1f} degrees from its target")
