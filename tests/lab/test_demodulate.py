import numpy as np
import pytest

from db import Database
from lab.campaigns import Recipe, collect
from lab.presets import preset_text


def gather(keeps_waveforms=True):
    recipe = Recipe(points=12, simulate=True, keeps_waveforms=keeps_waveforms)
    collect("lab.db", preset_text("warehouse", drift_per_hour=0.05), "first", recipe)


def test_stored_waveforms_give_the_same_campaign_again_or_a_faster_rigs(vlplab):
    gather()
    assert vlplab.json("demodulate", "first", "again")["points"] == 12
    vlplab("demodulate", "first", "short", "--capture", 0.06)
    with Database.open("lab.db", read_only=True) as database:
        first, again, short = map(database.fingerprints, ("first", "again", "short"))
        assert database.campaign("again").is_simulated
    assert np.abs((again.rss - first.rss) / first.noise).max() < 0.1
    assert np.array_equal(again.room_xyz_m, first.room_xyz_m)
    assert np.array_equal(again.attitude_deg, first.attitude_deg)
    assert np.median(short.noise / first.noise) == pytest.approx(2**0.5, rel=0.1)

    assert "already has a campaign" in vlplab.fails("demodulate", "first", "again")
    assert "stored 0.12 s" in vlplab.fails("demodulate", "first", "x", "--capture", 1)
    assert "longer --capture" in vlplab.fails("demodulate", "first", "x", "--capture", 0.002)


def test_a_campaign_without_waveforms_says_how_to_keep_them(vlplab):
    gather(keeps_waveforms=False)
    assert "keep_waveforms" in vlplab.fails("demodulate", "first", "again")
