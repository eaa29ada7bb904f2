"""Readings straight from the simulated room, with the mean and sigma of those over the wire."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from calibration import ranges
from calibration.noise import flag_readings, white_sigma
from calibration.reading import Reading
from calibration.tones import nominal_timing, plan_tones
from db.fingerprints import Fingerprints
from drivers.daqs import DAQS
from drivers.daqs.scope import Scope
from drivers.sim.room import Room, intended_output
from drivers.sim.stage import Stage
from drivers.sim.world import World
from lab.rigfile import Rig
from optics.arrays import Floats, Ints
from optics.bounds import cramer_rao
from optics.pose import wrap_deg
from optics.settings import Vector3
from optics.space import Box

Seed = int | Sequence[int]

_SCOPE_STEP = 0.011
"""An 8-bit scope's step over the signal's swing, on a typical range. Other ADCs add no noise."""
_PEAK_SIGMAS = 4.0


def room_of(rig: Rig) -> Room:
    """Build the hidden truth of a rig file."""
    return Room(rig.room, rig.leds, rig.simulation)


def noise_sigma(rig: Rig, room: Room, rss: Floats) -> Floats:
    """Return the sigma [..., LEDs] of readings whose noise-free RSS is given."""
    noise_v = np.sqrt(room.noise_v2_hz(room.mean_v(rss)) * rig.daq.rate_hz / 2)
    step_v: Floats | float = 0.0
    if issubclass(DAQS.load(rig.daq.driver), Scope):
        step_v = _SCOPE_STEP * 2 * (rss.sum(axis=-1) + _PEAK_SIGMAS * noise_v)
    sigma = white_sigma(noise_v, step_v, rig.readings.captures * nominal_timing(rig.daq).samples)
    return sigma[..., None] * np.ones(rss.shape[-1])


def read_room(
    rig: Rig,
    room_xyz_m: ArrayLike,
    attitude_deg: ArrayLike | None = None,
    *,
    seed: Seed = 0,
    is_noisy: bool = True,
) -> Fingerprints:
    """Read a rig's simulated room at poses [n, 3], with warm LEDs and no drift.

    No attitude means level. The result has IMU attitudes if the rig has an IMU, and range
    differences if it measures them. Without noise, sigmas are still those that the rig would have.
    """
    room, rng = room_of(rig), np.random.default_rng(seed)
    points = np.asarray(room_xyz_m, dtype=float).reshape(-1, 3)
    attitudes = np.zeros_like(points) + np.asarray(
        0 if attitude_deg is None else attitude_deg, float
    )
    rss, sigma, flags, range_diff_m = measure(
        rig, room, points, attitudes, None, rng if is_noisy else None
    )
    imu_error_deg = rig.simulation.imu_noise_deg * is_noisy * rng.standard_normal(points.shape)
    return Fingerprints(
        led_names=tuple(led.name for led in rig.leds),
        rss=rss,
        room_xyz_m=points,
        noise=sigma,
        flags=flags,
        range_diff_m=range_diff_m,
        attitude_deg=wrap_deg(attitudes + imu_error_deg) if rig.imu else None,
        reference_attitude_deg=None if attitude_deg is None else attitudes,
    )


def position_bound(
    rig: Rig,
    room_xyz_m: ArrayLike,
    attitude_deg: ArrayLike = (0.0, 0.0, 0.0),
    *,
    sigma: ArrayLike | None = None,
    tilt_sigma_deg: ArrayLike | None = None,
    is_planar: bool | None = None,
) -> Floats:
    """Return the Cramér-Rao bound [n, 3, 3] on the covariance of fixes at poses [n, 3].

    By default the RSS has the rig's own sigma, roll and pitch are known as well as its IMU tells
    them (exactly, if it has none), and the height is known if the workspace is flat.
    `tilt_sigma_deg` is one number, or one for roll and one for pitch.
    """
    room, truth = room_of(rig), rig.simulation
    points = np.asarray(room_xyz_m, dtype=float).reshape(-1, 3)
    if sigma is None:
        sigma = noise_sigma(rig, room, room.rss(points, attitude_deg))
    if tilt_sigma_deg is None:
        tilt_sigma_deg = truth.imu_noise_deg if rig.imu else 0.0
    if is_planar is None:
        is_planar = bool(rig.workspace.size_m[2] == 0)

    def whitened(points: Floats, attitudes: Floats) -> Floats:
        rss = room.rss(points, attitudes) / np.asarray(sigma, dtype=float)
        if not rig.readings.range_differences:
            return rss
        range_diff = _range_differences_m(room, points) / max(truth.range_noise_m, 1e-9)
        return np.hstack([rss, range_diff])

    return cramer_rao(whitened, points, attitude_deg, tilt_sigma_deg, is_planar)


@dataclass
class DirectMeter:
    """A meter with no generators and no digitizer. Each reading takes its captures' time."""

    rig: Rig
    world: World
    stage: Stage
    needs_reference: bool = False
    _tones_hz: list[float] = field(default_factory=list)
    _range_offsets_m: Floats | float = np.nan

    def start(self) -> list[float]:
        rig = self.rig
        if rig.readings.range_differences:
            ranges.require_wiring(rig.leds, rig.generators, rig.daq, rig.readings)
        self._tones_hz = plan_tones(rig.leds, rig.readings, nominal_timing(rig.daq)).frequencies_hz
        self.needs_reference, self._range_offsets_m = rig.readings.range_differences, np.nan
        for led in rig.leds:
            self.world.drive(led.generator, led.channel, intended_output(led))
        return self._tones_hz

    def zero_ranges(self, room_xyz_m: Vector3, workspace: Box) -> None:
        """Make range differences here those of the survey, taking on its error as the wire does."""
        if not self.rig.readings.range_differences:
            return
        ranges.middle_distances_m(self.rig.leds, self._tones_hz, workspace)
        surveyed_m = np.array([math.dist(led.position, room_xyz_m) for led in self.rig.leds])
        true_xyz_m, _ = self.stage.carriage.at(self.stage.clock.now())
        true_m = _range_differences_m(self.world, true_xyz_m)
        self.needs_reference, self._range_offsets_m = False, surveyed_m - surveyed_m[0] - true_m

    def read(self) -> Reading:
        clock, reading_s = self.stage.clock, self.rig.daq.capture_s * self.rig.readings.captures
        time_s = clock.now() + reading_s / 2
        clock.sleep(reading_s)
        self.world.catch_up(time_s)
        room_xyz_m, attitude_deg = self.stage.carriage.at(time_s)
        rss, sigma, flags, range_diff_m = measure(
            self.rig, self.world, room_xyz_m, attitude_deg, time_s, self.stage.rng
        )
        if range_diff_m is not None:
            range_diff_m += self._range_offsets_m
        return Reading(time_s, rss, sigma, flags, range_diff_m)


def measure(
    rig: Rig,
    room: Room,
    room_xyz_m: Floats,
    attitude_deg: Floats,
    time_s: Floats | float | None,
    rng: np.random.Generator | None,
) -> tuple[Floats, Floats, Ints, Floats | None]:
    """Return the RSS, sigmas, flags and range differences at poses; with no `rng`, noise-free."""
    rss = room.rss(room_xyz_m, attitude_deg, time_s)
    sigma = noise_sigma(rig, room, rss)
    if rng:
        rss += sigma * rng.standard_normal(rss.shape)
    flags = flag_readings(rss, sigma).astype(np.uint8)
    if not rig.readings.range_differences:
        return rss, sigma, flags, None
    range_diff_m = _range_differences_m(room, room_xyz_m)
    if rng:
        noise_m = rig.simulation.range_noise_m * rng.standard_normal(rss[..., 1:].shape)
        range_diff_m[..., 1:] += noise_m
    is_faint = flags > 0
    range_diff_m[is_faint | is_faint[..., :1]] = np.nan
    return rss, sigma, flags, range_diff_m


def _range_differences_m(room: Room, room_xyz_m: Floats) -> Floats:
    distances_m = room.channel.distances_m(room_xyz_m)
    return distances_m - distances_m[..., :1]
