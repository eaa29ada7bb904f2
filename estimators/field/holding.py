"""How the receiver is held, and how far its IMU can be believed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from estimators.field import physics as p
from estimators.field.posterior import Posterior
from estimators.readings import Readings
from optics.arrays import Floats
from optics.pose import rotation_matrix

_UNTRIED_IMU = np.radians(0.3) ** 2
"""The tilt variance of an IMU that training never met."""
_NEGLIGIBLE = np.radians(0.005) ** 2


@dataclass(frozen=True)
class Holding:
    """Variances are of each of two tilts, in square radians."""

    rest: Floats
    """[3]: the photodiode's mean normal in training."""
    variance: float
    """About that normal."""
    mount: Floats
    """[3]: the photodiode's normal in the IMU's axes."""
    imu_variance: float
    """Of the IMU's error."""
    wobble: float
    """Of what neither the positioner nor the IMU shows."""

    @classmethod
    def of(cls, posterior: Posterior, readings: Readings, wobble: float) -> Self:
        physics = posterior.physics
        normals = physics.normals(posterior.data.axes)
        rest = p.unit(normals.mean(axis=0) + 1e-9 * physics.rest)
        variance = _spread(normals - rest)
        if readings.attitude_deg is None or np.isnan(readings.attitude_deg).any(axis=1).all():
            return cls(rest, variance, physics.mount, _UNTRIED_IMU, wobble)
        is_read = ~np.isnan(readings.attitude_deg).any(axis=1)
        imu, normals = rotation_matrix(readings.attitude_deg[is_read]), normals[is_read]
        mount = p.unit(np.einsum("nij,ni->j", imu, normals))
        if readings.reference_attitude_deg is not None:
            return cls(rest, variance, mount, _spread(imu @ mount - normals), wobble)
        # With no reference, the IMU's error shows as wobble, and as lean that the light denies.
        denied = _spread(imu @ mount - normals)
        return cls(rest, variance, mount, min(wobble, _spread(imu @ mount - rest)) + denied, wobble)

    def believe(self, attitude_deg: Floats | None) -> Floats:
        """Return `Asked.normals` for an IMU's attitudes [n, 3], which may be NaN."""
        unread = np.array([[*self.rest, _counted(self.variance + self.wobble), 0.0]])
        if attitude_deg is None:
            return unread
        believed = np.empty((len(attitude_deg), 5))
        lean = rotation_matrix(attitude_deg) @ self.mount - self.rest
        # A lean within the range of training is shrunk as two Gaussians would have it.
        both = self.variance + self.imu_variance + 1e-18
        is_usual = np.einsum("ni,ni->n", lean, lean) < 16 * both
        trust = np.where(is_usual, self.variance / both, 1.0)
        believed[:, :3] = p.unit(self.rest + trust[:, None] * lean)
        believed[:, 3] = _counted(np.maximum(trust * self.imu_variance, self.wobble))
        believed[:, 4] = 1.0
        believed[np.isnan(lean[:, 0])] = unread
        return believed


def _spread(offsets: Floats) -> float:
    return float(np.mean(offsets**2) * 3 / 2)


def _counted(variance: float | Floats) -> float | Floats:
    return variance * (variance > _NEGLIGIBLE)
