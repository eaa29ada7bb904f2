"""Every motorised positioner, judged by where its emulator's carriage really is."""

import math

import numpy as np
import pytest

from drivers.errors import InstrumentError, LinkError, SetupError
from optics.pose import Pose

GANTRIES = ["grbl", "grblhal", "fluidnc", "marlin"]
NEAR, FAR = Pose((0.9, 0.7, 0.0)), Pose((0.3, 0.2, 0.0))
FAILURES = [
    *(
        (driver, kind)
        for driver in GANTRIES
        for kind in ("restart", "alarm", "dropped_link", "silence", "refusal")
    ),
    *(("nav2", kind) for kind in ("aborted", "rejected", "silence", "dropped_link")),
]


def assert_reports_the_truth(bed, positioner, pose):
    reported = positioner.move_to(pose)
    assert bed.is_at_rest()
    assert math.dist(reported.room_xyz_m, bed.truth()[0]) < 1e-4
    assert bed.emulator.limit_violations == 0


@pytest.mark.parametrize("driver", [*GANTRIES, "nav2", "manual"])
def test_a_move_returns_at_rest_with_the_true_pose(bed, driver):
    positioner = bed.homed(driver)
    for corner in (bed.workspace.min, bed.workspace.max):
        assert_reports_the_truth(bed, positioner, Pose(corner))


@pytest.mark.parametrize(("driver", "kind"), FAILURES)
def test_a_fault_fails_the_move_until_it_is_connected_and_homed_again(bed, driver, kind):
    positioner = bed.homed(driver)
    bed.faults.arm("positioner", kind)
    with pytest.raises(InstrumentError):
        positioner.move_to(FAR)
    with pytest.raises(InstrumentError, match="must be homed"):
        positioner.move_to(NEAR)
    positioner.make_safe()
    assert bed.is_at_rest()
    positioner.connect()
    positioner.home()
    assert_reports_the_truth(bed, positioner, NEAR)


@pytest.mark.parametrize("driver", GANTRIES)
def test_noise_on_the_line_is_ridden_through(bed, driver):
    positioner = bed.homed(driver)
    bed.faults.arm("positioner", "garbage", 2)
    assert_reports_the_truth(bed, positioner, FAR)
    assert bed.faults.fired["positioner", "garbage"] == 2


@pytest.mark.parametrize("driver", GANTRIES)
def test_lost_steps_go_unseen_and_homing_cures_them(bed, driver):
    positioner = bed.homed(driver)
    bed.faults.arm("positioner", "lost_steps")
    assert math.dist(positioner.move_to(FAR).room_xyz_m, bed.truth()[0]) > 0.01
    positioner.home()
    assert_reports_the_truth(bed, positioner, FAR)


@pytest.mark.parametrize("driver", [*GANTRIES, "nav2"])
@pytest.mark.parametrize("after_s", [0.1, 1.0])
def test_making_safe_stops_an_interrupted_move(bed, driver, after_s):
    positioner = bed.homed(driver)
    positioner.move_to(NEAR)
    bed.interrupt(lambda: positioner.move_to(FAR), after_s)
    assert not bed.is_at_rest()
    positioner.make_safe()
    assert bed.is_at_rest()
    assert math.dist(bed.truth()[0], FAR.room_xyz_m) > 0.2
    positioner.home()
    assert_reports_the_truth(bed, positioner, FAR)


@pytest.mark.parametrize("driver", GANTRIES)
def test_making_safe_stops_an_interrupted_homing(bed, driver):
    positioner = bed.positioner(driver)
    positioner.connect()
    bed.interrupt(positioner.home, 3.0)
    assert not bed.is_at_rest()
    positioner.make_safe()
    assert bed.is_at_rest()


@pytest.mark.parametrize("driver", [*GANTRIES, "nav2"])
@pytest.mark.parametrize("restarts_on_open", [False, True])
def test_the_next_process_stops_what_a_killed_one_left_moving(bed, driver, restarts_on_open):
    bed.quirks["gantry_restarts_on_open"] = restarts_on_open
    killed = bed.homed(driver)
    killed.move_to(NEAR)
    bed.interrupt(lambda: killed.move_to(FAR), 0.5)
    killed.close()
    successor = bed.sibling(killed)
    successor.connect()
    assert bed.is_at_rest()
    assert math.dist(bed.truth()[0], FAR.room_xyz_m) > 0.2
    successor.home()
    assert_reports_the_truth(bed, successor, FAR)


@pytest.mark.parametrize("driver", GANTRIES)
def test_a_restart_between_moves_is_noticed_before_anything_moves(bed, driver):
    positioner = bed.homed(driver)
    positioner.move_to(NEAR)
    bed.emulator.announces_start = False
    bed.emulator.power_up()
    bed.clock.sleep(5)
    with pytest.raises(InstrumentError, match="restarted"):
        positioner.move_to(FAR)
    assert bed.is_at_rest()
    assert np.allclose(bed.truth()[0], NEAR.room_xyz_m, atol=1e-4)


@pytest.mark.parametrize("driver", GANTRIES)
def test_a_move_past_the_travel_is_never_sent(bed, driver):
    positioner = bed.homed(driver)
    with pytest.raises(SetupError, match="the axis runs from"):
        positioner.move_to(Pose((1.1, 0.0, 0.0)))
    assert_reports_the_truth(bed, positioner, NEAR)


@pytest.mark.parametrize("driver", ["grbl", "marlin"])
def test_a_board_held_in_reset_times_out_with_a_hint(bed, driver, monkeypatch):
    positioner = bed.positioner(driver)
    monkeypatch.setattr(bed.emulator, "say", lambda *lines: None)
    with pytest.raises(LinkError, match=r"no bytes arrive.*dtr = false"):
        positioner.connect()
