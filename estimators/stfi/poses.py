"""The network's six targets: position, roll, pitch and yaw, standardised."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from optics.arrays import Floats
from optics.pose import wrap_deg

_LEAST_SPREAD_DEG = 5.0


@dataclass
class PoseScale:
    centre: Floats
    """[6]; NaN for an angle that training never had."""
    scale: Floats
    """[6]: one spread for all of position, and one for each angle."""

    @classmethod
    def of(cls, room_xyz_m: Floats, attitude_deg: Floats) -> Self:
        centre_m = room_xyz_m.mean(axis=0)
        spread_m = np.sqrt(np.mean((room_xyz_m - centre_m) ** 2)) or 1.0
        centre, scale = [*centre_m], [spread_m] * 3
        for column in attitude_deg.T:
            known = column[~np.isnan(column)]
            middle = np.angle(np.exp(1j * np.radians(known)).sum(), deg=True)
            centre.append(middle if known.size else np.nan)
            spread = np.sqrt(np.sum(wrap_deg(known - middle) ** 2) / max(known.size, 1))
            scale.append(max(spread, _LEAST_SPREAD_DEG))
        return cls(np.array(centre), np.array(scale))

    @property
    def turn(self) -> Floats:
        """[3]: a whole turn of each angle, in standard units."""
        return 360 / self.scale[3:]

    def apply(self, room_xyz_m: Floats, attitude_deg: Floats) -> Floats:
        offsets = np.hstack([room_xyz_m, attitude_deg]) - self.centre
        offsets[:, 3:] = wrap_deg(offsets[:, 3:])
        return offsets / self.scale

    def undo(self, targets: Floats) -> tuple[Floats, Floats]:
        """Return positions and attitudes."""
        poses = targets * self.scale + self.centre
        return poses[..., :3], wrap_deg(poses[..., 3:])
