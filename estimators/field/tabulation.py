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
_MOST_ROOM_ENTRIES = 600_000
_LEVEL, _STEEP = 0.01, 0.2
"""How far the normal leans, in radians, before the walls' light needs more terms."""
_FAINT = 0.1
"""Of an LED's level."""


def tabulate(posterior: Posterior, space: Space) -> Tables:
    physics, data = posterior.physics, posterior.data
    low_m, high_m = space.padded_box_m()
    nodes = min(max(40 * len(data), 8000), _MOST_ROOM_ENTRIES // len(physics.own))
    shape = grid_shape(high_m - low_m, nodes)
    xyz_m = grid(low_m, high_m, shape)
    doubt, shade = _doubt(posterior, low_m, high_m, shape), posterior.shade(xyz_m)
    room = np.dstack([doubt, shade, _diffuse(posterior, xyz_m)]).astype(np.float32)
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


def _diffuse(posterior: Posterior, xyz_m: Floats) -> Floats:
    """Return the diffuse light [nodes, LEDs, terms] as a polynomial in the receiver's normal."""
    physics, process = posterior.physics, posterior.wall_process(xyz_m)
    held = physics.normals(posterior.data.axes)
    lean = np.linalg.norm(held - physics.rest, axis=1).max()
    if not physics.enclosure or lean < _LEVEL:
        normals, count = held[:1] if lean else physics.rest[None], 4 if lean > _LEVEL else 1
        if physics.enclosure:
            normals, count = _round(unit(held.mean(axis=0)), 0.1, 4), 4
    else:
        count = 9 if lean > _STEEP else 4
        normals = held[farthest_rows(held, 2 * count)]
        normals = np.vstack([normals, _round(physics.rest, 0.1, count // 2)])
    terms = np.column_stack(forward.lean_terms(*(normals - physics.rest).T))[:, :count]
    weights = np.ones(len(normals))
    weights[2 * count :] = 0.1
    terms *= weights[:, None]
    ridge = 1e-4 * np.diag(np.arange(count) > 0)
    fit = np.linalg.solve(terms.T @ terms + ridge, terms.T) * weights
    light = np.zeros((*process.shape[:2], count))
    light[..., :4] = process[..., :count]
    for normal, shares in zip(normals, fit.T, strict=True):
        light += physics.diffuse(xyz_m, np.tile(normal, (len(xyz_m), 1))).T[..., None] * shares
    return light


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
