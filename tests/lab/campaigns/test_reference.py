import numpy as np
import pytest

from drivers.errors import SetupError
from optics.errors import InputError

OFTEN = {"reference_every": 10}
SMALL = 0.004


def test_a_quiet_night_rejects_nothing_and_invents_no_drift(night):
    night.rig("warehouse", campaign=OFTEN).collect(120)
    assert night.stored("counts").excluded == 0
    assert night.stored("counts").references >= 13
    assert (night.stored("drift").gain == 1).all()


def test_cold_leds_are_waited_for(night):
    night.rig(simulation={"warm_up": 0.2, "warm_up_s": 100.0}).collect(10)
    points = night.stored("points")
    assert points.raw.time_s[0] - night.stored("campaign").created_at_s > 450
    assert night.worst_error() < SMALL


def test_leds_that_never_settle_are_logged(night):
    night.rig(simulation={"warm_up": 0.1}, campaign={"longest_warm_up_s": 60.0}).collect(5)
    assert "still changing" in night.events("warm-up")[0]


def test_drift_is_corrected_apart_from_the_raw_readings(night):
    drifts = {"south-west": {"drift_per_hour": -0.1}, "north-east": {"drift_per_hour": 0.06}}
    night.rig(simulation={"warm_up": 0.0, "leds": drifts}).collect(600)
    points = night.stored("points")
    ratio = points.raw.rss[points.is_usable] / night.stored("fingerprints").rss
    assert ratio[-1, 0] < 0.97 and ratio[-1, 3] > 1.02
    assert night.worst_error() < SMALL
    assert not points.is_excluded.any()


def test_points_after_lost_steps_are_kept_but_measured_again(night):
    night.rig(campaign=OFTEN)
    outcome = night.collect(after={14: night.arm("positioner", "lost_steps")})
    assert (outcome.status, outcome.points) == ("complete", 40)
    assert night.stored("counts").excluded == 10
    assert night.worst_error() < SMALL


def test_steps_lost_just_before_a_crash_are_caught_although_resuming_homes(night):
    night.rig(campaign=OFTEN)
    with pytest.raises(ZeroDivisionError):
        night.collect(after={14: night.arm("positioner", "lost_steps"), 17: night.crash})
    assert night.worst_error() > 0.05
    assert night.resume().points == 40
    assert night.worst_error() < SMALL


def test_a_gantry_that_always_loses_steps_stops_the_run(night):
    night.rig(campaign=OFTEN)
    with pytest.raises(SetupError, match="checks in a row failed"):
        night.collect(99, dict.fromkeys(range(15, 99, 10), night.arm("positioner", "lost_steps")))
    assert night.stored("counts").points == 10


@pytest.mark.parametrize(
    ("truth", "cause"),
    [
        ({"tilt_deg": (8, 8, 0)}, "knocked"),
        ({"tilt_deg": (3, -3, 0)}, "knocked"),
        ({"tilt_deg": (-4, 0, 0)}, "knocked"),
        ({"offset_m": (0.01, 0, 0)}, "knocked"),
        ({"is_blocked": True}, "shaded"),
    ],
)
def test_a_changed_led_stops_the_run_until_it_is_put_right(night, truth, cause):
    night.rig(campaign=OFTEN)
    with pytest.raises(SetupError, match=f"south-west by .*{cause}"):
        night.collect(after={25: night.change("south-west", **truth)})
    assert night.stored("counts").points == 20
    assert night.stored("campaign").status == "failed"
    assert night.resume().status == "complete"
    assert night.worst_error() < SMALL


@pytest.mark.parametrize("transmission", [0.9, 0.975])
@pytest.mark.parametrize("moment", [22, 28])
def test_a_step_in_brightness_is_corrected_and_the_night_goes_on(night, transmission, moment):
    night.rig(campaign=OFTEN)
    outcome = night.collect(60, {moment: night.change("north-west", transmission=transmission)})
    assert outcome.status == "complete"
    assert "all at once" in night.events("jump")[0]
    assert night.worst_error() < SMALL


def test_a_knock_before_any_point_stands_starts_afresh(night):
    knocked = night.rig(simulation={"leds": {"south-west": {"tilt_deg": [8, 8, 0]}}}).text
    night.rig(campaign=OFTEN).collect(30, {3: night.change("south-west", tilt_deg=(8, 8, 0))})
    assert night.worst_error(knocked) < SMALL


def test_a_dark_rig_is_refused_and_one_dead_led_is_named(night):
    with pytest.raises(SetupError, match="no LED is heard"):
        night.rig(simulation={"floor_gain": 1e-9}).collect(5)
    dead = night.rig(simulation={"leds": {"north-east": {"transmission": 0.0}}}).text
    night.resume(text=dead)
    assert "north-east" in night.events("unheard")[0]


def test_a_shaded_reference_can_be_moved_until_it_has_been_visited(night):
    shade = {"obstacles": [{"min": [-1, -1, 2.6], "max": [0.3, 0.3, 2.7]}]}
    with pytest.raises(SetupError, match=r"set campaign\.reference"):
        night.rig("warehouse", simulation=shade).collect(5)
    moved = night.rig("warehouse", simulation=shade, campaign={"reference": [1, 1, 3]}).text
    assert night.resume(text=moved).status == "complete"
    with pytest.raises(InputError, match=r"campaign\.reference was"):
        night.resume(text=night.rig("warehouse").text)


def test_visits_can_be_switched_off(night):
    night.rig(campaign={"reference_every": 0})
    with pytest.raises(ZeroDivisionError):
        night.collect(after={7: night.crash})
    assert night.resume().points == 40
    assert not np.any(night.stored("points").is_reference)
