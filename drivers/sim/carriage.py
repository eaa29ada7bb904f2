"""Where the simulated receiver really is."""

import numpy as np
from numpy.typing import ArrayLike

from optics.arrays import Floats

_MEMORY_S = 120.0


class Carriage:
    """The true trajectory: a positioner's emulator writes it; the light and the IMU read it.

    It is straight between knots and at rest past both ends. Angles are not wrapped.
    """

    def __init__(self, room_xyz_m: ArrayLike, attitude_deg: ArrayLike = (0.0, 0.0, 0.0)) -> None:
        self._time_s: Floats = np.zeros(1)
        self._poses: Floats = np.hstack([room_xyz_m, attitude_deg]).astype(float)[None]

    def follow(self, time_s: ArrayLike, room_xyz_m: ArrayLike, attitude_deg: ArrayLike) -> None:
        """Replace the trajectory from the first of these times [n] on, with poses [n, 3]."""
        times = np.asarray(time_s, dtype=float)
        first = max(int(np.searchsorted(self._time_s, times[0] - _MEMORY_S)) - 1, 0)
        kept = slice(first, int(np.searchsorted(self._time_s, times[0])))
        poses = np.hstack(np.broadcast_arrays(room_xyz_m, attitude_deg))
        self._time_s = np.concatenate([self._time_s[kept], times])
        self._poses = np.concatenate([self._poses[kept], poses])

    def at(self, time_s: ArrayLike) -> tuple[Floats, Floats]:
        """Return positions [..., 3] and attitudes [..., 3] at any times."""
        times = np.asarray(time_s, dtype=float)
        poses = np.stack([np.interp(times, self._time_s, axis) for axis in self._poses.T], axis=-1)
        return poses[..., :3], poses[..., 3:]
