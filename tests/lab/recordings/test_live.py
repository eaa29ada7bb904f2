import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from db import Database
from estimators.fixes import Fixes
from lab import live, models
from lab.itinerary import Trip
from lab.live_feed import Feed, read_feed
from lab.live_rig import LiveRig
from lab.rigfile import parse_rig
from optics.errors import InputError

DIRECT = "--simulate", "--direct"
LOCATE = "locate", "cal/lambertian"


@pytest.fixture
def trained(vlplab, studio):
    Path("rig.toml").write_text(studio.rig(has_card=True).text)
    vlplab("collect", "rig.toml", "cal", "--points", 40, *DIRECT)
    vlplab("train", "cal", "--method", "lambertian")
    return vlplab


def fixes_of(vlplab, *arguments):
    return list(map(json.loads, vlplab(*LOCATE, *arguments, "--json").splitlines()))


def live_rig(studio, **trip):
    with Database.open("lab.db") as database:
        campaign = database.campaign("cal")
    return LiveRig(
        parse_rig(studio.text), Trip(**{"paths": (), "simulate": True} | trip), campaign, print
    )


def test_without_a_path_the_positioner_is_left_alone(trained, studio):
    fixes = fixes_of(trained, "--rig", "rig.toml", "--simulate", "--count", 5)
    assert len(fixes) == 5 and all(fix["latency_s"] >= 0.02 for fix in fixes)
    assert fixes[0]["origin"] == "simulated" and not studio.wired.simulation.world.lit
    assert "positioner" not in studio.wired.bench.identities
    resting, _ = studio.wired.simulation.stage.carriage.at([fixes[0]["time_s"] - 1, 1e12])
    assert np.allclose(resting, (0.3, 0.3, 0.08))


@pytest.mark.parametrize("way", [["--simulate"], DIRECT])
def test_it_follows_a_path_for_a_duration(trained, studio, way):
    fixes = fixes_of(trained, "--rig", "rig.toml", *way, "--path", "line", "--duration", 4)
    truth, _ = studio.wired.simulation.stage.carriage.at([fix["time_s"] for fix in fixes])
    assert len(fixes) == 100 and np.ptp(truth[:, 0]) > 0.02
    assert np.array([[fix[axis] for axis in "xyz"] for fix in fixes]) == pytest.approx(
        truth, abs=0.03
    )


def test_the_table_and_the_feed_show_a_replay(trained):
    assert read_feed(Path("lab.db")) is None
    trained("record", "rig.toml", "r", "--path", "line", "--samples", 50, *DIRECT)
    title, header, *rows = trained(*LOCATE, "--replay", "r", "--speed", 1e6).splitlines()
    assert "(simulated)" in title and "latency" in header and len(rows) == 50
    feed = read_feed(Path("lab.db"))
    assert (feed["model"], feed["is_running"], feed["count"]) == ("cal/lambertian", False, 50)
    (scores,) = trained.json("evaluate", "cal/lambertian", "--on", "r")
    assert np.mean([fix["error_m"] for fix in feed["fixes"]]) == pytest.approx(scores["mean_m"])
    assert len(fixes_of(trained, "--replay", "r", "--duration", 0.98)) == 25


def test_a_feed_that_cannot_be_written_ends_nothing(tmp_path):
    Feed(tmp_path / "gone" / "lab.db").add("{}")
    Feed(tmp_path / "lab.db").add("{}")
    assert read_feed(tmp_path / "lab.db")["is_running"] and len(list(tmp_path.iterdir())) == 1


def test_a_slow_tracker_steps_through_fresh_readings(trained, studio):
    calls = []

    def step(rss, **inputs):
        calls.append(inputs["gyro_deg_s"])
        studio.wired.bench.clock.sleep(0.1)
        return Fixes(np.zeros((1, 3)), np.zeros(1, dtype=int))

    with Database.open("lab.db") as database:
        model = models.load(database, "cal/lambertian")
    model = replace(model, estimator=SimpleNamespace(step=step, reset=calls.clear))
    fixes = list(live.follow(model, live_rig(studio, samples=30).arrivals()))
    assert len(calls) == len(fixes) == 30 and np.isfinite(calls).all()
    assert max(fix["latency_s"] - fix["compute_s"] for fix in fixes) < 0.3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('name = "south-west"', 'name = "other"', "its LEDs were"),
        ("amplitude_vpp = 1.0", "amplitude_vpp = 0.5", "amplitude_vpp was 1.0, now 0.5"),
        ('name = "south-west"', 'name = "south-west"\nfrequency_hz = 1234.0', "now 1234 Hz"),
        ("capture_s = 0.04", "capture_s = 0.013", "tone was"),
    ],
)
def test_another_rig_is_refused(trained, studio, old, new, message):
    assert old in studio.text
    Path("rig.toml").write_text(studio.text.replace(old, new, 1))
    assert message in trained.fails(*LOCATE, "--rig", "rig.toml", "--simulate", "--count", 1)


def test_a_simulated_model_is_refused_on_real_instruments(trained, studio, monkeypatch):
    monkeypatch.setattr("drivers.instrument.Identity.is_simulated", False)
    with pytest.raises(InputError, match="this rig is real"):
        next(live_rig(studio).arrivals())


def test_range_differences_need_a_known_start(vlplab, studio):
    Path("rig.toml").write_text(studio.rig("hybrid").text)
    vlplab("collect", "rig.toml", "cal", "--points", 30, *DIRECT)
    vlplab("train", "cal", "--method", "gp-tdoa")
    arguments = "locate", "cal/gp-tdoa", "--rig", "rig.toml", "--simulate", "--count", 1
    assert "--standing-at" in vlplab.fails(*arguments)
    fix = json.loads(vlplab(*arguments, "--standing-at", 0, 0, 0.8, "--json"))
    assert np.hypot(fix["x"], fix["y"]) < 0.2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give one of"),
        (["--rig", "rig.toml", "--replay", "r"], "give one of"),
        (["rig.toml", "--count", 3], "--count does not go with FILE"),
        (["--replay", "r", "--path", "z"], "--path does not go with --replay"),
        (["--rig", "rig.toml", "--simulate", "-o", "x.csv"], "--out does not go with --rig"),
    ],
)
def test_options_that_do_not_apply_are_refused(vlplab, arguments, message):
    Path("rig.toml").touch()
    assert message in vlplab.fails(*LOCATE, *arguments)
