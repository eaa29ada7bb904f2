"""A head on rotary G-code axes, which turns the photodiode."""

from typing import Literal, Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from optics.arrays import Floats
from optics.pose import normal_of, rotation_matrix, wrap_deg
from optics.settings import Table, Vector3

ANGLES = ("roll", "pitch", "yaw")
RotaryAxis = Literal["A", "B", "C"]


class Head(Table):
    """Axes nested as in an attitude: yaw carries pitch, which carries roll.

    Triples are (roll, pitch, yaw); entries for an angle with no axis are ignored.
    """

    roll_axis: RotaryAxis | None = None
    pitch_axis: RotaryAxis | None = None
    yaw_axis: RotaryAxis | None = None
    level_deg: Vector3 = (0.0, 0.0, 0.0)
    """What the axes read when the receiver is level and at its heading."""
    directions: tuple[Literal[1, -1], Literal[1, -1], Literal[1, -1]] = (1, 1, 1)
    heading_deg: float = 0.0
    """The receiver's yaw in the room at `level_deg`."""
    min_deg: Vector3 = (-90.0, -90.0, -180.0)
    max_deg: Vector3 = (90.0, 90.0, 180.0)
    """How far the head may turn from `level_deg`."""
    lever_m: Vector3 = (0.0, 0.0, 0.0)
    """From the pivot to the photodiode, in the receiver's axes."""
    speed_deg_s: PositiveFloat = 60.0
    tolerance_deg: PositiveFloat = 0.2

    @model_validator(mode="after")
    def _check_axes(self) -> Self:
        if not self.letters or len(set(self.letters)) < len(self.letters):
            raise ValueError("give roll_axis, pitch_axis or yaw_axis, each its own letter")
        if not all(low <= 0 <= high for low, high in zip(self.min_deg, self.max_deg, strict=True)):
            raise ValueError("min_deg to max_deg must include zero, which is level")
        return self

    @property
    def letters(self) -> str:
        return "".join(filter(None, (self.roll_axis, self.pitch_axis, self.yaw_axis)))

    @property
    def driven(self) -> list[int]:
        """The indices of the angles that have an axis."""
        axes = (self.roll_axis, self.pitch_axis, self.yaw_axis)
        return [index for index, axis in enumerate(axes) if axis]

    def attitude_deg(self, axes_deg: Floats) -> Floats:
        """Turn axis readings [..., axes] into attitudes [..., 3], with no wrapping."""
        turns = np.zeros((*axes_deg.shape[:-1], 3))
        turns[..., self.driven] = axes_deg - np.take(self.level_deg, self.driven)
        return turns * self.directions + (0.0, 0.0, self.heading_deg)

    def axes_deg(self, attitude_deg: Floats) -> Floats:
        """Return the axis readings [n, axes] that best aim the photodiode as attitudes [n, 3] do.

        A head that lacks an axis matches where the photodiode looks, not the spin about it.
        """
        turns = attitude_deg - (0.0, 0.0, self.heading_deg)
        if len(self.driven) < 3:
            needs_missing_axis = np.delete(turns, self.driven, axis=1).any(axis=1, keepdims=True)
            turns = np.where(needs_missing_axis, self._aim(normal_of(turns)), turns)
        is_past = (turns < self.min_deg) | (turns > self.max_deg)
        turns = np.where(is_past, wrap_deg(turns), turns)
        return (turns * self.directions + self.level_deg)[:, self.driven]

    def swing_m(self, attitude_deg: Floats) -> Floats:
        """Return how far attitudes [..., 3] carry the photodiode from where it is when level."""
        if not any(self.lever_m):
            return np.zeros_like(attitude_deg)
        level = rotation_matrix((0.0, 0.0, self.heading_deg))
        return (rotation_matrix(attitude_deg) - level) @ np.array(self.lever_m)

    def limits_deg(self) -> Floats:
        """Return the lowest and highest axis readings [2, axes]."""
        ends = np.array([self.min_deg, self.max_deg]) * self.directions + self.level_deg
        return np.sort(ends, axis=0)[:, self.driven]

    def _aim(self, normals: Floats) -> Floats:
        x, y, z = normals.T
        zero = np.zeros_like(x)
        if self.yaw_axis is None:
            return np.degrees(np.stack([-np.arcsin(y), np.arctan2(x, z), zero], axis=1))
        # Pan, then tilt. Of the two solutions, take the one that pans less than a quarter turn.
        ahead, aside = (x, y) if self.pitch_axis else (-y, x)
        side = np.where(ahead < 0, -1.0, 1.0)
        tilt = side * np.arctan2(np.hypot(x, y), z)
        pan = np.arctan2(side * aside, np.abs(ahead))
        turns = [zero, tilt, pan] if self.pitch_axis else [tilt, zero, pan]
        return np.degrees(np.stack(turns, axis=1))
