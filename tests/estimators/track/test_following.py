import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import estimators
from estimators import metrics, storage
from estimators.fixes import FixFlag
from estimators.readings import MissingInputError, Readings
from estimators.track import tracker
from optics.errors import InputError
from optics.pose import wrap_deg


def alone(model, drive):
    return model.locator_.locate(Readings.of(drive.rss, noise=drive.inputs["noise"]))


def has(fixes, flag):
    return fixes.flags & int(flag) > 0


def test_filtering_smoothing_and_the_imu_each_help(model, drive):
    runs = [alone(model, drive), drive.locate(model, imu=False), drive.locate(model)]
    errors_m = [drive.errors_m(f).mean() for f in (*runs, drive.locate(model, smooth=True))]
    assert errors_m == sorted(errors_m, reverse=True)
    assert errors_m[2] < errors_m[0] / 2


@pytest.mark.parametrize("imu", [False, True])
@pytest.mark.parametrize("smooth", [False, True])
def test_the_covariance_covers_the_errors_and_is_not_idly_wide(model, drive, imu, smooth):
    fixes = drive.locate(model, imu, smooth)
    offset_m = fixes.position - drive.xyz
    assert metrics.is_covered(offset_m, fixes.covariance).mean() > 0.85
    assert metrics.is_covered(offset_m, fixes.covariance / 16).mean() < 0.85


def test_step_is_causal_locate_through_trouble_and_after_storing(model, drive):
    drive = drive.take(np.r_[:60, 500:560]).given(time_s=0.02 * np.arange(120))
    drive.rss[20:30, 4], drive.rss[90:95] = 0.0, np.nan
    batch = drive.locate(model)
    live = storage.load(*storage.dump("track", model))
    for _ in range(2):
        steps = [live.step(row.rss, **row.inputs) for row in map(drive.take, range(120))]
        for name in ("position", "flags", "covariance", "attitude_deg"):
            joined = np.concatenate([getattr(step, name) for step in steps])
            assert_allclose(joined, getattr(batch, name), rtol=1e-9)
        live.reset()
    with pytest.raises(InputError, match="one reading"):
        live.step(drive.rss)


def test_the_imu_is_ignored_when_told_to(model, drive):
    ignored, absent = drive.locate(model, imu=False), drive.without_imu().locate(model)
    assert_array_equal(ignored.position, absent.position)


def test_smoothing_in_blocks_is_like_smoothing_at_once(model, drive, monkeypatch):
    whole = drive.locate(model, imu=False, smooth=True)
    monkeypatch.setattr(tracker, "_BLOCK_BYTES", 1e7)
    assert_allclose(drive.locate(model, imu=False, smooth=True).position, whole.position, atol=2e-3)


@pytest.mark.parametrize("imu", [False, True])
@pytest.mark.parametrize("passed", [0.0, 0.5, 0.8])
def test_it_rides_through_a_blocked_led(model, drive, imu, passed):
    rss = drive.rss.copy()
    rss[300:500, 4] *= passed
    fixes = drive.given(rss).locate(model, imu)
    assert_array_equal(np.flatnonzero(has(fixes, FixFlag.LED_LEFT_OUT)), np.arange(300, 500))
    assert not has(fixes, FixFlag.LOST).any()
    assert drive.errors_m(fixes)[300:500].max() < 0.05


def test_it_coasts_through_darkness_and_says_so(model, drive):
    rss = drive.rss.copy()
    rss[400:450] = np.nan
    fixes = drive.given(rss).locate(model)
    assert_array_equal(np.flatnonzero(has(fixes, FixFlag.TOO_FEW_LEDS)), np.arange(400, 450))
    assert drive.errors_m(fixes)[400:460].max() < 0.05
    assert fixes.covariance[449].trace() > 2 * fixes.covariance[399].trace()


@pytest.mark.parametrize("imu", [False, True])
def test_it_finds_a_receiver_that_was_carried_off(model, drive, imu):
    drive = drive.take(np.r_[:100, 300:400]).given(time_s=0.02 * np.arange(200))
    fixes = drive.locate(model, imu)
    assert np.flatnonzero(has(fixes, FixFlag.LOST)).tolist() in ([100], [101])
    assert drive.errors_m(fixes)[101:].max() < 0.06


