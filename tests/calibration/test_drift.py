import numpy as np
import pytest

from calibration.drift import fit_drift
from calibration.levels import Level

HOURS = np.linspace(0, 10, 150)
SIGMA = 0.002


@pytest.mark.parametrize(
    "gain",
    [
        1 - 0.003 * HOURS,
        1 + 0.02 * np.sin(HOURS),
        1 - 0.05 * (HOURS > 6.1),
        0.97 + 0.03 * np.exp(-HOURS),
    ],
    ids=["line", "cycle", "step", "decay"],
)
def test_the_curve_is_closer_to_the_truth_than_the_visits_are(gain):
    truth = np.column_stack([gain, np.ones_like(gain), np.zeros_like(gain)])
    rss = truth + SIGMA * np.random.default_rng(0).standard_normal(truth.shape)
    visits = [
        Level(3600 * hour, row, np.full(3, SIGMA), np.zeros(3, int))
        for hour, row in zip(HOURS, rss, strict=True)
    ]
    fitted = fit_drift(visits, np.zeros(3)).at(3600 * HOURS)
    assert (fitted[0] == 1).all() and np.isfinite(fitted).all()
    assert ((fitted - truth)[:, :2].std(axis=0) < 0.7 * SIGMA).all()
