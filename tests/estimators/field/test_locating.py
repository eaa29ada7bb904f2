import numpy as np
import pytest

import estimators
from estimators import storage
from estimators.field import forward
from estimators.field.tabulation import read_tables
from estimators.fixes import FixFlag
from estimators.metrics import errors_m, score


def share(fixes, flag):
    return np.mean(fixes.flags & int(flag) > 0)


def test_fifty_rows_give_millimetres_and_an_honest_region(trained, unseen):
    rss, xyz = unseen
    scores = score(trained.locate(rss), xyz)
    assert scores["mean_m"] < 0.006
    assert 0.9 < scores["coverage_95"] < 0.99
    assert scores["flagged"] < 0.01


@pytest.mark.parametrize("is_told", [True, False])
def test_the_region_grows_with_the_noise(trained, unseen, is_told):
    rss, xyz = unseen
    rss = np.random.default_rng(0).normal(rss, 2e-3)
    scores = score(trained.locate(rss, noise=2e-3 if is_told else None), xyz)
    assert scores["mean_m"] < 0.08
    assert scores["coverage_95"] > (0.9 if is_told else 0.85)


def test_a_fix_depends_on_no_other_row_and_survives_storing(trained, unseen):
    rss = unseen[0][:40].copy()
    rss[::3, 1], rss[1::5, 2] = np.nan, 0.0
    loaded = storage.load(*storage.dump("field", trained))
    singly = np.vstack([loaded.predict(row) for row in rss])
    np.testing.assert_array_equal(singly, trained.predict(rss))


@pytest.mark.parametrize("factor", [np.nan, 0.0, 0.2])
def test_it_does_without_a_missing_or_blocked_led(trained, unseen, factor):
    rss, xyz = unseen
    rss[np.arange(len(rss)), np.arange(len(rss)) % 5] *= factor
    fixes = trained.locate(rss)
    assert np.quantile(errors_m(fixes, xyz), 0.9) < 0.03
    assert share(fixes, FixFlag.LED_LEFT_OUT) > 0.97


def test_it_does_without_a_reading_flagged_as_clipped(trained, unseen):
    rss, xyz = unseen
    flags = rss == rss.max(axis=1, keepdims=True)
    fixes = trained.locate(np.where(flags, 0.97 * rss, rss), flags=flags)
    assert np.median(errors_m(fixes, xyz)) < 0.015
    assert share(fixes, FixFlag.LED_LEFT_OUT) == 1


def test_readings_that_fit_nowhere_are_flagged(trained, unseen):
    garbage = np.random.default_rng(0).uniform(0, 0.3, (200, 5))
    assert share(trained.locate(garbage), FixFlag.NO_FIT) > 0.9
    for factor in (-1, 100, 1e300):
        assert share(trained.locate(factor * unseen[0][:20]), FixFlag.NO_FIT) == 1


def test_too_few_leds_are_flagged_and_give_a_wide_region(trained, unseen):
    rss = unseen[0][:20]
    rss[:, 2:], rss[0] = np.nan, np.nan
    fixes = trained.locate(rss)
    assert share(fixes, FixFlag.TOO_FEW_LEDS) == 1
    assert np.trace(fixes.covariance, axis1=1, axis2=2).min() > 0.3**2


def test_leds_in_a_row_cannot_tell_one_side_from_the_other():
    leds, rng = np.array([[-2, 0, 3], [0, 0, 3], [2, 0, 3.0]]), np.random.default_rng(0)
    xyz = rng.uniform([-3, -3, 0], [3, 3, 0], (160, 3))
    rss = rng.normal(9 / np.linalg.norm(xyz[:, None] - leds, axis=2) ** 4, 1e-4)
    fixes = estimators.make("field", leds=leds).fit(rss[:60], xyz[:60]).locate(rss[60:])
    is_wrong = errors_m(fixes, xyz[60:]) > 1
    assert is_wrong.any()
    assert np.mean(fixes.flags[is_wrong] & FixFlag.AMBIGUOUS > 0) > 0.95


def test_a_given_attitude_is_used_even_after_level_training(hall, trained, unseen):
    xyz = unseen[1]
    attitude = np.random.default_rng(0).normal(0, [8, 8, 90], xyz.shape)
    fixes = trained.locate(hall.read(xyz, attitude), attitude_deg=attitude)
    assert np.median(errors_m(fixes, xyz)) < 0.015


def test_the_tables_match_the_posterior_and_their_own_slopes(hall, trained):
    xyz, locator = hall.points(20, seed=3), trained.locator_

    def light(poses):
        read = read_tables(locator.tables, poses[:, :3], poses[:, 3:])
        return read[..., : forward.DIFFUSE] + read[..., forward.DIFFUSE : forward.VARIANCE]

    poses = np.hstack([xyz, np.tile(locator.holding.rest, (20, 1))])
    here = light(poses)
    np.testing.assert_allclose(
        here[..., 0] * locator.unit, trained.light_.predict(xyz)[0], atol=3e-5
    )
    for column, step in enumerate(1e-6 * np.eye(6), start=1):
        slope = (light(poses + step) - light(poses - step))[..., 0] / 2e-6
        np.testing.assert_allclose(here[..., column], slope, atol=1e-4)
