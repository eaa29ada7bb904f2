"""What the training rows say about each LED, how surely, and what they leave open."""

from dataclasses import dataclass, replace

import numpy as np

from estimators.field import physics as p
from estimators.field import priors
from estimators.field.light import LightField
from estimators.field.posterior import Posterior
from estimators.field.priors import Hyper
from optics.arrays import Floats

PATTERN_DEG = np.arange(0, 91, 5)
_DRAWS, _NUDGE = 200, 1e-3
_SPREADS = [
    Hyper.SURVEY,
    Hyper.GAIN,
    Hyper.ORDER,
    Hyper.TILT,
    Hyper.LOBES,
    Hyper.RINGS,
    Hyper.PROFILE,
]
_VAGUE = 10.0
"""Priors this many times wider leave a parameter to the data."""
_OPEN_POSITION, _OPEN_TILT_DEG = 0.015, 3.0
"""Sigmas from the data alone, in spans and degrees, past which nothing was determined."""


@dataclass(frozen=True)
class Survey:
    """One row for each LED, and NaN for one that was never seen. Sigmas are standard deviations."""

    position_m: Floats
    position_sigma_m: Floats
    gain: Floats
    """The reading one metre down the beam's axis, facing the LED."""
    gain_sigma: Floats
    tilt_deg: Floats
    """[LEDs, 2]: from straight down, towards +x and towards +y."""
    tilt_sigma_deg: Floats
    half_angle_deg: Floats
    """Where the beam has fallen to half."""
    half_angle_sigma_deg: Floats
    pattern: Floats
    """[LEDs, PATTERN_DEG]: intensity over the gain, averaged round the axis, as far as seen."""
    pattern_sigma: Floats
    is_position_open: np.ndarray
    """[LEDs, 3]: where the data alone could not have told, so that the LED table decides."""
    is_tilt_open: np.ndarray
    widest_deg: Floats
    """The farthest from its axis that each LED was seen."""

    @property
    def order(self) -> Floats:
        """The Lambertian order that has the same half angle."""
        return np.log(0.5) / np.log(np.cos(np.radians(np.minimum(self.half_angle_deg, 89.0))))


def survey(light: LightField) -> Survey:
    # A fit that finds the LEDs alike and well placed narrows its priors, which would flatter.
    hypers = light.posterior.hypers.copy()
    hypers[_SPREADS] = np.maximum(hypers, priors.TYPICAL)[_SPREADS]
    posterior = Posterior.given(
        light.posterior.data, light.posterior.physics, light.posterior.spreads, hypers
    )
    physics, solution = posterior.physics, posterior.regression.solution
    vague = hypers.copy()
    vague[[Hyper.SURVEY, Hyper.TILT]] += np.log(_VAGUE)
    vague[[Hyper.GAIN, Hyper.ORDER, Hyper.RINGS]] += np.log(_VAGUE) / 2
    own_sigma, vague_sigma = _own_sigma(posterior), _own_sigma(replace(posterior, hypers=vague))

    values, vectors = np.linalg.eigh(solution.covariance)
    draws = np.random.default_rng(0).standard_normal((_DRAWS, len(values)))
    draws = (_NUDGE * draws * np.sqrt(np.maximum(values, 0.0)) @ vectors.T)[:, solution.places]
    moved = (physics.moved(draw[:, : p.OWN_COUNT], draw[0, p.OWN_COUNT :]) for draw in draws)
    drawn = [_describe(each.beams(_rings(each)).intensity) for each in moved]
    gain_sigma, pattern_sigma, half_sigma = (
        np.std(d, axis=0) / _NUDGE for d in zip(*drawn, strict=True)
    )
    gain, pattern, half_deg = _describe(posterior.intensity(_rings(physics)))

    at, data = posterior.regression.at, posterior.data
    is_lit = (data.is_usable & ~data.is_censored).T & at.is_in_view & ~posterior.screen.is_shadowed
    is_lit &= 3 * np.sqrt(posterior.regression.noise) < data.rss.T
    widest_deg = np.degrees(np.where(is_lit, [beam.angle for beam in at.beams], 0.0).max(axis=1))
    seen = np.where(is_lit.mean(axis=1) > 0.03, 1.0, np.nan)
    within = np.where(widest_deg[:, None] >= PATTERN_DEG, 1.0, np.nan) * seen[:, None]
    return Survey(
        physics.xyz_m * seen[:, None],
        own_sigma[:, p.POSITION] * seen[:, None],
        gain * light.unit * seen,
        gain_sigma * light.unit * seen,
        np.degrees(physics.own[:, p.TILT]) * seen[:, None],
        np.degrees(own_sigma[:, p.TILT]) * seen[:, None],
        half_deg * seen,
        half_sigma * seen,
        pattern * within,
        pattern_sigma * within,
        vague_sigma[:, p.POSITION] > _OPEN_POSITION * physics.span_m,
        np.degrees(vague_sigma[:, p.TILT]).max(axis=1) > _OPEN_TILT_DEG,
        widest_deg * seen,
    )


def _own_sigma(posterior: Posterior) -> Floats:
    solution = posterior.regression.solution
    return np.sqrt(solution.covariance.diagonal()[solution.places[:, : p.OWN_COUNT]])


def _rings(physics: p.Physics) -> Floats:
    """Return directions [LEDs, angles x bearings, 3] at `PATTERN_DEG` from each LED's axis."""
    axis, angle = physics.axis[:, None, None], np.radians(PATTERN_DEG)[:, None, None]
    east = p.unit(np.cross([0.0, 1.0, 1e-6], axis))
    bearing = np.arange(12)[:, None] * np.pi / 6
    aside = np.cos(bearing) * east + np.sin(bearing) * np.cross(axis, east)
    return (np.cos(angle) * axis + np.sin(angle) * aside).reshape(len(axis), -1, 3)


def _describe(intensity: Floats) -> tuple[Floats, Floats, Floats]:
    """Turn intensities on `_rings` into gains, patterns and half angles."""
    rings = intensity.reshape(len(intensity), len(PATTERN_DEG), -1).mean(axis=2)
    pattern = rings / rings[:, :1]
    falling = np.minimum.accumulate(pattern, axis=1)
    return rings[:, 0], pattern, np.array([np.interp(-0.5, -row, PATTERN_DEG) for row in falling])