def test_yaw_needs_an_imu(model, drive):
    blind, seeing = drive.locate(model, imu=False), drive.locate(model)
    assert has(blind, FixFlag.YAW_UNOBSERVED).all()
    assert not has(seeing, FixFlag.YAW_UNOBSERVED).any()
    assert np.abs(wrap_deg(blind.attitude_deg - drive.attitude_deg)).mean(axis=0).max() < 5
    assert np.abs(wrap_deg(seeing.attitude_deg - drive.attitude_deg)).mean(axis=0).max() < 0.3


def test_a_level_receiver_gets_no_invented_yaw(level_model, drive):
    drive = drive.at(drive.inputs["time_s"], pitch_deg=0.0)
    fixes = drive.locate(level_model, imu=False)
    assert np.isnan(fixes.attitude_deg[:, 2]).all()
    assert drive.errors_m(fixes).mean() < drive.errors_m(alone(level_model, drive)).mean()


@pytest.mark.parametrize("first", [0, 300])
def test_the_light_corrects_the_heading_of_an_imu(model, drive, first):
    attitude_deg = drive.inputs["attitude_deg"].copy()
    attitude_deg[first:, 2] += 70
    fixes = drive.given(attitude_deg=attitude_deg).locate(model)
    assert np.abs(wrap_deg(fixes.attitude_deg - drive.attitude_deg))[400:].mean() < 0.5


@pytest.mark.parametrize(("lag_s", "smooth"), [(0.03, False), (0.35, True), (-0.5, True)])
def test_a_late_imu_still_helps(model, drive, lag_s, smooth):
    late = drive.at(drive.inputs["time_s"], imu_lag_s=lag_s)
    with_imu, without = (late.errors_m(late.locate(model, imu, smooth)) for imu in (True, False))
    assert with_imu.mean() < without.mean()


@pytest.mark.parametrize("step_s", [0.002, 0.1, 0.5, 3.0])
def test_at_any_uneven_rate_it_is_as_good_as_single_fixes(model, drive, step_s):
    drive = drive.at(np.random.default_rng(0).exponential(step_s, 300).cumsum())
    error_m = drive.errors_m(drive.locate(model, imu=False)).mean()
    assert error_m < 1.05 * drive.errors_m(alone(model, drive)).mean()


def test_missing_times_cost_little(model, drive):
    time_s = drive.inputs["time_s"].copy()
    time_s[::3] = np.nan
    timed_m = drive.errors_m(drive.locate(model, imu=False)).mean()
    for other in (drive.given(time_s=time_s), drive.given(time_s=None)):
        assert drive.errors_m(other.locate(model, imu=False)).mean() < 1.2 * timed_m


def test_unrelated_rows_are_located_one_by_one(model, drive):
    drive = drive.at(np.random.default_rng(0).uniform(0, 1000, 100)).given(time_s=None)
    fixes = drive.locate(model, imu=False, smooth=True)
    assert not has(fixes, FixFlag.LOST).any()
    assert_allclose(fixes.position, alone(model, drive).position, atol=0.03)


def test_sequences_are_apart_however_their_rows_are_mixed(model, drive):
    both = drive.take(np.r_[:100, 500:600])
    both = both.given(time_s=np.tile(0.02 * np.arange(100), 2), sequence=np.repeat([7, 3], 100))
    fixes, mixed = both.locate(model), np.random.default_rng(0).permutation(200)
    assert_allclose(fixes.position[100:], both.take(slice(100, None)).locate(model).position)
    assert_allclose(both.take(mixed).locate(model).position, fixes.position[mixed])
    assert_allclose(both.given(sequence=None).locate(model).position, fixes.position)


def test_it_learns_noise_that_it_was_not_told(model, drive):
    drive = drive.given(np.random.default_rng(2).normal(drive.rss, 1e-3))
    fixes = drive.locate(model)
    assert metrics.is_covered(fixes.position - drive.xyz, fixes.covariance).mean() > 0.8
    assert drive.errors_m(fixes).mean() < drive.errors_m(alone(model, drive)).mean() / 3


def test_it_trains_on_a_recording(drive):
    long = drive.at(100 + 0.1 * np.arange(2500))
    model = estimators.make("track", leds=drive.leds)
    model.fit(
        long.rss, long.xyz, sequence=0, reference_attitude_deg=long.attitude_deg, **long.inputs
    )
    assert drive.errors_m(drive.locate(model)).mean() < 0.005


def test_it_needs_the_positions_of_the_leds(drive):
    with pytest.raises(MissingInputError, match="positions"):
        estimators.make("track").fit(drive.rss, drive.xyz)
