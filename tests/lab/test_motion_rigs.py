"""Whole campaigns on each kind of positioner."""

import tomllib

import numpy as np
import pytest
import tomlkit

from db import Database
from lab.campaigns import Recipe, collect
from lab.presets import preset_text
from lab.rigfile import parse_rig
from optics.errors import InputError
from optics.pose import normal_of

FLOOR = {"min": [-3, -3, 0], "max": [3, 3, 0]}
PILLAR = {"keep_out": [{"min": [-1, -1, 0], "max": [1, 1, 1]}]}
PAN_TILT = {"driver": "grblhal", "address": "unused", "head": {"pitch_axis": "A", "yaw_axis": "B"}}
ROBOT = {"driver": "nav2", "address": "unused"}


def rig_text(**tables):
    return tomlkit.dumps(tomllib.loads(preset_text("warehouse")) | tables)


def collected(tmp_path, **tables):
    outcome = collect(tmp_path / "lab.db", rig_text(**tables), "a", Recipe(points=5, simulate=True))
    assert (outcome.points, outcome.faults, outcome.is_simulated) == (5, 0, True)
    with Database.open(tmp_path / "lab.db", read_only=True) as database:
        return database.fingerprints("a")


def test_a_robot_and_a_person_visit_the_same_targets_but_the_robot_misses_them(tmp_path_factory):
    workspace = FLOOR | PILLAR | {"clearance_m": 0.3}
    by_robot, by_hand = (
        collected(tmp_path_factory.mktemp("rig"), workspace=workspace, positioner=table).room_xyz_m
        for table in (ROBOT, {"driver": "manual"})
    )
    misses_m = np.linalg.norm(by_robot[:, None] - by_hand, axis=-1).min(axis=1)
    assert ((misses_m > 0.002) & (misses_m < 0.3)).all()


def test_a_pan_tilt_head_covers_roll_and_pitch(tmp_path):
    workspace = FLOOR | {"roll_deg": [10, 20], "pitch_deg": [10, 20]}
    normals = normal_of(collected(tmp_path, workspace=workspace, positioner=PAN_TILT).attitude_deg)
    assert (normals[:, 0] > 0.15).all() and (normals[:, 1] < -0.15).all()


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"positioner": ROBOT, "workspace": FLOOR | PILLAR}, "clearance_m"),
        (
            {"positioner": PAN_TILT, "imu": {"driver": "arduino-text", "address": "x"}},
            "know the yaw",
        ),
    ],
)
def test_rigs_that_would_go_wrong_unseen_are_refused(tables, message):
    with pytest.raises(InputError, match=message):
        parse_rig(rig_text(**tables))
