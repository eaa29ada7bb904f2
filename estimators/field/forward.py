"""The forward model: the tabulated light field, evaluated in numba.

Light is in the model's own unit: multiply by `LightField.unit` for the data's.
"""

import math
from typing import Any, NamedTuple

from estimators.field.compiling import helper, kernel
from optics.arrays import Floats

DIRECT, DIFFUSE, VARIANCE, SHADE = 0, 7, 14, 15
LIGHT_COLUMNS = 16
"""Columns of what `light_at` writes. The first two each start a run of seven: the light, its
derivatives in x, y and z, and its derivatives in the normal's x, y and z."""

LED_XYZ, LED_ACROSS, LED_ALONG, LED_AHEAD, LED_FAINT = 0, 3, 6, 9, 12
"""Columns of `Tables.leds`."""

ROOM_DOUBT, ROOM_SHADE, ROOM_LIGHT = 0, 1, 2
"""Channels of `Tables.room`. From the last on stand the diffuse light's first 1, 4 or 9
coefficients in the terms of `lean_terms`."""

Vector = tuple[float, float, float]


class Tables(NamedTuple):
    leds: Floats
    """[LEDs, 13]: position; the three axes of its beam table; a reading that counts as faint."""
    beams: Floats
    """[LEDs, size, size]: quadratic B-spline coefficients of the intensity. Direction u is at
    (u . across, u . along) / (1 + u . ahead) from the middle: a stereographic map."""
    response: Floats
    """The receiver's sensitivity at evenly spaced cosines of incidence, from 0 to 1."""
    room: Floats
    """[x, y, z, LEDs, channels]: the model's relative standard deviation, the chance of a
    shadow, and the diffuse light as a polynomial in the normal."""
    corner_m: Vector
    nodes_per_m: Vector
    rest: Vector
    """The receiver's mean normal in training."""
    sight: tuple[float, float]
    """The cosines of incidence between which the field of view ends."""


@helper
def _cell(coordinate: float, nodes: int) -> tuple[int, int, float, float]:
    """Return the nodes either side, the way between them, and 1 inside the table or else 0."""
    held = min(max(coordinate, 0.0), nodes - 1.0)
    low = max(min(int(held), nodes - 2), 0)
    return low, min(low + 1, nodes - 1), held - low, 1.0 if held == coordinate else 0.0


@helper
def _spline(coordinate: float, size: int) -> tuple[int, Vector, Vector]:
    """Return the first of three nodes, their weights, and the weights' derivatives."""
    held = min(max(coordinate + (size - 1) / 2, 1.0), size - 2.0)
    node = int(held + 0.5)
    before, after = 0.5 - (held - node), 0.5 + (held - node)
    weights = (before * before / 2, 0.5 + before * after, after * after / 2)
    return node - 1, weights, (-before, before - after, after)


@helper
def _dot(rows: Floats, row: int, column: int, x: float, y: float, z: float) -> float:
    return rows[row, column] * x + rows[row, column + 1] * y + rows[row, column + 2] * z


def lean_terms(x: Any, y: Any, z: Any) -> tuple[Any, ...]:
    """Return the terms of a quadratic in the normal less `Tables.rest`, of numbers or arrays."""
    return x * 0.0 + 1.0, x, y, z, x * x - y * y, x * y, x * z, y * z, z * z


_lean_terms = helper(lean_terms)


