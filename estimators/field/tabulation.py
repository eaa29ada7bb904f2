"""Turn the posterior into tables that cost the same to read however many rows trained it."""

import numpy as np
from scipy.ndimage import map_coordinates, spline_filter1d

from estimators.field import forward
from estimators.field.forward import Tables
from estimators.field.physics import unit
from estimators.field.posterior import Posterior
from estimators.field.screening import view_edges
from estimators.field.space import Space, farthest_rows, grid, grid_shape
from optics.arrays import Floats, Ints
from optics.pose import vector3

_BEAM_SIZE = 64
_RESPONSE_SIZE = 513
_DOUBT_NODES = 600
_MOST_NODES, _MOST_ROOM_ENTRIES = 20_000, 250_000
_LEVEL, _STEEP = 0.01, 0.2
"""How far the normal leans, in radians, before the walls' light needs more terms."""
_FAINT = 0.1
"""Of an LED's level."""


def tabulate(posterior: Posterior, space: Space) -> Tables:
    physics, data = posterior.physics, posterior.data
    low_m, high_m = space.padded_box_m()
    nodes = min(max(20 * len(data), 4000), _MOST_NODES)
    if physics.enclosure:
        (low_m, high_m), nodes = np.clip([low_m, high_m], *physics.enclosure.box_m), _MOST_NODES
    shape = grid_shape(high_m - low_m, min(nodes, _MOST_ROOM_ENTRIES // len(physics.own)))
    xyz_m = grid(low_m, high_m, shape)
    diffuse, missed = _diffuse(posterior, xyz_m)
    # Interpolation cuts every curve on its inner side: lean the other way by the mean of that.
    cells = diffuse.reshape(*shape, *diffuse.shape[1:])
    bend = np.sum([_second_difference(cells, axis) for axis in range(3)], axis=0).reshape(
        diffuse.shape
    )
    diffuse -= bend / 12
    size = np.abs(physics.direct(xyz_m, np.tile(physics.rest, (len(xyz_m), 1))).T)
    size += np.abs(diffuse[..., 0]) + _FAINT * physics.level
    missed = np.hypot(missed, bend[..., 0] / 16) / size
    doubt = np.hypot(_doubt(posterior, low_m, high_m, shape), missed)
    room = np.dstack([doubt, posterior.shade(xyz_m), diffuse]).astype(np.float32)
    frames, beams = _beams(posterior, space)
    return Tables(
        np.column_stack([physics.xyz_m, frames.reshape(-1, 9), _FAINT * physics.level]),
        beams,
        physics.response(np.linspace(0.0, 1.0, _RESPONSE_SIZE)),
        room.reshape(*shape, *room.shape[1:]),
        vector3(low_m),
        vector3((shape - 1) / np.maximum(high_m - low_m, 1e-9)),
        vector3(physics.rest),
        view_edges(data, posterior.held_out),
    )


def read_tables(tables: Tables, xyz_m: Floats, normals: Floats) -> Floats:
    """Return `forward.light_at` for poses [n, 3], as [n, LEDs, LIGHT_COLUMNS]."""
    light = np.empty((len(xyz_m), len(tables.leds), forward.LIGHT_COLUMNS))
    poses = (np.array(np.broadcast_to(v, xyz_m.shape), float, order="C") for v in (xyz_m, normals))
    forward.light_at_each(tables, *poses, light)
    return light


def _second_difference(cells: Floats, axis: int) -> Floats:
    if cells.shape[axis] < 3:
        return np.zeros_like(cells)
    inner = np.clip(np.arange(cells.shape[axis]) - 1, 0, cells.shape[axis] - 3)
    return np.diff(cells, 2, axis).take(inner, axis)


def _diffuse(posterior: Posterior, xyz_m: Floats) -> tuple[Floats, Floats]:
    """Return the diffuse light [nodes, LEDs, terms] as a polynomial in the receiver's normal.

    The second result [nodes, LEDs] is by how much the polynomial misses.
    """
    physics, process = posterior.physics, posterior.wall_process(xyz_m)
    held = physics.normals(posterior.data.axes)
    lean = np.linalg.norm(held - physics.rest, axis=1).max()
    if not physics.enclosure:
        normals, count = physics.rest[None], 4 if lean > _LEVEL else 1
    elif lean < _LEVEL:
        normals, count = _round(unit(held.mean(axis=0)), 0.1, 3), 4
    else:
        count = 9 if lean > _STEEP else 4
        normals = np.vstack([held[farthest_rows(held, 2 * count)], _round(physics.rest, 0.1, 3)])
    weights = np.where(np.arange(len(normals)) < 2 * count, 1.0, 0.1)
    terms = np.column_stack(forward.lean_terms(*(normals - physics.rest).T))[:, :count]
    weighted = terms.T * weights**2
    fit = np.linalg.solve(weighted @ terms + 1e-5 * np.diag(np.arange(count) > 0), weighted)
    seen = np.dstack([physics.diffuse(xyz_m, np.tile(n, (len(xyz_m), 1))).T for n in normals])
    light = seen @ fit.T
    missed = np.sqrt((seen - light @ terms.T) ** 2 @ weights**2 / max(len(normals) - count - 4, 1))
    light[..., :4] += process[..., :count]
    return light, missed


def _round(normal: Floats, angle: float, count: int) -> Floats:
    """Return a normal, then some that lean from it in all directions."""
    bearings = np.arange(count) * 2 * np.pi / count
    aside = np.column_stack([np.cos(bearings), np.sin(bearings)]) @ np.linalg.svd([normal])[2][1:]
    return np.vstack([normal, unit(normal + angle * aside)])


def _beams(posterior: Posterior, space: Space) -> tuple[Floats, Floats]:
    """Return each LED's axes [LEDs, 3, 3] and its table, which spans its view of the space."""
    low_m, high_m = space.padded_box_m()
    margin_m = 0.1 * space.span_m
    around_m = grid(low_m - margin_m, high_m + margin_m, np.full(3, 7))
    direction = posterior.physics.geometry(around_m, np.zeros_like(around_m)).direction
    ahead = direction.mean(axis=1) + np.array([0.0, 0.0, -1e-6])
    ahead /= np.linalg.norm(ahead, axis=1, keepdims=True)
    cosine = np.clip(np.einsum("lni,li->ln", direction, ahead).min(axis=1), -0.3, 0.99)
    reach = np.sqrt((1 - cosine) / (1 + cosine))
    sideways = np.linalg.svd(ahead[:, None])[2][:, 1:]
    steps = np.linspace(-1.0, 1.0, _BEAM_SIZE)
    mapped = reach[:, None, None] * np.stack(np.meshgrid(steps, steps, indexing="ij"), -1).reshape(
        -1, 2
    )
    radius2 = (mapped**2).sum(axis=-1, keepdims=True)
    direction = (2 * mapped @ sideways + (1 - radius2) * ahead[:, None]) / (1 + radius2)
    table = posterior.intensity(direction).reshape(-1, _BEAM_SIZE, _BEAM_SIZE)
    table = spline_filter1d(spline_filter1d(table, 2, axis=1), 2, axis=2)
    sideways = sideways * ((_BEAM_SIZE - 1) / 2 / reach)[:, None, None]
    return np.concatenate([sideways, ahead[:, None]], axis=1), table.astype(np.float32)


def _doubt(posterior: Posterior, low_m: Floats, high_m: Floats, shape: Ints) -> Floats:
    """Return the relative standard deviation [nodes, LEDs], worked out on a coarser grid."""
    coarse = grid_shape(high_m - low_m, _DOUBT_NODES)
    xyz_m = grid(low_m, high_m, coarse)
    physics, typical = posterior.physics, np.tile(posterior.usual_axes, (len(xyz_m), 1, 1))
    mean, variance = posterior.predict(xyz_m, typical)
    relative = np.log(np.sqrt(variance) / (np.abs(mean) + _FAINT * physics.level[:, None]) + 1e-6)
    at = grid(np.zeros(3), coarse - 1.0, shape).T
    fine = [map_coordinates(led.reshape(coarse), at, order=1, mode="nearest") for led in relative]
    return np.exp(np.transpose(fine))
