"""Many small nonlinear least-squares problems at once. The problems run along the last axis."""

from collections.abc import Callable

import numpy as np

from optics.arrays import Floats, Ints

Residuals = Callable[[Floats, Ints], tuple[Floats, Floats]]
"""Points [k, n] and their problems' numbers [n] to residuals [m, n] and Jacobians [k, m, n]."""

_MOST_STEPS = 40
_TOLERANCE_M = 1e-4


def minimise(residuals: Residuals, start: Floats) -> Floats:
    """Run Levenberg-Marquardt from points [k, n], dropping each problem once it has settled."""
    solution, point = start.copy(), start
    rows = np.arange(start.shape[1])
    damping = np.full(len(rows), 1e-9)
    cost, gradient, normal = _expand(*residuals(point, rows))
    for _ in range(_MOST_STEPS):
        step = _solve_damped(normal, gradient, damping)
        trial = point - step
        is_moving = np.abs(step).max(axis=0) > _TOLERANCE_M
        solution[:, rows] = np.where(is_moving, point, trial)
        if not is_moving.all():
            keep = np.flatnonzero(is_moving)
            state: list[np.ndarray] = [rows, point, trial, damping, cost, gradient, normal]
            rows, point, trial, damping, cost, gradient, normal = (a.take(keep, -1) for a in state)
            if not keep.size:
                break
        new = trial, *_expand(*residuals(trial, rows))
        is_better = new[1] <= cost
        point, cost, gradient, normal = (
            np.where(is_better, fresh, old)
            for fresh, old in zip(new, (point, cost, gradient, normal), strict=True)
        )
        damping = np.where(is_better, damping / 5, np.maximum(damping * 10, 1e-3))
    return solution


def _expand(residual: Floats, jacobian: Floats) -> tuple[Floats, Floats, Floats]:
    return (
        np.einsum("mn,mn->n", residual, residual),
        np.einsum("imn,mn->in", jacobian, residual),
        np.einsum("imn,jmn->ijn", jacobian, jacobian),
    )


def _solve_damped(normal: Floats, gradient: Floats, damping: Floats) -> Floats:
    """Eliminate across all problems at once: for k <= 3, LAPACK's cost per call dominates."""
    size = len(gradient)
    system = np.concatenate([normal, gradient[:, None]], axis=1)
    ridge = (damping + 1e-12) * np.trace(normal) + 1e-30
    for i in range(size):
        system[i, i] += ridge
    for i in range(size):
        system[i, i + 1 :] /= system[i, i]
        for j in set(range(size)) - {i}:
            system[j, i + 1 :] -= system[j, i] * system[i, i + 1 :]
    return system[:, -1]
