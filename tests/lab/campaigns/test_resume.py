from pathlib import Path

import pytest

from calibration.locks import BusyError
from db import Database
from drivers.errors import SetupError
from lab import campaigns
from optics.errors import InputError


@pytest.fixture
def broken(night):
    with pytest.raises(ZeroDivisionError):
        night.collect(after={13: night.crash}, seed=5)
    return night


def test_resuming_ends_with_the_points_of_an_unbroken_run(broken, tmp_path):
    with pytest.raises(ZeroDivisionError):
        broken.resume(after={29: broken.crash})
    outcome = broken.resume()
    resumed = broken.stored("fingerprints")
    assert (outcome.status, outcome.is_simulated) == ("complete", True)
    assert (resumed.time_s[1:] > resumed.time_s[:-1]).all()
    assert outcome.rig_time_s > resumed.time_s[-1] - resumed.time_s[0]
    broken.path = tmp_path / "unbroken.db"
    broken.collect(seed=5)
    assert resumed.room_xyz_m.tolist() == broken.stored("fingerprints").room_xyz_m.tolist()


def test_new_addresses_are_accepted_and_remembered(vlplab, broken):
    Path("moved.toml").write_text(broken.text.replace("generator-a.invalid", "elsewhere.invalid"))
    assert vlplab.json("resume", "n", "--rig", "moved.toml")["points"] == 40
    assert "elsewhere" in broken.stored("campaign").rig_text
    assert "already complete" in vlplab("resume", "n")


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ("[0.15, 0.15, 0.5]", "[0.15, 0.16, 0.5]", r"leds\[1\].position"),
        ("amplitude_vpp = 1.0", "amplitude_vpp = 0.5", "amplitude_vpp was 1.0, now 0.5"),
        ("[0.48, 0.48, 0.11]", "[0.48, 0.47, 0.11]", "workspace.max"),
        ("[0.49, 0.49, 0.12]", "[0.49, 0.5, 0.12]", "origin_m"),
        ("keysight-33500", "siglent-sdg", "generators.a.driver"),
        ("capture_s = 0.12", "capture_s = 0.24", "daq.capture_s"),
    ],
)
def test_a_changed_rig_is_refused_untouched(broken, old, new, key):
    before = broken.stored("campaign")
    with pytest.raises(InputError, match=key):
        broken.resume(text=broken.text.replace(old, new))
    assert broken.stored("campaign") == before


def test_another_instrument_at_the_same_address_is_refused(broken):
    with Database.open(broken.path) as database:
        identities = database.campaign("n").identities | {"imu": "serial number 7"}
        database.writer("n").update(identities=identities)
    with pytest.raises(SetupError, match="began with 'serial number 7'"):
        broken.resume()
    assert broken.stored("counts").points == 13


def test_a_running_campaign_cannot_be_resumed(night):
    with pytest.raises(BusyError, match="campaign 'n' is in use by process"):
        night.collect(after={2: lambda: campaigns.resume(night.path, "n")})


def test_only_collected_campaigns_resume(vlplab):
    Path("rows.csv").write_text("x,y,z,rss_a\n0,0,0,1.5\n1,0,0,2.5\n")
    vlplab("import", "rows.csv", "theirs")
    assert "not made by `collect`" in vlplab.fails("resume", "theirs")
    assert "stored: theirs" in vlplab.fails("resume", "mine")
