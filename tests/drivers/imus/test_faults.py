"""Every IMU, judged by the attitude that its emulator's carriage really has."""

import numpy as np
import pytest

from drivers.errors import InstrumentError, LinkError
from drivers.imus import IMUS

DRIVERS = list(IMUS.built_in)
NINE_COLUMNS = {"columns": ["ax", "ay", "az", "gx", "gy", "gz", "mx", "my", "mz"]}


def connected(bed, driver, **keys):
    imu = bed.imu(driver, **keys)
    imu.connect()
    return imu


def assert_reads_the_truth(bed, imu):
    assert np.allclose(imu.read().attitude_deg, bed.truth()[1], atol=0.2)


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("seconds", [0.3, 60.0])
def test_samples_that_queued_during_a_move_are_not_used(bed, driver, seconds):
    imu = connected(bed, driver)
    for attitude_deg in [(35, 0, 0), (-10, 50, 0)]:
        bed.turn(attitude_deg, seconds)
        assert_reads_the_truth(bed, imu)


@pytest.mark.parametrize("driver", DRIVERS)
def test_mounting_and_heading_are_allowed_for(bed, driver):
    keys = NINE_COLUMNS if driver == "arduino-text" else {}
    imu = connected(bed, driver, mounting_deg=[180, 0, 90], yaw_offset_deg=25, **keys)
    bed.turn((10, -30, 120))
    assert_reads_the_truth(bed, imu)


@pytest.mark.parametrize("driver", DRIVERS)
def test_drained_samples_are_true_at_their_times(bed, driver):
    imu = connected(bed, driver, baud=115200)
    start_s, samples = imu.read().time_s, []
    times_s = start_s + np.array([1, 5])
    bed.carriage.follow(times_s, np.zeros((2, 3)), [(0, 0, 0), (0, 40, 0)])
    for pause_s in np.random.default_rng(0).uniform(0.02, 0.4, 20):
        bed.clock.sleep(pause_s)
        samples += imu.drain()
    truth_deg = bed.carriage.at([sample.time_s for sample in samples])[1]
    assert np.allclose([sample.attitude_deg for sample in samples], truth_deg, atol=0.3)
    assert np.allclose(samples[-1].gyro_deg_s, (0, 10, 0), atol=0.3)


@pytest.mark.parametrize("driver", ["witmotion", "arduino-text"])
def test_samples_from_an_overflowed_buffer_are_left_out(bed, driver):
    imu = connected(bed, driver)
    imu.read()
    bed.turn((30, 0, 0), 60)
    assert imu.drain() == []
    bed.clock.sleep(0.3)
    assert np.allclose(imu.drain()[-1].attitude_deg, (30, 0, 0), atol=0.2)


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("kind", ["silence", "dropped_link"])
@pytest.mark.parametrize("call", ["read", "drain"])
def test_silence_is_an_error_that_connecting_cures(bed, driver, kind, call):
    imu = connected(bed, driver)
    bed.faults.arm("imu", kind)
    with pytest.raises(LinkError):
        for _ in range(10):
            bed.clock.sleep(0.4)
            getattr(imu, call)()
    imu.connect()
    assert_reads_the_truth(bed, imu)


@pytest.mark.parametrize(
    ("driver", "kind"),
    [(each, "garbage") for each in DRIVERS]
    + [("arduino-text", "not_a_number"), ("bno055", "overrun")],
)
def test_a_damaged_sample_is_passed_over(bed, driver, kind):
    bed.turn((25, 10, 0))
    imu = connected(bed, driver)
    samples = [imu.read()]
    bed.faults.arm("imu", kind, 3)
    for _ in range(5):
        bed.clock.sleep(0.2)
        samples += imu.drain()
    assert bed.faults.fired["imu", kind] == 3
    assert len(samples) > 5
    assert np.allclose([sample.attitude_deg for sample in samples], (25, 10, 0), atol=0.2)


@pytest.mark.parametrize(
    ("kind", "times", "message"), [("restart", 1, "loss of power"), ("overrun", 5, "0x07")]
)
def test_a_bno055_that_gives_no_data_fails_until_connected_again(bed, kind, times, message):
    imu = connected(bed, "bno055")
    bed.faults.arm("imu", kind, times)
    with pytest.raises(InstrumentError, match=message):
        imu.read()
    imu.connect()
    assert_reads_the_truth(bed, imu)
