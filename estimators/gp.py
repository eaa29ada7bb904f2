"""Gaussian process regression: a squared-exponential kernel shared by all outputs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular
from scipy.optimize import minimize

from estimators.atlas import nearest
from estimators.blocks import blocks
from estimators.regressor import Examples, Regressor
from optics.arrays import Floats

LEAST_NOISE = 1e-6
"""gpflow's lower bound on the noise variance of standardised targets."""
_MOST_EXACT_ROWS = 8000
_INDUCING_ROWS = 2000
_SIGMA_ROWS = 1000


@dataclass
class Kernel:
    """Hyperparameters, for standardised inputs and outputs."""

    lengthscales: Floats
    variance: float
    noise_variance: float

    @classmethod
    def start(cls, x: Floats, lengthscale: float | None, noise_variance: float) -> Self:
        """Start at the paper's 0.2, or longer where rows are too far apart to give a gradient."""
        if lengthscale is None:
            gap = np.linalg.norm(x - x[nearest(x, x, count=2)[:, -1]], axis=1)
            lengthscale = max(0.2, float(np.quantile(gap, 0.75)) / 2)
        return cls(np.full(x.shape[1], float(lengthscale)), 1.0, noise_variance)

    def factors(self, a: Floats, b: Floats) -> tuple[Floats, Floats]:
        """Return two thin matrices whose product [len(a), len(b)] is the log correlation."""
        a, b = a / self.lengthscales, b / self.lengthscales
        half_a, half_b = (np.einsum("ij,ij->i", rows, rows) / -2 for rows in (a, b))
        return np.column_stack([a, half_a, np.ones(len(a))]), np.vstack(
            [b.T, np.ones(len(b)), half_b]
        )

    def between(self, a: Floats, b: Floats) -> Floats:
        covariance = np.matmul(*self.factors(a, b))
        # Unclipped, far pairs give subnormal numbers, which slow LAPACK down tenfold.
        np.exp(covariance.clip(-100.0, 0.0, out=covariance), out=covariance)
        covariance *= self.variance
        return covariance

    def cholesky(self, x: Floats) -> Floats:
        """Factor the covariance of noisy observations at x, as a lower triangle."""
        return _factor(self.between(x, x), self.noise_variance)


