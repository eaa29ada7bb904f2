import numpy as np
import pytest
from scipy.spatial.distance import cdist

import estimators
from estimators import storage
from estimators.fixes import FixFlag
from estimators.metrics import errors_m, score


@pytest.fixture(scope="module")
def building():
    """Levels in dBm from 60 transmitters on three floors, mostly unheard, and their positions."""
    rng = np.random.default_rng(0)
    xyz, sources = (rng.uniform(0, [90, 30, 3], (count, 3)) for count in (450, 60))
    xyz[:, 2], sources[:, 2] = 3.5 * np.floor(xyz[:, 2]), 3.5 * np.floor(sources[:, 2])
    dbm = -45 - 30 * np.log10(cdist(xyz, sources) + 1) - 3 * np.abs(xyz[:, 2:] - sources[:, 2])
    dbm += rng.normal(0, 3, dbm.shape) + rng.normal(0, 2, (len(xyz), 1))
    return np.where(dbm < -90, np.nan, dbm), xyz, sources


@pytest.fixture(scope="module")
def mapped(building):
    return estimators.make("field").fit(building[0][:300], building[1][:300])


def test_the_map_beats_neighbours_and_names_a_floor(building, mapped):
    dbm, xyz, _ = building
    assert np.isnan(dbm).mean() > 0.7
    fixes = mapped.locate(dbm[300:])
    neighbours = estimators.make("w3nn").fit(dbm[:300], xyz[:300]).locate(dbm[300:])
    assert errors_m(fixes, xyz[300:]).mean() < 0.8 * errors_m(neighbours, xyz[300:]).mean()
    assert np.mean(fixes.position[:, 2] == xyz[300:, 2]) > 0.95
    assert score(fixes, xyz[300:])["coverage_95"] > 0.85


def test_decibels_use_the_map_even_with_positions_and_it_is_stored(building, mapped):
    dbm, xyz, sources = building
    model = estimators.make("field", leds=sources).fit(dbm[:300], xyz[:300])
    loaded = storage.load(*storage.dump("field", model))
    np.testing.assert_allclose(loaded.predict(dbm[300:310]), mapped.predict(dbm[300:310]))


def test_silence_and_nonsense_are_flagged(mapped):
    flags = mapped.locate([[np.nan] * 60, np.resize([-50.0, -89.0], 60)]).flags
    assert flags[0] & FixFlag.TOO_FEW_LEDS
    assert flags[1] & FixFlag.NO_FIT


def test_light_without_led_positions_is_located_finely(hall, unseen):
    xyz = hall.points(200)
    fixes = estimators.make("field").fit(hall.read(xyz), xyz).locate(unseen[0])
    assert errors_m(fixes, unseen[1]).mean() < 0.04
