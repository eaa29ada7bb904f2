"""The physical part of the light field: the mean function of the Gaussian processes.

For LED l at distance d, in direction u from it, and a receiver whose normal is n:

    direct  = gain_l * beam(angle between u and axis_l) * response(-u . n) / d^2
    beam    = (cos^order_l + sqrt(cos^order_l + 0.01) * profile(angle)) * exp(rings_l + lobes_l)
    diffuse = level_l * ambient_l + what the enclosure's faces send back of the direct light

The profile and the response are shared by all LEDs. Each of an LED's own parameters is a
departure from a nominal value, so that its prior has mean zero.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from estimators.field import enclosure as e
from optics.arrays import Bools, Floats

POSITION, GAIN, ORDER, TILT, AMBIENT = slice(0, 3), 3, 4, slice(5, 7), 7
RINGS, LOBES, SHAPE = slice(8, 12), slice(12, 20), slice(8, 20)
OWN_COUNT = 20
"""Columns of `Physics.own`. Gain and order are logarithms, and the tilt is in radians."""

ALL_GAIN, ALL_ORDER, ALL_AMBIENT, MOUNT, IMU_DOUBT = 0, 1, 2, slice(3, 5), 5
RESPONSE, PROFILE = slice(6, 10), slice(10, 26)
ROOM = slice(26, 26 + e.COUNT)
SHARED_COUNT = 26 + e.COUNT
"""Entries of `Physics.shared`."""

SHAPE_TERMS = np.arange(1, 5)
PROFILE_TERMS = np.arange(1, 17)
_ANGLES = np.linspace(0.0, np.pi, 721)
_PROFILE_BASIS = np.cos(np.outer(np.minimum(_ANGLES, 2.0), PROFILE_TERMS) * np.pi / 2.0)
_PROFILE_BASIS -= _PROFILE_BASIS[0]
_RESPONSE_TERMS = np.arange(1, 5)
_NEAREST_M = 0.01
_STEP = 1e-6
_GAP_STEP = 0.02


@dataclass(frozen=True)
class Geometry:
    """How each LED sees each of n poses."""

    direction: Floats
    """[LEDs, n, 3]: unit vectors from the LED."""
    distance_m: Floats
    """[LEDs, n]"""
    incidence: Floats
    """[LEDs, n]: the cosine of the angle at the receiver."""
    path: Floats
    """[LEDs, n]: response / d^2, which turns the LED's intensity into a reading."""


@dataclass(frozen=True)
class Beams:
    """What each LED sends in some directions; all [LEDs, n]."""

    angle: Floats
    """From the LED's axis, in radians."""
    intensity: Floats
    envelope: Floats
    """The scale of departures from the cosine law."""
    shape_terms: Floats
    """[12, LEDs, n]: what each ring and lobe adds to the intensity's logarithm."""


