"""Attitude from raw rates and accelerations: VQF (Laidig and Seel, Information Fusion 91, 2023)."""

import numpy as np
from vqf import VQF

from optics.arrays import Floats


class Fusion:
    """A causal filter over one unbroken, evenly spaced stream."""

    def __init__(self, period_s: float) -> None:
        # The caller measures the bias at true rest; the filter would take a slow turn for rest.
        self._filter = VQF(period_s, restBiasEstEnabled=False)

    def update(self, gyro_deg_s: Floats, accel_m_s2: Floats, field: Floats | None = None) -> Floats:
        """Turn vectors [n, 3] into rotations [n, 3, 3] from the sensor to a z-up world.

        With a magnetic field, in any unit, that world is east-north-up.
        """
        vectors = [np.radians(gyro_deg_s), accel_m_s2, *([] if field is None else [field])]
        fused = self._filter.updateBatch(*(np.ascontiguousarray(each, float) for each in vectors))
        return rotation_of(fused["quat6D" if field is None else "quat9D"])


def rotation_of(quaternion_wxyz: Floats) -> Floats:
    """Turn quaternions [..., 4] into rotations [..., 3, 3]."""
    from scipy.spatial.transform import Rotation

    return Rotation.from_quat(quaternion_wxyz, scalar_first=True).as_matrix()
