"""Where a descent starts: at the node of a coarse grid whose light is most like the reading."""

import math
from typing import NamedTuple, Self

import numpy as np

from estimators.field import trials as t
from estimators.field.compiling import helper
from estimators.field.forward import DIFFUSE, DIRECT, Tables, Vector
from estimators.field.space import Space, farthest_rows, grid, grid_shape
from estimators.field.tabulation import read_tables
from optics.arrays import Floats

_CELL = 0.22
"""Of the span."""
_NODES = (400, 6000)
_NODE_BITS = 16
_NORMALS = 12
_LIKE_REST = math.cos(math.radians(2.0))
_APART_CELLS = 1.2


class Starts(NamedTuple):
    xyz_m: Floats
    """[3, nodes]"""
    roots: Floats
    """[LEDs, nodes]: the square root of the light on a receiver at rest."""
    light: Floats
    """[LEDs, 8, nodes]: the direct light as a vector, and the least of it that is in view; the
    diffuse light's slope in the normal, and its intercept."""
    safe_noise: Floats
    """[nodes]: a noise variance under which nowhere else looks like this node's surroundings."""
    normals: Floats
    """[k, 3]: normals to try when nothing says how a receiver that tilts is held."""
    cell_m: float

    @classmethod
    def of(cls, tables: Tables, space: Space, normals: Floats, is_walled: bool) -> Self:
        """Lay out the nodes; more where bright walls fold the field in the corners."""
        size_m = space.high_m - space.low_m
        cells = np.prod(np.maximum(size_m / (_CELL * space.span_m), 1.0))
        shape = grid_shape(size_m, int(np.clip(cells * (1 + 2 * is_walled), *_NODES)))
        inset_m = size_m / shape / 2
        xyz_m = space.project(grid(space.low_m + inset_m, space.high_m - inset_m, shape))
        rest = np.array(tables.rest)
        at_rest = read_tables(tables, xyz_m, rest)
        rays = tables.leds[:, :3] - xyz_m[:, None]
        rays /= np.linalg.norm(rays, axis=-1, keepdims=True) + 1e-12
        facing = np.column_stack(
            [
                read_tables(tables, xyz_m, rays[:, led])[:, led, DIRECT]
                for led in range(len(rays[0]))
            ]
        )[..., None]
        slope = at_rest[..., DIFFUSE + 4 : DIFFUSE + 7]
        intercept = (at_rest[..., DIFFUSE] - slope @ rest)[..., None]
        light = np.concatenate([facing * rays, facing * tables.sight[0], slope, intercept], axis=-1)
        roots = np.sqrt(np.maximum(at_rest[..., DIRECT] + at_rest[..., DIFFUSE], 0.0))
        return cls(
            np.array(xyz_m.T, np.float32, order="C"),
            np.array(roots.T, np.float32, order="C"),
            np.array(light.transpose(1, 2, 0), np.float32, order="C"),
            np.zeros(len(xyz_m)),
            normals[farthest_rows(normals, _NORMALS)],
            float(2 * inset_m.max()),
        )


@helper
def scan(starts: Starts, work: t.Work, trial: Floats, rest: Vector) -> None:
    """Score every node against the reading, for a receiver with the trial's normal."""
    scores, roots, light = work.scores, starts.roots, starts.light
    x, y, z = (
        np.float32(trial[t.NORMAL]),
        np.float32(trial[t.NORMAL + 1]),
        np.float32(trial[t.NORMAL + 2]),
    )
    is_plain = trial[t.START] == t.SCAN and x * rest[0] + y * rest[1] + z * rest[2] > _LIKE_REST
    shadow_cost, zero = np.float32(1e30 if trial[t.START] == t.SCAN else 0.004), np.float32(0.0)
    for node in range(len(scores)):
        scores[node] = 0.0
    for led in range(len(roots)):
        rss = work.reading[led, t.RSS]
        if math.isnan(rss) or trial[t.SCORES + led] < 0:
            continue
        root = np.float32(math.sqrt(min(max(rss, 0.0), 1e6)))
        if is_plain:
            for node in range(len(scores)):
                gap = roots[led, node] - root
                scores[node] += gap * gap
            continue
        for node in range(len(scores)):
            direct = light[led, 0, node] * x + light[led, 1, node] * y + light[led, 2, node] * z
            direct = direct if direct > light[led, 3, node] else zero
            diffuse = light[led, 4, node] * x + light[led, 5, node] * y + light[led, 6, node] * z
            diffuse = abs(diffuse + light[led, 7, node])
            lit, dark = math.sqrt(abs(direct) + diffuse) - root, math.sqrt(diffuse) - root
            lit, dark = lit * lit, dark * dark + shadow_cost
            scores[node] += lit if lit < dark else dark


@helper
def best_node(work: t.Work) -> int:
    """Return the node with the lowest score. As a minimum of integers, it vectorises."""
    bits, least = work.score_bits, np.int64(1 << 62)
    for node in range(len(bits)):
        least = min(least, (np.int64(bits[node]) << _NODE_BITS) + node)
    return int(least & ((1 << _NODE_BITS) - 1))


@helper
def rule_out(starts: Starts, work: t.Work, x: float, y: float, z: float) -> None:
    """Keep later starts away from a place."""
    xyz_m, scores = starts.xyz_m, work.scores
    for node in range(len(scores)):
        gap_m2 = (xyz_m[0, node] - x) ** 2 + (xyz_m[1, node] - y) ** 2 + (xyz_m[2, node] - z) ** 2
        scores[node] += np.float32(1e9 if gap_m2 < (_APART_CELLS * starts.cell_m) ** 2 else 0.0)
