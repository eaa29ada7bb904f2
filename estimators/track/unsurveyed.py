"""Make a tracker from what is known of the LEDs, and a recording with no known positions."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import minimize
from scipy.stats import qmc

from estimators.field.forward import ROOM_DOUBT
from estimators.readings import Readings
from estimators.track.lag import find_imu_lag_s, liveliest, with_imu_moved
from estimators.track.model import Track, run_order
from estimators.track.tracker import Tracker
from optics.arrays import Floats
from optics.errors import InputError
from optics.pose import normal_of

_POSES, _SWAY_DEG = 300, 5.0
_LOWEST_CEILING_M = 0.2
_BEAM_DOUBT, _GAIN_DOUBT = 0.03, 0.15
"""How far a real LED strays from the cosine law, and from its stated gain."""
_MOST_ROWS, _GAIN_STEP = 1000, 0.05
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

    Each gain is then corrected to make the readings likeliest. The floor is at z = 0.
    """
    leds_m, readings = np.asarray(model.leds, dtype=float), readings.take(run_order(readings))
    xyz_m, attitude_deg = _poses(leds_m, readings)
    _require_same_unit(_light(leds_m, gain, order, xyz_m, attitude_deg), readings.rss)
    rows = liveliest(readings, _MOST_ROWS)

    def fitted(factors: Floats) -> Tracker:
        rss = _light(leds_m, gain * factors, order, xyz_m, attitude_deg)
        model.fit(rss, xyz_m, reference_attitude_deg=attitude_deg)
        assert model.locator_
        tables, setting = model.locator_.tables, model.locator_.setting
        tables.room[..., ROOM_DOUBT] = _BEAM_DOUBT
        setting = setting._replace(errors=setting.errors._replace(model_scale=1.0))
        model.locator_ = replace(model.locator_, setting=setting, correction=None)
        return model.tracker()

    tracker, logs = fitted(np.ones(len(gain))), np.zeros(len(gain))
    # At first the field is doubted as much as the gains are, so that no LED seems blocked.
    for doubt in (_GAIN_DOUBT, _BEAM_DOUBT):
        tracker.locator.tables.room[..., ROOM_DOUBT] = doubt
        lag_s = find_imu_lag_s(_brightened(tracker, logs), rows)
        logs = _likeliest_gains(tracker, with_imu_moved(rows, lag_s), logs)
    return SelfCalibration(np.exp(logs), find_imu_lag_s(fitted(np.exp(logs)), rows))


def _poses(leds_m: Floats, readings: Readings) -> tuple[Floats, Floats]:
    """Spread poses under the LEDs, held about as the IMU shows, or else about level."""
    height_m = leds_m[:, 2].min()
    if height_m < _LOWEST_CEILING_M:
        raise InputError(f"an LED is at z = {height_m:g} m; measure heights from the floor")
    low_m = np.append(leds_m[:, :2].min(axis=0) - height_m / 3, 0.0)
    high_m = np.append(leds_m[:, :2].max(axis=0) + height_m / 3, 0.75 * height_m)
    rng, held_deg = np.random.default_rng(0), np.zeros((1, 3))
    if readings.attitude_deg is not None:
        is_read = ~np.isnan(readings.attitude_deg).any(axis=1)
        held_deg = readings.attitude_deg[is_read] if is_read.any() else held_deg
    xyz_m = qmc.scale(qmc.Halton(3, seed=0).random(_POSES), low_m, high_m)
    return xyz_m, rng.normal(rng.choice(held_deg, _POSES), _SWAY_DEG)


def _light(
    leds_m: Floats, gain: Floats, order: Floats, xyz_m: Floats, attitude_deg: Floats
) -> Floats:
    rays = leds_m - xyz_m[:, None]
    distance_m = np.linalg.norm(rays, axis=2)
    facing = np.einsum("nlk,nk->nl", rays, normal_of(attitude_deg)).clip(0)
    return gain * (rays[..., 2] / distance_m) ** order * facing / distance_m**3


def _require_same_unit(expected: Floats, rss: Floats) -> None:
    ratio = np.median(np.nan_to_num(rss).max(axis=1)) / np.median(expected.max(axis=1))
    if not 1 / _MOST_MISMATCH < ratio < _MOST_MISMATCH:
        raise InputError(
            f"the readings are {ratio:.3g} times what the LEDs' gains predict; "
            "give the gains in the readings' unit, as the RSS one metre below each LED"
        )


def _brightened(tracker: Tracker, logs: Floats) -> Tracker:
    tables = tracker.locator.tables
    beams = (tables.beams * np.exp(logs)[:, None, None]).astype(tables.beams.dtype)
    return replace(tracker, locator=replace(tracker.locator, tables=tables._replace(beams=beams)))


def _likeliest_gains(tracker: Tracker, rows: Readings, logs: Floats) -> Floats:
    """Keep the gains' mean: brighter LEDs look much like a lower receiver."""
    changes = _GAIN_STEP * null_space(np.ones((1, len(logs))))

    def cost(steps: Floats) -> float:
        tried = logs + changes @ steps
        return _brightened(tracker, tried).surprise(rows) + np.sum((tried / _GAIN_DOUBT) ** 2)

    def slopes(steps: Floats) -> Floats:
        # The filter's choices make the cost rough, so the differences are wide.
        return np.array([cost(steps + d) - cost(steps - d) for d in np.eye(len(steps)) / 4]) * 2

    options = {"maxiter": 12, "maxls": 4}
    best = minimize(cost, np.zeros(len(logs) - 1), method="L-BFGS-B", jac=slopes, options=options)
    return logs + changes @ best.x
