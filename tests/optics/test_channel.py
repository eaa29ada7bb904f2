import numpy as np
import pytest

from optics.bounds import cramer_rao
from optics.channel import Channel, Luminaire, Surfaces
from optics.patterns import Beam
from optics.pose import normal_of
from optics.space import Box

ROOM = Box(min=(0, 0, 0), max=(5, 4, 3))
LED = Luminaire((1.5, 1.0, 3.0))


def test_line_of_sight_follows_lamberts_law():
    channel = Channel([Luminaire((1, 1, 3), 2.0, pattern=Beam(order=3))], ROOM)
    cosine = 3 / 5
    assert channel.irradiance([5, 1, 0]) == pytest.approx([2 * cosine**3 * cosine / 25])
    facing_it = [0, -np.degrees(np.arccos(cosine)), 0]
    assert channel.irradiance([5, 1, 0], facing_it) == pytest.approx([2 * cosine**3 / 25])


def test_a_tilted_led_throws_its_beam_sideways():
    channel = Channel([Luminaire((1, 1, 3), tilt_deg=(0, -45, 0))], ROOM)
    assert channel.irradiance([4, 1, 0]) == pytest.approx([np.sqrt(0.5) / 18])


def test_nothing_is_seen_past_the_field_of_view():
    channel = Channel([Luminaire((1, 1, 3))], ROOM, field_of_view_deg=45)
    inside, outside = channel.irradiance([[3.99, 1, 0], [4.01, 1, 0]])[:, 0]
    assert inside > 0 == outside


def test_an_obstacle_casts_a_shadow_but_can_be_stood_on():
    channel = Channel([LED], ROOM, obstacles=[Box(min=(1, 0.5, 1), max=(2, 1.5, 1.2))])
    beneath, on_top, beside = channel.irradiance([[1.5, 1, 0], [1.5, 1, 1.2], [4, 1, 0]])[:, 0]
    assert beneath == 0
    assert min(on_top, beside) > 0


def test_an_uneven_beam_depends_on_azimuth_by_about_its_unevenness():
    beam = Beam.uneven(np.random.default_rng(0), 0.05, 1.0, 90.0)
    around = beam.intensity(-normal_of([[0, 50, yaw] for yaw in range(0, 360, 10)]))
    assert 0.005 < np.log(around).std() < 0.1
    assert beam.intensity(np.array([0.0, 0.0, -1.0])) == pytest.approx(1)


def test_a_detector_at_an_led_reads_a_finite_level():
    assert np.isfinite(Channel([LED], ROOM, Surfaces(walls=0.5)).irradiance(LED.room_xyz_m)).all()


def one_bounce_by_patches(point, attitude, field_of_view_deg, side=400):
    steps = (np.arange(side) + 0.5) / side
    bare, total = Channel([LED], ROOM), 0.0
    for axis, end, facing in [(0, 0, 90), (0, 5, -90), (1, 0, -90), (1, 4, 90)]:
        patches = np.full((side, side, 3), float(end))
        patches[..., 1 - axis], patches[..., 2] = ROOM.max[1 - axis] * steps[:, None], 3 * steps
        wall = np.roll([0, facing, 0], -axis)
        rays = patches - point
        squared = (rays**2).sum(-1)
        arriving = rays @ normal_of(attitude) / np.sqrt(squared)
        arriving *= arriving >= np.cos(np.radians(field_of_view_deg))
        leaving = -rays @ normal_of(wall) / np.sqrt(squared)
        area = ROOM.max[1 - axis] * 3 / side**2
        lit = bare.irradiance(patches, wall)[..., 0]
        total += (0.7 * lit * leaving * arriving / (np.pi * squared)).sum() * area
    return total


@pytest.mark.parametrize(
    ("point", "attitude", "field_of_view_deg"),
    [
        ((2.5, 2.0, 0.5), (0, 0, 0), 90),
        ((0.05, 1.3, 1.0), (0, 0, 0), 90),
        ((4.9, 3.9, 0.0), (10, 40, 70), 90),
        ((1.0, 0.4, 1.5), (0, -40, 20), 60),
    ],
)
def test_one_bounce_agrees_with_a_sum_over_tiny_patches(point, attitude, field_of_view_deg):
    blocked = Luminaire(LED.room_xyz_m, is_blocked=True)
    channel = Channel([blocked], ROOM, Surfaces(walls=0.7, bounces=1), (), field_of_view_deg)
    exact = one_bounce_by_patches(np.array(point), attitude, field_of_view_deg)
    assert channel.irradiance(point, attitude)[0] == pytest.approx(exact, rel=0.02)


def test_many_bounces_conserve_energy():
    """In a room of one reflectance, the faces absorb all that the LED gives out."""
    grey = Surfaces(walls=0.6, floor=0.6, ceiling=0.6, bounces=20)
    channel, steps, arriving = Channel([LED], ROOM, grey), (np.arange(30) + 0.5) / 30, 0.0
    inward = [(0, 90, 0), (0, -90, 0), (-90, 0, 0), (90, 0, 0), (0, 0, 0), (180, 0, 0)]
    for face, attitude in enumerate(inward):
        axis, grid = face // 2, np.stack(np.meshgrid(steps, steps), -1)
        points = np.insert(grid, axis, face % 2, axis=-1) * ROOM.size_m
        arriving += channel.irradiance(points, attitude).mean() * 60 / ROOM.size_m[axis]
    assert (1 - 0.6) * arriving == pytest.approx(np.pi, rel=0.01)


def test_the_bound_is_the_covariance_of_least_squares_on_a_linear_model():
    slopes = np.random.default_rng(0).standard_normal((6, 3))
    bound = cramer_rao(lambda points, _: points @ slopes.T, np.ones((1, 3)), (0, 0, 0))
    assert bound[0] == pytest.approx(np.linalg.inv(slopes.T @ slopes), rel=1e-4)


@pytest.mark.parametrize(("sigma_deg", "variances"), [(5, [1.25, 1.25, 0]), ((0, 5), [1, 1.25, 0])])
def test_an_uncertain_tilt_that_mimics_a_shift_adds_its_variance(sigma_deg, variances):
    bound = cramer_rao(lambda p, a: p + 0.1 * a, np.ones((1, 3)), (0, 0, 0), sigma_deg, True)
    assert np.diag(bound[0]) == pytest.approx(variances, rel=1e-4)


def test_the_edge_of_a_shadow_is_not_information():
    bound = cramer_rao(lambda p, _: p + 100 * (p > 1.0005), np.ones((1, 3)), (0, 0, 0))
    assert bound[0] == pytest.approx(np.eye(3), abs=1e-4)
