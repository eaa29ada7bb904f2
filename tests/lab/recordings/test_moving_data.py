from pathlib import Path

import numpy as np
import pytest

from lab.direct import read_room
from lab.direct_paths import read_paths
from lab.presets import load_preset
from optics.errors import InputError
from optics.pose import rotation_matrix, wrap_deg


@pytest.fixture(scope="module")
def rig():
    return load_preset("agv")


def driven(rig, tmp_path, text):
    (tmp_path / "way.csv").write_text(text)
    rows, names = read_paths(rig, ["way.csv"], is_noisy=False, folder=tmp_path)
    assert names == ["way"]
    return rows


def test_an_exact_imu_and_the_light_agree_with_the_poses(rig):
    rows, _ = read_paths(rig, ["composite"], is_noisy=False)
    turned = rotation_matrix(rows.reference_attitude_deg)
    spin = turned.transpose(0, 2, 1) @ np.gradient(turned, 0.02, axis=0)
    assert np.degrees(spin[1:-1, [2, 0, 1], [1, 2, 0]]) == pytest.approx(
        rows.gyro_deg_s[1:-1], abs=1
    )
    force = np.einsum("nij,nj->ni", turned, rows.accel_m_s2)[1:-1] - (0, 0, 9.80665)
    assert np.diff(rows.room_xyz_m, 2, axis=0) / 0.02**2 == pytest.approx(force, abs=0.03)
    still = read_room(rig, rows.room_xyz_m, rows.reference_attitude_deg, is_noisy=False)
    assert np.allclose(rows.rss, still.rss)


def test_the_imus_yaw_drifts_and_its_tilt_does_not(rig):
    rows, names = read_paths(rig, ["random"], samples=20_000)
    error = wrap_deg(rows.attitude_deg - rows.reference_attitude_deg)
    assert len(rows) == 20_000 and rows.sequence[-1] == len(names) - 1
    assert (np.diff(rows.time_s) > 0).all()
    assert error[:, :2].std(axis=0) == pytest.approx(0.2, abs=0.06) and error[:, 2].std() > 0.5


def test_waypoints_are_visited_with_their_speeds_pauses_and_angles(rig, tmp_path):
    text = "x (cm),y (cm),speed,pause,yaw\n0,0,,,170\n200,0,0.2,2,-170\n200,200,0.8,,-170\n"
    rows = driven(rig, tmp_path, text)
    speed = np.abs(np.diff(rows.room_xyz_m, axis=0)) / 0.02
    assert speed.max(axis=0) == pytest.approx((0.2, 0.8, 0), abs=0.005)
    is_at_corner = np.linalg.norm(rows.room_xyz_m - (2, 0, 0.75), axis=1) < 1e-4
    assert 2 <= 0.02 * is_at_corner.sum() < 3.2
    assert np.abs(rows.reference_attitude_deg[:, 2]).min() == pytest.approx(170, abs=0.1)


def test_times_set_the_pace(rig, tmp_path):
    rows = driven(rig, tmp_path, "t,x,y,z\n0,0,0,0\n10,1,0,0\n15,1,0,0\n20,1,0,1\n")
    assert 20 < np.ptp(rows.time_s) < 20 + 2 * 2  # Each start and stop costs a little.


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n0,0\n", "2 to 10,000"),
        ("x,y\n0,0\n9,0\n", "line 3: this waypoint is outside"),
        ("x,y\n0,0\n0,0\n", "all in one place"),
        ("x,y,speed\n0,0,1\n1,0,5\n", "line 3: the speed"),
        ("x,y,speed\n0,0,1\n1,0,1e-9\n", "12 hours"),
        ("x,y,pause\n0,0,-1\n1,0,0\n", "negative"),
        ("x,y,time\n0,0,1\n1,0,1\n", "later"),
        ("x,y,pitch\n0,0,0\n1,0,0\n", "pitch must stay"),
    ],
)
def test_bad_waypoints_are_refused(rig, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        driven(rig, tmp_path, text)


def test_a_study_trains_and_tests_on_paths(vlplab):
    text = 'preset = "agv"\nmethods = "w3nn"\nseeds = 1\nsizes = [500]\ntrain.paths = "random"\n'
    Path("s.toml").write_text(text + 'tests.line.paths = "line"\n')
    (result,) = vlplab.json("study", "s.toml", "--workers", 1)
    assert (result["training_points"], result["test"], result["is_test"]) == (500, "line", True)
    Path("t.toml").write_text(text + 'tests.line = { paths = "line", points = 5 }\n')
    assert "points describes still poses" in vlplab.fails("study", "t.toml")
    Path("t.toml").write_text(text + 'tests.line.paths = "lien"\n')
    assert "lien is neither" in vlplab.fails("study", "t.toml")
