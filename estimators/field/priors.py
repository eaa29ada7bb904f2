"""The hyperparameters, which all LEDs share, and the covariances that they define.

What the physics leaves unexplained in LED l's reading is a sum of Matern processes, 3/2 for the
beam (measured beams have kinks) and 5/2 for the walls:

    envelope * path * (radial(angle from the axis) + pattern(direction))
        + level * (wall(position) + (normal - rest) . wall_slope(position))

plus noise. The physical parameters have Gaussian priors whose spreads are learned too.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from estimators.field import enclosure
from estimators.field import physics as p
from optics.arrays import Floats, Ints


class Hyper(IntEnum):
    """Entries of the vector of hyperparameters, all of which are logarithms."""

    RADIAL, RADIAL_LENGTH, RADIAL_BREADTH, PATTERN, PATTERN_LENGTH, RIM = range(6)
    WALL, WALL_SLOPE, WALL_WIDTH, WALL_HEIGHT = range(6, 10)
    NOISE, FLICKER, WOBBLE, JITTER = range(10, 14)
    SURVEY, GAIN, ORDER, TILT, AMBIENT, RESPONSE, PROFILE, PROFILE_DECAY = range(14, 22)
    RINGS, LOBES = 22, 23


BEAM_HYPERS, WALL_HYPERS, NOISE_HYPERS = slice(0, 6), slice(6, 10), slice(10, 14)

_BELIEFS = {
    # The typical value, and the standard deviation of its logarithm.
    Hyper.RADIAL: (0.01, 1.5),
    Hyper.RADIAL_LENGTH: (0.6, 0.5),
    Hyper.RADIAL_BREADTH: (3.0, 0.7),
    Hyper.PATTERN: (0.01, 1.5),
    Hyper.PATTERN_LENGTH: (1.0, 0.6),
    Hyper.RIM: (2.0, 1.0),
    Hyper.WALL: (0.01, 3.0),
    Hyper.WALL_SLOPE: (1.5, 0.7),
    Hyper.WALL_WIDTH: (0.7, 0.6),
    Hyper.WALL_HEIGHT: (0.7, 0.6),
    Hyper.NOISE: (1e-3, 3.0),
    Hyper.FLICKER: (2e-3, 3.0),
    Hyper.WOBBLE: (1e-3, 3.0),
    Hyper.JITTER: (3e-4, 3.0),
    Hyper.SURVEY: (1.0, 0.6),
    Hyper.GAIN: (0.1, 1.0),
    Hyper.ORDER: (0.1, 1.0),
    Hyper.TILT: (0.03, 1.0),
    Hyper.AMBIENT: (0.005, 2.0),
    Hyper.RESPONSE: (0.03, 1.0),
    Hyper.PROFILE: (0.1, 1.5),
    Hyper.PROFILE_DECAY: (np.exp(2.0), 0.5),
    Hyper.RINGS: (0.01, 1.5),
    Hyper.LOBES: (0.01, 1.5),
}
TYPICAL = np.log([_BELIEFS[hyper][0] for hyper in Hyper])
DOUBT = np.array([_BELIEFS[hyper][1] for hyper in Hyper])
LOWEST = np.maximum(TYPICAL - 4 * DOUBT, np.log(1e-5))
HIGHEST = np.minimum(TYPICAL + 4 * DOUBT, np.log(100.0))


@dataclass(frozen=True)
class Spreads:
    """The physical parameters' priors: log sigma = offset + design @ hyperparameters."""

    offset: Floats
    """[OWN_COUNT + SHARED_COUNT]"""
    design: Floats
    """[OWN_COUNT + SHARED_COUNT, hyperparameters]"""

    @classmethod
    def of(cls, survey_error_m: float, is_attitude_exact: bool, is_level: bool) -> Self:
        offset = np.zeros(p.OWN_COUNT + p.SHARED_COUNT)
        design = np.zeros((len(offset), len(Hyper)))
        own, shared = design[: p.OWN_COUNT], design[p.OWN_COUNT :]
        own[p.POSITION, Hyper.SURVEY] = own[p.TILT, Hyper.TILT] = 1
        own[p.GAIN, Hyper.GAIN] = own[p.ORDER, Hyper.ORDER] = own[p.AMBIENT, Hyper.AMBIENT] = 1
        shared[p.RESPONSE, Hyper.RESPONSE] = shared[p.PROFILE, Hyper.PROFILE] = 1
        shared[p.PROFILE, Hyper.PROFILE_DECAY] = -np.log(p.PROFILE_TERMS)
        own[p.RINGS, Hyper.RINGS] = own[p.LOBES, Hyper.LOBES] = 1
        offset[p.RINGS], offset[p.LOBES] = (
            -np.log(p.SHAPE_TERMS),
            -np.log(np.tile(p.SHAPE_TERMS, 2)) / 2,
        )
        offset[p.POSITION] = np.log(max(survey_error_m, 1e-6))
        fixed = offset[p.OWN_COUNT :]
        fixed[[p.ALL_GAIN, p.ALL_ORDER, p.ALL_AMBIENT]] = np.log([30.0, 1.0, 0.1])
        fixed[p.MOUNT], fixed[p.ROOM] = np.log(0.015), np.log(enclosure.SPREADS)
        fixed[p.IMU_DOUBT] = np.log(1e-6 if is_attitude_exact else 0.5)
        if is_level:
            # Only tilting tells the receiver's response from the beams' shared profile.
            shared[p.RESPONSE], fixed[p.RESPONSE] = 0, np.log(0.005)
        return cls(offset, design)

    def variances(self, hypers: Floats) -> Floats:
        return np.exp(2 * (self.offset + self.design @ hypers))


