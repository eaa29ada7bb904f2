"""Surveying the LEDs, and following their changes."""

from copy import copy

import numpy as np
import pytest

from estimators.field.recalibration import GAIN, SHIFT, TURN
from estimators.field.survey import survey
from estimators.metrics import errors_m
from optics.errors import InputError


def test_the_survey_holds_the_truth_within_its_sigmas(hall, trained):
    found = survey(trained.light_)
    tilt_deg = np.degrees(np.arctan(hall.axes[:, :2]))
    half_deg = np.degrees(np.arccos(0.5 ** (1 / hall.orders)))
    for value, sigma, truth, most in (
        (found.position_m, found.position_sigma_m, hall.leds, 0.01),
        (found.gain, found.gain_sigma, hall.gains, 0.02),
        (found.tilt_deg, found.tilt_sigma_deg, tilt_deg, 2.0),
        (found.half_angle_deg, found.half_angle_sigma_deg, half_deg, 1.5),
    ):
        assert (np.abs(value - truth) < 3.5 * sigma).all()
        assert sigma.max() < most
    assert not found.is_position_open.any()


def test_a_plane_leaves_the_heights_open_and_a_dead_led_everything(hall):
    xyz = hall.points(40, top=0)
    found = survey(hall.fit(hall.read(xyz) * [1, 1, 1, 1, 0], xyz).light_)
    assert found.is_position_open[:, 2].all()
    assert np.isnan(found.gain).tolist() == [False] * 4 + [True]


def recalibrated(trained, room, spoil=lambda rss: rss):
    model, xyz = copy(trained), room.points(10, seed=5)
    changes = model.recalibrate(spoil(room.read(xyz)), xyz, noise=room.sigma)
    unseen = room.points(200, seed=6)
    return changes, errors_m(model.locate(room.read(unseen)), unseen).mean()


def test_ten_points_tell_dimmed_from_moved_from_turned(hall, trained):
    room = hall.but("gains", 0, -0.2).but("leds", 1, [0.1, -0.05, 0]).but("axes", 2, [0.15, 0, 0])
    changes, error_m = recalibrated(trained, room)
    assert changes.values[0, GAIN] == pytest.approx(-0.2 / hall.gains[0], abs=0.005)
    np.testing.assert_allclose(changes.values[1, SHIFT], [0.1, -0.05, 0], atol=0.01)
    assert changes.values[:, SHIFT].any(axis=1).tolist() == [False, True, False, False, False]
    assert changes.values[:, TURN].any(axis=1).tolist() == [False, False, True, False, False]
    assert not changes.values[3:].any()
    assert error_m < 0.01


def test_one_bad_fresh_point_changes_nothing(hall, trained):
    changes, error_m = recalibrated(trained, hall, lambda rss: rss[[5, *range(1, 10)]])
    assert not changes.values.any()
    assert error_m < 0.006


def test_it_carries_on_without_an_led_that_died(hall, trained):
    changes, error_m = recalibrated(trained, hall.but("gains", 3, -hall.gains[3]))
    assert changes.values[3, GAIN] < -0.98
    assert error_m < 0.02


def test_two_points_are_refused(hall, trained):
    with pytest.raises(InputError, match="3 or more"):
        copy(trained).recalibrate(hall.read(hall.points(2)), hall.points(2))
