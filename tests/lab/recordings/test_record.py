import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from db import Database
from drivers.errors import InstrumentError, SetupError
from lab.presets import PRESETS, preset_text
from optics.errors import InputError
from optics.pose import wrap_deg

BOX = {"keep_out": [{"min": [0.27, 0.27, 0.0], "max": [0.33, 0.33, 0.2]}]}
KILLED_ON_THE_WAY = """
import os, signal, sys
from drivers.sim.clock import VirtualClock
from lab.recordings import Trip, record

jump, due = VirtualClock._jump, []

def die_when_due(clock, time_s):
    if due and time_s > due[0]:
        print(due[0], flush=True)
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
    jump(clock, time_s)
    die_when_due.now_s = time_s

VirtualClock._jump = die_when_due
report = lambda progress: due.append(die_when_due.now_s + 2.19)
record(sys.argv[1], sys.stdin.read(), "r", Trip(simulate=True), report=report)
"""


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_records_over_the_wire(studio, preset):
    outcome = studio.rig(preset).record("s-curve", duration_s=3)
    rows = studio.stored()
    assert (outcome.status, outcome.paths) == ("complete", {"s-curve": len(rows)})
    assert np.ptp(rows.time_s) == pytest.approx(3, abs=0.7)
    assert np.isfinite(rows.room_xyz_m).all() and np.ptp(rows.room_xyz_m[:, 0]) > 0.01
    studio.assert_nothing_wrong()
    for attitude in (rows.attitude_deg, rows.reference_attitude_deg):
        if attitude is not None:
            assert np.abs(wrap_deg(attitude - studio.truth(rows)[1])).max() < 0.5
    if preset == "agv":
        assert np.diff(rows.time_s) == pytest.approx(0.02, abs=1e-4)
    if preset == "hybrid":
        assert np.isfinite(rows.range_diff_m).all()


def test_poses_are_the_machines_and_not_the_plans(studio):
    def slow_down(simulation):
        simulation.stage.clock.sleep(4.0)  # The controller runs out of path, and waits.

    studio.rig(has_card=True).record(meddle=slow_down, after=20, duration_s=8)
    studio.assert_nothing_wrong()
    rows = studio.stored()
    assert 50 < np.isnan(rows.room_xyz_m[:, 0]).sum() < 120
    assert np.diff(rows.time_s) == pytest.approx(0.04, abs=1e-3)


def test_a_card_widens_its_range_before_the_light_clips(studio):
    studio.rig(has_card=True, campaign={"reference_every": 0}, simulation={"floor_gain": 0.002})
    studio.record(meddle=lambda sim: sim.world.change("south-west", gain=150.0), samples=60)
    rows = studio.stored()
    assert len(rows) == 60 and rows.rss.max() > 0.1 and not (rows.flags & 1).any()


@pytest.mark.parametrize(
    ("has_card", "fault"),
    [
        (False, ("daq", "garbled_reply")),
        (True, ("daq", "overflow")),
        (True, ("imu", "silence")),
        (False, ("imu", "dropped_link")),
        (True, ("positioner", "alarm")),
        (False, ("positioner", "restart")),
    ],
)
def test_after_a_fault_it_goes_on_in_a_new_sequence(studio, has_card, fault):
    outcome = studio.rig(has_card=has_card).record(
        meddle=lambda simulation: simulation.faults.arm(*fault), duration_s=7
    )
    assert (outcome.status, outcome.faults, outcome.sequences) == ("complete", 1, 2)
    assert len(studio.stored()) == outcome.samples
    studio.assert_nothing_wrong()


def restart_a_generator(simulation):
    with simulation.server.lock:
        simulation.emulators["a"].reset()


@pytest.mark.parametrize(
    "meddle", [restart_a_generator, lambda sim: sim.faults.arm("positioner", "lost_steps")]
)
def test_a_run_that_a_silent_fault_spoilt_is_excluded_and_driven_again(studio, meddle):
    outcome = studio.record(meddle=meddle)
    assert (outcome.status, outcome.sequences) == ("complete", 1)
    assert studio.stored("counts").excluded > 50
    studio.assert_nothing_wrong()


def test_a_failed_led_ends_it(studio):
    with pytest.raises(SetupError, match=r"shaded or failing.*keeps 0 samples"):
        studio.record(
            meddle=lambda sim: sim.world.change("south-west", transmission=0.3), direct=True
        )
    assert studio.stored("campaign").status == "failed" and not len(studio.stored())


def test_endless_faults_end_it_with_the_samples_kept(studio):
    with pytest.raises(InstrumentError, match="gave up"):
        studio.rig(has_card=True).record(meddle=lambda sim: sim.faults.arm("daq", "overflow", 999))
    assert studio.stored("campaign").status == "failed" and len(studio.stored()) >= 5
    studio.assert_nothing_wrong()


