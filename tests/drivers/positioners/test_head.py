import numpy as np
import pytest
from pydantic import ValidationError

from drivers.errors import SetupError
from drivers.positioners.head import Head
from optics.pose import Pose, normal_of

HEADS = [
    {"roll_axis": "A", "pitch_axis": "B"},
    {"pitch_axis": "A", "yaw_axis": "B"},
    {"roll_axis": "A", "yaw_axis": "C", "heading_deg": 30},
    {"roll_axis": "A", "pitch_axis": "B", "yaw_axis": "C", "lever_m": [0.01, 0, 0.05]},
]


@pytest.mark.parametrize("driver", ["grblhal", "marlin"])
@pytest.mark.parametrize("head", HEADS)
def test_the_photodiode_is_placed_and_aimed_as_asked(bed, driver, head):
    gantry = bed.homed(driver, head=head)
    for attitude_deg in np.random.default_rng(0).uniform(-40, 40, (4, 3)):
        reported = gantry.move_to(Pose((0.5, 0.4, 0.1), tuple(attitude_deg)))
        room_xyz_m, true_deg = bed.truth()
        assert np.allclose(room_xyz_m, (0.5, 0.4, 0.1), atol=1e-4)
        assert np.allclose(normal_of(true_deg), normal_of(attitude_deg), atol=1e-3)
        assert np.allclose(reported.attitude_deg, true_deg, atol=0.02)


def test_axes_follow_their_zero_and_direction():
    head = Head(pitch_axis="A", yaw_axis="B", level_deg=(0, 90, 10), directions=(1, -1, 1))
    assert np.allclose(head.axes_deg(np.array([[0.0, 15.0, 20.0]])), [[75, 30]])


def test_tilting_the_lever_is_made_up_by_the_linear_axes(bed):
    gantry = bed.homed("grblhal", head={"pitch_axis": "A", "lever_m": [0, 0, 0.1]})
    counts = []
    for pitch_deg in (0.0, 30.0):
        gantry.move_to(Pose((0.5, 0.4, 0.1), (0.0, pitch_deg, 0.0)))
        counts.append(bed.emulator.machine.counted(bed.clock.now()))
    assert np.allclose(counts[1] - counts[0], [-50, 0, 13.4, 30], atol=0.01)


@pytest.mark.parametrize(
    ("head", "attitude_deg", "message"),
    [
        (None, (0, 10, 0), "cannot tilt"),
        (None, (0, 0, 10), "cannot turn"),
        ({"pitch_axis": "A"}, (10, 0, 0), "cannot tilt"),
        ({"pitch_axis": "A", "max_deg": [0, 20, 0]}, (0, 25, 0), "min_deg and max_deg"),
    ],
)
def test_an_attitude_out_of_reach_is_refused(bed, head, attitude_deg, message):
    with pytest.raises(SetupError, match=message):
        bed.positioner("grblhal", head=head).require_reach([Pose((0.5, 0.4, 0.1), attitude_deg)])


def test_a_controller_without_the_axes_is_named(bed):
    plain = bed.positioner("grbl")
    gantry = bed.sibling(plain, head=Head(pitch_axis="A"))
    gantry.connect()
    with pytest.raises(SetupError, match="reports 3 axes"):
        gantry.home()


def test_two_angles_cannot_share_an_axis():
    with pytest.raises(ValidationError, match="its own letter"):
        Head(roll_axis="A", pitch_axis="A")
