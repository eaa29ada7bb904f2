"""Without LED positions: each transmitter's level in decibels, as a process over position.

Its mean falls with the logarithm of the distance from a source that the rows suggest. A second
process gives the chance that it is heard at all.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_solve
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from estimators.field.priors import matern
from estimators.field.regression import factorise, invert
from estimators.field.space import farthest_rows
from optics.arrays import Floats, Ints

_MOST_PLACES, _MOST_KERNEL_PLACES = 2500, 700
_WORK = 3e11
"""Bounds the sum over transmitters of their places cubed."""
_SOURCES = 2000
_UNHEARD_WEIGHT = 0.15
"""Of the floor, as a stand-in for the level where a transmitter was not heard."""
_USUAL_FALL_DB, _FALL_WEIGHT = 7.0, 3.0
"""A prior on how far the level falls when the distance grows by a factor of e."""


@dataclass(frozen=True)
class Places:
    """The training rows, pooled by where they were taken."""

    xyz_m: Floats
    of_row: Ints
    gap_m: float
    """Between neighbours."""

    @classmethod
    def of(cls, xyz_m: Floats, share_heard: Floats) -> Self:
        """Pool them no more than the time to fit calls for, given each transmitter's reach."""
        most = min(
            int((_WORK / np.sum(np.minimum(2 * share_heard, 1) ** 3)) ** (1 / 3)), _MOST_PLACES
        )
        places = np.unique(xyz_m, axis=0)
        of_row = KDTree(places[farthest_rows(places, most)]).query(xyz_m)[1]
        places = _sums(xyz_m, of_row) / np.bincount(of_row)[:, None]
        gap_m = np.median(KDTree(places).query(places, 2)[0][:, 1]) if len(places) > 1 else 1.0
        return cls(places, of_row, float(gap_m))


@dataclass(frozen=True)
class Process:
    stretch: Floats
    """[3]: the inverse length scales."""
    weights: Floats
    """[places, transmitters]"""

    def at(self, xyz_m: Floats, places_m: Floats) -> Floats:
        return _correlation(xyz_m, places_m, self.stretch) @ self.weights


@dataclass(frozen=True)
class RadioMap:
    places_m: Floats
    sources: Floats
    """[transmitters, 6]: position, a distance that softens the peak, level at 1 m, and fall."""
    level: Process
    heard: Process
    mean_heard: Floats
    covariance: Floats
    """[transmitters, transmitters]: of a reading about the map, judged on held-out places."""

    @classmethod
    def fit(cls, level_db: Floats, places: Places) -> Self:
        """Learn from levels [n, transmitters], NaN where unheard. Each was heard somewhere."""
        xyz_m, is_heard = places.xyz_m, ~np.isnan(level_db)
        count = _sums(is_heard, places.of_row)
        mean_db = _sums(np.nan_to_num(level_db), places.of_row) / np.maximum(count, 1)
        mean_db[count == 0] = np.nanquantile(level_db, 0.02)
        weight = np.column_stack([_weights(xyz_m, heard > 0) for heard in count.T])
        sources = _fit_sources(places, mean_db, weight)
        rest_db = mean_db - _path_loss(xyz_m, sources)
        stretch, nugget = _fit_kernel(places, rest_db * np.sqrt(weight))
        correlation, weights = _correlation(xyz_m, xyz_m, stretch), np.zeros_like(rest_db)
        for column, rows in enumerate(map(np.flatnonzero, weight.T)):
            noise = np.diag(nugget / weight[rows, column])
            inverse = invert(correlation[np.ix_(rows, rows)] + noise)
            weights[rows, column] = inverse @ rest_db[rows, column]
            mean_db[rows, column] -= weights[rows, column] / inverse.diagonal()
        covariance = _covariance(level_db - mean_db[places.of_row], len(level_db) / len(xyz_m))

        share = count / np.bincount(places.of_row)[:, None]
        mean_heard = share.mean(axis=0)
        heard_stretch, nugget = _fit_kernel(places, share - mean_heard)
        noisy = _correlation(xyz_m, xyz_m, heard_stretch) + nugget * np.eye(len(xyz_m))
        heard = Process(heard_stretch, invert(noisy) @ (share - mean_heard))
        return cls(xyz_m, sources, Process(stretch, weights), heard, mean_heard, covariance)

    def level_db(self, xyz_m: Floats) -> Floats:
        """Return each transmitter's level [n, transmitters], where it is heard."""
        return _path_loss(xyz_m, self.sources) + self.level.at(xyz_m, self.places_m)

    def chance_heard(self, xyz_m: Floats) -> Floats:
        least = min(0.03, float(self.mean_heard.mean()) / 10)
        return np.clip(self.mean_heard + self.heard.at(xyz_m, self.places_m), least, 0.97)


def _sums(values: np.ndarray, groups: Ints) -> Floats:
    return np.column_stack([np.bincount(groups, column) for column in values.T])