@pytest.mark.parametrize("workspace", [{}, BOX])
def test_ctrl_c_stops_where_homing_is_safe(studio, workspace):
    outcome = studio.rig(workspace=workspace).record(
        meddle=lambda _: signal.raise_signal(signal.SIGINT)
    )
    assert (outcome.status, outcome.was_interrupted) == ("stopped", True) and outcome.samples < 10
    stage = studio.wired.simulation.stage
    resting = stage.carriage.at(stage.clock.now() + 1e3)[0]
    assert (resting[:2] > 0.45).all() if workspace else (resting[:2] < 0.27).all()
    studio.assert_nothing_wrong()


@pytest.mark.parametrize("has_card", [False, True])
def test_kill_9_loses_less_than_a_second(studio, has_card):
    text = studio.rig(has_card=has_card).text
    command = [sys.executable, "-c", KILLED_ON_THE_WAY, str(studio.path)]
    died = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)
    assert died.returncode != 0 and not died.stderr
    assert 0 < float(died.stdout) - studio.stored().time_s[-1] < 1.0
    assert studio.stored("campaign").status == "running"


def test_drift_is_corrected_as_in_a_campaign(studio):
    studio.rig(simulation={"drift_per_hour": -0.05}).record("circle", duration_s=1500, direct=True)
    assert studio.stored("drift").gain[-1] == pytest.approx(0.96, abs=0.025)
    studio.assert_nothing_wrong()


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"positioner": {"driver": "marlin"}}, "cannot follow a timed path"),
        ({"readings": {"captures": 10}}, "on the move the most is"),
        ({"positioner": {"origin_m": [0.2, 0.2, 0.12]}}, "cannot reach"),
    ],
)
def test_a_rig_that_cannot_do_it_is_refused_with_nothing_stored(studio, tables, message):
    with pytest.raises((SetupError, InputError), match=message):
        studio.rig(**tables).record()
    with Database.open(studio.path, create=True) as database:
        assert database.campaign_names() == []


@pytest.fixture
def agv(vlplab):
    Path("rig.toml").write_text(preset_text("agv"))
    return vlplab


def test_a_dry_run_foretells_the_recording(agv):
    arguments = "record", "rig.toml", "r", "--path", "basic", "--simulate", "--direct"
    plan = agv.json(*arguments, "--dry-run")
    assert "No instrument" in agv(*arguments, "--dry-run") and not Path("lab.db").exists()
    outcome = agv.json(*arguments)
    assert [path["path"] for path in plan["paths"]] == [*outcome["paths"]]
    assert plan["samples"] == outcome["samples"]
    assert plan["rig_time_s"] == pytest.approx(outcome["rig_time_s"], rel=0.3)
    assert plan["disk_bytes"] == pytest.approx(Path("lab.db").stat().st_size, rel=0.3)
    assert "already" in agv.fails(*arguments)


@pytest.mark.parametrize("limit", [("--samples", 1234), ("--duration", 24.68)])
def test_paths_repeat_up_to_a_limit(agv, limit):
    outcome = agv.json(
        "record", "rig.toml", "r", "--path", "line", *limit, "--simulate", "--direct"
    )
    assert (outcome["samples"], outcome["sequences"]) == (1234, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--path", "cirle"], "neither a waypoint file"),
        (["--samples", 0], "--samples"),
        (["--duration", "nan"], "--duration"),
        (["--duration", "1e9"], "--duration"),
    ],
)
def test_bad_options_are_named(agv, arguments, message):
    assert message in agv.fails("record", "rig.toml", "r", "--simulate", *arguments)
    assert not Path("lab.db").exists()


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_recording_goes_out_and_in_and_is_scored_by_path(agv, suffix):
    direct = "--simulate", "--direct"
    agv("record", "rig.toml", "r", "--path", "line", "--path", "s-curve", *direct)
    agv("export", "r", "-o", f"r.{suffix}")
    agv("import", f"r.{suffix}", "back")
    with Database.open("lab.db") as database:
        before, after = database.fingerprints("r"), database.fingerprints("back")
        assert database.campaign("back").kind == "recording"
    for name, values in vars(before).items():
        assert np.array_equal(values, getattr(after, name)), name
    agv("collect", "rig.toml", "cal", "--points", 30, *direct)
    agv("train", "cal", "--method", "w3nn")
    (scores,) = agv.json("evaluate", "cal/w3nn", "--on", "back")
    assert [path["path"] for path in scores["paths"]] == ["line", "s-curve"]
