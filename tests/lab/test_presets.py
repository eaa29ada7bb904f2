import numpy as np
import pytest

import estimators
from lab.direct import position_bound, read_room, room_of
from lab.presets import load_preset


def grid(rig, side):
    """Cover the lowest plane of a workspace."""
    low, high = rig.workspace.min, rig.workspace.max
    x, y = np.meshgrid(*np.linspace(low[:2], high[:2], side).T)
    return np.column_stack([x.ravel(), y.ravel(), np.full(x.size, low[2])])


def errors_m(model, test, **inputs):
    return np.linalg.norm(model.predict(test.rss, **inputs) - test.room_xyz_m, axis=1)


def test_the_warehouse_reads_at_the_papers_50_db():
    rig = load_preset("warehouse")
    floor = read_room(rig, grid(rig, 40), is_noisy=False)
    assert np.median(floor.rss[:, 0]) == pytest.approx(0.006, rel=0.05)
    assert floor.noise.mean() == pytest.approx(1.9e-5, rel=0.04)


def test_the_agv_room_reads_at_50_db():
    rig = load_preset("agv")
    floor = read_room(rig, grid(rig, 20), is_noisy=False)
    inner = floor.rss[:, [5, 6, 9, 10]].mean()
    assert 20 * np.log10(inner / floor.noise.mean()) == pytest.approx(50, abs=0.5)


def test_gp_rss_lands_near_the_hybrid_papers_figure():
    rig = load_preset("hybrid")
    train, points = read_room(rig, grid(rig, 10)), grid(rig, 51)
    tilts_deg = np.random.default_rng(0).standard_normal(points.shape) * [0, 1, 1]
    test = read_room(rig, points, tilts_deg, seed=1)
    model = estimators.make("gp-rss").fit(train.rss, train.room_xyz_m)
    assert np.percentile(errors_m(model, test), 95) == pytest.approx(0.0994, rel=0.1)
    exact = read_room(rig, points, is_noisy=False).range_diff_m
    assert (test.range_diff_m - exact)[:, 1:].std() == pytest.approx(0.01, rel=0.05)


def test_poly3_lands_near_the_tilt_papers_figure():
    rig = load_preset("tilt")
    points = grid(rig, 19)
    tilts_deg = np.repeat([[0, pitch, 0] for pitch in range(-15, 16, 5)], len(points), axis=0)
    train = read_room(rig, np.tile(points, (7, 1)), tilts_deg)
    test = read_room(rig, np.tile(points, (5, 1)), (0, 15, 0), seed=1)
    model = estimators.make("poly3", leds=np.array([led.position for led in rig.leds]))
    model.fit(train.rss, train.room_xyz_m, attitude_deg=train.attitude_deg)
    mean_m = errors_m(model, test, attitude_deg=test.attitude_deg).mean()
    assert mean_m == pytest.approx(0.0117, rel=0.15)


def test_least_squares_on_the_true_room_attains_the_bound():
    from scipy.optimize import least_squares

    rig, point = load_preset("warehouse"), np.array([1.0, -0.5, 1.5])
    room, readings = room_of(rig), read_room(rig, [point] * 150)
    fixes = [
        least_squares(lambda xyz, rss: 1e4 * (room.rss(xyz) - rss), point, args=(rss,)).x
        for rss in readings.rss
    ]
    bound = position_bound(rig, point, tilt_sigma_deg=0)[0]
    assert np.std(fixes, axis=0) == pytest.approx(np.sqrt(np.diag(bound)), rel=0.2)


def test_range_differences_tighten_the_bound_of_a_receiver_of_unknown_tilt():
    rig = load_preset("hybrid")
    without = rig.model_copy(update={"readings": type(rig.readings)()})
    both, rss_alone = (position_bound(r, [3, 3, 0.8], tilt_sigma_deg=5)[0] for r in (rig, without))
    assert np.trace(both) < 0.7 * np.trace(rss_alone)
    assert both[2, 2] == 0