@dataclass(frozen=True)
class Physics:
    surveyed_m: Floats
    """[LEDs, 3]"""
    own: Floats
    """[LEDs, OWN_COUNT]"""
    shared: Floats
    """[SHARED_COUNT]"""
    span_m: float
    """A typical distance from the receiver to its nearest LEDs."""
    rest: Floats
    """[3]: the mean direction of the receiver's +z in training."""
    min_incidence: float = 0.0
    """The cosine of the field of view."""
    hull_m: Floats | None = None
    """[2, 3]: the box that an enclosure stands round, if the walls call for one."""

    @property
    def xyz_m(self) -> Floats:
        return self.surveyed_m + self.own[:, POSITION]

    @property
    def gain(self) -> Floats:
        return np.exp(self.shared[ALL_GAIN] + self.own[:, GAIN])

    @property
    def order(self) -> Floats:
        return np.exp(np.clip(self.shared[ALL_ORDER] + self.own[:, ORDER], -3.0, 6.0))

    @property
    def axis(self) -> Floats:
        """[LEDs, 3]: straight down, turned by the tilt towards +x and +y."""
        angle = np.linalg.norm(self.own[:, TILT], axis=1, keepdims=True)
        return np.hstack([self.own[:, TILT] * np.sinc(angle / np.pi), -np.cos(angle)])

    @property
    def level(self) -> Floats:
        """[LEDs]: the reading that each LED's light would give if it were spread evenly."""
        return self.gain / (self.order + 1) / self.span_m**2

    @property
    def mount(self) -> Floats:
        """[3]: the photodiode's normal in the receiver's axes."""
        return unit(np.append(self.shared[MOUNT], 1.0))

    def normals(self, axes: Floats) -> Floats:
        """Turn rotations [n, 3, 3] into the photodiode's normals [n, 3]."""
        return unit(axes @ self.mount + self.shared[IMU_DOUBT] * (self.rest - axes[:, :, 2]))

    def response(self, incidence: Floats) -> Floats:
        """Return the receiver's sensitivity, which for a bare photodiode is the cosine."""
        cosine = np.clip(incidence, 0.0, 1.0)
        series = np.polynomial.polynomial.polyval(1 - cosine, [0.0, *self.shared[RESPONSE]])
        return cosine * np.exp(series)

    def geometry(self, xyz_m: Floats, normals: Floats) -> Geometry:
        rays = xyz_m - self.xyz_m[:, None]
        distance_m = np.maximum(np.sqrt(np.einsum("lni,lni->ln", rays, rays)), _NEAREST_M)
        rays /= distance_m[..., None]
        incidence = -np.einsum("lni,ni->ln", rays, normals)
        return Geometry(rays, distance_m, incidence, self.response(incidence) / distance_m**2)

    def beams(self, direction: Floats) -> Beams:
        """Evaluate the LEDs along unit vectors [LEDs, n, 3]."""
        cosine = np.clip(np.einsum("lni,li->ln", direction, self.axis), -1.0, 1.0)
        angle = np.arccos(cosine)
        lambertian = np.maximum(cosine, 0.0) ** self.order[:, None]
        terms = _shape_terms(cosine, direction)
        gain = np.exp(np.einsum("kln,lk->ln", terms, self.own[:, SHAPE])) * self.gain[:, None]
        envelope = gain * np.sqrt(lambertian + 0.01)
        profile = np.interp(angle, _ANGLES, _PROFILE_BASIS @ self.shared[PROFILE])
        return Beams(angle, gain * lambertian + envelope * profile, envelope, terms)

    @cached_property
    def enclosure(self) -> e.Enclosure | None:
        if self.hull_m is None:
            return None
        return e.Enclosure(self.hull_m, self.span_m, self.shared[ROOM])

    def direct(self, xyz_m: Floats, normals: Floats) -> Floats:
        """Return the direct light [LEDs, n], with nothing in its way."""
        geometry = self.geometry(xyz_m, normals)
        return self.beams(geometry.direction).intensity * geometry.path

    def diffuse(self, xyz_m: Floats, normals: Floats) -> Floats:
        """Return the light [LEDs, n] that arrives by way of the walls."""
        light = np.repeat(self._ambient[:, None], len(xyz_m), axis=1)
        if self.enclosure:
            light += self.enclosure.seen(xyz_m, normals, self.min_incidence, self.glow).T
        return light

    def jacobian(self, xyz_m: Floats, axes: Floats, is_lit: Bools) -> Floats:
        """Return the light's derivatives [LEDs, n, OWN_COUNT + SHARED_COUNT]."""
        normals = self.normals(axes)
        slopes = self._direct_slopes(xyz_m, normals)
        own, shared = slopes[:OWN_COUNT], slopes[OWN_COUNT:]
        geometry = self.geometry(xyz_m, normals)
        intensity = self.beams(geometry.direction).intensity
        for entry in np.r_[MOUNT, IMU_DOUBT]:
            nudged = self.moved(shared=_STEP * np.eye(SHARED_COUNT)[entry])
            path = nudged.geometry(xyz_m, nudged.normals(axes)).path
            shared[entry] = intensity * (path - geometry.path) / _STEP
        off_axis = 1 - np.clip(geometry.incidence, 0.0, 1.0)
        shared[RESPONSE] = own[GAIN] * off_axis ** _RESPONSE_TERMS[:, None, None]
        slopes *= is_lit
        own[GAIN] += self._ambient[:, None]
        own[ORDER] -= (self._ambient * self.order / (self.order + 1))[:, None]
        own[AMBIENT] = self.level[:, None]
        if room := self.enclosure:
            glows = self._glow_slopes.reshape(len(self.glow), -1)
            seen = room.seen(xyz_m, normals, self.min_incidence, glows).T
            slopes += seen.reshape(slopes.shape)
            here = room.seen(xyz_m, normals, self.min_incidence, self.glow)
            for entry, slope in enumerate(shared[ROOM][e.GAPS]):
                there = room.nudged(entry, _GAP_STEP)
                moved = there.seen(xyz_m, normals, self.min_incidence, self.glow)
                slope += (moved - here).T / _GAP_STEP
        shared[[ALL_GAIN, ALL_ORDER, ALL_AMBIENT]] = own[[GAIN, ORDER, AMBIENT]]
        return np.ascontiguousarray(np.moveaxis(slopes, 0, -1))

    def linear_reach(self) -> Floats:
        """Return how far each parameter, own and then shared, moves the light nearly linearly."""
        own, shared = np.full(OWN_COUNT, 0.2), np.full(SHARED_COUNT, 0.2)
        own[POSITION], own[TILT], shared[MOUNT] = 0.03 * self.span_m, 0.1, 0.1
        shared[ROOM][e.GAPS] = 1.0
        return np.append(np.tile(own, len(self.own)), shared)

    def enclosing(self, xyz_m: Floats) -> Self:
        """Move the faces of the enclosure, if there is one, out beyond more points."""
        if not self.enclosure:
            return self
        enclosure, shared = self.enclosure.around(xyz_m), self.shared.copy()
        shared[ROOM] = enclosure.parameters
        return replace(self, hull_m=enclosure.hull_m, shared=shared)

    def moved(self, own: Floats | float = 0.0, shared: Floats | float = 0.0) -> Self:
        """Return a copy with steps added to its parameters."""
        return replace(self, own=self.own + own, shared=self.shared + shared)

    @cached_property
    def glow(self) -> Floats:
        """[nodes, LEDs]: the exitance of the enclosure's faces."""
        assert self.enclosure
        return self.enclosure.glow(self._bare.direct(*self.enclosure.nodes).T)

    @property
    def _ambient(self) -> Floats:
        return self.level * (self.shared[ALL_AMBIENT] + self.own[:, AMBIENT])

    @property
    def _bare(self) -> Self:
        """The same LEDs as a wall sees them: by the cosine law."""
        shared = self.shared.copy()
        shared[RESPONSE] = 0.0
        return replace(self, shared=shared)

    @cached_property
    def _glow_slopes(self) -> Floats:
        """[nodes, parameters, LEDs]. It leaves out how the gaps change the later bounces."""
        room, bare = self.enclosure, self._bare
        assert room
        slopes = bare._direct_slopes(*room.nodes)
        direct = slopes[GAIN]
        for entry, slope in enumerate(slopes[OWN_COUNT:][ROOM][e.GAPS]):
            slope += (bare.direct(*room.nudged(entry, _GAP_STEP).nodes) - direct) / _GAP_STEP
        glows = room.glow(slopes.reshape(-1, direct.shape[1]).T).reshape(-1, *slopes.shape[:2])
        glows[:, OWN_COUNT + ROOM.start + e.WALLS :] = room.glow_slopes(direct.T).swapaxes(1, 2)
        return glows

    def _direct_slopes(self, xyz_m: Floats, normals: Floats) -> Floats:
        """Return the direct light's derivatives [parameters, LEDs, n] in the LEDs' parameters."""
        geometry = self.geometry(xyz_m, normals)
        beams = self.beams(geometry.direction)
        direct = beams.intensity * geometry.path
        slopes = np.zeros((OWN_COUNT + SHARED_COUNT, *direct.shape))
        for column in np.r_[POSITION, ORDER, TILT]:
            nudged = self.moved(own=_STEP * np.eye(OWN_COUNT)[column])
            slopes[column] = (nudged.direct(xyz_m, normals) - direct) / _STEP
        slopes[GAIN], slopes[SHAPE] = direct, direct * beams.shape_terms
        terms = _waves(np.cos(np.minimum(beams.angle, 2.0) * (np.pi / 2.0)), len(PROFILE_TERMS))
        slopes[OWN_COUNT:][PROFILE] = beams.envelope * geometry.path * terms
        return slopes


def _waves(cosine: Floats, count: int) -> Floats:
    """Return cos(k a) - 1 for k from 1, given cos(a)."""
    return np.moveaxis(np.polynomial.chebyshev.chebvander(cosine, count), -1, 0)[1:] - 1


def _shape_terms(cosine: Floats, direction: Floats) -> Floats:
    across = direction[..., 0] + 1j * direction[..., 1]
    lobes = np.cumprod(np.broadcast_to(across, (len(SHAPE_TERMS), *across.shape)), axis=0)
    return np.concatenate(
        [_waves(2.0 * cosine * cosine - 1.0, len(SHAPE_TERMS)), lobes.real, lobes.imag]
    )


def unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
