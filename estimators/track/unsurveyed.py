"""Make a tracker from what is known of the LEDs, and a recording with no known positions."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import qmc

from estimators.field.forward import ROOM_DOUBT
from estimators.readings import Readings
from estimators.track.gains import BEAM_DOUBT, GAIN_DOUBT, SWAY_DEG, gain_factors, lambertian_light
from estimators.track.lag import find_imu_lag_s, liveliest, with_imu_moved
from estimators.track.model import Track, run_order
from estimators.track.tracker import Tracker
from optics.arrays import Floats
from optics.errors import InputError

_POSES, _MOST_ROWS = 300, 1000
_LOWEST_CEILING_M = 0.2
_MOST_MISMATCH = 30.0


@dataclass(frozen=True)
class SelfCalibration:
    gain_factors: Floats
    """[LEDs]: the gains that were found, over those that were given."""
    imu_lag_s: float


def fit_unsurveyed(
    model: Track, gain: Floats, order: Floats, readings: Readings
) -> SelfCalibration:
    """Fit a model to rss = gain cos(out)^order cos(in) / d^2, for LEDs that face down.

    Each gain is then corrected to explain the readings best. The floor is at z = 0.
    """
    leds_m, readings = np.asarray(model.leds, dtype=float), readings.take(run_order(readings))
    xyz_m, attitude_deg = _poses(leds_m, readings)
    _require_same_unit(lambertian_light(leds_m, gain, order, xyz_m, attitude_deg), readings.rss)
    rows = liveliest(readings, _MOST_ROWS)

    def fitted(factors: Floats, doubt: float) -> Tracker:
        rss = lambertian_light(leds_m, gain * factors, order, xyz_m, attitude_deg)
        model.fit(rss, xyz_m, reference_attitude_deg=attitude_deg)
        assert model.locator_
        tables, setting = model.locator_.tables, model.locator_.setting
        tables.room[..., ROOM_DOUBT] = doubt
        # The part of the beams' errors that looks like a move never shows, nor averages away.
        errors = setting.errors._replace(model_scale=1.0, jitter_m2=(doubt * setting.span_m) ** 2)
        setting = setting._replace(errors=errors)
        model.locator_ = replace(model.locator_, setting=setting, correction=None)
        return model.tracker()

    factors: Floats = np.ones(len(gain))
    # At first the field is doubted as much as the gains are, so that no LED seems blocked.
    for doubt in (GAIN_DOUBT, BEAM_DOUBT):
        tracker = fitted(factors, doubt)
        timed = with_imu_moved(rows, find_imu_lag_s(tracker, rows))
        factors = gain_factors(leds_m, gain, order, timed, tracker.smooth(timed).position)
    return SelfCalibration(factors, find_imu_lag_s(fitted(factors, BEAM_DOUBT), rows))


def _poses(leds_m: Floats, readings: Readings) -> tuple[Floats, Floats]:
    """Spread poses under the LEDs, held about as the IMU shows, or else about level."""
    height_m = leds_m[:, 2].min()
    if height_m < _LOWEST_CEILING_M:
        raise InputError(f"an LED is at z = {height_m:g} m; measure heights from the floor")
    low_m = np.append(leds_m[:, :2].min(axis=0) - height_m / 3, 0.0)
    high_m = np.append(leds_m[:, :2].max(axis=0) + height_m / 3, 0.75 * height_m)
    rng = np.random.default_rng(0)
    held_deg: Floats = np.zeros((1, 3))
    if readings.attitude_deg is not None:
        is_read = ~np.isnan(readings.attitude_deg).any(axis=1)
        held_deg = readings.attitude_deg[is_read] if is_read.any() else held_deg
    xyz_m = qmc.scale(qmc.Halton(3, seed=0).random(_POSES), low_m, high_m)
    return xyz_m, rng.normal(rng.choice(held_deg, _POSES), SWAY_DEG)


def _require_same_unit(expected: Floats, rss: Floats) -> None:
    ratio = np.median(np.nan_to_num(rss).max(axis=1)) / np.median(expected.max(axis=1))
    if not 1 / _MOST_MISMATCH < ratio < _MOST_MISMATCH:
        raise InputError(
            f"the readings are {ratio:.3g} times what the LEDs' gains predict; "
            "give the gains in the readings' unit, as the RSS one metre below each LED"
        )
