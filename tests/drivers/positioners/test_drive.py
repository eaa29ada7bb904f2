import numpy as np
import pytest

from drivers.errors import InstrumentError, SetupError
from optics.pose import Pose

TIMES_S = np.arange(0, 20.01, 0.05)
KEYS = {"speed_m_s": 0.2, "acceleration_m_s2": 1.0}


def circle(is_turning=False):
    angles = 2 * np.pi * TIMES_S / TIMES_S[-1]
    return [
        Pose(
            (0.5 + 0.3 * np.cos(angle), 0.4 + 0.3 * np.sin(angle), 0.1),
            (0.0, 10.0, np.degrees(angle)) if is_turning else None,
        )
        for angle in angles
    ]


def set_off(bed, driver, times_s, poses, **keys):
    gantry = bed.homed(driver, **KEYS, **keys)
    gantry.require_paths()
    gantry.move_to(poses[0])
    return gantry, gantry.drive(times_s, poses)


def follow(bed, drive, every_s=0.1):
    reports = []
    while not drive.is_done:
        before_s = bed.clock.now()
        reports += drive.service()
        assert bed.clock.now() - before_s < 0.25
        bed.clock.sleep(every_s)
    return reports


@pytest.mark.parametrize("driver", ["grbl", "grblhal", "fluidnc"])
@pytest.mark.parametrize("every_s", [0.1, 0.45])
def test_a_path_keeps_its_pace_and_each_report_is_true_at_its_time(bed, driver, every_s):
    poses = circle()
    gantry, drive = set_off(bed, driver, TIMES_S, poses)
    reports = follow(bed, drive, every_s)
    times_s = np.array([report.time_s for report in reports])
    assert 20 <= np.ptp(times_s) < 21.2
    assert 0 < np.diff(times_s).min() <= np.diff(times_s).max() < 1.0
    reported = [report.pose.room_xyz_m for report in reports]
    assert np.allclose(reported, bed.carriage.at(times_s)[0], atol=1e-4)
    assert np.allclose(reported[-1], poses[-1].room_xyz_m, atol=1e-4)
    gantry.move_to(poses[100])


def test_a_head_turns_along_the_path_without_unwinding(bed):
    head = {"pitch_axis": "B", "yaw_axis": "C", "max_deg": [0, 90, 720]}
    _, drive = set_off(bed, "grblhal", TIMES_S, circle(is_turning=True), head=head)
    reports = follow(bed, drive)
    yaws_deg = [report.pose.attitude_deg[2] for report in reports]
    assert np.diff(yaws_deg).min() >= 0
    assert yaws_deg[-1] == pytest.approx(360, abs=0.01)
    assert reports[-1].time_s - reports[0].time_s < 21.2


def test_equal_poses_are_a_pause(bed):
    poses = [Pose((x, 0.1, 0.1)) for x in (0.1, 0.2, 0.2, 0.3)]
    _, drive = set_off(bed, "grbl", [0, 1, 4, 5], poses)
    waiting = [r.time_s for r in follow(bed, drive) if abs(r.pose.room_xyz_m[0] - 0.2) < 1e-5]
    assert 2.4 < np.ptp(waiting) <= 3.1


def test_making_safe_abandons_a_path(bed):
    gantry, drive = set_off(bed, "grbl", TIMES_S, circle())
    for _ in range(20):
        drive.service()
        bed.clock.sleep(0.1)
    gantry.make_safe()
    assert bed.is_at_rest()


@pytest.mark.parametrize("kind", ["alarm", "restart", "silence", "dropped_link", "refusal"])
def test_a_fault_on_the_way_is_raised(bed, kind):
    gantry, drive = set_off(bed, "grbl", TIMES_S, circle())
    bed.faults.arm("positioner", kind)
    with pytest.raises(InstrumentError):
        follow(bed, drive)
    gantry.make_safe()
    assert bed.is_at_rest()


@pytest.mark.parametrize(
    ("times_s", "xs_m", "message"),
    [
        ([0, 1], [0.1, 0.9], "4.00 times too fast"),
        ([0, 0.01], [0.1, 0.1], "must rise"),
        ([0], [0.1], "two poses"),
        ([0, 100], [0.1, 2.0], "cannot reach"),
        ([0, 10], [0.5, 0.6], "start of a path"),
    ],
)
def test_a_bad_path_is_refused_before_anything_moves(bed, times_s, xs_m, message):
    gantry = bed.homed("grbl", **KEYS)
    gantry.move_to(Pose((0.1, 0.1, 0.1)))
    with pytest.raises(SetupError, match=message):
        gantry.drive(times_s, [Pose((x, 0.1, 0.1)) for x in xs_m])
    assert bed.is_at_rest()


@pytest.mark.parametrize("driver", ["marlin", "nav2", "manual"])
def test_other_positioners_say_that_they_follow_no_paths(bed, driver):
    with pytest.raises(SetupError, match="cannot follow a timed path"):
        bed.positioner(driver).require_paths()
