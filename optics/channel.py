"""How much of each LED's light reaches a photodiode."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from optics.arrays import Floats
from optics.patterns import Beam, Pattern
from optics.pose import normal_of, rotation_matrix
from optics.settings import Table, Vector3
from optics.space import Box

if TYPE_CHECKING:
    from optics.reflections import Reflections

_NEAREST_M = 0.01
"""An LED has a size, so its light does not grow without bound as a detector nears it."""
_BATCH = 2048


@dataclass(frozen=True)
class Luminaire:
    room_xyz_m: Vector3
    intensity: float = 1.0
    """The irradiance one metre down the beam's axis, in any unit."""
    tilt_deg: Vector3 = (0.0, 0.0, 0.0)
    """An attitude; all zeros shines straight down."""
    pattern: Pattern = Beam()  # noqa: RUF009
    is_blocked: bool = False
    """Whether only its reflections reach the photodiode."""


class Surfaces(Table):
    """The fraction of light that each of the room's faces scatters back."""

    walls: float = Field(0.0, ge=0, le=1)
    floor: float = Field(0.0, ge=0, le=1)
    ceiling: float = Field(0.0, ge=0, le=1)
    bounces: int = Field(8, ge=1, le=100)


@dataclass(frozen=True)
class Channel:
    """LEDs in a room. Obstacles are black, and shade the LEDs but not the walls."""

    luminaires: Sequence[Luminaire]
    room: Box
    surfaces: Surfaces = Surfaces()  # noqa: RUF009
    obstacles: Sequence[Box] = ()
    field_of_view_deg: float = 90.0
    """The photodiode's half angle."""

    def irradiance(self, room_xyz_m: ArrayLike, attitude_deg: ArrayLike = (0, 0, 0)) -> Floats:
        """Return the light [..., LEDs] on a photodiode at poses [..., 3], which broadcast."""
        points, attitudes = np.broadcast_arrays(np.asarray(room_xyz_m, float), attitude_deg)
        shape = (*points.shape[:-1], len(self.luminaires))
        points, attitudes = points.reshape(-1, 3), attitudes.reshape(-1, 3)
        min_cosine = float(np.cos(np.radians(self.field_of_view_deg)))
        is_seen = np.array([not luminaire.is_blocked for luminaire in self.luminaires])
        light = np.empty((len(points), shape[-1]))
        for first in range(0, len(points), _BATCH):
            rows = slice(first, first + _BATCH)
            normals = normal_of(attitudes[rows])
            light[rows] = self._direct(points[rows], normals, min_cosine) * is_seen
            if self._reflections:
                light[rows] += self._reflections.irradiance(points[rows], normals, min_cosine)
        return light.reshape(shape)

    def distances_m(self, room_xyz_m: ArrayLike) -> Floats:
        """Return the distances [..., LEDs] from points [..., 3]."""
        rays = np.asarray(room_xyz_m, float)[..., None, :] - self.led_xyz_m
        return np.sqrt(np.einsum("...i,...i", rays, rays))

    @cached_property
    def led_xyz_m(self) -> Floats:
        return np.array([luminaire.room_xyz_m for luminaire in self.luminaires], dtype=float)

    @cached_property
    def _rotations(self) -> Floats:
        return rotation_matrix([luminaire.tilt_deg for luminaire in self.luminaires])

    @cached_property
    def _reflections(self) -> Reflections | None:
        reflectance = (self.surfaces.walls, self.surfaces.floor, self.surfaces.ceiling)
        if not any(reflectance):
            return None
        from optics.reflections import Reflections

        return Reflections(self.room, reflectance, self.surfaces.bounces, self._direct)

    def _direct(self, points: Floats, normals: Floats, min_cosine: float = 0.0) -> Floats:
        rays = points - self.led_xyz_m[:, None]
        squared_m2 = np.maximum(np.einsum("lni,lni->ln", rays, rays), _NEAREST_M**2)
        rays /= np.sqrt(squared_m2)[..., None]
        cosines = -np.einsum("lni,ni->ln", rays, normals)
        light = np.where(cosines >= min_cosine, cosines / squared_m2, 0.0)
        for row, luminaire, own in zip(light, self.luminaires, rays @ self._rotations, strict=True):
            row *= luminaire.intensity * luminaire.pattern.intensity(own)
        for obstacle in self.obstacles:
            # Shrunk a hair, so that a photodiode may stand on top of one.
            light[obstacle.blocks(self.led_xyz_m[:, None], points, margin_m=-1e-9)] = 0.0
        return light.T
