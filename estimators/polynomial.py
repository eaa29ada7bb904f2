"""Polynomials from RSS and tilt to distances, then linear least-squares trilateration."""

from dataclasses import dataclass, field
from itertools import combinations_with_replacement
from math import comb
from typing import Annotated, Self

import numpy as np
from annotated_types import Interval
from numpy.typing import ArrayLike

from estimators.blocks import blocks
from estimators.fingerprinting import Fingerprinting
from estimators.fixes import FixFlag
from estimators.intake import Mended, training_attitude_deg
from estimators.multilateration import Multilateration, distances_m
from estimators.readings import MissingInputError, Readings
from estimators.regressor import Examples, Regressor
from estimators.representations import features
from optics.arrays import Bools, Floats, Ints
from optics.errors import InputError
from optics.pose import normal_of

_MOST_TERMS = 2000
_MOST_VALUES = 20_000_000
_LEAST_TILT = np.radians(0.5)
"""Less spread than this is a level receiver's IMU noise, on which a fit would extrapolate."""


@dataclass
class Polynomial(Regressor):
    factors: Ints
    """[terms, degree]: the columns of [1, x] whose product is each term."""
    coefficients: Floats
    """[terms, outputs]"""

    @classmethod
    def of(cls, examples: Examples, degree: int) -> Self:
        """Fit by least squares, with only as much ridge as leave-one-out error asks for."""
        from sklearn.linear_model import RidgeCV

        inputs = examples.x.shape[1]
        if (terms := comb(inputs + degree, degree)) > _MOST_TERMS:
            raise InputError(
                f"degree {degree} in {inputs} inputs has {terms} terms, over the limit of "
                f"{_MOST_TERMS}; use a lower degree or another method"
            )
        factors = np.array(list(combinations_with_replacement(range(inputs + 1), degree)))
        x, y = examples.sample(_MOST_VALUES // terms, seed=0)
        coefficients = np.zeros((terms, y.shape[1]))
        if len(x) > 1:
            ridge = RidgeCV(np.logspace(-8, 2, 11), fit_intercept=False).fit(_terms(x, factors), y)
            coefficients = ridge.coef_.reshape(-1, terms).T
        return cls(examples.inputs, examples.outputs, factors, coefficients)

    def _evaluate(self, x: Floats) -> Floats:
        parts = blocks(len(x), len(self.factors))
        return np.vstack([_terms(x[part], self.factors) @ self.coefficients for part in parts])


@dataclass(eq=False, repr=False)
class TiltPolynomial(Fingerprinting):
    """Train on the positioner's attitude if it is given, as the paper does, else on the IMU's."""

    leds: ArrayLike | None = None
    degree: Annotated[int, Interval(ge=1, le=6)] = 3

    tilts_: Bools = field(init=False)
    """[2]: whether the tilt towards x, and towards y, varied in training."""
    regressor_: Polynomial = field(init=False)
    solver_: Multilateration = field(init=False)

    def _learn(self, mended: Mended, readings: Readings, room_xyz_m: Floats) -> None:
        leds = self._led_positions()
        self.solver_ = Multilateration.of(leds, room_xyz_m)
        tilt = _tilt(training_attitude_deg(readings))
        if not (rows := ~np.isnan(tilt).any(axis=1)).any():
            raise MissingInputError("this method needs attitude_deg, which these data lack")
        self.tilts_ = tilt[rows].std(axis=0) > _LEAST_TILT
        examples = Examples.of(
            self._features(mended, tilt)[rows], distances_m(room_xyz_m[rows], leds)
        )
        self.regressor_ = Polynomial.of(examples, self.degree)

    def _solve(self, mended: Mended, readings: Readings) -> Floats:
        tilt: Floats = np.zeros((len(readings), 2))
        if self.tilts_.any():
            tilt = _tilt(readings.require("attitude_deg"))
            mended.flags[np.isnan(tilt).any(axis=1)] |= int(FixFlag.NO_FIT)
        if self.solver_.is_ambiguous:
            mended.flags[:] |= int(FixFlag.AMBIGUOUS)
        distance_m = self.regressor_.predict(self._features(mended, np.nan_to_num(tilt)))
        return self.solver_.closed_form(np.maximum(distance_m, 0.0))

    def _features(self, mended: Mended, tilt: Floats) -> Floats:
        rss = features("absolute", mended.signatures, self._levels)
        return np.column_stack([rss, tilt[:, self.tilts_]])


def _tilt(attitude_deg: Floats) -> Floats:
    """Return how far the photodiode leans towards the room's x and y, [n, 2] in radians."""
    # A six-axis IMU reports no yaw.
    normal = normal_of(np.column_stack([attitude_deg[:, :2], np.nan_to_num(attitude_deg[:, 2])]))
    return np.arctan2(normal[:, :2], normal[:, 2:])


def _terms(x: Floats, factors: Ints) -> Floats:
    padded = np.vstack([np.ones(len(x)), x.T])
    terms = padded[factors[:, 0]]
    for factor in factors.T[1:]:
        terms *= padded[factor]
    return terms.T
