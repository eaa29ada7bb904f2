"""Diffuse light from the six faces of a box-shaped room, by radiosity.

Each face carries a grid of nodes, between which its brightness is interpolated. What a detector
sees of a face is integrated over angles, not over patches, with limits that follow the face's
edges and the field of view. So the result is smooth, and as accurate against a wall as far from it.
"""

import math
from collections.abc import Callable

import numpy as np
from numba import njit

from optics.arrays import Floats
from optics.space import Box

_SIDE = 25
"""Nodes along each edge of a face."""
_FACE_AXES = ((0, 1, 2), (1, 0, 2), (2, 0, 1))
"""For each pair of opposite faces: the axis through them, then the two that lie in them."""
_ACROSS = np.polynomial.legendre.leggauss(14)
_ALONG = np.polynomial.legendre.leggauss(7)
_GAP_M = 1e-5
_BATCH = 128


class Reflections:
    """The light that each LED leaves on the walls, floor and ceiling after some bounces.

    `illuminate` maps points and normals [n, 3] to the direct irradiance [n, LEDs].
    """

    def __init__(
        self,
        room: Box,
        reflectance: tuple[float, float, float],
        bounces: int,
        illuminate: Callable[[Floats, Floats], Floats],
    ) -> None:
        self._room = room
        walls, floor, ceiling = reflectance
        by_node = np.repeat(np.array([walls] * 4 + [floor, ceiling], np.float32), _SIDE**2)[:, None]
        points, normals = face_nodes(np.array(room.min), room.size_m, _SIDE)
        direct = illuminate(points, normals).astype(np.float32)
        views = self._views(points, normals, 0.0)
        self._exitance = by_node * direct
        for _ in range(bounces - 1):
            self._exitance = by_node * (direct + views @ self._exitance)

    def irradiance(self, room_xyz_m: Floats, normals: Floats, min_cosine: float) -> Floats:
        """Return the reflected light [n, LEDs] that arrives within a cone about each normal."""
        light = np.empty((len(room_xyz_m), self._exitance.shape[1]))
        for first in range(0, len(light), _BATCH):
            rows = slice(first, first + _BATCH)
            light[rows] = self._views(room_xyz_m[rows], normals[rows], min_cosine) @ self._exitance
        return light

    def _views(self, room_xyz_m: Floats, normals: Floats, min_cosine: float) -> Floats:
        inside_m = room_xyz_m - self._room.min
        return form_factors(inside_m, normals, self._room.size_m, min_cosine, _SIDE)


def form_factors(
    inside_m: Floats, normals: Floats, size_m: Floats, min_cosine: float, side: int
) -> Floats:
    """Return how much of each node's exitance [n, nodes] reaches poses measured from a corner."""
    size_m = np.maximum(size_m, 4 * _GAP_M)
    inside_m = np.ascontiguousarray(np.clip(inside_m, _GAP_M, size_m - _GAP_M))
    views = np.zeros((len(inside_m), 6 * side * side), np.float32)
    _fill_views(views, inside_m, np.array(normals, order="C"), size_m, min_cosine, side)
    return views


def face_nodes(corner_m: Floats, size_m: Floats, side: int) -> tuple[Floats, Floats]:
    """Return the nodes [6 side^2, 3] and normals of the faces at low x, high x and so on."""
    steps = np.linspace(0.0, 1.0, side)
    fractions, normals = np.zeros((2, 6, side, side, 3))
    for face in range(6):
        (through, across, along), is_far = _FACE_AXES[face // 2], face % 2
        fractions[face, ..., through] = is_far
        fractions[face, ..., across] = steps[:, None]
        fractions[face, ..., along] = steps
        normals[face, ..., through] = 1 - 2 * is_far
    return corner_m + fractions.reshape(-1, 3) * size_m, normals.reshape(-1, 3)


@njit(cache=True, fastmath=True, error_model="numpy", inline="always")
def _visible(
    distance: float, low: float, high: float, ahead: float, aside: float, min_cosine: float
) -> tuple[float, float]:
    """Return the middle and half-width, in tan(angle / 2), of what is seen of a line segment.

    It runs from `low` to `high`, measured from its nearest point. A direction is seen where
    `ahead cos(angle) + aside sin(angle) >= min_cosine`; a negative `min_cosine` sees all.
    """
    first = low / (distance + math.sqrt(distance**2 + low**2))
    last = high / (distance + math.sqrt(distance**2 + high**2))
    if min_cosine >= 0:
        discriminant = ahead**2 + aside**2 - min_cosine**2
        if discriminant <= 0:
            return 0.0, 0.0
        root = abs(aside) + math.sqrt(discriminant)
        near = (min_cosine - ahead) / root
        far = root / max(min_cosine + ahead, 1e-12)
        first = max(first, near if aside >= 0 else -far)
        last = min(last, far if aside >= 0 else -near)
    return (first + last) / 2, (last - first) / 2


@njit(cache=True, fastmath=True, error_model="numpy")
def _fill_views(
    views: Floats, points: Floats, normals: Floats, size_m: Floats, min_cosine: float, side: int
) -> None:
    """Add each detector's form factor to every node, by Gaussian quadrature over two angles."""
    last_cell = side - 1 - 1e-9
    for row in range(len(points)):
        point, normal, view = points[row], normals[row], views[row]
        for face in range(6):
            through, across, along = _FACE_AXES[face // 2]
            gap = size_m[through] - point[through] if face % 2 else point[through]
            n_ahead = normal[through] if face % 2 else -normal[through]
            u, v, n_u, n_v = point[across], point[along], normal[across], normal[along]
            u_scale, v_scale = (side - 1) / size_m[across], (side - 1) / size_m[along]
            # Where the two are equal, a fused multiply-add can round their difference below zero.
            reach = math.sqrt(abs(min_cosine**2 - n_v**2)) if min_cosine >= abs(n_v) else -1.0
            s_middle, s_half = _visible(gap, -u, size_m[across] - u, n_ahead, n_u, reach)
            if s_half <= 0:
                continue
            for i in range(len(_ACROSS[0])):
                s = s_middle + s_half * _ACROSS[0][i]
                s_slope = 2 / (1 + s * s)
                cos_a, sin_a = s_slope - 1, s * s_slope
                distance, facing = gap / cos_a, n_ahead * cos_a + n_u * sin_a
                t_middle, t_half = _visible(
                    distance, -v, size_m[along] - v, facing, n_v, min_cosine
                )
                if t_half <= 0:
                    continue
                strip = _ACROSS[1][i] * s_half * s_slope * t_half / math.pi
                column = min(max((u + distance * sin_a) * u_scale, 0.0), last_cell)
                first, right = (face * side + int(column)) * side, column - int(column)
                for j in range(len(_ALONG[0])):
                    t = t_middle + t_half * _ALONG[0][j]
                    t_slope = 2 / (1 + t * t)
                    cos_b, sin_b = t_slope - 1, t * t_slope
                    share = strip * _ALONG[1][j] * t_slope * cos_b * (facing * cos_b + n_v * sin_b)
                    height = min(max((v + distance * sin_b / cos_b) * v_scale, 0.0), last_cell)
                    node, upper = first + int(height), share * (height - int(height))
                    view[node] += (share - upper) * (1 - right)
                    view[node + 1] += upper * (1 - right)
                    view[node + side] += (share - upper) * right
                    view[node + side + 1] += upper * right
