import math

import pytest

from drivers.errors import InstrumentError, SetupError
from drivers.positioners.marlin import numbered
from optics.pose import Pose

TARGET = Pose((0.3, 0.2, 0.1))


def test_lines_carry_the_documented_checksums():
    assert numbered(22, "M114") == b"N22 M114*23\n"
    assert numbered(0, "M110 N0") == b"N0 M110 N0*125\n"


def test_a_move_that_the_firmware_clips_is_no_arrival(bed):
    honest = bed.positioner("marlin")
    gantry = bed.sibling(honest, travel_min_mm=(0, 0, 0), travel_max_mm=(5e3,) * 3)
    gantry.connect()
    gantry.home()
    with pytest.raises(InstrumentError, match="stopped at X1000"):
        gantry.move_to(Pose((1.5, 0.2, 0.1)))


def test_a_capped_feed_is_waited_for_while_the_board_says_it_is_busy(bed):
    gantry = bed.homed("marlin")
    bed.emulator.machine.speeds[:] = 5.0
    assert math.dist(gantry.move_to(TARGET).room_xyz_m, bed.truth()[0]) < 1e-5


def test_a_build_that_reports_no_travel_needs_it_in_the_rig_file(bed):
    gantry = bed.positioner("marlin")
    bed.emulator.unknown_commands.add("M211")
    with pytest.raises(SetupError, match="give travel_min_mm"):
        gantry.connect()


def test_a_line_that_never_gets_through_fails_the_move(bed):
    gantry = bed.homed("marlin")
    bed.faults.arm("positioner", "garbage", 10)
    with pytest.raises(InstrumentError, match="keeps mishearing"):
        gantry.move_to(TARGET)
    assert bed.is_at_rest()


def test_a_board_that_will_not_stop_is_halted(bed):
    gantry = bed.homed("marlin")
    bed.emulator.unknown_commands.add("M410")
    bed.interrupt(lambda: gantry.move_to(Pose(bed.workspace.max)), 1.0)
    with pytest.raises(SetupError, match="was halted"):
        gantry.make_safe()
    bed.clock.sleep(0)
    assert bed.is_at_rest()