@dataclass
class GaussianProcess(Regressor):
    """A posterior mean: a weighted sum of kernels."""

    kernel: Kernel
    centres: Floats
    weights: Floats
    """[centres, outputs]"""

    @classmethod
    def exact(cls, examples: Examples, kernel: Kernel) -> Self:
        """Condition on every row; past 8,000 rows, through 2,000 inducing rows."""
        if len(examples.x) > _MOST_EXACT_ROWS:
            return cls.sparse(examples, kernel, inducing_rows(examples, kernel, _INDUCING_ROWS))
        weights = cho_solve((kernel.cholesky(examples.x), True), examples.y, check_finite=False)
        return cls(examples.inputs, examples.outputs, kernel, examples.x, weights)

    @classmethod
    def sparse(cls, examples: Examples, kernel: Kernel, centres: Floats) -> Self:
        """Condition on every row through inducing points: the optimal variational posterior."""
        lower = _factor(kernel.between(centres, centres), LEAST_NOISE)
        precision, projection = np.zeros_like(lower), np.zeros((len(lower), examples.y.shape[1]))
        for block in blocks(len(examples.x), len(centres), 4_000_000):
            covariance = kernel.between(examples.x[block], centres).T
            whitened = solve_triangular(lower, covariance, lower=True, check_finite=False)
            precision += whitened @ whitened.T
            projection += whitened @ examples.y[block]
        mean = cho_solve((_factor(precision, kernel.noise_variance), True), projection)
        weights = solve_triangular(lower, mean, lower=True, trans="T")
        return cls(examples.inputs, examples.outputs, kernel, centres, weights)

    def sigma(self, features: Floats) -> Floats:
        """Return the predictive standard deviation [n], as a length over all the outputs."""
        centres, lower = self._spread
        x = self.inputs.apply(features)
        variance = np.full(len(x), self.kernel.variance + self.kernel.noise_variance)
        for block in blocks(len(x), len(centres), 1_000_000):
            whitened = solve_triangular(lower, self.kernel.between(centres, x[block]), lower=True)
            variance[block] -= (whitened**2).sum(axis=0)
        return np.sqrt(np.maximum(variance, LEAST_NOISE) * (self.outputs.scale**2).sum())

    @cached_property
    def _spread(self) -> tuple[Floats, Floats]:
        centres = self.centres[:: -(-len(self.centres) // _SIGMA_ROWS)]
        return centres, self.kernel.cholesky(centres)

    def _evaluate(self, x: Floats) -> Floats:
        left, right = self.kernel.factors(x, self.centres)
        y = np.empty((len(x), self.weights.shape[1]))
        for block in blocks(len(x), len(self.centres)):
            correlation = left[block] @ right
            np.exp(correlation, out=correlation)
            np.matmul(correlation, self.weights, out=y[block])
        return y * self.kernel.variance


def learn_kernel(x: Floats, y: Floats, start: Kernel) -> Kernel:
    """Maximise the marginal likelihood by L-BFGS-B, over the hyperparameters' logs."""
    bounds = np.log([(1e-3, 1e4)] * x.shape[1] + [(1e-4, 1e5), (LEAST_NOISE, 10.0)])
    logs = np.log([*start.lengthscales, start.variance, start.noise_variance]).clip(*bounds.T)
    options = {"ftol": 1e-7, "maxfun": 150}
    result = minimize(
        likelihood_loss, logs, (x, y), "L-BFGS-B", jac=True, bounds=bounds, options=options
    )
    return _from_logs(result.x)


def likelihood_loss(logs: Floats, x: Floats, y: Floats) -> tuple[float, Floats]:
    """Return the negative log marginal likelihood per value, less a constant, and its gradient."""
    kernel, outputs = _from_logs(logs), y.shape[1]
    covariance = kernel.between(x, x)
    lower = _factor(covariance.copy(), kernel.noise_variance)
    weights = cho_solve((lower, True), y, check_finite=False)
    loss = np.vdot(weights, y) / 2 + outputs * np.log(np.diag(lower)).sum()
    # d loss = sum(slope * d covariance), with slope = (outputs K^-1 - weights weights') / 2.
    inverse, _ = lapack.dpotri(lower, lower=True, overwrite_c=True)
    slope = inverse + inverse.T
    np.fill_diagonal(slope, np.diag(inverse))
    slope *= outputs / 2
    slope -= weights @ (weights.T / 2)
    by_noise = np.trace(slope) * kernel.noise_variance
    slope *= covariance
    scaled, totals = x / kernel.lengthscales, slope.sum(axis=1)
    by_length = 2 * (totals @ scaled**2 - (scaled * (slope @ scaled)).sum(axis=0))
    return loss / y.size, np.array([*by_length, totals.sum(), by_noise]) / y.size


def inducing_rows(examples: Examples, kernel: Kernel, count: int) -> Floats:
    """Pick rows that cover the inputs: each is the farthest from those before it."""
    x, _ = examples.sample(20_000, seed=0)
    scaled = np.ascontiguousarray((x / kernel.lengthscales).T)
    gap, chosen = np.full(len(x), np.inf), [0]
    while len(chosen) < count:
        gap = np.minimum(gap, ((scaled - scaled[:, chosen[-1], None]) ** 2).sum(axis=0))
        if not gap.any():
            break
        chosen.append(int(gap.argmax()))
    return x[chosen]


def _from_logs(logs: Floats) -> Kernel:
    values = np.exp(logs)
    return Kernel(values[:-2], float(values[-2]), float(values[-1]))


def _factor(covariance: Floats, ridge: float) -> Floats:
    """Overwrite a symmetric matrix with the Cholesky factor of itself plus a ridge."""
    # The second term is the rounding error of the matrix, which the ridge must outweigh.
    covariance[np.diag_indices_from(covariance)] += ridge + 1e-15 * np.trace(covariance)
    return cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
