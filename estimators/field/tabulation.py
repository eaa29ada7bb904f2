"""Turn the posterior into tables that cost the same to read however many rows trained it."""

import numpy as np
from scipy.ndimage import map_coordinates, spline_filter1d

from estimators.field import forward
from estimators.field.forward import Tables
from estimators.field.posterior import Posterior
from estimators.field.screening import view_edges
from estimators.field.space import Space, grid, grid_shape
from optics.arrays import Floats, Ints
from optics.pose import vector3

_BEAM_SIZE = 64
_RESPONSE_SIZE = 513
_DOUBT_NODES = 600
_MOST_ROOM_ENTRIES = 600_000
_FAINT = 0.1
"""Of an LED's level."""


def tabulate(posterior: Posterior, space: Space) -> Tables:
    physics, data = posterior.physics, posterior.data
    low_m, high_m = space.padded_box_m()
    nodes = min(max(40 * len(data), 8000), _MOST_ROOM_ENTRIES // len(physics.own))
    shape = grid_shape(high_m - low_m, nodes)
    xyz_m = grid(low_m, high_m, shape)
    walls = posterior.wall_light(xyz_m)
    channels = [walls[..., 0], _doubt(posterior, low_m, high_m, shape), posterior.shade(xyz_m)]
    if np.ptp(physics.normals(data.axes), axis=0).max() > 0.01:
        channels += list(np.moveaxis(walls[..., 1:], -1, 0))
    room = np.stack(channels, axis=-1).astype(np.float32)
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
