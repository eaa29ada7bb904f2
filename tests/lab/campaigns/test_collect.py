import itertools
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from calibration.samplers import Target
from drivers.errors import SetupError
from drivers.sim.carriage import Carriage
from lab import campaigns
from optics.errors import InputError
from optics.space import Box

DIRECT = ("--simulate", "--direct")
AM = 'modulation = { kind = "am", rate_hz = 50 }'
SHORT_TRAVEL = "travel_min_mm = [-300, -380, -80]\ntravel_max_mm = [0, 0, 0]"
WALL = {"min": [0.28, 0.0, 0.0], "max": [0.32, 0.4, 0.5]}


def test_collect_stores_a_labelled_campaign_and_reports_rig_time(vlplab, night):
    Path("rig.toml").write_text(night.text)
    result = vlplab.run("collect", "rig.toml", "n", "--points", 20, *DIRECT)
    assert "n (simulated): 20 points in" in result.stdout and "of rig time" in result.stdout
    assert "1/20 points" in result.stderr and "left" in result.stderr
    campaign, points = night.stored("campaign"), night.stored("points")
    assert campaign.is_simulated and campaign.status == "complete"
    assert campaign.rig_text == night.text and "positioner" in campaign.identities
    assert all(led.frequency_hz and led.drive["max_v"] == 1 for led in campaign.leds)
    assert campaign.rig_time_s == pytest.approx(
        night.wired.bench.clock.now() - campaign.created_at_s
    )
    assert sorted(points.sampler_index[points.is_usable]) == list(range(20))
    assert points.raw.attitude_deg is not None and points.commanded_xyz_m is not None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--points", 0], "--points"),
        (["--points", 10**9], "200000"),
        (["--sampler", "active", "--target-p95", "nan"], "--target-p95"),
        (["--sampler", "grid", "--corners"], "--corners"),
        (["--until", "25:00"], "--until"),
        (["--direct"], "needs --simulate"),
        ([*DIRECT, "--waveforms"], "no waveforms"),
    ],
)
def test_bad_options_get_one_message_and_store_nothing(vlplab, night, options, message):
    Path("rig.toml").write_text(night.text)
    simulate = [] if "--direct" in options else DIRECT
    assert message in vlplab.fails("collect", "rig.toml", "n", *options, *simulate)
    assert not night.path.exists()


def test_a_name_is_never_used_twice(night):
    night.collect(3)
    with pytest.raises(InputError, match="already has a campaign"):
        night.collect(5)
    assert night.stored("counts").points == 3


def test_a_dry_run_touches_nothing_and_foretells_the_run(vlplab, night):
    Path("rig.toml").write_text(night.rig("warehouse").text)
    asked = ("collect", "rig.toml", "n", "--points", 150, "--dry-run", "--simulate")
    plan = vlplab.json(*asked)
    assert "MB of disk" in vlplab(*asked)
    assert vlplab.json(*asked, "--waveforms")["disk_bytes"] > 5 * plan["disk_bytes"]
    assert night.wired is None and not night.path.exists()
    outcome = night.collect(150)
    route = [[row[axis] for axis in "xyz"] for row in plan["route"]]
    assert night.stored("fingerprints").room_xyz_m.tolist() == route
    assert plan["rig_time_s"] == pytest.approx(outcome.rig_time_s, rel=0.1)
    assert plan["disk_bytes"] == pytest.approx(night.path.stat().st_size, rel=0.3)


@pytest.mark.parametrize(
    ("preset", "old", "new", "message"),
    [
        ("desk", "# frequency_hz = 6150.0", AM, "AM peaks"),
        ("desk", "speed_m_s", f"{SHORT_TRAVEL}\nspeed_m_s", "cannot reach"),
        ("hybrid", "sync_channel", "# sync_channel", "sync_channel"),
    ],
)
def test_a_dry_run_refuses_what_the_run_would(vlplab, night, preset, old, new, message):
    Path("rig.toml").write_text(night.rig(preset).text.replace(old, new))
    assert message in vlplab.fails("collect", "rig.toml", "n", "--points", 20, "--dry-run")


def test_no_led_is_lit_if_a_later_ones_drive_will_be_refused(night):
    night.text = night.text.replace('name = "north-east"', f'name = "north-east"\n{AM}')
    with pytest.raises(SetupError, match="AM peaks"):
        night.collect(direct=False)
    assert set(night.world.extremes_v.values()) == {(0, 0)}


def test_the_time_left_is_about_right(night):
    night.rig("warehouse").collect(200)
    times_s = night.stored("fingerprints").time_s
    assert night.acknowledged[50].left_s == pytest.approx(times_s[-1] - times_s[50], rel=0.15)


@pytest.mark.parametrize("sampler", ["halton", "grid"])
def test_the_carriage_never_enters_a_keep_out_box(night, monkeypatch, sampler):
    legs, follow = [], Carriage.follow

    def trace(self, time_s, room_xyz_m, attitude_deg):
        legs.extend(itertools.pairwise(room_xyz_m))
        follow(self, time_s, room_xyz_m, attitude_deg)

    monkeypatch.setattr(Carriage, "follow", trace)
    night.rig(workspace={"keep_out": [WALL]}, campaign={"home_every_s": 100.0})
    night.collect(60, sampler=sampler)
    starts, ends = np.transpose(legs, (1, 0, 2))
    assert not Box(**WALL).blocks(starts, ends, 0.0199).any()
    assert ends[-1].tolist() == starts[0].tolist()
    assert np.ptp(night.stored("fingerprints").room_xyz_m[:, 0]) > 0.3


def test_attitudes_are_covered_with_the_imu_beside_the_command(night):
    night.rig("tilt").collect(30)
    points = night.stored("points").usable(None)
    pitch_deg = points.commanded_attitude_deg[:, 1]
    assert pitch_deg.min() < -12 and pitch_deg.max() > 12
    np.testing.assert_allclose(points.raw.attitude_deg[:, 1], pitch_deg, atol=0.2)


def test_until_ends_in_time_with_every_point_checked(night):
    deadline = (datetime.now() + timedelta(hours=1)).replace(microsecond=0)
    outcome = night.rig("warehouse").collect(400, until=deadline.time())
    assert outcome.status == "stopped" and 50 < outcome.points < 400
    assert 0 < deadline.timestamp() - night.wired.bench.clock.now() < 400
    assert night.stored("points").is_reference[-1]
    assert night.resume().points == 400


def test_a_sampler_sees_stored_history_and_can_end_the_campaign(night, monkeypatch):
    seen = []

    class Three:
        def __init__(self, site, recipe):
            self.poses = site.workspace.poses(np.linspace(*site.workspace.bounds, 3))

        def propose(self, history):
            seen.append(count := len(history.fingerprints()))
            assert count == 0 or history.pose == self.poses[count - 1]
            assert history.indices().tolist() == list(range(count))
            assert [target.pose for target in history.planned()] == self.poses[:count]
            if count < 3:
                history.keep(targets := [Target(count, self.poses[count])])
                return targets
            history.note("three will do")
            return []

    monkeypatch.setattr(campaigns, "make_sampler", Three)
    with pytest.raises(ZeroDivisionError):
        night.rig("tilt").collect(after={2: night.crash})
    outcome = night.resume()
    assert (outcome.status, outcome.points) == ("complete", 3)
    assert seen[-2:] == [2, 3] and night.events("sampler") == ["three will do"]
