"""Test stored models on points that they have not seen."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self

import numpy as np

from db import Database, Fingerprints
from estimators import metrics
from estimators.base import Estimator
from estimators.fixes import Fixes
from estimators.validation import held_out_folds, is_visited
from lab import models
from lab.models import Model
from optics.arrays import Bools, Floats
from optics.errors import InputError

Kind = Literal["test", "cross-validation", "includes training points"]


@dataclass(frozen=True)
class Evaluation:
    """A model's fixes for every row of a campaign. Only `is_scored` rows count."""

    model: Model
    on: str
    kind: Kind
    rows: Fingerprints
    fixes: Fixes
    is_scored: Bools
    is_simulated: bool
    locating_s: float
    noise: float = 0.0
    trained_points: int = 0
    """How many of the campaign's points lie where the model was trained."""
    path_names: dict[int, str] = field(default_factory=dict)

    @property
    def errors_m(self) -> Floats:
        """The scored rows' distances from the truth."""
        return metrics.errors_m(self.fixes, self.rows.room_xyz_m)[self.is_scored]

    def summary(self) -> dict[str, Any]:
        """Return the scores and how they were got; a recording's also come path by path."""
        summary = {
            "model": self.model.info.name,
            "method": self.model.info.method,
            "on": self.on,
            "kind": self.kind,
            "is_test": self.kind != "includes training points",
            "is_simulated": self.is_simulated,
            "noise": self.noise,
            "trained_points": self.trained_points,
            **score(self.fixes, self.rows, self.is_scored),
            "fix_s": self.locating_s / len(self.rows),
        }
        if self.rows.sequence is not None:
            summary["paths"] = [
                {"path": self.path_names.get(number, str(number))}
                | score(self.fixes, self.rows, self.is_scored & (self.rows.sequence == number))
                for number in np.unique(self.rows.sequence[self.is_scored]).tolist()
            ]
        return summary


@dataclass(frozen=True)
class Folds:
    """One method trained several times, each time without some blocks of the rows."""

    held_out: list[Bools]
    estimators: list[Estimator]
    training_s: float
    """For one fold."""

    @classmethod
    def fit(
        cls,
        method: str,
        settings: Mapping[str, Any],
        leds: Floats | None,
        rows: Fingerprints,
        seed: int,
    ) -> Self:
        held_out = held_out_folds(rows.room_xyz_m, rows.sequence, seed)
        fits = [models.fit(method, settings, leds, rows.take(~fold)) for fold in held_out]
        return cls(held_out, [fit[0] for fit in fits], float(np.median([fit[1] for fit in fits])))

    def locate(self, rows: Fingerprints) -> Fixes:
        """Locate each of the same rows with the estimator that never saw it."""
        pairs = zip(self.estimators, self.held_out, strict=True)
        parts = [models.locate(estimator, rows.take(fold)) for estimator, fold in pairs]
        return _gather(parts, np.argsort(np.concatenate([*map(np.flatnonzero, self.held_out)])))


def evaluate(
    database: Database,
    model: Model,
    on: str,
    noise: float = 0.0,
    seed: int = 0,
    include_trained: bool = False,
) -> Evaluation:
    """Test a model on a campaign, leaving out the points at positions where it was trained."""
    campaign, rows = database.campaign(on), database.fingerprints(on)
    model.require_unit(campaign.rss_unit, f"the campaign {on!r}")
    is_scored, is_trained = rows_to_score(
        rows, on, model.info.name, _trained_xyz_m(database, model), include_trained
    )
    rows = with_noise(rows, noise, seed)
    model.locate(rows.take(slice(1)))  # Compiled code loads here, outside the timing.
    fixes, locating_s = timed(model.locate, rows)
    return Evaluation(
        model,
        on,
        "includes training points" if (is_scored & is_trained).any() else "test",
        rows,
        fixes,
        is_scored,
        is_simulated=campaign.is_simulated or model.info.is_simulated,
        locating_s=locating_s,
        noise=noise,
        trained_points=int(is_trained.sum()),
        path_names=database.sequence_names(on),
    )


