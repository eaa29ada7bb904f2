"""Real processes, stopped in every way, on served emulators that outlive them."""

import math
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from benchmarks.soak import soak
from drivers.clock import SystemClock
from lab.rigfile import load_rig
from lab.serving import serve

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")

BARE = {"longest_warm_up_s": 0.0, "reference_every": 0}
COLLECT = ("collect", "served.toml", "n", "--sampler", "grid", "--points")


@contextmanager
def started(*arguments, awaited):
    command = [sys.executable, "-m", "lab", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            assert any(awaited in line for line in process.stderr)
            yield process
        finally:
            process.kill()


@pytest.fixture
def moving(vlplab, night):
    """A campaign in the middle of a long move, and where that move should end."""
    night.rig(campaign=BARE, workspace={"min": [0.12, 0.48, 0.11]}, positioner={"speed_m_s": 0.002})
    with serve(night.text, speed=100) as served:
        Path("served.toml").write_text(served.text)
        simulation = served.simulation

        def place(ahead_s):
            with simulation.server.lock:
                simulation.server.pump()
                return simulation.stage.carriage.at(simulation.stage.clock.now() + ahead_s)[0]

        with started(*COLLECT, 2, awaited="1/2 points") as process:
            assert SystemClock().wait_until(lambda: math.dist(place(0), place(1e6)) > 0.1, 30)
            assert len(simulation.world.lit) == 4
            goal = place(1e6)
            yield process, lambda: (simulation.world.lit, math.dist(goal, place(1e6)))


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
def test_a_signal_or_a_second_ctrl_c_halts_at_once_with_outputs_off(moving, night, name):
    (process, state), number = moving, getattr(signal, name)
    if name == "SIGINT":
        process.send_signal(number)
        assert "Finishing this point" in process.stderr.readline()
    process.send_signal(number)
    assert f"halted by {name}" in process.communicate(timeout=60)[1]
    lit, short_m = state()
    assert process.returncode == 128 + number and not lit and short_m > 0.01
    assert (night.stored("campaign").status, night.stored("counts").points) == ("stopped", 1)


def test_the_first_ctrl_c_finishes_the_point(night):
    outcome = night.collect(after={5: lambda: signal.raise_signal(signal.SIGINT)})
    assert (outcome.status, outcome.points, outcome.was_interrupted) == ("stopped", 5, True)


def test_a_ctrl_c_during_a_move_still_stores_that_point(moving, night):
    process, state = moving
    process.send_signal(signal.SIGINT)
    assert "2 points" in process.communicate(timeout=60)[0]
    assert state() == (set(), pytest.approx(0))


def is_lit(address):
    _, host, port, _ = address.split("::")
    with socket.create_connection((host, int(port)), 30) as link, link.makefile() as replies:
        link.sendall(b"OUTP1?\n")
        return replies.readline().strip() == "1"


def test_after_kill_9_the_locks_are_free_and_safe_and_resume_work(vlplab, night):
    Path("rig.toml").write_text(night.rig(campaign=BARE).text)
    with started("simulate", "rig.toml", "--speed", 200, awaited="Serving"):
        address = load_rig(Path("served.toml")).generators["a"].address
        with started(*COLLECT, 40, awaited="1/40 points") as process:
            process.send_signal(signal.SIGSTOP)
            refusal = vlplab.fails("collect", "served.toml", "second", "--db", "other.db")
            assert f"in use by process {process.pid}" in refusal
            assert f"in use by process {process.pid}" in vlplab.fails("safe", "served.toml")
        assert is_lit(address) and night.stored("campaign").status == "running"
        assert set(vlplab.json("safe", "served.toml").values()) == {"safe"}
        assert not is_lit(address)
        assert vlplab.json("resume", "n")["is_simulated"]
    route = vlplab.json(*COLLECT, 40, "--dry-run", "--db", "other.db")["route"]
    assert night.stored("points").sampler_index.tolist() == [row["index"] for row in route]


def test_a_short_soak(tmp_path):
    figures = soak(tmp_path, points=80, kills=2, fault_every=10)
    assert [figure for figure in figures if not figure.is_met] == []
