import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from optics.pose import attitude_of, normal_of, rotation_matrix, wrap_deg
from optics.space import Box

attitudes = st.tuples(st.floats(-179, 179), st.floats(-89, 89), st.floats(-179, 179))
points = st.tuples(*[st.floats(-3, 3)] * 3)
BOX = Box(min=(-1, -1, 0), max=(1, 1, 1))


@given(attitudes)
def test_attitude_is_intrinsic_z_y_x_and_inverts(attitude):
    expected = Rotation.from_euler("ZYX", attitude[::-1], degrees=True).as_matrix()
    assert rotation_matrix(attitude) == pytest.approx(expected, abs=1e-12)
    assert attitude_of(expected) == pytest.approx(attitude, abs=1e-8)


def test_a_positive_pitch_leans_the_photodiode_towards_x():
    assert normal_of([[0, 0, 40], [0, 90, 0]]) == pytest.approx(np.array([[0, 0, 1], [1, 0, 0]]))


def test_angles_wrap():
    assert wrap_deg([190, -190, 180]).tolist() == [-170, 170, -180]


@given(points, points)
def test_a_segment_is_blocked_when_a_point_on_it_is_inside(start, end):
    along = np.linspace(start, end, 2000)
    assert BOX.contains(along, -1e-9).any() <= BOX.blocks(start, end)
    assert BOX.blocks(start, end) <= BOX.contains(along, 0.01).any()


def test_a_box_refuses_swapped_corners():
    with pytest.raises(ValueError, match="min y"):
        Box(min=(0, 2, 0), max=(1, 1, 1))