def cross_validate(
    database: Database, model: Model, noise: float = 0.0, seed: int = 0
) -> Evaluation:
    """Train the model's method again and again, each time without the blocks that it locates."""
    info = model.info
    source, *later = info.provenance["trained_on"]
    if later:
        raise InputError(
            f"{info.name} learned from several campaigns, so --cv cannot make it again; "
            "test it with --on"
        )
    on = source["campaign"]
    if not source["points"]:
        raise InputError(f"{info.name} learned from no positions, so test it with --on {on}")
    rows = models.labelled(database, on).take(slice(source["points"]))
    leds = database.campaign(on).led_positions
    folds = Folds.fit(info.method, info.settings, leds, rows, seed)
    noisy = with_noise(rows, noise, seed)
    fixes, locating_s = timed(folds.locate, noisy)
    return Evaluation(
        model,
        on,
        "cross-validation",
        noisy,
        fixes,
        np.ones(len(rows), dtype=bool),
        is_simulated=info.is_simulated,
        locating_s=locating_s,
        noise=noise,
        path_names=database.sequence_names(on),
    )


def rows_to_score(
    rows: Fingerprints, name: str, model: str, trained_xyz_m: Floats, include_trained: bool
) -> tuple[Bools, Bools]:
    """Say which test rows count, and which lie at trained positions."""
    is_known = models.has_position(rows)
    if not is_known.any():
        raise InputError(f"the campaign {name!r} has no points with a known position")
    is_trained = np.zeros_like(is_known)
    is_trained[is_known] = is_visited(rows.room_xyz_m[is_known], trained_xyz_m)
    is_scored = is_known if include_trained else is_known & ~is_trained
    if not is_scored.any():
        raise InputError(
            f"{model} was trained at every position of {name!r}, so that is no test; "
            "use --cv, or collect a test campaign with another --seed"
        )
    return is_scored, is_trained


def timed(locate: Callable[[Fingerprints], Fixes], rows: Fingerprints) -> tuple[Fixes, float]:
    """Return the fixes and the seconds that they took."""
    started_s = time.perf_counter()
    return locate(rows), time.perf_counter() - started_s


def with_noise(rows: Fingerprints, sigma: float, seed: int | Sequence[int] = 0) -> Fingerprints:
    """Add Gaussian noise to the RSS, and to the sigma that the estimator is told."""
    if not 0 <= sigma < np.inf:
        raise InputError(f"noise is a standard deviation, so it cannot be {sigma}")
    if not sigma:
        return rows
    known = np.zeros_like(rows.rss) if rows.noise is None else np.nan_to_num(rows.noise)
    rss = np.random.default_rng(seed).normal(rows.rss, sigma)
    return replace(rows, rss=rss, noise=np.hypot(known, sigma))


def score(fixes: Fixes, rows: Fingerprints, is_scored: Bools) -> dict[str, Any]:
    """Score some rows' fixes against the positioner's poses."""
    attitude_deg = rows.reference_attitude_deg
    return {"points": int(is_scored.sum())} | metrics.score(
        _gather([fixes], is_scored),
        rows.room_xyz_m[is_scored],
        None if attitude_deg is None else attitude_deg[is_scored],
    )


def _trained_xyz_m(database: Database, model: Model) -> Floats:
    return np.vstack(
        [
            models.labelled(database, source["campaign"]).room_xyz_m[: source["points"]]
            if source["points"]
            else np.empty((0, 3))
            for source in model.info.provenance["trained_on"]
        ]
    )


def _gather(parts: list[Fixes], rows: np.ndarray) -> Fixes:
    """Join fixes end to end, and take some of the rows."""
    joined = {}
    for column in fields(Fixes):
        arrays = [getattr(part, column.name) for part in parts]
        if all(array is not None for array in arrays):
            joined[column.name] = np.concatenate(arrays)[rows]
    return Fixes(**joined)
