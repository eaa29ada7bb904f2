"""One training and its tests: what a worker does."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import estimators
from db import Fingerprints
from estimators import metrics
from estimators.fixes import Fixes
from lab import models
from lab.evaluation import Folds, rows_to_score, score, timed, with_noise
from lab.studies.data import Data
from lab.studies.definition import CROSS_VALIDATION
from lab.training import explain
from optics.arrays import Bools

Cell = dict[str, Any]

AXES = ("experiment", "method", "settings", "size", "test", "noise", "seed")
CDF_PERCENTILES = np.arange(0, 101, 2)

# Torch's seed and the thread limits belong to the process, which may be a threaded Dask worker.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Job:
    experiment: str
    method: str
    settings: dict[str, Any]
    size: int | None
    seed: int
    tests: tuple[str, ...]
    noise: tuple[float, ...]
    include_trained: bool

    def cells(self) -> list[Cell]:
        """Return each cell's place in the study."""
        places = (vars(self) | {"test": t, "noise": n} for t in self.tests for n in self.noise)
        return [{axis: place[axis] for axis in AXES} for place in places]

    def noisy(self, rows: Fingerprints, sigma: float) -> Fingerprints:
        """Add the noise that every method meets with this seed."""
        return with_noise(rows, sigma, [self.seed, 2])


def key_of(cell: Cell) -> str:
    return json.dumps([cell[axis] for axis in AXES], sort_keys=True)


def run_job(job: Job, data: Data) -> list[Cell]:
    """Train and test on one thread, so that every machine gets the same numbers."""
    with _ONE_AT_A_TIME, threadpool_limits(1):
        try:
            return _measure(job, data)
        except Exception as error:
            status, reason = explain(error)
            return [cell | {"status": status, "reason": reason} for cell in job.cells()]


def scores_of(fixes: Fixes, rows: Fingerprints, is_scored: Bools) -> Cell:
    errors_m = metrics.errors_m(fixes, rows.room_xyz_m)[is_scored]
    cdf_m = np.percentile(errors_m, CDF_PERCENTILES).tolist()
    return {"status": "done", "cdf_m": cdf_m} | score(fixes, rows, is_scored)


def _measure(job: Job, data: Data) -> list[Cell]:
    has_seed = "seed" in estimators.make(job.method).get_params(deep=False)
    settings = ({"seed": job.seed} if has_seed else {}) | job.settings
    locators: dict[str, tuple[Callable[[Fingerprints], Fixes], float]] = {}
    if data.tests:
        estimator, training_s = models.fit(job.method, settings, data.leds, data.train)
        for name, rows in data.tests.items():
            models.locate(estimator, rows.take(slice(1)))  # Compile outside the timing.
            locators[name] = partial(models.locate, estimator), training_s
    if CROSS_VALIDATION in job.tests:
        folds = Folds.fit(job.method, settings, data.leds, data.train, job.seed)
        locators[CROSS_VALIDATION] = folds.locate, folds.training_s
    return [cell | _test(job, cell, data, *locators[cell["test"]]) for cell in job.cells()]


def _test(
    job: Job, cell: Cell, data: Data, locate: Callable[[Fingerprints], Fixes], training_s: float
) -> Cell:
    if (name := cell["test"]) == CROSS_VALIDATION:
        rows = data.train
        is_scored, is_trained = np.ones(len(rows), bool), np.zeros(len(rows), bool)
    else:
        rows = data.tests[name]
        is_scored, is_trained = rows_to_score(
            rows, name, job.method, data.train.room_xyz_m, job.include_trained
        )
    fixes, locating_s = timed(locate, job.noisy(rows, cell["noise"]))
    return scores_of(fixes, rows, is_scored) | {
        "is_test": not (is_scored & is_trained).any(),
        "training_points": len(data.train),
        "training_s": training_s,
        "fix_s": locating_s / len(rows),
    }
