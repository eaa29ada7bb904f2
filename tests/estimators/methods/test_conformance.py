"""What every method in the catalog promises."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import estimators
from estimators import storage
from optics.errors import InputError

BRIEFLY = {
    "nn": {"epochs": 150},
    "kan": {"steps": 30, "grids": (3, 4)},
    "svgp": {"inducing_points": 30},
    "dual-cnn": {"epochs": 5, "bicubic": False, "validation": 0},
    "cnn": {"epochs": 4, "bicubic": False},
    "dnn": {"epochs": 15},
    "stfi": {"steps": 40, "window": 4, "stride": 1},
    "cnn-lstm": {"steps": 40, "window": 4, "stride": 1},
}


@pytest.fixture(scope="module", params=estimators.METHODS)
def method(request, needs):
    needs(request.param)
    return request.param


@pytest.fixture(scope="module")
def training(survey):
    return survey.driven(600).take(slice(None, None, 4))


@pytest.fixture(scope="module")
def unseen(survey):
    return survey.driven(40, start_s=61.0)


@pytest.fixture(scope="module")
def model(method, training):
    return training.train(method, **BRIEFLY.get(method, BRIEFLY.get(method.split("-")[0], {})))


def test_it_beats_guessing_the_middle_of_the_room(model, unseen):
    assert unseen.errors_m(model).mean() < 0.6 * np.linalg.norm(unseen.xyz, axis=1).mean()


def test_predict_is_the_position_of_locate_and_changes_nothing(model, unseen):
    rss = unseen.rss.copy()
    assert_array_equal(model.predict(rss, **unseen.inputs), unseen.locate(model).position)
    assert_array_equal(rss, unseen.rss)


def test_a_clone_is_unfitted_and_learns_the_same(model, training, unseen, tmp_path, monkeypatch):
    twin = clone(model)
    with pytest.raises(NotFittedError):
        unseen.locate(twin)
    monkeypatch.chdir(tmp_path)
    np.random.seed(5)
    twin.fit(training.rss, training.xyz, **training.inputs)
    assert np.random.random() == np.random.RandomState(5).random()
    assert not list(tmp_path.iterdir())
    assert_allclose(unseen.locate(twin).position, unseen.locate(model).position, atol=1e-6)


def test_it_answers_the_same_after_storing_and_loading(method, model, unseen):
    before, after = unseen.locate(model), unseen.locate(storage.load(*storage.dump(method, model)))
    assert_allclose(after.position, before.position, rtol=0, atol=1e-12)
    assert_array_equal(after.flags, before.flags)


def test_a_single_row_is_located_as_it_is_among_others(model, unseen):
    alone, among = unseen.take(0).locate(model), unseen.locate(model)
    assert (alone.position.shape, alone.flags.shape) == ((1, 3), (1,))
    assert_allclose(alone.position[0], among.position[0], atol=0.01)


def test_no_rows_give_no_fixes(model, unseen):
    assert unseen.take(slice(0)).locate(model).position.shape == (0, 3)


def test_a_missing_led_costs_little_and_is_flagged(method, model, unseen):
    rss = unseen.rss.copy()
    rss[10:20, 2] = np.nan
    gappy = unseen.with_rss(rss)
    assert gappy.errors_m(model).mean() < unseen.errors_m(model).mean() + 0.1
    if method not in ("gp-tdoa", "gp-hybrid"):
        assert gappy.locate(model).flags[10:20].all()


@pytest.mark.parametrize("value", [np.nan, 0.0, -1.0, 1e-300, 1e30])
def test_nonsense_gives_finite_flagged_fixes(model, unseen, value):
    nonsense = unseen.with_rss(np.full_like(unseen.rss, value))
    fixes = nonsense.with_inputs(range_diff_m=np.full_like(unseen.rss, np.nan)).locate(model)
    assert np.isfinite(fixes.position).all()
    assert fixes.flags.all()


def test_the_wrong_number_of_leds_is_refused(model, unseen):
    with pytest.raises(InputError, match="5 LEDs but rss has 4"):
        model.predict(unseen.rss[:, :4])
