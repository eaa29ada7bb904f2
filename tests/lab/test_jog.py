import json
import os
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomlkit

from drivers.errors import LinkError
from lab import jog_console
from lab.jogging import Jog
from lab.presets import preset_text
from lab.rigfile import parse_rig
from lab.wiring import wire

CLAMP = {"min": [0.28, 0.2, 0.0], "max": [0.32, 0.4, 0.2]}


def rig_text(preset="desk", **tables):
    document = tomllib.loads(preset_text(preset, surfaces={"walls": 0, "floor": 0}))
    for name, keys in tables.items():
        document[name] |= keys
    return tomlkit.dumps(document)


def jog(vlplab, typed, text=None):
    Path("rig.toml").write_text(text or rig_text())
    printed = vlplab("jog", "rig.toml", "--simulate", "--json", input=typed)
    return [json.loads(line) for line in printed.splitlines()]


def test_piped_commands_move_the_receiver_and_show_the_light(vlplab):
    typed = "to 0.3 30cm 0.08\r\n\n# a remark\nX+ 25 mm\nstep 2cm\ny-\nto 0.15 0.15\nquit\nx+\n"
    looks = jog(vlplab, typed)[1:]
    places = [(0.3, 0.3, 0.08), (0.325, 0.3, 0.08), (0.325, 0.28, 0.08), (0.15, 0.15, 0.08)]
    assert np.allclose([look["room_xyz_m"] for look in looks], places, atol=1e-5)
    leds, spectrum = looks[-1]["leds"], looks[-1]["spectrum"]
    assert max(leds, key=lambda name: leds[name]["rss_v"]) == "south-west"
    band = int(leds["south-west"]["tone_hz"] // spectrum["band_width_hz"])
    assert spectrum["peaks_v"][band] == pytest.approx(leds["south-west"]["rss_v"], rel=0.2)
    assert looks[-1]["is_simulated"]


def test_a_head_is_aimed_and_the_imu_agrees(vlplab):
    look = jog(vlplab, "aim 0 10 0\npitch+\n", rig_text("tilt"))[-1]
    assert np.allclose([look["attitude_deg"], look["imu_attitude_deg"]], (0, 15, 0), atol=0.2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("to 0.3 0.3", "keep-out box"),
        ("x+ 1", "outside [workspace]"),
        ("x+ nan", "not a number"),
        ("to 0,3 0,3", "not a number"),
        ("pitch+", "cannot tilt"),
        ("G0 X0", "not a command"),
    ],
)
def test_a_bad_line_ends_a_script(vlplab, line, message):
    Path("rig.toml").write_text(rig_text(workspace={"keep_out": [CLAMP]}))
    assert message in vlplab.fails("jog", "rig.toml", "--simulate", input=f"{line}\nx-\n")


def test_moves_and_homing_go_round_a_keep_out(tmp_path):
    rig = parse_rig(rig_text(workspace={"keep_out": [CLAMP]}))
    with wire(rig, simulate=True) as wired, wired.bench.session():
        jogger, clock = Jog(rig, wired.bench, tmp_path / "marks.csv"), wired.bench.clock
        start_s = clock.now()
        for line in ("to 0.4 0.3", "x- 0.2", "home"):
            jogger.obey(line)
        path_m = wired.simulation.stage.carriage.at(np.arange(start_s, clock.now(), 0.05))[0]
    assert path_m[:, 0].min() == pytest.approx(0.2, abs=1e-4)
    assert not rig.workspace.keep_out[0].contains(path_m, 0.015).any()


def test_homing_mends_an_imu_that_was_unplugged(tmp_path):
    with wire(rig := parse_rig(rig_text()), simulate=True) as wired, wired.bench.session():
        jogger = Jog(rig, wired.bench, tmp_path / "marks.csv")
        wired.simulation.faults.arm("imu", "dropped_link")
        with pytest.raises(LinkError):
            jogger.look()
        jogger.obey("home")
        assert np.allclose(jogger.look().imu_attitude_deg, 0, atol=0.2)


def test_marks_lead_to_the_transform(vlplab):
    places = [(0.15, 0.15, 0.05), (0.45, 0.15, 0.11), (0.45, 0.45, 0.05), (0.15, 0.45, 0.11)]
    jog(vlplab, "".join(f"to {x} {y} {z}\nmark {x + 0.02:.2f} {y} {z}\n" for x, y, z in places))
    assert np.allclose(vlplab.json("fit-transform", "marks.csv")["origin_m"], (0.51, 0.49, 0.12))


def test_marks_never_spoil_another_file(vlplab):
    Path("rig.toml").write_text(text := rig_text())
    arguments = "jog", "rig.toml", "--simulate", "--marks", "rig.toml"
    assert "did not write it" in vlplab.fails(*arguments, input="mark 0 0 0\n")
    assert Path("rig.toml").read_text() == text


@pytest.mark.skipif(sys.platform == "win32", reason="a pipe stands in for the keyboard")
def test_the_live_view_refreshes_and_outlives_mistakes_and_faults(tmp_path, monkeypatch, capsys):
    rig, (reading_end, writing_end) = parse_rig(rig_text()), os.pipe()
    lines, is_typed = (
        iter(["", "fly\n", "x-\n", "home\n", "to .2 .2\n", "q\n"]),
        jog_console._is_typed,
    )

    def type_next(_):
        os.write(writing_end, next(lines).encode())
        return is_typed(0)

    monkeypatch.setattr(jog_console, "_is_typed", type_next)
    with (
        os.fdopen(reading_end) as keyboard,
        wire(rig, simulate=True) as wired,
        wired.bench.session(),
    ):
        monkeypatch.setattr("sys.stdin", keyboard)
        wired.simulation.faults.arm("positioner", "alarm")
        jog_console.run_live(Jog(rig, wired.bench, tmp_path), [led.name for led in rig.leds])
    os.close(writing_end)
    shown = capsys.readouterr().out
    assert shown.partition("'fly' is not a command")[0].count("south-west") == 3
    assert "x 0.200, y 0.200" in shown.partition("limit switch")[2]
