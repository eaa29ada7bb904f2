import numpy as np
import pytest
from scipy import stats

from calibration.paths import SHAPES, Course, Vehicle, plan
from calibration.paths.course import waypoints_at
from calibration.workspace import Workspace
from drivers.errors import SetupError
from drivers.positioners.role import PositionerSettings
from lab.paths import vehicle_of
from lab.presets import PRESETS, load_preset
from optics.pose import wrap_deg


def planned(path, vehicle, seed=0):
    return plan(path, vehicle, np.random.default_rng(seed))


def gantry(**workspace):
    settings = PositionerSettings(driver="grbl", address="x", speed_m_s=1, acceleration_m_s2=1)
    return Vehicle.of(Workspace(**{"min": (0, 0, 0), "max": (4, 3, 0)} | workspace), settings)


@pytest.fixture(scope="module")
def agv():
    return vehicle_of(load_preset("agv"), is_simulated=True)


@pytest.mark.parametrize("preset", PRESETS)
def test_every_path_is_within_every_presets_limits(preset):
    vehicle = vehicle_of(load_preset(preset), is_simulated=True)
    for seed, name in enumerate([*SHAPES, *["random"] * 5]):
        path = planned(name, vehicle, seed)
        time_s = np.linspace(0, path.duration_s, 4 * len(path.time_s))
        rates, changes = path.curve(time_s, 1), path.curve(time_s, 2)
        assert vehicle.workspace.is_free(path.poses[:, :3]).all()
        assert (path.poses[:, 3:] >= vehicle.angle_limits_deg[0]).all()
        assert (path.poses[:, 3:] <= vehicle.angle_limits_deg[1]).all()
        assert np.linalg.norm(rates[:, :3], axis=1).max() <= vehicle.speed_m_s
        assert np.linalg.norm(changes[:, :3], axis=1).max() <= vehicle.acceleration_m_s2 + 1e-9
        assert np.abs(rates[:, 3:]).max() <= 1.05 * vehicle.turn_deg_s
        assert np.allclose(path.poses[[0, -1], :3], path.poses[[1, -2], :3], atol=1e-5)


def test_a_circle_is_round_in_an_oblong_workspace():
    radii = np.linalg.norm(planned("circle", gantry()).poses[:, :2] - (2, 1.5), axis=1)
    assert radii == pytest.approx(0.9, abs=0.003)


def test_the_accelerated_line_has_the_papers_figures(agv):
    path = planned("accelerated-line", agv)
    speed, change = (np.linalg.norm(path.curve(path.time_s, n)[:, :3], axis=1) for n in (1, 2))
    assert (speed.max(), change.max()) == pytest.approx((1.0, 0.3), abs=0.01)


def test_random_paths_cover_the_workspace_with_the_papers_sway(agv):
    paths = [planned("random", agv, seed) for seed in range(40)]
    poses = np.vstack([path.poses for path in paths])
    velocity = np.vstack([path.curve(path.time_s, 1)[:, :2] for path in paths])
    counts, _ = np.histogramdd(poses[:, :3], (5, 5, 2), agv.workspace.bounds[:, :3].T)
    assert counts.min() > 0.1 * counts.mean()
    is_moving = np.hypot(*velocity.T) > 0.2
    poses[:, 5] = wrap_deg(poses[:, 5] - np.degrees(np.arctan2(velocity[:, 1], velocity[:, 0])))
    sway = poses[is_moving, 3:]
    assert sway.mean(axis=0) == pytest.approx((-0.84, -40.78, 0), abs=0.25)
    assert sway.std(axis=0) == pytest.approx((2.21, 2.39, 3.67), rel=0.12)
    assert (stats.kurtosis(sway) > 1).all()


def test_a_real_rig_is_not_driven_by_the_simulators_table():
    rig = load_preset("agv", sway={"mean_deg": [5, -35, 90]})
    assert vehicle_of(rig, is_simulated=False).mean_deg.tolist() == [-1, -41, 0]


def test_the_seed_decides_a_path(agv):
    first, again, other = (planned("random", agv, seed).poses for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.allclose(first[0], other[0])


@pytest.mark.parametrize("height", [0, 1])
def test_paths_keep_clear_of_boxes(height):
    boxes = [{"min": (1.7, 1.2, 0), "max": (2.3, 1.8, 1)}, {"min": (2.7, 0, 0), "max": (3, 1.6, 1)}]
    vehicle = gantry(max=(4, 3, height), keep_out=boxes)
    for seed, name in enumerate([*SHAPES, *["random"] * 5]):
        path = planned(name, vehicle, seed)
        xyz = path.poses[:, :3]
        assert path.length_m > 1
        assert not any(b.blocks(xyz[:-1], xyz[1:], 0.02).any() for b in vehicle.workspace.keep_out)


def test_a_narrow_gap_is_passed_by_stopping_at_its_corners():
    boxes = [{"min": (1, 0, 0), "max": (2, 1.475, 0)}, {"min": (1, 1.525, 0), "max": (2, 3, 0)}]
    vehicle = gantry(keep_out=boxes)
    ends = waypoints_at(np.array([(0.5, 0.5, 0), (3, 2.5, 0)]), 0.5, 0.0)
    xyz = planned(Course("gap", ends, rounding=0.1, is_exact=True), vehicle).poses[:, :3]
    assert vehicle.workspace.is_free(xyz).all() and np.allclose(xyz[-1], (3, 2.5, 0))


@pytest.mark.parametrize("corner", [(0, 0, 0), (4, 0, 0), (0, 0, 1)])
def test_a_workspace_with_no_room_is_refused(corner):
    with pytest.raises(SetupError, match="no room"):
        planned("circle", gantry(max=corner))
