import math

import numpy as np
import pytest

from drivers.errors import InstrumentError, LinkError, SetupError
from optics.pose import Pose
from optics.space import Box

GOAL = Pose((2.0, 1.5, 0.0))


@pytest.mark.parametrize("keys", [{}, {"pose_topic": "/mocap/base"}])
@pytest.mark.parametrize("is_old_bridge", [False, True])
def test_the_measured_pose_is_returned_never_the_goal(bed, keys, is_old_bridge):
    robot = bed.homed("nav2", **keys)
    bed.emulator.is_old_bridge = is_old_bridge
    for goal in (GOAL, Pose((2.1, 1.5, 0.0), (0.0, 0.0, 90.0))):
        reported = robot.move_to(goal)
        assert math.dist(reported.room_xyz_m, goal.room_xyz_m) > 0.01
        assert np.allclose(bed.truth(), [reported.room_xyz_m, reported.attitude_deg])


def test_the_map_and_the_lever_are_allowed_for(bed):
    shelf = Box(min=(0, 0, 0.4), max=(4, 3, 0.4))
    keys = {"origin_m": [1, 1, 0], "yaw_deg": 90, "lever_m": [0.2, 0, 0.4]}
    settings = bed.positioner("nav2", shelf, **keys).settings
    pose = Pose((2.2, 1.5, 0.4), (0.0, 0.0, 0.0))
    assert np.allclose(settings.place(pose), (0.5, -1.0, -90.0))
    assert np.allclose(settings.pose((0.5, -1.0, -90.0)).room_xyz_m, pose.room_xyz_m)


def test_an_arrival_past_the_tolerance_is_refused(bed):
    with pytest.raises(InstrumentError, match="goal tolerance"):
        bed.homed("nav2", tolerance_m=0.001).move_to(GOAL)


def test_a_result_with_no_status_is_no_arrival(bed):
    robot = bed.homed("nav2")
    bed.emulator.is_old_bridge, bed.emulator.blocks_during_goals = True, False
    bed.interrupt(lambda: robot.move_to(GOAL), 0.05)
    robot.make_safe()
    assert bed.is_at_rest()
    assert math.dist(bed.truth()[0], GOAL.room_xyz_m) > 2


def test_a_robot_that_takes_too_long_is_stopped(bed):
    slow = bed.positioner("nav2", speed_m_s=0.001)
    robot = bed.sibling(slow, speed_m_s=0.25)
    robot.connect()
    robot.home()
    with pytest.raises(LinkError, match="did not arrive in"):
        robot.move_to(GOAL)
    assert bed.is_at_rest()


def test_a_robot_that_cannot_be_stopped_is_reported(bed, monkeypatch):
    robot = bed.homed("nav2")
    bed.interrupt(lambda: robot.move_to(GOAL), 1.0)
    monkeypatch.setattr(bed.emulator, "obey", lambda *_: None)
    with pytest.raises(LinkError, match="may still be driving"):
        robot.make_safe()


def test_a_pose_in_another_frame_is_refused(bed):
    robot = bed.sibling(bed.positioner("nav2", frame="odom"), frame="map")
    robot.connect()
    with pytest.raises(SetupError, match="frame 'odom'"):
        robot.home()


def test_an_address_that_is_no_websocket_is_refused(bed):
    with pytest.raises(SetupError, match="ws://HOST:9090"):
        bed.sibling(bed.positioner("nav2"), address="not an address").connect()


def test_a_robot_whose_goals_may_not_be_cancelled_is_not_called_safe(bed, monkeypatch):
    monkeypatch.setattr("drivers.positioners.nav2.Nav2._cancel_all", lambda _: False)
    robot = bed.homed("nav2")
    with pytest.raises(LinkError, match="may still be driving"):
        robot.make_safe()
    robot.home()
    robot.move_to(GOAL)
    robot.make_safe()
    assert bed.is_at_rest()