@dataclass(frozen=True)
class BeamInputs:
    """Where one LED's beam processes are evaluated."""

    direction: Floats
    """[n, 3]"""
    angle: Floats
    """[n]"""
    scale: Floats
    """[n]"""

    def take(self, rows: slice | Ints) -> BeamInputs:
        return BeamInputs(self.direction[rows], self.angle[rows], self.scale[rows])


@dataclass(frozen=True)
class WallInputs:
    """Where the wall processes are evaluated."""

    xyz: Floats
    """[n, 3], in spans."""
    lean: Floats
    """[n, 3]: the normal less its mean."""

    def take(self, rows: slice | Ints) -> WallInputs:
        return WallInputs(self.xyz[rows], self.lean[rows])


def matern(reach: Floats) -> tuple[Floats, Floats]:
    """Return k(s) = (1 + s + s^2 / 3) exp(-s), and -k'(s) / s. Here s is sqrt(5) r / length."""
    decay = np.exp(-reach)
    slope = (1 + reach) * decay
    decay *= reach
    decay *= reach / 3
    decay += slope
    slope /= 3
    return decay, slope


def _beam_terms(hypers: Floats, a: BeamInputs, b: BeamInputs) -> tuple[Floats, ...]:
    """Return the squared reaches in angle and in breadth, the pattern's reach, and the scales."""
    _, length, breadth, _, pattern_length, _ = np.exp(hypers[BEAM_HYPERS]) / 3**0.5
    chords = cdist(a.direction, b.direction)
    return (
        (a.angle[:, None] / length - b.angle / length) ** 2,
        (chords / breadth) ** 2,
        chords / pattern_length,
        np.outer(_beam_scale(hypers, a), _beam_scale(hypers, b)),
    )


def _rim(a: BeamInputs) -> Floats:
    return np.minimum(a.angle / (np.pi / 2), 1.0) ** 2 - 0.3


def _beam_scale(hypers: Floats, a: BeamInputs) -> Floats:
    """Real beams stray most where they are cut off, so the processes may grow towards the rim."""
    return a.scale * np.exp(hypers[Hyper.RIM] * _rim(a))


def beam_covariance(hypers: Floats, a: BeamInputs, b: BeamInputs) -> Floats:
    radial, pattern = np.exp(2 * hypers[[Hyper.RADIAL, Hyper.PATTERN]])
    angles, breadths, far, scales = _beam_terms(hypers, a, b)
    near = np.sqrt(angles + breadths)
    return (radial * (1 + near) * np.exp(-near) + pattern * (1 + far) * np.exp(-far)) * scales


def beam_variance(hypers: Floats, a: BeamInputs) -> Floats:
    return np.exp(2 * hypers[[Hyper.RADIAL, Hyper.PATTERN]]).sum() * _beam_scale(hypers, a) ** 2


def beam_slopes(hypers: Floats, a: BeamInputs) -> tuple[Floats, Floats]:
    """Return the covariance [n, n] and its derivatives [6, n, n]."""
    radial, pattern = np.exp(2 * hypers[[Hyper.RADIAL, Hyper.PATTERN]])
    angles, breadths, far, scales = _beam_terms(hypers, a, a)
    near, rim = np.sqrt(angles + breadths), _rim(a)
    near_decay, far_decay = radial * np.exp(-near) * scales, pattern * np.exp(-far) * scales
    near_part, far_part = (1 + near) * near_decay, (1 + far) * far_decay
    covariance = near_part + far_part
    slopes = [2 * near_part, angles * near_decay, breadths * near_decay]
    slopes += [2 * far_part, far**2 * far_decay, covariance * (rim[:, None] + rim)]
    return covariance, np.array(slopes)


def _wall_stretch(hypers: Floats) -> Floats:
    return 5**0.5 * np.exp(-hypers[[Hyper.WALL_WIDTH, Hyper.WALL_WIDTH, Hyper.WALL_HEIGHT]])


def wall_correlation(hypers: Floats, a_xyz: Floats, b_xyz: Floats) -> Floats:
    stretch = _wall_stretch(hypers)
    return matern(cdist(a_xyz * stretch, b_xyz * stretch))[0]


def wall_covariance(hypers: Floats, a: WallInputs, b: WallInputs) -> Floats:
    wall, slope = np.exp(2 * hypers[[Hyper.WALL, Hyper.WALL_SLOPE]])
    return wall * wall_correlation(hypers, a.xyz, b.xyz) * (1 + slope * a.lean @ b.lean.T)


def wall_variance(hypers: Floats, a: WallInputs) -> Floats:
    wall, slope = np.exp(2 * hypers[[Hyper.WALL, Hyper.WALL_SLOPE]])
    return wall * (1 + slope * (a.lean**2).sum(axis=1))


def wall_slopes(hypers: Floats, a: WallInputs) -> Floats:
    """Return the covariance's derivatives [4, n, n]; it is half the first."""
    wall, steepness = np.exp(2 * hypers[[Hyper.WALL, Hyper.WALL_SLOPE]])
    xyz = a.xyz * _wall_stretch(hypers)
    across, up = (cdist(part, part, "sqeuclidean") for part in (xyz[:, :2], xyz[:, 2:]))
    value, slope = matern(np.sqrt(across + up))
    leaning = wall * steepness * a.lean @ a.lean.T
    slope *= wall + leaning
    return np.array([2 * value * (wall + leaning), 2 * value * leaning, slope * across, slope * up])
