import math

import numpy as np
import pytest

from drivers.errors import InstrumentError, SetupError
from optics.pose import Pose

TARGET = Pose((0.3, 0.2, 0.1))


@pytest.mark.parametrize("stored", [{10: 0}, {10: 3}, {13: 1}, {10: 0, 13: 1}, {23: 3}])
def test_report_formats_and_homing_directions_do_not_move_the_room(bed, stored):
    gantry = bed.positioner("grbl")
    bed.emulator.memory.values.update(stored)
    gantry.connect()
    gantry.home()
    for _ in range(12):
        assert np.allclose(gantry.move_to(TARGET).room_xyz_m, TARGET.room_xyz_m, atol=1e-5)
    assert np.allclose(bed.truth()[0], TARGET.room_xyz_m, atol=1e-5)


@pytest.mark.parametrize("keys", [{}, {"origin_m": [1.01, 0.81, 0.31]}])
def test_a_work_offset_changed_in_the_night_does_not_move_the_room(bed, keys):
    gantry = bed.homed("grbl", **keys)
    bed.emulator.memory.work_zero += 25.0
    gantry.connect()
    gantry.home()
    gantry.move_to(TARGET)
    assert np.allclose(bed.truth()[0], TARGET.room_xyz_m, atol=1e-5)


def test_the_rig_file_maps_machine_coordinates_to_the_room(bed):
    keys = {"origin_m": [-0.1, 0.9, 0.4], "rotation_deg": [0, 0, 90], "scale": [1, 1, 0.5]}
    gantry = bed.homed("grbl", **keys)
    gantry.move_to(TARGET)
    assert np.allclose(bed.emulator.machine.counted(bed.clock.now()), [-700, -400, -600])


@pytest.mark.parametrize(
    ("stored", "message"), [({22: 0}, r"set \$22=1"), ({100: 1250}, r"62500 steps/s on X.*\$110")]
)
def test_unusable_settings_are_refused_on_connecting(bed, stored, message):
    gantry = bed.positioner("grbl")
    bed.emulator.memory.values.update(stored)
    with pytest.raises(SetupError, match=message):
        gantry.connect()


def test_motors_that_release_earn_one_warning(bed, caplog):
    gantry = bed.positioner("grbl")
    bed.emulator.memory.values[1] = 25
    gantry.connect()
    gantry.connect()
    assert ["$1=255" in record.message for record in caplog.records] == [True]


def test_a_controller_slower_than_the_rig_file_is_waited_for(bed):
    gantry = bed.positioner("grbl")
    bed.emulator.memory.store(110, 300.0)
    gantry.connect()
    gantry.home()
    assert math.dist(gantry.move_to(TARGET).room_xyz_m, bed.truth()[0]) < 1e-5


def test_it_writes_no_setting_and_asks_for_status_five_times_a_second_at_most(bed):
    gantry = bed.positioner("grbl")
    stored, start_s = dict(bed.emulator.memory.values), bed.clock.now()
    gantry.connect()
    for _ in range(50):
        gantry.pose()
    assert bed.emulator.status_requests <= 5 * (bed.clock.now() - start_s) + 1
    assert bed.emulator.memory.values == stored


def test_a_hold_at_the_machine_is_not_overridden(bed):
    gantry = bed.homed("grbl")
    bed.emulator.receive(b"!")
    with pytest.raises(SetupError, match="stopped at the machine"):
        gantry.move_to(TARGET)
    assert bed.is_at_rest()


def test_a_soft_limit_alarm_and_its_late_ok_are_recovered_from(bed):
    gantry = bed.homed("grbl")
    reckless = bed.sibling(gantry, travel_min_mm=(-9e3,) * 3, travel_max_mm=(0,) * 3)
    gantry.close()
    reckless.connect()
    reckless.home()
    with pytest.raises(InstrumentError, match="soft limits"):
        reckless.move_to(Pose((-1.0, 0.0, 0.0)))
    reckless.home()
    assert math.dist(reckless.move_to(TARGET).room_xyz_m, bed.truth()[0]) < 1e-5


def test_a_positive_machine_space_must_be_stated(bed):
    keys = {"origin_m": [0, 0, 0], "travel_min_mm": [0, 0, 0], "travel_max_mm": [1000, 800, 300]}
    stated = bed.positioner("fluidnc", **keys)
    bed.emulator.memory.values[23] = 7
    unstated = bed.sibling(stated, travel_min_mm=None, travel_max_mm=None)
    unstated.connect()
    with pytest.raises(SetupError, match="give travel_min_mm"):
        unstated.home()
    unstated.close()
    stated.connect()
    stated.home()
    assert math.dist(stated.move_to(TARGET).room_xyz_m, bed.truth()[0]) < 1e-5


def test_fluidnc_works_with_its_banner_changed_and_a_restart_still_stops_it(bed):
    gantry = bed.positioner("fluidnc")
    bed.emulator.BANNER = "Welcome to the lab"
    gantry.connect()
    gantry.home()
    gantry.move_to(TARGET)
    bed.emulator.power_up()
    bed.clock.sleep(5)
    with pytest.raises(InstrumentError, match="locked by an alarm"):
        gantry.move_to(Pose((0.5, 0.5, 0.1)))


def test_a_two_axis_gantry_refuses_to_leave_its_plane(bed):
    gantry = bed.homed("grbl", axes="XY", origin_m=[1.01, 0.81, 0.1])
    assert np.allclose(gantry.move_to(TARGET).room_xyz_m, bed.truth()[0], atol=1e-5)
    with pytest.raises(SetupError, match="no Z axis"):
        gantry.require_reach([Pose((0.3, 0.2, 0.2))])
