import signal
import subprocess
import sys
from pathlib import Path

import pytest

from drivers.clock import SystemClock
from drivers.generators import GENERATORS
from lab.direct import read_room
from lab.presets import PRESETS, preset_text
from lab.rigfile import load_rig, parse_rig
from lab.serving import serve
from lab.wiring import wire
from optics.pose import Pose


@pytest.mark.parametrize("preset", PRESETS)
def test_the_served_file_points_at_loopback_and_keeps_the_rest(preset):
    with serve(preset_text(preset), speed=20) as served:
        rig, original = parse_rig(served.text), parse_rig(preset_text(preset))
    for table in filter(None, [*rig.generators.values(), rig.daq, rig.imu, rig.positioner]):
        assert "127.0.0.1" in table.address
    assert (rig.leds, rig.simulation.served_speed) == (original.leds, 20)
    assert "# the hidden truth" in served.text


def test_clients_share_the_instruments_and_find_them_as_they_were_left():
    target = Pose((0.4, 0.4, 0.1))
    with serve(preset_text("desk", warm_up=0), speed=100) as served:
        rig, world = parse_rig(served.text), served.simulation.world
        with wire(rig) as wired, wired.bench.session() as identities:
            bench = wired.bench
            assert all(identity.is_simulated for identity in identities.values())
            bench.positioner.home()
            bench.positioner.move_to(target)
            bench.meter.start()
            truth = read_room(rig, target.room_xyz_m, is_noisy=False)
            assert bench.meter.read().rss == pytest.approx(truth.rss[0], rel=0.01)

            other = GENERATORS.build("a", rig.generators["a"], SystemClock(100))
            other.connect()
            assert world.lit == {"south-east", "north-east"}
        other.light(rig.leds[0], 5000.0)
        other.close()
        with served.simulation.server.lock:
            served.simulation.server.pump()
            assert world.lit == {"south-west"}
        stage = served.simulation.stage
        assert stage.carriage.at(stage.clock.now())[0] == pytest.approx(target.room_xyz_m, abs=1e-3)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_stops_the_server_cleanly(vlplab, name):
    vlplab("init", "desk")
    command = [sys.executable, "-m", "lab", "simulate", "rig.toml"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "Serving" in process.stderr.readline()
            assert "127.0.0.1" in load_rig(Path("served.toml")).positioner.address
            process.send_signal(getattr(signal, name))
            assert process.communicate(timeout=30)[1] == "Stopped.\n"
            assert process.returncode == 0
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "rig.toml"], "did not write it"),
        (["--speed", "0"], "must be above 0"),
        (["--speed", "nan"], "must be above 0"),
    ],
)
def test_a_bad_request_writes_nothing(vlplab, arguments, cause):
    vlplab("init", "desk")
    assert cause in vlplab.fails("simulate", "rig.toml", *arguments)
    assert [path.name for path in Path().iterdir()] == ["rig.toml"]
    assert Path("rig.toml").read_text(encoding="utf-8") == preset_text("desk")
