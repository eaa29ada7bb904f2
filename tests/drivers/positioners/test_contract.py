"""What every positioner does. With VLPLAB_TEST_RIG set, this MOVES the real one."""

import math

import numpy as np
import pytest

from drivers.errors import InstrumentError, SetupError
from drivers.positioners import POSITIONERS
from optics.pose import Pose, vector3


@pytest.fixture(params=[*POSITIONERS.built_in, pytest.param(None, marks=pytest.mark.hardware)])
def subject(request):
    """A positioner that is not yet connected, and two poses in its workspace."""
    if request.param:
        bed = request.getfixturevalue("bed")
        positioner, box = bed.positioner(request.param), bed.workspace
    else:
        rig = request.getfixturevalue("hardware_rig")
        if (box := rig.workspace).keep_out:
            pytest.skip("these moves are straight, and the workspace has keep-out boxes")
        build = request.getfixturevalue("on_hardware")
        positioner = build(POSITIONERS, "positioner", rig.positioner)
    return positioner, [Pose(vector3(box.min + share * box.size_m)) for share in (0.7, 0.4)]


def test_it_gives_the_same_identity_on_each_connection(subject, request):
    positioner, _ = subject
    identity = positioner.connect()
    assert positioner.connect() == identity
    assert identity.is_simulated or request.node.get_closest_marker("hardware")


def test_it_arrives_within_its_tolerance_and_stays(subject):
    positioner, poses = subject
    positioner.connect()
    positioner.require_reach(poses)
    positioner.home()
    for pose in [*poses, poses[-1]]:
        reported = positioner.move_to(pose).room_xyz_m
        assert math.dist(reported, pose.room_xyz_m) <= positioner.settings.tolerance_m
        assert np.allclose(positioner.pose().room_xyz_m, reported, atol=0.01)


@pytest.mark.parametrize("event", ["connect", "make_safe"])
def test_it_moves_only_once_homed_again(subject, event):
    positioner, poses = subject
    positioner.connect()
    positioner.home()
    getattr(positioner, event)()
    with pytest.raises(InstrumentError, match="must be homed"):
        positioner.move_to(poses[0])
    positioner.home()
    positioner.move_to(poses[0])


def test_it_refuses_a_pose_past_its_limits(subject):
    positioner, poses = subject
    if positioner.settings.driver == "manual":
        pytest.skip("a person has no travel limits")
    positioner.connect()
    with pytest.raises(SetupError, match="cannot reach"):
        positioner.require_reach([poses[0], Pose((0.1, 0.1, 500.0))])


def test_making_safe_and_closing_are_harmless_at_any_time(subject):
    positioner, _ = subject
    for step in ("make_safe", "close", "connect", "make_safe", "make_safe", "close", "close"):
        getattr(positioner, step)()
    assert positioner.connect().text
