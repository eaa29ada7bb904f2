import numpy as np
import pytest

from estimators.fixes import Fixes, FixFlag
from estimators.metrics import score
from estimators.validation import held_out_folds, is_visited, spread_rows
from optics.errors import InputError


def test_scores_of_known_errors():
    truth = np.zeros((4, 3))
    position = np.array([[3.0, 4, 0], [0, 0, 1], [0, 0, 0], [0, -2, 0]])
    flags = np.array([FixFlag.NO_FIT, FixFlag.LED_LEFT_OUT, 0, 0])
    scores = score(Fixes(position, flags), truth)
    assert (scores["mean_m"], scores["median_m"], scores["max_m"]) == (2, 1.5, 5)
    assert scores["rmse_m"] == pytest.approx(7.5**0.5)
    assert (scores["y_mean_m"], scores["horizontal_mean_m"], scores["flagged"]) == (1.5, 1.75, 0.25)


def test_yaw_errors_wrap():
    fixes = Fixes(np.zeros((1, 3)), np.zeros(1, int), attitude_deg=np.array([[1.0, 0, 179]]))
    scores = score(fixes, np.zeros((1, 3)), np.array([[0.0, 0, -179]]))
    assert (scores["roll_mean_deg"], scores["yaw_mean_deg"]) == (1, 2)


@pytest.mark.parametrize("sigmas", [(1, 2, 0), (1, 2, 3)])
def test_an_honest_covariance_covers_95_percent_in_a_plane_or_a_volume(sigmas):
    position = np.random.default_rng(0).normal(size=(5000, 3)) * sigmas
    covariance = np.tile(np.diag(np.square(sigmas, dtype=float)), (5000, 1, 1))
    scores = score(Fixes(position, np.zeros(5000, int), covariance), np.zeros((5000, 3)))
    assert scores["coverage_95"] == pytest.approx(0.95, abs=0.01)


def test_folds_hold_out_each_row_once_and_never_split_a_position():
    points = np.repeat(np.random.default_rng(0).random((200, 3)), 3, axis=0)
    folds = held_out_folds(points)
    assert (np.sum(folds, axis=0) == 1).all()
    assert not any(is_visited(points[fold], points[~fold]).any() for fold in folds)


def test_folds_keep_moving_runs_whole():
    sequence = np.repeat([0, 1, 2], 10)
    folds = held_out_folds(np.random.default_rng(0).random((30, 3)), sequence)
    assert sorted(np.unique(sequence[fold]).item() for fold in folds) == [0, 1, 2]


def test_one_position_cannot_be_cross_validated():
    with pytest.raises(InputError, match="two or more positions"):
        held_out_folds(np.zeros((9, 3)))


def test_spread_rows_cover_a_line():
    points = np.column_stack([np.linspace(0, 1, 500), np.zeros((500, 2))])
    rows = spread_rows(points, 10)
    assert len(rows) == 10
    assert np.diff(points[rows, 0]).max() < 0.15
