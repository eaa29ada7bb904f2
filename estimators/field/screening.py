"""Decide what each training reading is: lit, out of view, shadowed, censored or wrong.

Every decision compares a reading with its prediction from the other rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import erfcx

from estimators.field.observations import Observations
from optics.arrays import Bools, Floats

IGNORED = 1e8
"""A variance that takes a reading out of the fit."""
_VOTE = 9.0
"""The most chi-square that one reading can put behind a field of view."""


@dataclass(frozen=True)
class Screen:
    """Gaussian stand-ins for the readings; all [LEDs, n]."""

    target: Floats
    extra_variance: Floats
    is_shadowed: Bools
    is_wrong: Bools

    @classmethod
    def trusting(cls, data: Observations) -> Self:
        """Believe every reading but the unusable and the censored."""
        extra = np.where(data.is_usable & ~data.is_censored, 0.0, IGNORED).T
        nothing = np.zeros(extra.shape, dtype=bool)
        return cls(data.rss.T, extra, nothing, nothing)

    def wrong_rows(self, data: Observations) -> Bools:
        """Say which rows [n] have readings that do not belong to their positions; never all."""
        is_wrong = self.is_wrong.sum(axis=0) > (data.is_usable & ~data.is_censored).sum(axis=1) / 2
        return is_wrong & ~is_wrong.all()


@dataclass(frozen=True)
class Expectation:
    """Each reading as the other rows predict it; all [LEDs, n]."""

    lit: Floats
    """With its direct light."""
    dark: Floats
    """Without."""
    variance: Floats
    incidence: Floats

    def loss(self, data: Observations) -> float:
        """Return -2 log of the readings' density, with tails heavy enough to forgive a few."""
        misfit = np.minimum((data.rss.T - self.lit) ** 2, (data.rss.T - self.dark) ** 2)
        losses = np.log(self.variance) + 5 * np.log1p(np.minimum(misfit / self.variance, 100) / 4)
        return float(losses[(data.is_usable & ~data.is_censored).T].sum())

    def darkness(self, data: Observations) -> Floats:
        """Return the chi-square by which `dark` fits better than `lit`."""
        floor = np.where(data.is_censored, data.rss, -np.inf).T
        lit, dark = ((data.rss.T - np.maximum(mean, floor)) ** 2 for mean in (self.lit, self.dark))
        doubt = self.variance + (0.2 * (self.lit - self.dark)) ** 2
        return np.where(data.is_usable.T, (lit - dark) / doubt, 0.0)


def view_edges(data: Observations, expected: Expectation) -> tuple[float, float]:
    """Return the cosines between which the receiver's view ends; zeros if it shows no end."""
    order = expected.incidence.argsort(axis=None)
    incidence = expected.incidence.ravel()[order]
    votes = np.clip(expected.darkness(data), -2 * _VOTE, _VOTE).ravel()[order]
    support = np.cumsum(votes)
    last = support.argmax()
    if support[last] < 2 * _VOTE or last == len(order) - 1:
        return 0.0, 0.0
    return max(float(incidence[last]), 0.0), float(incidence[last + 1])


def screen(data: Observations, expected: Expectation, is_in_view: Bools) -> Screen:
    """Find the shadowed and the wrong readings, and stand Gaussians in for the censored."""
    rss, is_usable, is_censored = data.rss.T, data.is_usable.T, data.is_censored.T
    sigma = np.sqrt(expected.variance)
    mean = np.where(is_in_view, expected.lit, expected.dark)
    score = np.where(is_usable, (rss - mean) / sigma, 0.0)
    surprise = np.where(is_censored, np.minimum(score, 0.0), score)
    is_gross = (np.abs(surprise) > 4) & (np.abs(rss - mean) > 0.1 * np.abs(mean))
    # Shadows only ever take light away, so a row that also has too much is mislabelled.
    is_row_wrong = (is_gross & (surprise > 0)).any(axis=0) & (
        is_gross.sum(axis=0) >= np.maximum(2, 0.4 * (is_usable & ~is_censored).sum(axis=0))
    )
    darkness = expected.darkness(data) * is_in_view
    is_shadowed = (darkness > _VOTE) & ~is_row_wrong

    # Expectation propagation: the Gaussian reading that moves the mean and the variance
    # as "at most the floor" does.
    bounded = np.clip(score, -30.0, 5.0)
    hazard = np.sqrt(2 / np.pi) / erfcx(-bounded / np.sqrt(2))
    target = np.where(is_censored, mean - sigma / (hazard + bounded), rss)
    extra = np.where(is_censored, 1 / (hazard * (hazard + bounded)) - 1, 0.0)
    extra = expected.variance * (extra + np.maximum((surprise**2 / 10) ** 2 - 1, 0.0))
    # A likely shadow is left out too: once a process bends to one, it never shows again.
    extra[(darkness > _VOTE / 4) | is_row_wrong | ~is_usable] = IGNORED
    is_wrong = (is_gross | is_row_wrong) & is_usable & ~is_shadowed
    return Screen(target, np.minimum(extra, IGNORED), is_shadowed, is_wrong)
