"""Learn what is left of the error of fixes, from the pattern of their residuals.

Real errors go together in ways that no model foresaw: a tracker that drifted on one day, a
receiver that leans as it turns. With enough rows, a regression finds them.
"""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from scipy.linalg import cho_solve
from scipy.spatial.distance import cdist

from estimators.blocks import blocks
from estimators.field.regression import factorise, invert
from optics.arrays import Floats

FEWEST_ROWS, MOST_ROWS = 500, 6000
_TRIED_ROWS = 1200
_WIDTHS, _PATTERN_WIDTHS, _NUGGETS = (0.4, 1.2), (2.0, 5.0), (0.5, 2.0)
"""In spans, in standard deviations, and as shares of the process's variance."""
_WORTHWHILE = 0.95
"""The most of the mean error that a correction may leave, on rows that it has not seen."""


@dataclass(frozen=True)
class Correction:
    scale: Floats
    """[3 + LEDs]: turns a position and its residuals into the kernel's inputs."""
    inputs: Floats
    weights: Floats
    """[rows, 3]"""
    share_left: float
    """Of the error's variance."""

    @classmethod
    def fit(cls, fix_m: Floats, residuals: Floats, error_m: Floats, span_m: float) -> Self | None:
        """Regress the errors [n, 3] of some sound fixes, if that helps."""
        size_m = np.linalg.norm(error_m, axis=1)
        is_usual = size_m <= 5 * np.median(size_m)
        features, error_m = np.hstack([fix_m, residuals])[is_usual], error_m[is_usual]
        spread, some = residuals[is_usual].std() + 1e-12, slice(_TRIED_ROWS)
        before_m, results = np.linalg.norm(error_m[some], axis=1).mean() + 1e-12, []
        for width, pattern_width in product(_WIDTHS, _PATTERN_WIDTHS):
            scale = np.full(features.shape[1], 1 / (pattern_width * spread))
            scale[:3] = 1 / (width * span_m)
            kernel = _kernel(features[some] * scale, features[some] * scale)
            for nugget in _NUGGETS:
                inverse = invert(kernel + nugget * np.eye(len(kernel)))
                left_m = inverse @ error_m[some] / inverse.diagonal()[:, None]
                results.append((np.linalg.norm(left_m, axis=1).mean() / before_m, nugget, scale))
        left, nugget, scale = min(results, key=lambda result: result[0])
        if left > _WORTHWHILE or before_m < 1e-4 * span_m:
            return None
        inputs = features * scale
        kernel = np.vstack([_kernel(inputs[rows], inputs) for rows in blocks(*[len(inputs)] * 2)])
        kernel.flat[:: len(kernel) + 1] += nugget
        weights = cho_solve((factorise(kernel), True), error_m, check_finite=False)
        return cls(scale, inputs, weights, float(left**2))

    def error_m(self, fix_m: Floats, residuals: Floats) -> Floats:
        """Predict the errors [n, 3] of fixes."""
        inputs, error_m = np.hstack([fix_m, residuals]) * self.scale, np.empty_like(fix_m)
        for rows in blocks(len(inputs), len(self.inputs)):
            error_m[rows] = _kernel(inputs[rows], self.inputs) @ self.weights
        return error_m


def _kernel(a: Floats, b: Floats) -> Floats:
    """Matern 3/2."""
    reach = cdist(a, b)
    return (1 + reach) * np.exp(-reach)
