"""Simulated rooms with walls, and the public data."""

import numpy as np
import pytest
from scipy.stats import qmc

import estimators
from benchmarks import public
from estimators.metrics import score
from lab import models
from lab.direct import read_room
from lab.presets import load_preset

ROUGH = {"tilt_spread_deg": 3.0, "unevenness": 0.1, "survey_error_m": 0.015}


def scores(rig, methods, rows, xyz, attitude=None):
    read, leds = read_room(rig, xyz, attitude), np.array([led.position for led in rig.leds])
    train, test = read.take(slice(rows)), read.take(slice(rows, None))
    fitted = [models.fit(method, {}, leds, train)[0] for method in methods]
    return fitted[0], [score(models.locate(model, test), test.room_xyz_m) for model in fitted]


def test_it_finds_bright_walls_and_a_shadow():
    cabinet = {"min": (0.5, -2, 0), "max": (1.5, 1, 2.5)}
    rig = load_preset("warehouse", seed=11, surfaces={"walls": 0.7}, obstacles=[cabinet], **ROUGH)
    xyz = rig.workspace.min + rig.workspace.size_m * qmc.Halton(3, seed=0).random(500)
    xyz = xyz[~rig.simulation.obstacles[0].contains(xyz)]
    model, (ours, theirs) = scores(rig, ["field", "gp-logd"], 100, xyz)
    assert ours["mean_m"] < 0.25 * theirs["mean_m"]
    assert 0.9 < ours["coverage_95"] < 0.99
    room = model.light_.posterior.physics.enclosure
    np.testing.assert_allclose(room.box_m[:, :2], [[-4, -4], [4, 4]], atol=0.05)
    np.testing.assert_allclose(room.reflectance[:4], 0.7, atol=0.05)


def test_wall_light_follows_a_tilted_receiver():
    rig, unit = load_preset("tilt", surfaces={"walls": 0.7}), qmc.Halton(5, seed=0).random(320)
    xyz = unit[:, :3] * [2.6, 2.6, 0] + [0.2, 0.2, 1]
    attitude = np.column_stack([40 * unit[:, 3:] - 20, np.zeros(len(unit))])
    _, (ours,) = scores(rig, ["field"], 120, xyz, attitude)
    assert ours["median_m"] < 0.02


def test_fifty_warehouse_rows(shared):
    data = public.warehouse()
    model = estimators.make("field", leds=data.leds).fit(data.rss[:50], data.room_xyz_m[:50])
    errors_m = data.errors_m(model, public.WAREHOUSE_50_DB, draws=3)
    assert errors_m.mean() < 0.0185
    assert np.quantile(errors_m, 0.95) < 0.05


def test_twenty_five_massey_points(shared):
    data, rows = public.massey(), public.massey_spread_rows(25)[0]
    model = estimators.make("field", leds=data.leds).fit(data.rss[rows], data.room_xyz_m[rows])
    assert data.errors_m(model).mean() == pytest.approx(0.10, abs=0.015)
