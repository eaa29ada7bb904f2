"""Points for `field`: those that most lower the light's variance where it moves a fix."""

import numpy as np

from calibration.active.brief import Brief, tail_weights
from optics.arrays import Floats

_TESTS = 600
_SPARE_CANDIDATES = 300


def choose(brief: Brief, count: int) -> Floats:
    candidates = brief.draw(_SPARE_CANDIDATES + count * 5 // 4)
    forecast = _Forecast(brief, brief.draw(_TESTS), candidates)
    return candidates[brief.pick(forecast, candidates, count)]


class _Forecast:
    """Each LED's posterior, at the tests and then the candidates, in the field's own unit."""

    def __init__(self, brief: Brief, tests: Floats, candidates: Floats) -> None:
        light, poses = brief.light, brief.split(np.vstack([tests, candidates]))
        self._tests = count = len(tests)
        covariance = light.covariance(*poses)
        covariance /= light.unit**2
        noise = light.noise_variance(*poses).T / light.unit**2
        self._variance = np.einsum("ltt->lt", covariance)[:, :count] + noise[:, :count]
        self._covariance = covariance[:, :, count:].astype(np.float32)
        self._noise = noise[:, count:]
        self._is_lit = 1 - brief.shade(candidates[:, :3]).T
        self._leverage = np.square(light.sensitivity(*brief.split(tests)) * light.unit).sum(1).T

    def gains(self) -> Floats:
        weights = self._leverage * tail_weights((self._leverage * self._variance).sum(axis=0))
        falls = [
            weight @ np.square(covariance[: self._tests])
            for weight, covariance in zip(weights.astype(np.float32), self._covariance, strict=True)
        ]
        return (falls * self._precision()).sum(axis=0)

    def assume(self, candidate: int) -> None:
        columns = self._covariance[:, :, candidate] * np.sqrt(self._precision()[:, [candidate]])
        self._variance -= np.square(columns[:, : self._tests])
        for covariance, column in zip(self._covariance, columns.astype(np.float32), strict=True):
            covariance -= np.outer(column, column[self._tests :])

    def _precision(self) -> Floats:
        """[LEDs, candidates]: a reading in a shadow says nothing of the beam."""
        variance = np.einsum("lcc->lc", self._covariance[:, self._tests :])
        return self._is_lit / (np.maximum(variance, 0.0) + self._noise)
