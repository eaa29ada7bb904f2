"""What every IMU does. With VLPLAB_TEST_RIG set, the real one must be at rest."""

import math

import numpy as np
import pytest

from drivers.imus import IMUS
from optics.pose import rotation_matrix


@pytest.fixture(params=[*IMUS.built_in, pytest.param(None, marks=pytest.mark.hardware)])
def imu(request):
    if request.param:
        bed = request.getfixturevalue("bed")
        bed.turn((20, -10, 0))
        return bed.imu(request.param)
    if (table := request.getfixturevalue("hardware_rig").imu) is None:
        pytest.skip("the rig has no IMU")
    return request.getfixturevalue("on_hardware")(IMUS, "imu", table)


def test_it_gives_the_same_identity_on_each_connection(imu, request):
    identity = imu.connect()
    assert imu.connect() == identity
    assert identity.is_simulated or request.node.get_closest_marker("hardware")


def test_at_rest_it_feels_gravity_along_the_vertical_of_its_attitude(imu):
    imu.connect()
    sample = imu.read()
    in_room = rotation_matrix(sample.attitude_deg) @ sample.accel_m_s2
    assert np.allclose(in_room, (0, 0, 9.81), atol=0.5)
    assert math.hypot(*sample.gyro_deg_s) < 1


def test_a_read_is_never_older_than_its_call(imu):
    imu.connect()
    imu.clock.sleep(1.0)
    before_s = imu.clock.now()
    assert before_s <= imu.read().time_s <= imu.clock.now()


def test_drained_samples_rise_in_time(imu):
    imu.connect()
    times_s = [imu.read().time_s]
    for _ in range(20):
        imu.clock.sleep(0.1)
        times_s += [sample.time_s for sample in imu.drain()]
    assert len(times_s) > 15
    assert np.diff(times_s).min() > 0
    assert times_s[-1] <= imu.clock.now()


def test_making_safe_and_closing_are_harmless_at_any_time(imu):
    for step in ("make_safe", "close", "connect", "make_safe", "close", "close"):
        getattr(imu, step)()
    assert imu.connect().text
