"""Homing that could cross a keep-out box waits for a person's word."""

import math
from pathlib import Path

import pytest
import tomlkit

from calibration.station import Station
from drivers.errors import InstrumentError, SetupError
from lab.campaigns import site_of
from lab.presets import preset_text
from lab.rigfile import parse_rig
from lab.serving import serve
from lab.wiring import wire
from optics.pose import Pose

CLAMP = {"min": [0.28, 0.28, 0.0], "max": [0.32, 0.32, 0.08]}
POST = CLAMP | {"max": [0.32, 0.32, 0.5]}
LEDGE = {"min": [0.28, 0.28, 0.075], "max": [0.32, 0.32, 0.08]}
NEAR, FAR = Pose((0.45, 0.4, 0.05)), Pose((0.15, 0.15, 0.05))


def desk(box, **positioner):
    document = tomlkit.parse(preset_text("desk"))
    document["workspace"]["keep_out"] = [box]
    document["positioner"].update(positioner)
    return tomlkit.dumps(document)


def station_of(rig, wired):
    return Station(wired.bench, site_of(rig), rig.campaign, math.inf)


@pytest.mark.parametrize(
    ("box", "keys", "pose", "is_clear"),
    [
        (CLAMP, {}, FAR, True),
        (CLAMP, {"rotation_deg": [0.2, 0.2, 0.5]}, FAR, True),
        (POST, {}, NEAR, True),
        (POST, {}, FAR, False),
        (LEDGE, {}, Pose((0.3, 0.3, 0.05)), False),
        (CLAMP, {"driver": "marlin"}, NEAR, False),
    ],
)
def test_after_a_fault_it_homes_only_if_no_box_is_in_the_way(box, keys, pose, is_clear):
    rig = parse_rig(desk(box, **keys))
    with wire(rig, simulate=True) as wired, wired.bench.session():
        station = station_of(rig, wired)
        station.home()
        station.go(pose)
        wired.simulation.faults.arm("positioner", "restart")
        with pytest.raises(InstrumentError):
            station.go(Pose((pose.room_xyz_m[0] + 0.01, *pose.room_xyz_m[1:])))
        station.reconnect()
        if is_clear:
            station.home()
            assert station.homed_at_s
        else:
            with pytest.raises(SetupError, match="could cross keep-out box 1"):
                station.home()


def test_a_new_process_homes_past_a_post_only_if_the_last_one_parked(vlplab):
    with serve(desk(POST), speed=200) as served:
        Path("rig.toml").write_text(served.text)
        rig = parse_rig(served.text)

        def visit(parks):
            with wire(rig) as wired, wired.bench.session():
                station = station_of(rig, wired)
                station.home()
                station.go(FAR)
                if parks:
                    station.park()

        vlplab("home", "rig.toml")
        visit(parks=True)
        visit(parks=False)
        assert "vlplab home" in vlplab.fails("collect", "rig.toml", "n", "--points", 3)
        assert set(served.simulation.world.extremes_v.values()) == {(0, 0)}
