"""Bytes written out from the makers' documents, apart from the emulators' own encoding."""

import struct

import numpy as np
import pytest
from pydantic import ValidationError

from benchmarks import imu as broad
from drivers.errors import InstrumentError, LinkError, SetupError
from drivers.imus import IMUS


def streaming(bed, driver, sample, **keys):
    """Return a driver whose sensor repeats these bytes for every sample."""
    imu = bed.imu(driver, **keys)
    bed.emulator.encode = lambda times_s, felt: sample * len(times_s)
    return imu


def test_witmotion_frames_are_read_as_the_datasheet_has_them(bed):
    frames = "55510000000000 08C4097B 55525555000000 000000 51 5553002000F000400000F8"
    imu = streaming(bed, "witmotion", bytes.fromhex(frames))
    assert not imu.connect().is_simulated
    sample = imu.read()
    assert np.allclose(sample.attitude_deg, (45, -22.5, 90))
    assert np.allclose(sample.accel_m_s2, (0, 0, 9.8))
    assert sample.gyro_deg_s[0] == pytest.approx(0x5555 / 32768 * 2000)


def test_a_ble_witmotion_is_told_from_a_silent_one(bed):
    imu = streaming(bed, "witmotion", b"\x55\x61" + bytes(18))
    bed.emulator.receive = lambda data: None
    with pytest.raises(LinkError, match=r"BLE.*bytes do arrive"):
        imu.connect()


def test_a_rate_that_the_baud_cannot_carry_is_refused():
    with pytest.raises(ValidationError, match="too slow"):
        IMUS.parse({"driver": "witmotion", "address": "unused", "rate_hz": 100})


def test_a_bno055_quaternion_is_read_scalar_first(bed):
    imu = bed.imu("bno055")
    imu.connect()
    bed.emulator._fuse = lambda: None
    registers = bed.emulator.registers
    struct.pack_into("<3h", registers, 0x08, 0, 490, 850)
    struct.pack_into("<3h", registers, 0x14, 16, 0, -32)
    struct.pack_into("<4h", registers, 0x20, 15826, 4240, 0, 0)
    struct.pack_into("<3h", registers, 0x2E, 0, 490, 850)
    sample = imu.read()
    assert np.allclose(sample.attitude_deg, (30, 0, 0), atol=0.01)
    assert np.allclose([sample.gyro_deg_s, sample.accel_m_s2], [(1, 0, -2), (0, 4.9, 8.5)])


def test_a_bno055_quaternion_of_the_other_sense_is_refused(bed):
    imu = bed.imu("bno055")
    imu.connect()
    bed.emulator.is_quaternion_inverted = True
    bed.turn((20, 0, 0))
    with pytest.raises(InstrumentError, match="disagrees with its gravity"):
        imu.read()


def test_an_uncalibrated_bno055_earns_one_warning(bed, caplog):
    imu = bed.imu("bno055")
    imu.connect()
    bed.emulator.calibration = 0b00110100
    imu.read()
    imu.read()
    assert ["accelerometer 1, magnetometer 0" in each.message for each in caplog.records] == [True]


SIX = ["ax", "ay", "az", "gx", "gy", "gz"]
LAYOUTS = [
    (b"0.000,0.500,0.866,1.20,-0.40,0.10\r\n", {}),
    (b"ax=0 ay=500 az=866 mg gx: 0 gy: 0 gz: 0\r\n", {"accel_unit": "mg"}),
    (
        b"1234;0;4096;7094;12;-3;5\r\n",
        {"columns": ["skip", *SIX], "accel_unit": "counts", "accel_range_g": 4},
    ),
    (
        b"1\t1\t0.00\t-4.90\t-8.49\t0.01\t0.00\t0.00\t20.0\t3.0\t41.0\t25.31\n",
        {
            "columns": ["skip", "skip", *SIX, *["skip"] * 4],
            "accel_unit": "m/s2",
            "gyro_unit": "rad/s",
            "mounting_deg": [180, 0, 0],
        },
    ),
]


@pytest.mark.parametrize(("line", "keys"), LAYOUTS)
def test_sketches_in_common_layouts_give_the_same_attitude(bed, line, keys):
    imu = streaming(bed, "arduino-text", line, **keys)
    assert not imu.connect().is_simulated
    sample = imu.read()
    assert np.allclose(sample.attitude_deg, (30, 0, 0), atol=0.05)
    assert np.allclose(sample.gyro_deg_s, 0)


def test_the_magnetometers_own_axes_are_undone(bed):
    imu = streaming(bed, "arduino-text", b"0,0,1,0,0,0,0,20,45\n", columns=[*SIX, "mx", "my", "mz"])
    imu.connect()
    assert np.allclose(imu.read().attitude_deg, (0, 0, 90), atol=0.05)


@pytest.mark.parametrize(
    ("line", "error", "message"),
    [
        (b"0,0,9.81,0,0,0\n", SetupError, "reads 9.81 g at rest; check accel_unit"),
        (b"Yaw, Pitch, Roll: 12.34, -1.20, 0.55\r\n", LinkError, "Yaw, Pitch.*expects 6 numbers"),
        (b"MPU connection failed.\r\n", LinkError, "MPU connection failed"),
        (b"\xfe\x80\x00", LinkError, "baud = 115200"),
    ],
)
def test_a_sketch_that_does_not_match_the_rig_file_is_named(bed, line, error, message):
    with pytest.raises(error, match=message):
        streaming(bed, "arduino-text", line).connect()


def test_a_gyroscopes_bias_is_followed_as_it_drifts(bed):
    imu = bed.imu("arduino-text")
    imu.connect()
    for _ in range(40):
        bed.emulator.gyro_bias_deg_s += 0.05
        sample = imu.read()
    assert np.allclose(sample.gyro_deg_s, 0, atol=0.4)


def test_inclination_on_the_broad_recording(shared):
    data, lines = broad.load(shared / "data")
    assert broad.inclination_rmse_deg(data, broad.fuse(lines, data["sampling_rate"])) <= 0.8
