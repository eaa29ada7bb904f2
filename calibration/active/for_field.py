"""Points for `field`: those that most lower the light's variance where it moves a fix."""

import numpy as np

from calibration.active.brief import Brief, tail_weights
from optics.arrays import Floats

_TESTS = 600
_SPARE_CANDIDATES = 300
_INSET = np.array([0.02, 0.02, 0.0])
_SEARCHED = 2000
_SCOUT_DENSITY = 4
_MOST_SCOUTS = 0.2
"""Of a round."""


def choose(brief: Brief, count: int) -> Floats:
    scouts = _scouts(brief, count)
    brief.join(scouts[:, :3])
    candidates = _candidates(brief, _SPARE_CANDIDATES + count * 5 // 4)
    forecast = _Forecast(brief, brief.draw(_TESTS), candidates)
    return np.vstack([scouts, candidates[brief.pick(forecast, candidates, count - len(scouts))]])


def _candidates(brief: Brief, count: int) -> Floats:
    """Draw poses a little way in from the sides: beside a wall, the light defies the model."""
    workspace, poses = brief.site.workspace, brief.draw(count)
    inset_m = _INSET * workspace.size_m
    xyz_m = np.clip(poses[:, :3], workspace.min + inset_m, workspace.max - inset_m)
    is_free = workspace.is_free(xyz_m)
    poses[is_free, :3] = xyz_m[is_free]
    return poses


def _scouts(brief: Brief, count: int) -> Floats:
    """Return poses in the deepest shadows, where a fix depends on knowing which LEDs are hidden.

    The variance would never send a point there, as it learns nothing of the beams.
    """
    poses = brief.draw(_SEARCHED)
    hidden = brief.shade(poses[:, :3]).sum(axis=1)
    spare = len(brief.leds_m) - int(np.count_nonzero(brief.site.workspace.size_m))
    dark = np.flatnonzero(hidden > max(spare, 1) - 0.5)
    wanted = round(count * min(_SCOUT_DENSITY * len(dark) / len(poses), _MOST_SCOUTS))
    dark = dark[: 2 * wanted]
    return poses[dark[np.argsort(-hidden[dark], kind="stable")[:wanted]]]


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