def _correlation(a_m: Floats, b_m: Floats, stretch: Floats) -> Floats:
    return matern(cdist(a_m * stretch, b_m * stretch))[0]


def _weights(xyz_m: Floats, is_heard: np.ndarray) -> Floats:
    """Count the places that heard a transmitter and, lightly, as many again that fringe them."""
    gap_m = KDTree(xyz_m[is_heard]).query(xyz_m)[0]
    weight = np.zeros(len(xyz_m))
    weight[np.argsort(gap_m)[: 2 * is_heard.sum() + 5]] = _UNHEARD_WEIGHT
    return np.where(is_heard, 1.0, weight)


def _log_nearness(xyz_m: Floats, sources: Floats) -> Floats:
    return -np.log(cdist(xyz_m, sources[:, :3], "sqeuclidean") + sources[:, 3] ** 2) / 2


def _path_loss(xyz_m: Floats, sources: Floats) -> Floats:
    return sources[:, 4] + sources[:, 5] * _log_nearness(xyz_m, sources)


def _fit_sources(places: Places, level_db: Floats, weight: Floats) -> Floats:
    """Try sources scattered round the places, each by weighted linear regression."""
    rng, xyz_m = np.random.default_rng(0), places.xyz_m
    scatter_m = np.minimum(np.ptp(xyz_m, axis=0) / 10, 3 * places.gap_m)
    tried = xyz_m[rng.integers(len(xyz_m), size=_SOURCES)] + rng.normal(0, scatter_m, (_SOURCES, 3))
    tried = np.column_stack([tried, places.gap_m * 2.0 ** rng.uniform(-1, 2, _SOURCES)])
    nearness, total = _log_nearness(xyz_m, tried), weight.sum(axis=0)
    mean_nearness, mean_db = nearness.T @ weight / total, (weight * level_db).sum(axis=0) / total
    spread = (nearness**2).T @ weight - mean_nearness**2 * total + _FALL_WEIGHT
    together = nearness.T @ (weight * (level_db - mean_db)) + _FALL_WEIGHT * _USUAL_FALL_DB
    fall_db = np.maximum(together, 0.0) / spread
    best = (fall_db * together).argmax(axis=0), np.arange(len(total))
    return np.column_stack(
        [tried[best[0]], mean_db - fall_db[best] * mean_nearness[best], fall_db[best]]
    )


def _fit_kernel(places: Places, values: Floats) -> tuple[Floats, float]:
    """Maximise the likelihood of all columns at once. Return the stretch and the nugget."""
    # A patch of neighbours, since thinning would hide the short scales.
    off_centre_m = np.linalg.norm(places.xyz_m - np.median(places.xyz_m, axis=0), axis=1)
    rows = np.argsort(off_centre_m)[:_MOST_KERNEL_PLACES]
    xyz_m, values = places.xyz_m[rows], values[rows]
    typical = np.log([1 / places.gap_m / 2, 1 / places.gap_m / 2, 0.1])

    def loss(logs: Floats) -> float:
        correlation = _correlation(xyz_m, xyz_m, np.exp(logs[[0, 0, 1]]))
        factor = factorise(correlation + np.exp(logs[2]) * np.eye(len(xyz_m)))
        size = np.mean(values * cho_solve((factor, True), values)) + 1e-12
        prior = np.sum((logs - typical) ** 2) / 8 / values.size
        return np.log(size) / 2 + np.log(factor.diagonal()).mean() + prior

    bounds = np.column_stack([typical - [4, 4, 12], typical + 4])
    logs = minimize(
        loss, typical, bounds=bounds, options={"maxfun": 60, "ftol": 1e-4, "eps": 1e-5}
    ).x
    return np.exp(logs[[0, 0, 1]]), float(np.exp(logs[2]))


def _covariance(miss_db: Floats, rows_per_place: float) -> Floats:
    """Shrink the covariance of misses with gaps towards equal variances and one correlation."""
    is_heard, miss_db = 1.0 * ~np.isnan(miss_db), np.nan_to_num(miss_db)
    count, prior = is_heard.sum(axis=0), 8 * rows_per_place
    squares = (miss_db**2).sum(axis=0)
    sigma_db = np.sqrt((squares + prior * squares.sum() / count.sum()) / (count + prior) + 1e-8)
    products, pairs = (miss_db / sigma_db).T @ (miss_db / sigma_db), is_heard.T @ is_heard
    common = (products.sum() - products.trace()) / max(pairs.sum() - pairs.trace(), 1.0)
    shrinkage = np.clip(0.2 + 0.2 * (len(count) * rows_per_place / count.mean()) ** 2, 0.0, 0.9)
    correlation = (1 - shrinkage) * products / np.sqrt(np.outer(count + 1, count + 1))
    correlation += shrinkage * np.clip(common, 0.0, 0.9)
    np.fill_diagonal(correlation, np.maximum(correlation.diagonal() + 0.02, 1.0))
    return correlation * np.outer(sigma_db, sigma_db)
