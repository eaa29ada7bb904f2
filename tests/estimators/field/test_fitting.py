import numpy as np
import pytest

import estimators
from estimators.field.correction import Correction
from estimators.metrics import errors_m, score
from estimators.readings import Readings
from optics.errors import InputError


def mean_error_m(model, rss, xyz, **inputs):
    return errors_m(model.locate(rss, **inputs), xyz).mean()


@pytest.mark.parametrize("scale", [1e-9, 1e6])
def test_the_unit_of_rss_does_not_matter(hall, trained, unseen, scale):
    xyz = hall.points(50)
    model = hall.fit(scale * hall.read(xyz), xyz, noise=scale * hall.sigma)
    np.testing.assert_allclose(
        model.predict(scale * unseen[0]), trained.predict(unseen[0]), atol=1e-4
    )


def test_a_few_wrong_rows_are_found_and_do_no_harm(hall, unseen):
    xyz = hall.points(50)
    rss = hall.read(xyz)
    xyz[[3, 4]], xyz[7, 0], rss[11], rss[20, 2] = xyz[[30, 41]], 100.0, 5 * rss[11], 9.0
    model = hall.fit(rss, xyz)
    assert mean_error_m(model, *unseen) < 0.007
    assert np.flatnonzero(model.light_.posterior.is_row_wrong).tolist() == [3, 4, 7, 11]
    assert model.bounds_[1, 0] < 5


@pytest.mark.parametrize(("rows", "most_m"), [(2, 0.6), (5, 0.15), (12, 0.02)])
def test_very_few_rows_are_enough_to_begin(hall, unseen, rows, most_m):
    xyz = hall.points(rows)
    assert mean_error_m(hall.fit(hall.read(xyz), xyz), *unseen) < most_m


def test_a_mislisted_led_is_put_right(hall, unseen):
    xyz, listed = hall.points(50), hall.listed.copy()
    listed[1] += [0.25, -0.2, 0.1]
    model = estimators.make("field", leds=listed).fit(hall.read(xyz), xyz)
    np.testing.assert_allclose(model.light_.posterior.physics.xyz_m, hall.leds, atol=0.015)
    assert mean_error_m(model, *unseen) < 0.007


def test_rows_in_a_plane_keep_fixes_in_it(hall):
    xyz, unseen = hall.points(30, top=0), hall.points(100, seed=1, top=0)
    fixes = hall.fit(hall.read(xyz), xyz).locate(hall.read(unseen))
    assert not fixes.position[:, 2].any()
    assert not fixes.covariance[:, 2].any()
    assert errors_m(fixes, unseen).mean() < 0.004


@pytest.mark.parametrize(
    "receiver",
    [
        lambda rss: np.maximum(rss, 0.012),
        lambda rss: np.where(rss < 0.012, np.nan, rss),
        lambda rss: np.minimum(rss, 0.2),
        lambda rss: rss * [1, 1, 0, 1, 1],
    ],
    ids=["floor", "unheard", "ceiling", "dead"],
)
def test_it_infers_the_limits_of_the_receiver(hall, unseen, receiver):
    xyz = hall.points(80)
    fixes = hall.fit(receiver(hall.read(xyz)), xyz).locate(receiver(unseen[0]))
    assert np.quantile(errors_m(fixes, unseen[1]), 0.8) < 0.015


def test_it_learns_how_far_to_trust_the_imu(hall):
    rng, xyz = np.random.default_rng(0), hall.points(500, top=0)
    true = rng.uniform(-15, 15, xyz.shape)
    rss, read = hall.read(xyz, true), rng.normal(true + np.array([2, 0, 0]), 1.0)
    model = hall.fit(
        rss[:100], xyz[:100], attitude_deg=read[:100], reference_attitude_deg=true[:100]
    )
    scores = score(model.locate(rss[100:], attitude_deg=read[100:]), xyz[100:])
    assert np.degrees(model.locator_.holding.imu_variance**0.5) == pytest.approx(1.0, abs=0.2)
    assert scores["mean_m"] < 0.015
    assert 0.9 < scores["coverage_95"] < 0.99


def test_range_differences_correct_an_unknown_tilt(hall):
    rng, xyz = np.random.default_rng(0), hall.points(360, top=0)
    ranges = np.linalg.norm(xyz[:, None] - hall.leds[:4], axis=2) + np.array([0, 0.3, -0.1, 0])
    ranges = rng.normal(ranges, 0.003)
    ranges -= ranges[:, :1]
    model = estimators.make("field", leds=hall.listed[:4])
    model.fit(hall.read(xyz[:60])[:, :4], xyz[:60], range_diff_m=ranges[:60])
    rss = hall.read(xyz[60:], rng.normal(0, 2, (300, 3)))[:, :4]
    both = mean_error_m(model, rss, xyz[60:], range_diff_m=ranges[60:])
    assert both < min(0.012, mean_error_m(model, rss, xyz[60:]) / 2)


def test_a_refit_is_surer_where_it_has_a_new_row(hall, trained):
    xyz = np.vstack([hall.points(50), [[3, 3, 1.5]]])
    refitted = trained.light_.refit(Readings.of(hall.read(xyz), noise=hall.sigma), xyz)
    before, after = (light.predict(xyz[-1:])[1] for light in (trained.light_, refitted))
    assert after[0, 4] < before[0, 4] / 2


def test_a_correction_is_kept_only_if_it_predicts_unseen_errors():
    rng = np.random.default_rng(0)
    fix_m, residuals = rng.uniform(0, 5, (600, 3)), rng.normal(0, 0.05, (600, 4))
    noise_m = rng.normal(0, 0.02, (600, 3))
    assert Correction.fit(fix_m, residuals, noise_m, 3.0) is None
    learned = Correction.fit(fix_m[:500], residuals[:500], (noise_m + residuals[:, :3])[:500], 3.0)
    assert np.std(learned.error_m(fix_m[500:], residuals[500:]) - residuals[500:, :3]) < 0.015


def test_darkness_is_refused(hall):
    with pytest.raises(InputError, match="no signal"):
        hall.fit(np.zeros((10, 5)), hall.points(10))
