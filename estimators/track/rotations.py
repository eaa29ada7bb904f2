"""Vectors and unit quaternions (x, y, z, w) as tuples, which compiled code need not allocate."""

import math

from estimators.field.compiling import helper
from estimators.field.forward import Vector
from optics.arrays import Floats

Quaternion = tuple[float, float, float, float]


@helper
def vector_at(values: Floats, first: int) -> Vector:
    return values[first], values[first + 1], values[first + 2]


@helper
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@helper
def product(a: Quaternion, b: Quaternion) -> Quaternion:
    """Return the rotation `b`, then `a`. Neither need have unit length."""
    x = a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1]
    y = a[3] * b[1] + a[1] * b[3] + a[2] * b[0] - a[0] * b[2]
    z = a[3] * b[2] + a[2] * b[3] + a[0] * b[1] - a[1] * b[0]
    w = a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2]
    scale = math.copysign(1 / math.sqrt(x * x + y * y + z * z + w * w), w)
    return x * scale, y * scale, z * scale, w * scale


@helper
def turn(x: float, y: float, z: float) -> Quaternion:
    """Return the rotation about a vector by its length."""
    angle = math.sqrt(x * x + y * y + z * z) + 1e-30
    scale = math.sin(angle / 2) / angle
    return x * scale, y * scale, z * scale, math.cos(angle / 2)


@helper
def axes_of(q: Quaternion) -> tuple[Vector, Vector, Vector]:
    """Return the receiver's x, y and z axes in the room."""
    x, y, z, w = q
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)),
        (2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)),
        (2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)),
    )


@helper
def rotated(q: Quaternion, v: Vector) -> Vector:
    x, y, z = axes_of(q)
    return dot((x[0], y[0], z[0]), v), dot((x[1], y[1], z[1]), v), dot((x[2], y[2], z[2]), v)


@helper
def of_angles(angles: Vector) -> Quaternion:
    """Turn roll, pitch and yaw into a rotation, as `optics.pose` has them."""
    tilt = product(turn(0.0, angles[1], 0.0), turn(angles[0], 0.0, 0.0))
    return product(turn(0.0, 0.0, angles[2]), tilt)


@helper
def aimed(q: Quaternion, mount: Vector, normal: Vector) -> Quaternion:
    """Turn an attitude the short way round until its `mount` lies along `normal`."""
    now = rotated(q, mount)
    x, y, z = cross(now, normal)
    return product((x + 1e-12, y, z, 1 + dot(now, normal)), q)
