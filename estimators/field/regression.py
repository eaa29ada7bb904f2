"""Gaussian-process regression about the linearised physics, for all LEDs at once.

With C_l the covariance of LED l's processes and noise, J_l the physics' derivatives, r_l what
the physics leaves unexplained and D the parameters' prior covariance:

    S = (D^-1 + sum J_l' C_l^-1 J_l)^-1                 the parameters' posterior covariance
    step = S (sum J_l' C_l^-1 r_l - D^-1 parameters)
    alpha_l = C_l^-1 (r_l - J_l step)
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import LinAlgError, cholesky, lapack, solve_triangular

from estimators.field import physics as p
from estimators.field import priors
from estimators.field.screening import Expectation, Screen
from optics.arrays import Bools, Floats, Ints

_MOST_DAMPINGS = 12


@dataclass(frozen=True)
class Linearised:
    """The physics at n poses, and the inputs of the processes there."""

    direct: Floats
    """[LEDs, n], with nothing in its way."""
    diffuse: Floats
    is_in_view: Bools
    geometry: p.Geometry
    jacobian: Floats
    """[LEDs, n, OWN_COUNT + SHARED_COUNT]"""
    beams: list[priors.BeamInputs]
    walls: priors.WallInputs
    noise_shapes: Floats
    """[4, LEDs, n]: what noise, flicker, wobble and jitter of size one add to the variance."""

    @classmethod
    def of(cls, physics: p.Physics, xyz_m: Floats, axes: Floats) -> Self:
        normals = physics.normals(axes)
        geometry = physics.geometry(xyz_m, normals)
        beams = physics.beams(geometry.direction)
        is_in_view = geometry.incidence > physics.min_incidence
        direct, diffuse = beams.intensity * geometry.path, physics.diffuse(xyz_m, normals)
        jacobian = physics.jacobian(xyz_m, axes, is_in_view)
        scale = beams.envelope * geometry.path * is_in_view
        shapes = [
            np.ones_like(direct),
            (direct * is_in_view + diffuse) ** 2,
            (jacobian[..., p.OWN_COUNT :][..., p.MOUNT] ** 2).sum(axis=-1),
            (jacobian[..., p.POSITION] ** 2).sum(axis=-1) * physics.span_m**2,
        ]
        return cls(
            direct,
            diffuse,
            is_in_view,
            geometry,
            jacobian,
            list(map(priors.BeamInputs, geometry.direction, beams.angle, scale, strict=True)),
            priors.WallInputs(xyz_m / physics.span_m, normals - physics.rest),
            np.array(shapes),
        )

    @property
    def mean(self) -> Floats:
        return self.direct * self.is_in_view + self.diffuse

    def noise(self, hypers: Floats) -> Floats:
        """Return the variance [LEDs, n] beyond the meter's that no other row can explain."""
        sizes = np.exp(2 * hypers[priors.NOISE_HYPERS])
        return np.tensordot(sizes, self.noise_shapes, axes=1)

    def columns(self, screen: Screen) -> Floats:
        """Return [J, r] for each LED."""
        return np.concatenate([self.jacobian, (screen.target - self.mean)[..., None]], axis=-1)


@dataclass(frozen=True)
class Solution:
    step: Floats
    """[LEDs, OWN_COUNT + SHARED_COUNT]: to the best parameters; the shared part repeats."""
    safe_step: Floats
    """As much of it as the linearisation can be trusted for."""
    covariance: Floats
    """S, over every LED's own parameters and then the shared."""
    places: Ints
    """[LEDs, OWN_COUNT + SHARED_COUNT]: where each LED's parameters stand in S."""
    alpha: Floats
    """[LEDs, n]"""
    held_out_precision: Floats
    """[LEDs, n]: the diagonal of C^-1 - C^-1 J S J' C^-1."""

    @classmethod
    def of(
        cls,
        physics: p.Physics,
        prior: Floats,
        columns: Floats,
        solved: Floats,
        diagonal: Floats,
        reach: float = 1.0,
    ) -> Self:
        """Solve, given the prior variances, [J, r], C^-1 [J, r] and the diagonal of C^-1.

        `reach` scales how far the safe step may go.
        """
        count = physics.own.size
        places = np.hstack(
            [
                np.arange(count).reshape(physics.own.shape),
                np.tile(count + np.arange(p.SHARED_COUNT), (len(physics.own), 1)),
            ]
        )
        precision = np.diag(1 / prior)
        pull = -np.append(physics.own, physics.shared) / prior
        for place, products in zip(places, columns.transpose(0, 2, 1) @ solved, strict=True):
            precision[np.ix_(place, place)] += products[:-1, :-1]
            pull[place] += products[:-1, -1]
        covariance = invert(precision)
        step = (covariance @ pull)[places]
        by_parameter = solved[..., :-1]
        alpha = solved[..., -1] - np.einsum("lnp,lp->ln", by_parameter, step)
        explained = np.einsum(
            "lnp,lnp->ln", by_parameter @ blocks(covariance, places), by_parameter
        )
        held_out = np.maximum(diagonal - explained, 1e-9 * diagonal)
        safe_step = _damped(precision, pull, reach * physics.linear_reach())[places]
        return cls(step, safe_step, covariance, places, alpha, held_out)

    @property
    def is_settled(self) -> bool:
        """Whether the safe step is within a standard deviation in every parameter."""
        return bool((self.safe_step**2 < self.covariance.diagonal()[self.places]).all())

    def applied(self, physics: p.Physics) -> p.Physics:
        """Take the safe step."""
        return physics.moved(self.safe_step[:, : p.OWN_COUNT], self.safe_step[0, p.OWN_COUNT :])

    def expectation(self, at: Linearised, screen: Screen, noise: Floats) -> Expectation:
        """Predict each reading from all the other rows."""
        mean = screen.target - self.alpha / self.held_out_precision
        variance = np.maximum(1 / self.held_out_precision - screen.extra_variance, noise)
        lit = mean + at.direct * ~at.is_in_view
        return Expectation(lit, lit - at.direct, variance, at.geometry.incidence)


