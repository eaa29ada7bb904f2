"""A box-shaped room fitted to the training rows, to explain the light that comes off the walls.

Nobody tells the estimator of the room. Its faces stand some way outside the rows and the LEDs,
and how far, and how much each reflects, are parameters like an LED's gain.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import lu_factor, lu_solve

from estimators.blocks import blocks
from optics.arrays import Floats, Ints
from optics.reflections import face_nodes, form_factors

GAPS, WALLS, EACH_WALL, FLOOR, CEILING, ECHO = slice(0, 6), 6, slice(7, 11), 11, 12, 13
COUNT = 14
"""Entries of `Enclosure.parameters`: the logarithms of the gaps to the faces, reflectances, and
the shortfall of the second and later bounces."""
SPREADS = np.array([2.0] * 6 + [0.4] + [0.05] * 4 + [0.15, 0.15, 0.3])
"""Of their priors."""

SIDE = 13
_USUAL_GAPS = np.array([0.1, 0.1, 0.1, 0.1, 0.1, 0.01])
"""Of the span."""
_FACES = np.zeros((6, COUNT))
_FACES[:4, WALLS], _FACES[:4, EACH_WALL], _FACES[4, FLOOR], _FACES[5, CEILING] = 1, np.eye(4), 1, 1
_BY_NODE = np.repeat(_FACES, SIDE**2, axis=0)
_STRONGEST_ECHO = 0.95


@dataclass(frozen=True)
class Enclosure:
    hull_m: Floats
    """[2, 3]: the corners of the box round the rows and the LEDs."""
    span_m: float
    parameters: Floats

    @cached_property
    def box_m(self) -> Floats:
        """[2, 3]: the room's corners."""
        gaps_m = self.span_m * _USUAL_GAPS * np.exp(np.minimum(self.parameters[GAPS], 5.0))
        return self.hull_m + gaps_m.reshape(3, 2).T * [[-1], [1]]

    @cached_property
    def nodes(self) -> tuple[Floats, Floats]:
        """Points on the faces [nodes, 3], and their normals."""
        return face_nodes(self.box_m[0], np.ptp(self.box_m, axis=0), SIDE)

    @property
    def reflectance(self) -> Floats:
        """[6]: at low x, high x, low y, high y, the floor and the ceiling."""
        return _FACES @ self.parameters

    def views(self, xyz_m: Floats, normals: Floats, min_incidence: float) -> Floats:
        """Return the form factors [n, nodes] from poses to the nodes."""
        size_m = np.ptp(self.box_m, axis=0)
        return form_factors(xyz_m - self.box_m[0], normals, size_m, min_incidence, SIDE)

    def seen(self, xyz_m: Floats, normals: Floats, min_incidence: float, glow: Floats) -> Floats:
        """Return what poses receive [n, k] of exitances [nodes, k]."""
        light, glow = np.empty((len(xyz_m), glow.shape[1])), glow.astype(np.float32)
        for rows in blocks(len(xyz_m), len(glow), 2**19):
            light[rows] = self.views(xyz_m[rows], normals[rows], min_incidence) @ glow
        return light

    def glow(self, direct: Floats) -> Floats:
        """Return the exitances [nodes, k] that direct irradiances [nodes, k] end in."""
        return self._bounced(self._by_node[:, None] * direct)

    def glow_slopes(self, direct: Floats) -> Floats:
        """Return `glow`'s derivatives [nodes, k, COUNT - 6] in all but the gaps."""
        echo = self._exchange @ self.glow(direct)
        slopes = (direct + self._echo * echo)[..., None] * _BY_NODE[:, None, WALLS:]
        slopes[..., -1] = -self._by_node[:, None] * echo
        return self._bounced(slopes.reshape(len(direct), -1)).reshape(slopes.shape)

    def around(self, xyz_m: Floats) -> Self:
        """Grow the hull round more points. A face that is already beyond them stays put."""
        inside_m = np.vstack([self.hull_m, xyz_m])
        hull_m = np.array([inside_m.min(axis=0), inside_m.max(axis=0)])
        gaps_m = ((self.box_m - hull_m) * [[-1], [1]]).T.ravel()
        logs = np.log(np.maximum(gaps_m / (self.span_m * _USUAL_GAPS), 0.01))
        return replace(self, hull_m=hull_m, parameters=np.append(logs, self.parameters[WALLS:]))

    def nudged(self, entry: int, step: float) -> Self:
        return replace(self, parameters=self.parameters + step * np.eye(COUNT)[entry])

    @property
    def _by_node(self) -> Floats:
        return _BY_NODE @ self.parameters

    @property
    def _echo(self) -> float:
        limit = _STRONGEST_ECHO / (np.abs(self.reflectance).max() + 1e-9)
        return float(np.clip(1 - self.parameters[ECHO], -limit, limit))

    @cached_property
    def _exchange(self) -> Floats:
        return self.views(*self.nodes, 0.0)

    @cached_property
    def _factors(self) -> tuple[Floats, Ints]:
        once = (self._echo * self._by_node[:, None]).astype(np.float32) * self._exchange
        return lu_factor(np.eye(len(once), dtype=np.float32) - once, check_finite=False)

    def _bounced(self, exitance: Floats) -> Floats:
        """Sum over all bounces, which is to apply (I - reflectance * exchange)^-1."""
        return lu_solve(self._factors, exitance.astype(np.float32), check_finite=False)
