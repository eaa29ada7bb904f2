"""Campaigns over the wire, with the emulators misbehaving."""

from dataclasses import replace

import numpy as np
import pytest

from calibration.bench import UnsafeError
from db import Database, DatabaseError
from drivers.errors import InstrumentError, SetupError
from drivers.sim.direct import DirectImu, DirectPositioner
from lab.direct import read_room
from lab.rigfile import parse_rig
from lab.wiring import wire
from optics.pose import Pose

WARM = {"simulation": {"warm_up": 0.0}, "campaign": {"longest_warm_up_s": 0.0}}


@pytest.fixture
def night(night):
    return night.rig(**WARM)


def test_each_instrument_is_mended_and_no_point_is_lost(night):
    faults = [
        ("daq", "dropped_link"),
        ("daq", "empty_record"),
        ("positioner", "restart"),
        ("positioner", "alarm"),
        ("imu", "dropped_link"),
    ]
    after = {2 * n + 1: night.arm(*fault) for n, fault in enumerate(faults)}
    outcome = night.collect(12, after, direct=False)
    assert (outcome.status, outcome.points, outcome.faults) == ("complete", 12, 5)
    assert night.worst_error() < 0.002 and not night.world.lit


@pytest.mark.parametrize("then", [None, ("daq", "empty_record")], ids=["visit", "restart"])
def test_points_after_a_silent_generator_restart_are_measured_again(night, then):
    def power_cycle():
        with night.wired.simulation.server.lock:
            night.wired.simulation.emulators["b"].reset()

    after = {3: power_cycle} | ({5: night.arm(*then)} if then else {})
    assert night.collect(8, after, direct=False).status == "complete"
    assert night.stored("counts").excluded >= 2 and night.worst_error() < 0.002


def test_repeated_faults_skip_points_and_then_stop_safely(night):
    with pytest.raises(InstrumentError, match="gave up after 9 faults in a row"):
        night.collect(9, {2: night.arm("daq", "empty_record", 1000)}, direct=False)
    assert len(night.events("skip")) == 2 and not night.world.lit
    assert night.stored("campaign").status == "failed"
    assert night.resume().points == 9


def test_a_crash_switches_off_even_an_output_that_sticks_once(night):
    def crash():
        assert len(night.world.lit) == 4
        night.arm("a", "stuck_output")()
        night.crash()

    with pytest.raises(ZeroDivisionError):
        night.collect(5, {1: crash}, direct=False)
    assert not night.world.lit


def test_an_output_that_stays_on_is_shouted_about(night):
    with pytest.raises(UnsafeError, match=r"NOT SAFE: check generators\.a"):
        night.collect(2, {2: night.arm("a", "stuck_output", 1000)}, direct=False)
    assert night.world.lit <= {"south-west", "north-west"}
    assert night.stored("campaign").status == "complete"


def test_a_full_disk_stops_cleanly_and_keeps_every_acknowledged_point(night, monkeypatch):
    open_database = Database.open

    def nearly_full(*arguments, **options):
        database = open_database(*arguments, **options)
        with database._file.cursor() as cursor:
            (pages,) = cursor.execute("PRAGMA page_count").fetchone()
            cursor.execute(f"PRAGMA max_page_count={pages + 10}")
        return database

    with monkeypatch.context() as patch, pytest.raises(DatabaseError, match="disk is full"):
        patch.setattr(Database, "open", nearly_full)
        night.collect(10, direct=False, keeps_waveforms=True)
    assert 0 < night.stored("counts").points == len(night.acknowledged) < 10
    assert not night.world.lit
    assert night.resume().points == night.stored("counts").waveforms == 10


def test_a_route_past_the_gantrys_travel_is_refused_before_anything_is_lit(night):
    night.rig(positioner={"travel_min_mm": [-300, -380, -80], "travel_max_mm": [0, 0, 0]})
    with pytest.raises(SetupError, match="cannot reach"):
        night.collect(direct=False)
    assert set(night.world.extremes_v.values()) == {(0, 0)}
    with Database.open(night.path) as database:
        assert not database.campaign_names()


@pytest.mark.parametrize(("misses", "status", "points"), [(3, "complete", 10), (99, "stopped", 9)])
def test_a_point_that_is_missed_is_skipped_and_tried_at_the_end(
    night, monkeypatch, misses, status, points
):
    move_to, cursed = DirectPositioner.move_to, []

    def miss(self, pose):
        if (len(night.acknowledged) == 4 and not cursed) or (
            pose in cursed[:1] and len(cursed) < misses
        ):
            cursed.append(pose)
            pose = Pose(tuple(np.add(pose.room_xyz_m, (0, 0.005, 0))))
        return move_to(self, pose)

    monkeypatch.setattr(DirectPositioner, "move_to", miss)
    outcome = night.collect(10)
    assert (outcome.status, outcome.points) == (status, points)
    assert "5.0 mm from its target" in night.events("fault")[0] and night.events("skip")
    assert night.worst_error() < 0.002


def test_a_campaign_is_not_complete_while_a_retried_point_is_unchecked(night, monkeypatch):
    move_to, misses = DirectPositioner.move_to, []

    def miss(self, pose):
        is_cursed = len(night.acknowledged) == 4 and len(misses) < 3 and misses[:1] in ([], [pose])
        if is_cursed or len(night.acknowledged) == 10:
            misses.append(pose)
            raise InstrumentError("stalled")
        return move_to(self, pose)

    with monkeypatch.context() as patch, pytest.raises(InstrumentError, match="gave up"):
        patch.setattr(DirectPositioner, "move_to", miss)
        night.collect(10)
    assert night.events("skip") and night.stored("campaign").status == "failed"
    assert night.resume().status == "complete" and night.stored("points").is_reference[-1]


def test_a_reading_waits_until_the_imu_is_still(night, monkeypatch):
    read, sway_ends_s = DirectImu.read, []

    def swaying(self):
        sample = read(self)
        is_swaying = sway_ends_s and sample.time_s < sway_ends_s[0]
        return replace(sample, gyro_deg_s=(20.0, 0, 0)) if is_swaying else sample

    monkeypatch.setattr(DirectImu, "read", swaying)
    night.collect(30, {1: lambda: sway_ends_s.append(night.wired.bench.clock.now() + 8)})
    assert 0 < night.stored("fingerprints").time_s[1] - sway_ends_s[0] < 0.2


def test_range_offsets_are_measured_again_after_a_reconnect(night):
    night.rig("hybrid", **WARM).collect(6, {3: night.arm("daq", "dropped_link")}, direct=False)
    rows = night.stored("fingerprints")
    truth = read_room(parse_rig(night.text), rows.room_xyz_m, is_noisy=False).range_diff_m
    assert len(night.events("fault")) == 1
    assert np.isfinite(rows.range_diff_m).mean() > 0.8
    assert np.nanmedian(np.abs(rows.range_diff_m - truth)[3:, 1:]) < 0.1


def test_safe_rides_out_one_fault_and_goes_on_past_a_dead_instrument(night):
    with wire(parse_rig(night.text), simulate=True) as wired:
        simulation = wired.simulation
        with simulation.server.lock:
            simulation.emulators["b"].execute("OUTP1 ON")
        assert simulation.world.lit
        simulation.faults.arm("a", "dropped_link", 1000)
        simulation.faults.arm("b", "dropped_link")
        outcomes = wired.bench.rescue()
    assert [name for name, error in outcomes.items() if error] == ["generators.a"]
    assert not simulation.world.lit
