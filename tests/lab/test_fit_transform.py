from pathlib import Path

import numpy as np
import pytest

from drivers.positioners.kinematics import GantrySettings, Kinematics
from lab.presets import preset_text
from lab.rigfile import load_rig

HEADER = "machine_x,machine_y,machine_z,x,y,z"
MACHINE_MM = np.random.default_rng(0).uniform((-400, -400, -100), 0, (8, 3))
TRUTH = {"origin_m": (1.0, 2.0, 0.3), "rotation_deg": (0.5, -0.3, 30.0)}


def room_of(machine_mm, **keys):
    return Kinematics(GantrySettings(driver="grbl", address="", **keys)).place(machine_mm)[0]


def write(machine_mm, room_xyz_m, header=HEADER):
    np.savetxt(
        "marks.csv", np.hstack([machine_mm, room_xyz_m]), "%.5f", ",", header=header, comments=""
    )


@pytest.mark.parametrize("scale", [(1, 1, 1), (1, -1, 1), (1, 1, -1), (1.02, 0.99, -1.01)])
def test_the_fit_goes_into_the_rig_file_and_maps_other_points(vlplab, scale):
    write(MACHINE_MM, room_of(MACHINE_MM, **TRUTH, scale=scale))
    Path("rig.toml").write_text(preset_text("desk"))
    flags = ["--scale"] * (np.abs(scale) != 1).any().item()
    assert vlplab.json("fit-transform", "marks.csv", "--update", "rig.toml", *flags)["max_m"] < 2e-5
    others_mm = MACHINE_MM[::-1, ::-1]
    fitted_m = Kinematics(load_rig(Path("rig.toml")).positioner).place(others_mm)[0]
    assert np.allclose(fitted_m, room_of(others_mm, **TRUTH, scale=scale), atol=1e-4)
    assert "# the hidden truth" in Path("rig.toml").read_text()


@pytest.mark.parametrize("scale", [(1, 1, 1), (1, -1, 1)])
def test_marks_at_one_height_keep_z_up(vlplab, scale):
    flat_mm = MACHINE_MM * (1, 1, 0)
    write(flat_mm, room_of(flat_mm, **TRUTH, scale=scale))
    fit = vlplab.json("fit-transform", "marks.csv")
    assert fit["scale"] == list(scale)
    assert np.allclose(fit["rotation_deg"], TRUTH["rotation_deg"], atol=0.01)


def test_units_come_from_the_headers(vlplab):
    header = "Machine X (cm),Machine Y (cm),Machine Z (cm),X (mm),Y (mm),Z (mm)"
    write(MACHINE_MM / 10, 1000 * room_of(MACHINE_MM, **TRUTH), header)
    assert "origin_m = [1.0, 2.0, 0.3]" in vlplab("fit-transform", "marks.csv")


def test_a_mismeasured_mark_is_named_and_nothing_is_updated(vlplab):
    room_xyz_m = room_of(MACHINE_MM, **TRUTH)
    room_xyz_m[4, 0] += 0.03
    write(MACHINE_MM, room_xyz_m)
    Path("rig.toml").write_text(text := preset_text("desk"))
    result = vlplab.run("fit-transform", "marks.csv", "--update", "rig.toml")
    assert result.exit_code and "line 6 is" in result.stderr
    assert "RMS" in result.stdout and "origin_m" not in result.stdout
    assert Path("rig.toml").read_text() == text


@pytest.mark.parametrize(
    ("machine_mm", "unit", "message"),
    [
        (MACHINE_MM[:2], 1, "3 different points"),
        (MACHINE_MM * (1, 0.001, 0), 1, "on one line"),
        (MACHINE_MM * (1, 0, 1), 1, "steep plane"),
        (MACHINE_MM, 100, "100 times the machine's"),
    ],
)
def test_marks_that_cannot_fix_the_transform_are_refused(vlplab, machine_mm, unit, message):
    write(machine_mm, unit * room_of(machine_mm, **TRUTH))
    assert message in vlplab.fails("fit-transform", "marks.csv")
