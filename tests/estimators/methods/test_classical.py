import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import KNeighborsRegressor

import estimators
from estimators.fixes import FixFlag
from estimators.readings import MissingInputError
from optics.errors import InputError


@pytest.mark.parametrize(("method", "count"), [("1nn", 1), ("w3nn", 3)])
def test_neighbours_are_scikit_learns(survey, method, count):
    data, unseen = survey.scattered(80, 1.0), survey.scattered(20, 1.0, seed=1)
    peer = KNeighborsRegressor(count, weights="distance", p=1).fit(data.rss, data.xyz)
    assert_allclose(data.train(method).predict(unseen.rss), peer.predict(unseen.rss))


@pytest.mark.parametrize("height_m", [0.0, 1.0])
def test_lambertian_is_exact_in_an_ideal_room(survey, height_m):
    model = survey.scattered(10, height_m).train("lambertian")
    assert model.order_ == pytest.approx(1.0)
    assert survey.scattered(50, height_m, seed=1).errors_m(model).max() < 1e-3


def test_each_degree_of_polynomial_does_better_with_tilt_about_both_axes(survey):
    data, unseen = survey.scattered(600, tilt_deg=10), survey.scattered(100, seed=1, tilt_deg=10)
    first, second, third = (unseen.errors_m(data.train(f"poly{n}")).mean() for n in (1, 2, 3))
    assert first > second > third
    assert third < 0.02


def test_polynomials_train_on_the_positioners_tilt_and_need_the_imus_to_locate(survey):
    data = survey.scattered(200, tilt_deg=10)
    true_deg = data.inputs["attitude_deg"]
    model = data.with_inputs(attitude_deg=true_deg[::-1], reference_attitude_deg=true_deg).train(
        "poly3"
    )
    assert data.errors_m(model).mean() < 0.02
    assert data.with_inputs(attitude_deg=np.nan).locate(model).flags.all()
    with pytest.raises(MissingInputError, match="attitude_deg"):
        model.predict(data.rss)


def test_too_many_polynomial_terms_are_refused():
    rng = np.random.default_rng(0)
    model = estimators.make("poly3", leds=rng.random((30, 3)))
    with pytest.raises(InputError, match="over the limit of 2000"):
        model.fit(rng.uniform(1, 2, (9, 30)), rng.random((9, 3)), attitude_deg=0)


@pytest.fixture(scope="module")
def ranged(survey):
    data = survey.scattered(60)
    noise_m = np.random.default_rng(0).normal(0, 0.01, data.rss.shape)
    return data.with_inputs(range_diff_m=data.inputs["range_diff_m"] + noise_m)


def test_the_hybrid_takes_rss_only_within_the_threshold(survey, ranged):
    unseen = survey.scattered(200, seed=1, tilt_deg=1.0)
    model = ranged.train("gp-hybrid", threshold=1.0)
    rss, tdoa = (unseen.locate(ranged.train(half)).position for half in ("gp-rss", "gp-tdoa"))
    sigma_m = model.tdoa_.process.sigma(unseen.inputs["range_diff_m"][:, 1:])
    is_close = np.linalg.norm(rss - tdoa, axis=1) <= sigma_m
    assert 0.1 < is_close.mean() < 0.9
    assert_array_equal(unseen.locate(model).position, np.where(is_close[:, None], rss, tdoa))


def test_the_hybrid_falls_back_on_whichever_input_is_left(survey, ranged):
    model, unseen = ranged.train("gp-hybrid"), survey.scattered(20, seed=1)
    dark = unseen.with_rss(np.full_like(unseen.rss, np.nan))
    assert_array_equal(model.predict(unseen.rss), ranged.train("gp-rss").predict(unseen.rss))
    assert_array_equal(dark.locate(model).position, dark.locate(ranged.train("gp-tdoa")).position)
    assert not dark.locate(model).flags.any()


@pytest.mark.parametrize("fault", ["blocked", "clipped"])
def test_a_blocked_or_clipped_led_is_left_out(survey, fault):
    model, unseen = survey.scattered(200).train("gp-logd"), survey.scattered(30, seed=1)
    rss, flags = unseen.rss.copy(), np.zeros_like(unseen.rss)
    rss[:, 1] *= 0.0 if fault == "blocked" else 0.7
    flags[:, 1] = fault == "clipped"
    faulty = unseen.with_rss(rss).with_inputs(flags=flags)
    assert (faulty.locate(model).flags == FixFlag.LED_LEFT_OUT).all()
    assert faulty.errors_m(model).mean() < 0.01


def test_nan_that_comes_with_dim_light_counts_as_too_weak(survey):
    data = survey.scattered(200)
    data = data.with_rss(np.where(data.rss < 0.04, np.nan, data.rss))
    fixes = data.locate(data.train("w3nn"))
    assert np.isnan(data.rss).any()
    assert not (fixes.flags & FixFlag.LED_LEFT_OUT).any()


@pytest.mark.parametrize("method", ["w3nn", "lambertian", "gp-logd", "gp-hybrid", "poly3"])
@pytest.mark.parametrize("rows", [1, 2, 3])
def test_a_handful_of_training_rows_still_gives_finite_fixes(survey, method, rows):
    model = survey.scattered(rows).train(method)
    assert np.isfinite(survey.scattered(10, seed=1).locate(model).position).all()


@pytest.mark.parametrize("method", ["w3nn", "lambertian", "gp-logd", "gp-absolute", "poly2"])
def test_the_unit_of_rss_does_not_matter(survey, method):
    data, unseen = survey.scattered(60), survey.scattered(10, seed=1)
    volts, nanoamps = data.train(method), data.with_rss(data.rss * 1e-9).train(method)
    scaled = unseen.with_rss(unseen.rss * 1e-9)
    assert_allclose(scaled.locate(nanoamps).position, unseen.locate(volts).position, atol=1e-3)


def test_a_level_receivers_imu_noise_is_not_taken_for_tilt(survey):
    data, rng = survey.scattered(100), np.random.default_rng(0)
    model = estimators.make("poly3", leds=survey.leds)
    model.fit(data.rss, data.xyz, attitude_deg=rng.normal(0, 0.02, (100, 3)))
    shaken = model.predict(data.rss, attitude_deg=rng.normal(0, 0.3, (100, 3)))
    assert_allclose(shaken, model.predict(data.rss, attitude_deg=np.zeros((100, 3))))
