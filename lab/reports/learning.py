"""What a model's error would have been, had its campaign stopped sooner."""

from dataclasses import dataclass

import numpy as np

from db import Database
from estimators import metrics
from estimators.validation import FOLDS, held_out_folds, spread_rows
from lab import models
from lab.evaluation import Evaluation
from lab.reports.stored import Stored
from lab.reports.views import thinned
from optics.arrays import Floats, Ints
from optics.errors import InputError

QUICK_S = 60.0
MOST_TEST_ROWS = 20_000

_HALVINGS = 3
"""A campaign's passes end at an eighth, a quarter and a half, and each covers the workspace."""
_FEWEST_POINTS = 10


@dataclass(frozen=True)
class Learning:
    points: Floats
    rig_hours: Floats | None
    mean_m: Floats


def is_quick(evaluation: Evaluation) -> bool:
    """Say whether a curve would take about a minute at most; halved sizes sum to one training."""
    folds = FOLDS if evaluation.kind == "cross-validation" else 1
    tested = min(1.0, MOST_TEST_ROWS / len(evaluation.rows))
    locating_s = _HALVINGS * tested * evaluation.locating_s
    return folds * evaluation.model.info.training_s + locating_s <= QUICK_S


def learning_curve(
    database: Database, evaluation: Evaluation, stored: Stored, seed: int
) -> Learning | None:
    """Train the method again on half the points, a quarter and so on, and test it as before.

    A campaign that a rig collected is cut short. An imported one, whose order may sweep the room,
    is thinned evenly. Sizes at which the method cannot work are left out.
    """
    info, test = evaluation.model.info, evaluation.rows
    source, *later = info.provenance["trained_on"]
    sizes = [round(source["points"] / 2**halving) for halving in range(_HALVINGS, 0, -1)]
    if later or sizes[-1] < _FEWEST_POINTS:
        return None
    train = models.labelled(database, source["campaign"], source["points"])
    test, scored = models.with_leds(test, info.led_names), _test_rows(evaluation)
    if evaluation.kind == "cross-validation":
        held_out = held_out_folds(train.room_xyz_m, train.sequence, seed)
        splits = [(~fold, scored[fold[scored]]) for fold in held_out if fold[scored].any()]
    else:
        splits = [(np.ones(len(train), dtype=bool), scored)]

    def mean_error_m(chosen: Ints) -> float:
        errors_m = []
        for is_allowed, rows in splits:
            taught = train.take(chosen[is_allowed[chosen]])
            estimator, _ = models.fit(
                info.method, info.settings, stored.campaign.led_positions, taught
            )
            fixes = models.locate(estimator, test.take(rows))
            errors_m.append(metrics.errors_m(fixes, test.room_xyz_m[rows]))
        return float(np.concatenate(errors_m).mean())

    is_ordered, means_m = stored.has_rig_clock or stored.is_moving, {}
    for size in (size for size in sizes if size >= _FEWEST_POINTS):
        try:
            chosen = np.arange(size) if is_ordered else _spread(train.room_xyz_m, size, seed)
            means_m[size] = mean_error_m(chosen)
        except InputError:
            continue
    means_m[len(train)] = float(metrics.errors_m(evaluation.fixes, test.room_xyz_m)[scored].mean())
    points, hours = np.array([*means_m]), None
    if stored.has_rig_clock:
        hours = stored.rig_time_s(stored.rows.time_s[stored.placed[points - 1]]) / 3600
    return Learning(points, hours, np.array([*means_m.values()])) if len(points) > 1 else None


def _test_rows(evaluation: Evaluation) -> Ints:
    """Choose the rows to score. A tracker needs them unbroken."""
    rows = np.flatnonzero(evaluation.is_scored)
    is_moving = evaluation.rows.sequence is not None
    return rows[slice(MOST_TEST_ROWS) if is_moving else thinned(len(rows), MOST_TEST_ROWS)]


def _spread(room_xyz_m: Floats, size: int, seed: int) -> Ints:
    """Clustering is slow for thousands of points, of which a random draw is as even."""
    if size <= 500:
        return spread_rows(room_xyz_m, size, seed)
    return np.sort(np.random.default_rng(seed).permutation(len(room_xyz_m))[:size])
