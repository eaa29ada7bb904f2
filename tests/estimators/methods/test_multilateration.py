import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares

from estimators.multilateration import Multilateration, distances_m
from estimators.readings import MissingInputError

CEILING = np.array([[0, 0, 5], [-2, -2, 5], [-2, 2, 5], [2, -2, 5], [2, 2, 5.0]])


@given(
    seed=st.integers(0, 1000),
    height_m=st.sampled_from([0.0, 3.5]),
    hanging_m=st.sampled_from([0.0, 0.001, 0.05, 1.0]),
    slope=st.sampled_from([0.0, 0.1]),
    origin_m=st.sampled_from([0.0, 5e5]),
)
def test_true_distances_give_half_a_millimetre(seed, height_m, hanging_m, slope, origin_m):
    rng = np.random.default_rng(seed)
    leds = CEILING - rng.uniform(0, [0.5, 0.5, hanging_m], CEILING.shape) + origin_m
    xyz = rng.uniform([-4, -4, 0], [4, 4, height_m], (200, 3))
    xyz[:, 2] += slope * xyz[:, 0]
    xyz += origin_m
    found = Multilateration.of(leds, xyz).solve(distances_m(xyz, leds))
    assert np.linalg.norm(found - xyz, axis=1).max() < 5e-4


def test_noisy_distances_give_scipys_least_squares_answer():
    rng = np.random.default_rng(0)
    xyz = rng.uniform([-4, -4, 0], [4, 4, 3], (20, 3))
    noisy_m = distances_m(xyz, CEILING) + rng.normal(0, 0.05, (20, 5))
    solved = Multilateration.of(CEILING, xyz).solve(noisy_m)
    for found, start, row in zip(solved, xyz, noisy_m, strict=True):
        peer = least_squares(lambda p, d: distances_m(p[None], CEILING)[0] - d, start, args=(row,))
        assert found == pytest.approx(peer.x, abs=5e-4)


def test_impossible_distances_stay_finite_and_under_the_leds():
    rng = np.random.default_rng(0)
    solver = Multilateration.of(CEILING, rng.uniform([-4, -4, 0], [4, 4, 3], (20, 3)))
    found = solver.solve(np.vstack([np.zeros(5), np.exp(rng.uniform(-10, 10, (200, 5)))]))
    assert np.isfinite(found).all()
    assert (found[:, 2] <= 5 + 1e-9).all()


def test_leds_in_a_line_cannot_fix_a_volume_and_are_ambiguous_over_a_floor():
    leds = np.array([[-1, 0, 3], [0, 0, 3], [1, 0, 3.0]])
    xyz = np.random.default_rng(0).uniform(-1, 1, (20, 3))
    with pytest.raises(MissingInputError, match="not all in one line"):
        Multilateration.of(leds, xyz)
    assert Multilateration.of(leds, xyz * [1, 1, 0]).is_ambiguous
