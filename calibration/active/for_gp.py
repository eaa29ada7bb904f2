"""Points for a Gaussian process from RSS to position, found by rehearsal.

The light field predicts what any pose would read. So the method can be trained and tested on
predicted readings, and each candidate judged by the error that it would really remove.
"""

import numpy as np
from scipy.linalg import solve_triangular

from calibration.active.brief import Brief, tail_weights
from db.fingerprints import Fingerprints
from estimators.multilateration import distances_m
from estimators.pipelines import GpPipeline
from estimators.readings import Readings
from estimators.representations import Representation, features
from optics.arrays import Floats

_TESTS = 1000
_CANDIDATES = 400
_OVERSHOOT = 0.1
_MOST_AT_ONCE = 100
_EXPLORATION = 0.6
"""The weight of the process's own variance, which covers what the light field has missed."""


def choose(representation: Representation, brief: Brief, count: int) -> Floats:
    """Pick in steps, and between them train again: the kernel changes as the rows grow."""
    real = brief.measured
    known = Fingerprints(real.led_names, real.rss, real.room_xyz_m, real.noise, real.flags)
    chosen = np.empty((0, 6))
    while (left := count - len(chosen)) > 0:
        step = min(max(len(known) // 2, 1), _MOST_AT_ONCE)
        model = GpPipeline(brief.leds_m, representation)
        model.fit(known.rss, known.room_xyz_m, **known.inputs())
        candidates = _candidates(brief)
        tests = _predicted(brief, brief.draw(_TESTS), is_noisy=True)
        forecast = _Forecast(model, tests, _predicted(brief, candidates, is_noisy=False))
        poses = candidates[brief.pick(forecast, candidates, left if left < 1.3 * step else step)]
        known = Fingerprints.joined([known, _predicted(brief, poses, is_noisy=True)])
        chosen = np.vstack([chosen, poses])
    return chosen


def _candidates(brief: Brief) -> Floats:
    """Draw poses of which many lie on faces, edges and corners, so that no fix extrapolates."""
    workspace, inner = brief.site.workspace, brief.draw(_CANDIDATES)
    low, high = workspace.bounds
    outer = np.clip(inner + _OVERSHOOT * (2 * inner - low - high), low, high)
    return np.where(workspace.is_free(outer[:, :3])[:, None], outer, inner)


def _predicted(brief: Brief, poses: Floats, *, is_noisy: bool) -> Fingerprints:
    light, (xyz_m, attitude_deg) = brief.light, brief.split(poses)
    rss, _ = light.predict(xyz_m, attitude_deg)
    is_hidden = brief.rng.random(rss.shape) < brief.shade(xyz_m)
    rss = np.where(is_hidden, light.shadowed(xyz_m, attitude_deg), rss)
    sigma = np.sqrt(light.noise_variance(xyz_m, attitude_deg))
    rss += is_noisy * sigma * brief.rng.standard_normal(rss.shape)
    return Fingerprints(brief.measured.led_names, rss, xyz_m, sigma, np.zeros(rss.shape, np.uint8))


class _Forecast:
    """A trained process's residuals and covariance, at the tests and then the candidates.

    Measuring c takes cov(t, c) / (cov(c, c) + noise) times its residual from that of test t.
    """

    def __init__(self, model: GpPipeline, tests: Fingerprints, candidates: Fingerprints) -> None:
        rows, process = Fingerprints.joined([tests, candidates]), model.regressor_
        intake, kernel, count = model.intake_, process.kernel, len(tests)
        assert intake.levels is not None
        signatures = intake.mend(Readings.of(rows.rss)).signatures
        inputs = features(model.representation, signatures, intake.levels)
        targets, slopes = _targets(model, rows.room_xyz_m)
        x, centres = process.inputs.apply(inputs), process.centres
        known = solve_triangular(kernel.cholesky(centres), kernel.between(centres, x), lower=True)
        slopes = slopes[:count] * process.outputs.scale
        self._tests, self._noise = count, kernel.noise_variance
        self._covariance = kernel.between(x, x[count:]) - known.T @ known[:, count:]
        self._residuals = process.outputs.apply(targets) - process.outputs.apply(
            process.predict(inputs)
        )
        self._metric = slopes.swapaxes(1, 2) @ slopes
        """[tests, outputs, outputs]: turns a residual into a square error in position."""

    def gains(self) -> Floats:
        at_tests, own = np.split(self._residuals, [self._tests])
        pulls = np.einsum("tij,tj->ti", self._metric, at_tests)
        weights = tail_weights((pulls * at_tests).sum(axis=1))
        variance = self._variance()
        shares = self._covariance[: self._tests] / variance
        removed = 2 * (shares.T @ (weights[:, None] * pulls) * own).sum(axis=1)
        spread = np.tensordot(shares**2, weights[:, None, None] * self._metric, axes=(0, 0))
        added = (own[:, None] @ spread @ own[..., None]).ravel()
        return removed - added + _EXPLORATION * variance * np.einsum("cii->c", spread)

    def assume(self, candidate: int) -> None:
        column = self._covariance[:, candidate].copy()
        shares = column / self._variance()[candidate]
        self._residuals -= np.outer(shares, self._residuals[self._tests + candidate])
        self._covariance -= np.outer(shares, column[self._tests :])

    def _variance(self) -> Floats:
        return np.maximum(self._covariance[self._tests :].diagonal(), 0.0) + self._noise


def _targets(model: GpPipeline, xyz_m: Floats) -> tuple[Floats, Floats]:
    """Return the process's true outputs [n, k], and how each moves a fix [n, dimensions, k]."""
    span = model.intake_.span
    if model.representation != "logd":
        return span.inward(xyz_m), np.tile(np.eye(span.dimensions), (len(xyz_m), 1, 1))
    leds_m = np.asarray(model.leds)
    range_m = np.maximum(distances_m(xyz_m, leds_m), 1e-3)
    directions = (xyz_m[:, None] - leds_m) / range_m[..., None] @ span.basis.T
    return np.log(range_m), np.linalg.pinv(directions) * range_m[:, None]