def _damped(precision: Floats, pull: Floats, reach: Floats) -> Floats:
    """Return Levenberg's step, stiffening each parameter until it stays within its reach."""
    damping = np.zeros(len(pull))
    for _ in range(_MOST_DAMPINGS):
        covariance = invert(precision + np.diag(damping))
        step = covariance @ pull
        excess = np.abs(step) / reach
        if excess.max() < 1.0:
            break
        damping += np.maximum(1.5 * excess - 1, 0.0) * (excess > 1) / covariance.diagonal()
    return step / max(excess.max(), 1.0)


def blocks(covariance: Floats, places: Ints) -> Floats:
    """Return the part [LEDs, parameters, parameters] of S that bears on each LED."""
    return covariance[places[:, :, None], places[:, None, :]]


def prior_variances(physics: p.Physics, spreads: priors.Spreads, hypers: Floats) -> Floats:
    """Return the diagonal of D. Its tails are heavy: an LED may be quite unlike the others."""
    variances = spreads.variances(hypers)
    own = np.maximum(variances[: p.OWN_COUNT], physics.own**2 / 6)
    return np.append(own, variances[p.OWN_COUNT :])


def invert(matrix: Floats) -> Floats:
    """Invert a positive definite matrix."""
    lower, _ = lapack.dpotri(factorise(matrix), lower=True, overwrite_c=True)
    inverse = lower + lower.T
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse


def factorise(matrix: Floats, jitter: float = 1e-12) -> Floats:
    """Return the Cholesky factor, adding to the diagonal as much as rounding makes necessary."""
    padded = matrix.copy().T
    np.fill_diagonal(padded, matrix.diagonal() * (1 + jitter))
    try:
        return cholesky(padded, lower=True, overwrite_a=True, check_finite=False)
    except LinAlgError:
        if jitter > 1e-3:
            raise
        return factorise(matrix, 100 * jitter)


@dataclass(frozen=True)
class Conditioned:
    """One LED's processes given the data, as weights on m of the rows."""

    solved: Floats
    """[n, columns]: C^-1 [J, r]."""
    diagonal: Floats
    """[n], of C^-1."""
    weights: Floats
    """[m, columns]: k(x, rows) @ weights regresses each column."""
    shrinkage: Floats
    """[m, m]: the variance at x falls by k(x, rows) @ shrinkage @ k(rows, x)."""

    @classmethod
    def exactly(cls, covariance: Floats, noise: Floats, columns: Floats) -> Self:
        inverse = invert(covariance + np.diag(noise))
        solved = inverse @ columns
        return cls(solved, inverse.diagonal(), solved, inverse)

    @classmethod
    def through(
        cls, rows: Ints, cross: Floats, variance: Floats, noise: Floats, columns: Floats
    ) -> Self:
        """Condition by way of inducing rows (FITC). `cross` [n, m] is k(all, rows)."""
        factor = factorise(cross[rows], 1e-9)
        whiten = solve_triangular(factor, np.eye(len(rows)), lower=True, check_finite=False)
        features = cross @ whiten.T
        noise = noise + np.maximum(variance - np.einsum("nm,nm->n", features, features), 0.0)
        features /= np.sqrt(noise)[:, None]
        inner = invert(np.eye(len(rows)) + features.T @ features)
        scaled = columns / np.sqrt(noise)[:, None]
        weights = inner @ (features.T @ scaled)
        leverage = np.einsum("nm,nm->n", features @ inner, features)
        conditioned = cls(
            (scaled - features @ weights) / np.sqrt(noise)[:, None],
            np.maximum(1 - leverage, 1e-9) / noise,
            weights,
            np.eye(len(rows)) - inner,
        )
        return replace(
            conditioned,
            weights=whiten.T @ weights,
            shrinkage=whiten.T @ conditioned.shrinkage @ whiten,
        )
