"""Fixed sets of poses that fill a workspace.

Each is an array [n, 6] of x, y, z, roll, pitch and yaw, clear of the keep-out boxes, and ordered
so that its first rows, however many, are spread over the whole workspace.
"""

import math

import numpy as np

from calibration.workspace import Workspace
from optics.arrays import Floats, Ints
from optics.errors import InputError
from optics.space import corners

_LEAST_FREE_SHARE = 0.01
_LONGEST_CELL = 2.5
"""How many times longer than wide a grid's cell may be, for the sake of a complete grid."""
_NO_ROOM = "the keep-out boxes leave almost none of the workspace free; check [workspace]"


def halton(workspace: Workspace, count: int, seed: int = 0, has_corners: bool = False) -> Floats:
    """Return the start of a scrambled Halton sequence, after the free corners if asked."""
    from scipy.stats import qmc

    low, high = workspace.bounds
    varies = high > low
    sequence = qmc.Halton(max(int(varies.sum()), 1), rng=seed)
    rows, drawn = np.empty((0, 6)), 0
    while len(rows) < count:
        if drawn > max(count, 100) / _LEAST_FREE_SHARE:
            raise InputError(_NO_ROOM)
        batch = np.tile(low, (max(count, 256), 1))
        batch[:, varies] += sequence.random(len(batch)) * (high - low)[varies]
        rows = np.vstack([rows, batch[workspace.is_free(batch[:, :3])]])
        drawn += len(batch)
    if has_corners:
        ends = np.unique(corners([workspace.min, workspace.max]), axis=0)
        ends = ends[workspace.is_free(ends)][:count]
        rows = np.vstack([np.hstack([ends, rows[::-1][: len(ends), 3:]]), rows])
    return rows[:count]


def grid(workspace: Workspace, count: int, seed: int = 0) -> Floats:
    """Return nodes of a regular grid from edge to edge, each with its own Halton attitude.

    When no grid of near-square cells has exactly `count` free nodes, the next larger one is
    used, and its surplus nodes are left out at even spacing.
    """
    wanted = count
    while len(nodes := _free_nodes(workspace, _grid_shape(workspace.size_m, wanted))) < count:
        if wanted > max(count, 100) / _LEAST_FREE_SHARE:
            raise InputError(_NO_ROOM)
        wanted = math.ceil(wanted * min(count / max(len(nodes), 1), 2.0) ** 0.5)
    rows = np.tile(workspace.bounds[0], (count, 1))
    if np.ptp(workspace.bounds[:, 3:], axis=0).any():
        one_spot = workspace.model_copy(update={"max": workspace.min, "keep_out": ()})
        # Shuffled, because both orders are built on binary digits and would otherwise correlate.
        rows = np.random.default_rng(seed).permutation(halton(one_spot, count, seed))
    rows[:, :3] = nodes[:count]
    return rows


def _grid_shape(size_m: Floats, count: int) -> Ints:
    """Choose the nodes along x, y and z: at least `count` in all, and as few more as may be."""
    axes = np.flatnonzero(size_m)
    shape = np.ones(3, dtype=int)
    if len(axes) < 2:
        shape[axes[0] if len(axes) else 0] = count
        return shape
    *shorter, longest = axes[np.argsort(size_m[axes], kind="stable")]
    most = [math.ceil(2 * count ** (1 / left)) for left in range(len(axes), 1, -1)]
    shapes = np.ones((math.prod(most), 3), dtype=int)
    shapes[:, shorter] = np.indices(most).reshape(len(most), -1).T + 1
    shapes[:, longest] = np.ceil(count / shapes.prod(axis=1))
    cell_m = size_m[axes] / shapes[:, axes]
    stretch = cell_m.max(axis=1) / cell_m.min(axis=1)
    surplus = shapes.prod(axis=1) / count - 1
    is_complete = (surplus == 0) & (stretch <= _LONGEST_CELL)
    is_flat = (shapes[:, axes] == 1).any(axis=1) & (count >= 2 ** len(axes))
    return shapes[np.lexsort((np.log(stretch) + 4 * surplus, ~is_complete, is_flat))[0]]


def _free_nodes(workspace: Workspace, shape: Ints) -> Floats:
    cells = np.indices(tuple(shape)).reshape(3, -1).T
    shares = np.where(shape > 1, cells / np.maximum(shape - 1, 1), 0.5)
    nodes = (workspace.min + shares * workspace.size_m)[_dither_order(cells)]
    return nodes[workspace.is_free(nodes)]


def _dither_order(cells: Ints) -> Ints:
    """Order cells [n, 3] as Bayer's dither matrix does: coarse sub-grids first, then finer."""
    x, y, z = cells.T
    bits = range(max(int(cells.max()).bit_length(), 1))
    digits = [(mixed >> bit) & 1 for bit in bits for mixed in (x ^ y ^ z, y ^ z, z)]
    return np.lexsort(digits[::-1])
