import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

import estimators
from benchmarks import public
from estimators.gp import GaussianProcess, Kernel, likelihood_loss
from estimators.gpflow_training import quiet_gpflow
from estimators.regressor import Examples
from optics.errors import InputError


@pytest.fixture
def examples():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (40, 2))
    return Examples.of(x, np.sin(x @ rng.normal(size=(2, 3))))


def test_the_likelihoods_gradient_is_its_slope(examples):
    logs, data = np.log([0.7, 1.3, 2.0, 0.01]), (examples.x, examples.y)
    slope = approx_fprime(logs, lambda at: likelihood_loss(at, *data)[0], 1e-6)
    assert_allclose(likelihood_loss(logs, *data)[1], slope, atol=1e-5)


def test_exact_and_sparse_posteriors_are_gpflows(examples, needs):
    needs("gpflow-logd")
    kernel, centres = Kernel(np.array([0.7, 1.3]), 2.0, 0.01), examples.x[:12]
    features = np.random.default_rng(1).uniform(-1, 1, (10, 2))
    x, data = examples.inputs.apply(features), (examples.x, examples.y)
    with quiet_gpflow() as gpflow:
        parts = {"kernel": gpflow.kernels.RBF(2.0, kernel.lengthscales), "noise_variance": 0.01}
        mean, variance = gpflow.models.GPR(data, **parts).predict_y(x)
        sparse_mean, _ = gpflow.models.SGPR(data, inducing_variable=centres, **parts).predict_y(x)
    exact = GaussianProcess.exact(examples, kernel)
    sparse = GaussianProcess.sparse(examples, kernel, centres)
    assert_allclose(exact.predict(features), examples.outputs.undo(mean.numpy()), atol=1e-8)
    assert_allclose(exact.sigma(features) ** 2, variance.numpy() @ examples.outputs.scale**2)
    assert_allclose(sparse.predict(features), examples.outputs.undo(sparse_mean.numpy()), atol=1e-8)


@pytest.mark.parametrize("representation", ["absolute", "relative", "logd"])
def test_gp_agrees_with_gpflow(survey, needs, representation):
    needs("gpflow-logd")
    data, unseen = survey.scattered(80, 1.0), survey.scattered(50, 1.0, seed=1)
    data = data.with_rss(data.rss * np.random.default_rng(0).normal(1, 0.002, data.rss.shape))
    ours, theirs = (unseen.locate(data.train(f"{gp}-{representation}")) for gp in ("gp", "gpflow"))
    assert_allclose(ours.position, theirs.position, atol=2e-3)


@pytest.mark.parametrize(
    ("method", "settings"), [("gp-logd", {}), ("svgp-logd", {"inducing_points": 60})]
)
def test_twenty_thousand_rows_go_through_inducing_points(
    survey, needs, monkeypatch, method, settings
):
    needs(method)
    monkeypatch.setattr("estimators.gp._INDUCING_ROWS", 60)
    model = survey.scattered(20_000, 1.0).train(method, kernel_rows=200, **settings)
    assert len(model.regressor_.centres) == 60
    assert survey.scattered(100, 1.0, seed=1).errors_m(model).mean() < 0.01


def test_ratios_ignore_dust_on_the_photodiode(survey):
    model, unseen = survey.scattered(60).train("gp-relative"), survey.scattered(20, seed=1)
    assert_allclose(model.predict(0.6 * unseen.rss), model.predict(unseen.rss), atol=1e-6)


def test_too_many_ratios_are_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match="2 to 64 LEDs, not 65"):
        estimators.make("gp-relative").fit(rng.uniform(1, 2, (9, 65)), rng.random((9, 3)))


def test_gp_logd_meets_the_published_warehouse_figures(shared):
    data = public.warehouse()
    model = estimators.make("gp-logd", leds=data.leds).fit(data.rss, data.room_xyz_m)
    noisy_m = data.errors_m(model, public.WAREHOUSE_50_DB, draws=5)
    assert data.errors_m(model).mean() <= 0.017
    assert noisy_m.mean() <= 0.037
    assert np.percentile(noisy_m, 95) <= 0.10


def test_few_points_and_heavy_noise_give_no_unflagged_wild_fix(shared):
    data = public.warehouse()
    model = estimators.make("gp-logd", leds=data.leds).fit(data.rss[:50], data.room_xyz_m[:50])
    rss = np.tile(data.test_rss, (20, 1))
    rss += np.random.default_rng(0).normal(0, 10 * public.WAREHOUSE_50_DB, rss.shape)
    fixes = model.locate(rss)
    errors_m = np.linalg.norm(fixes.position - np.tile(data.test_xyz_m, (20, 1)), axis=1)
    assert (rss < 0).any()
    assert np.isfinite(errors_m).all()
    assert errors_m[fixes.flags == 0].max() < 4.0
    assert np.mean(fixes.flags == 0) > 0.9


def test_gp_relative_is_near_its_published_warehouse_mean(shared):
    data = public.warehouse()
    model = estimators.make("gp-relative").fit(data.rss, data.room_xyz_m)
    assert data.errors_m(model).mean() == pytest.approx(0.082, rel=0.2)
