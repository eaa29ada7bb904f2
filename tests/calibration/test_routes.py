import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from calibration import designs
from calibration.campaign_settings import Recipe
from calibration.detours import Detours
from calibration.samplers import RoutedSampler
from calibration.tours import short_tour
from calibration.workspace import Workspace
from drivers.errors import SetupError
from lab.campaigns import site_of
from lab.presets import load_preset
from optics.errors import InputError
from optics.pose import Pose

PLANE = Workspace(min=(0, 0, 1), max=(4, 2, 1))
VOLUME = Workspace(min=(0, 0, 0), max=(2, 2, 2))
BOXES = [{"min": (1, 0, 0), "max": (1.2, 1.5, 2)}, {"min": (0, 1.6, 0), "max": (0.5, 2, 1.5)}]


def changed(workspace, **keys):
    return Workspace.model_validate(workspace.model_dump() | keys)


def length_m(room_xyz_m):
    return np.linalg.norm(np.diff(room_xyz_m, axis=0), axis=1).sum()


@pytest.mark.parametrize("design", [designs.halton, designs.grid])
@given(st.integers(1, 300), st.sampled_from([PLANE, VOLUME]), st.booleans())
def test_a_design_has_as_many_distinct_free_points_as_asked(design, count, space, has_boxes):
    space = changed(space, keep_out=BOXES * has_boxes)
    rows = design(space, count)
    assert len(np.unique(rows, axis=0)) == len(rows) == count
    assert space.is_free(rows[:, :3]).all()


def test_halton_follows_its_seed_and_can_start_with_the_corners():
    assert (designs.halton(VOLUME, 20, 1) == designs.halton(VOLUME, 500, 1)[:20]).all()
    assert (designs.halton(VOLUME, 20, 1) != designs.halton(VOLUME, 20, 2)).any()
    corners = designs.halton(PLANE, 10, has_corners=True)[:4, :2]
    assert corners.tolist() == [[0, 0], [0, 2], [4, 0], [4, 2]]


@pytest.mark.parametrize(
    ("space", "count", "shape"), [(PLANE, 32, [8, 4, 1]), (VOLUME, 125, [5, 5, 5])]
)
def test_a_grid_is_complete_and_runs_from_edge_to_edge(space, count, shape):
    nodes = designs.grid(space, count)[:, :3]
    assert [len(set(axis)) for axis in nodes.T] == shape
    assert (np.ptp(nodes, axis=0) == space.size_m).all()


@pytest.mark.parametrize("design", [designs.halton, designs.grid])
def test_attitudes_fill_their_ranges_whatever_the_position(design):
    rows = design(changed(PLANE, roll_deg=(-10, 10), yaw_deg=(0, 90)), 200)
    assert np.ptp(rows[:, 3:], axis=0) == pytest.approx([20, 0, 90], rel=0.05)
    assert np.abs(np.corrcoef(rows[:, [0, 1, 3, 5]].T) - np.eye(4)).max() < 0.2


@pytest.mark.parametrize("design", [designs.halton, designs.grid])
def test_a_workspace_with_no_room_is_refused(design):
    with pytest.raises(InputError, match="almost none"):
        design(changed(PLANE, keep_out=[{"min": PLANE.min, "max": PLANE.max}]), 10)


@given(st.integers(0, 60), st.integers(0, 99))
def test_a_tour_visits_each_point_once_even_if_some_coincide(count, seed):
    points = np.random.default_rng(seed).integers(0, 4, (count, 3)).astype(float)
    assert sorted(short_tour(np.zeros(3), points)) == list(range(count))


@pytest.mark.parametrize("preset", ["warehouse", "desk", "tilt"])
def test_passes_cut_travel_fourfold_and_half_of_them_covers_the_room(preset):
    site = site_of(load_preset(preset))
    route = RoutedSampler(site, Recipe(points=400)).route
    routed = np.array([target.pose.room_xyz_m for target in route])
    raw = designs.halton(site.workspace, 400)[:, :3]
    assert 4 * length_m(routed) < length_m(raw)
    widest_gap_m = [KDTree(half).query(raw)[0].max() for half in (routed[:200], raw[:200])]
    assert widest_gap_m[0] <= widest_gap_m[1]


@pytest.mark.parametrize("space", [PLANE, VOLUME])
def test_detours_keep_their_clearance(space):
    space = changed(space, keep_out=BOXES)
    targets = space.poses(designs.halton(space, 60, has_corners=True))
    legs = Detours(space).route(targets[0].room_xyz_m, targets)
    assert len(legs) > len(targets) and space.contains([leg.room_xyz_m for leg in legs]).all()
    for box, (start, end) in itertools.product(space.keep_out, itertools.pairwise(legs)):
        assert not box.blocks(start.room_xyz_m, end.room_xyz_m, 0.999 * space.clearance_m)


def test_a_wall_across_the_workspace_is_refused():
    space = changed(PLANE, keep_out=[{"min": (1, 0, 0), "max": (1.2, 2, 2)}])
    with pytest.raises(SetupError, match="no way"):
        Detours(space).path((0, 0, 1), Pose((4, 2, 1)))
