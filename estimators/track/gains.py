"""Find the gains of Lambertian LEDs together with the unknown poses at which they were read."""

import numpy as np
from scipy.optimize import least_squares

from estimators.field.observations import is_untrusted
from estimators.field.space import farthest_rows
from estimators.readings import Readings
from optics.arrays import Floats
from optics.pose import normal_of

BEAM_DOUBT, GAIN_DOUBT = 0.03, 0.15
"""How far a real LED strays from the cosine law, and from its stated gain."""
SWAY_DEG, _IMU_DOUBT_DEG = 5.0, 1.0
_MOST_POSES, _INDEPENDENT_POSES = 40, 20
"""Nearby poses share the beams' errors, so they all weigh only as much as the second number."""
_FAINT, _OUTLIER = 0.002, 2.0
_CLEAR_FALL = 0.5
"""Gains that leave more of the misfit than this are soaking up the beams' errors."""


def lambertian_light(
    leds_m: Floats, gain: Floats, order: Floats, xyz_m: Floats, attitude_deg: Floats
) -> Floats:
    """Return gain cos(out)^order cos(in) / d^2 [n, LEDs], for LEDs that face down."""
    rays = leds_m - xyz_m[:, None]
    distance_m = np.linalg.norm(rays, axis=2)
    facing = np.einsum("nlk,nk->nl", rays, normal_of(attitude_deg)).clip(0)
    return gain * (rays[..., 2].clip(0) / distance_m) ** order * facing / distance_m**3


def gain_factors(
    leds_m: Floats, gain: Floats, order: Floats, readings: Readings, start_m: Floats
) -> Floats:
    """Return the factors on `gain` that best explain the readings, from rough positions.

    They are all one unless the readings clearly ask for others. This is least squares, not
    the filter's likelihood, which favours dim LEDs near the receiver.
    """
    rss = np.where(is_untrusted(readings), np.nan, readings.rss)
    rows = farthest_rows(start_m, min(_MOST_POSES, len(rss)))
    rss, count, leds = rss[rows], len(rows), len(gain)
    held_deg = np.full((count, 3), np.nan)
    if readings.attitude_deg is not None:
        held_deg = readings.attitude_deg[rows]
    sway_deg = np.where(np.isnan(held_deg[:, :2]), SWAY_DEG, _IMU_DOUBT_DEG)
    held_deg = np.nan_to_num(held_deg)
    reach_m = leds_m[:, 2].mean() / 3
    noise = 0.0 if readings.noise is None else np.nan_to_num(readings.noise[rows])
    sigma = np.hypot(noise, BEAM_DOUBT * np.abs(rss) + _FAINT * np.nanmax(rss, initial=0.0))

    def misfits(unknowns: Floats) -> Floats:
        logs, poses = unknowns[:leds], unknowns[leds:].reshape(count, 5)
        attitude_deg = held_deg + np.pad(poses[:, 3:] * sway_deg, ((0, 0), (0, 1)))
        light = lambertian_light(leds_m, gain * np.exp(logs), order, poses[:, :3], attitude_deg)
        # Only the light can be an outlier: a blocked LED, say.
        errors = np.nan_to_num((light - rss) / sigma)
        errors /= (1 + (errors / _OUTLIER) ** 2) ** 0.5
        prior = logs / GAIN_DOUBT * np.sqrt(count / min(count, _INDEPENDENT_POSES))
        moves = (poses[:, :3] - start_m[rows]) / reach_m
        return np.concatenate([errors.ravel(), poses[:, 3:].ravel(), moves.ravel(), prior])

    def best(logs: Floats, start: Floats) -> tuple[Floats, float]:
        """Hold the gains at `logs`; with none, fit them too."""
        fit = least_squares(
            lambda free: misfits(np.append(logs, free)), start, x_scale="jac", max_nfev=40
        )
        return fit.x, float(np.median(np.abs(fit.fun[: rss.size][~np.isnan(rss.ravel())])))

    poses, before = best(np.zeros(leds), np.pad(start_m[rows], ((0, 0), (0, 2))).ravel())
    unknowns, after = best(np.zeros(0), np.append(np.zeros(leds), poses))
    return np.exp(unknowns[:leds]) if after < _CLEAR_FALL * before else np.ones(leds)