@helper
def light_at(tables: Tables, xyz_m: Vector, normal: Vector, light: Floats) -> None:
    """Write into `light` [LEDs, LIGHT_COLUMNS] what a photodiode would read at a finite pose.

    The reading is DIRECT + DIFFUSE, or with probability SHADE only DIFFUSE. VARIANCE is the
    model's own, without the reading's noise.
    """
    leds, beams, response, room = tables.leds, tables.beams, tables.response, tables.room
    corner, per_m = tables.corner_m, tables.nodes_per_m
    i0, i1, fx, in_x = _cell((xyz_m[0] - corner[0]) * per_m[0], room.shape[0])
    j0, j1, fy, in_y = _cell((xyz_m[1] - corner[1]) * per_m[1], room.shape[1])
    k0, k1, fz, in_z = _cell((xyz_m[2] - corner[2]) * per_m[2], room.shape[2])
    i, j, k = i1 if fx > 0.5 else i0, j1 if fy > 0.5 else j0, k1 if fz > 0.5 else k0
    nx, ny, nz = normal[0] - tables.rest[0], normal[1] - tables.rest[1], normal[2] - tables.rest[2]
    terms = _lean_terms(nx, ny, nz)
    by_x = (0.0, 1.0, 0.0, 0.0, 2 * nx, ny, nz, 0.0, 0.0)
    by_y = (0.0, 0.0, 1.0, 0.0, -2 * ny, nx, 0.0, nz, 0.0)
    by_z = (0.0, 0.0, 0.0, 1.0, 0.0, 0.0, nx, ny, 2 * nz)
    for led in range(len(leds)):
        for column in range(DIFFUSE, DIFFUSE + 7):
            light[led, column] = 0.0
        for channel in range(ROOM_LIGHT, room.shape[4]):
            # Trilinear: along z on four edges, then along y, then along x.
            a, b = room[i0, j0, k0, led, channel], room[i0, j1, k0, led, channel]
            c, d = room[i1, j0, k0, led, channel], room[i1, j1, k0, led, channel]
            da, db = room[i0, j0, k1, led, channel] - a, room[i0, j1, k1, led, channel] - b
            dc, dd = room[i1, j0, k1, led, channel] - c, room[i1, j1, k1, led, channel] - d
            left_y, right_y = b - a + fz * (db - da), d - c + fz * (dd - dc)
            left, right = a + fz * da + fy * left_y, c + fz * dc + fy * right_y
            left_z, right_z = da + fy * (db - da), dc + fy * (dd - dc)
            value, weight = left + fx * (right - left), terms[channel - ROOM_LIGHT]
            light[led, DIFFUSE + 4] += value * by_x[channel - ROOM_LIGHT]
            light[led, DIFFUSE + 5] += value * by_y[channel - ROOM_LIGHT]
            light[led, DIFFUSE + 6] += value * by_z[channel - ROOM_LIGHT]
            light[led, DIFFUSE] += weight * value
            light[led, DIFFUSE + 1] += weight * (right - left) * per_m[0] * in_x
            light[led, DIFFUSE + 2] += weight * (left_y + fx * (right_y - left_y)) * per_m[1] * in_y
            light[led, DIFFUSE + 3] += weight * (left_z + fx * (right_z - left_z)) * per_m[2] * in_z

        x, y, z = xyz_m[0] - leds[led, 0], xyz_m[1] - leds[led, 1], xyz_m[2] - leds[led, 2]
        nearness = 1 / math.sqrt(x * x + y * y + z * z + 1e-12)
        x, y, z = x * nearness, y * nearness, z * nearness
        incidence = -(x * normal[0] + y * normal[1] + z * normal[2])
        stretch = 1 / (1 + 1e-12 + _dot(leds, led, LED_AHEAD, x, y, z))
        across = _dot(leds, led, LED_ACROSS, x, y, z) * stretch
        along = _dot(leds, led, LED_ALONG, x, y, z) * stretch
        first, weights, slopes = _spline(across, beams.shape[1])
        second, row_weights, row_slopes = _spline(along, beams.shape[2])
        intensity = by_across = by_along = 0.0
        for row in range(3):
            a, b = beams[led, first + row, second], beams[led, first + row, second + 1]
            c = beams[led, first + row, second + 2]
            value = row_weights[0] * a + row_weights[1] * b + row_weights[2] * c
            intensity += weights[row] * value
            by_across += slopes[row] * value
            by_along += weights[row] * (row_slopes[0] * a + row_slopes[1] * b + row_slopes[2] * c)

        # direct = intensity(u) * response(-u . n) / d^2, and du/dx = (I - u u') / d.
        low, high, between, _ = _cell(incidence * (len(response) - 1), len(response))
        falloff = nearness * nearness if incidence > tables.sight[0] else 0.0
        path = (response[low] + between * (response[high] - response[low])) * falloff
        by_incidence = intensity * (response[high] - response[low]) * (len(response) - 1) * falloff
        by_ahead = -(by_across * across + by_along * along)
        direct = intensity * path
        outward = path * stretch * -by_ahead + by_incidence * incidence + 2 * direct
        light[led, DIRECT] = direct
        for axis, u in enumerate((x, y, z)):
            turning = (
                by_across * leds[led, LED_ACROSS + axis] + by_along * leds[led, LED_ALONG + axis]
            )
            turning = (turning + by_ahead * leds[led, LED_AHEAD + axis]) * path * stretch
            light[led, DIRECT + 1 + axis] = (
                turning - by_incidence * normal[axis] - outward * u
            ) * nearness
            light[led, DIRECT + 4 + axis] = -by_incidence * u

        size = abs(direct) + abs(light[led, DIFFUSE]) + leds[led, LED_FAINT]
        light[led, VARIANCE] = (room[i, j, k, led, ROOM_DOUBT] * size) ** 2
        is_at_edge = tables.sight[0] < incidence < tables.sight[1]
        light[led, SHADE] = 0.5 if is_at_edge else room[i, j, k, led, ROOM_SHADE]


@kernel
def light_at_each(tables: Tables, xyz_m: Floats, normals: Floats, light: Floats) -> None:
    """Apply `light_at` to poses [n, 3], writing into `light` [n, LEDs, LIGHT_COLUMNS]."""
    for row in range(len(xyz_m)):
        xyz, normal = xyz_m[row], normals[row]
        light_at(tables, (xyz[0], xyz[1], xyz[2]), (normal[0], normal[1], normal[2]), light[row])
