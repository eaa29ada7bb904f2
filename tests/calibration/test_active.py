from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from calibration import designs
from calibration.active.evidence import FEWEST_WITNESSES, Evidence
from calibration.active.rounds import Schedule
from calibration.samplers import History, make_sampler
from db import Database, Fingerprints
from estimators.metrics import errors_m
from lab import models
from lab.campaigns import Recipe, collect, resume, site_of
from lab.direct import read_room
from lab.presets import load_preset, preset_text
from optics.space import Box


class Night:
    """A campaign in memory. Each call has a new sampler, as a resumed run does."""

    def __init__(self, rig, spoil=lambda index, row: row, **recipe):
        self.rig, self.site, self.spoil = rig, site_of(rig), spoil
        self.recipe = Recipe(**{"sampler": "active"} | recipe)
        self.plan, self.notes, self.rows = [], [], {}

    def propose(self):
        history = History(
            set(self.rows),
            self.site.reference,
            lambda: self.measured,
            lambda: np.array(list(self.rows)),
            lambda: list(self.plan),
            self.plan.extend,
            self.notes.append,
        )
        return make_sampler(self.site, self.recipe).propose(history)

    def run(self, at_a_time=None):
        while targets := self.propose():
            for target in targets[:at_a_time]:
                pose = target.pose
                row = read_room(self.rig, pose.room_xyz_m, pose.attitude_deg, seed=target.index)
                self.rows[target.index] = self.spoil(target.index, row)
        return self

    @property
    def measured(self):
        return Fingerprints.joined(list(self.rows.values()))

    @property
    def travel_m(self):
        return np.linalg.norm(np.diff(self.measured.room_xyz_m, axis=0), axis=1).sum()

    def blind_p95_m(self, method):
        leds_m = np.array([led.position for led in self.rig.leds])
        model, _ = models.fit(method, {}, leds_m, self.measured)
        blind = read_room(self.rig, designs.halton(self.rig.workspace, 2000, 99)[:, :3], seed=999)
        return np.percentile(errors_m(models.locate(model, blind), blind.room_xyz_m), 95)


@pytest.fixture(scope="module")
def warehouse():
    return load_preset("warehouse", seed=11)


@pytest.mark.parametrize(("method", "fewer", "more"), [("gp-logd", 130, 175), ("field", 30, 40)])
def test_chosen_points_beat_more_halton_points_in_less_travel(warehouse, method, fewer, more):
    active = Night(warehouse, points=fewer, for_method=method).run()
    halton = Night(warehouse, points=more, sampler="halton").run()
    assert active.blind_p95_m(method) < halton.blind_p95_m(method)
    assert active.travel_m < halton.travel_m


def test_a_slow_positioner_is_sent_less_far(warehouse):
    def travel_m(speed_m_s):
        positioner = warehouse.positioner.model_copy(update={"speed_m_s": speed_m_s})
        campaign = warehouse.campaign.model_copy(update={"settle_s": 5.0})
        rig = warehouse.model_copy(update={"positioner": positioner, "campaign": campaign})
        return Night(rig, points=50).run().travel_m

    assert travel_m(0.01) < travel_m(100.0)


@pytest.mark.parametrize("method", ["field", "gp-logd", "gp-relative", "gp-rss"])
def test_points_keep_to_the_plane_the_tilt_range_and_the_free_space(method):
    rig = load_preset("tilt")
    corner = Box(min=(0.5, 0.5, 0.0), max=(1.2, 1.2, 2.0))
    workspace = rig.workspace.model_copy(update={"keep_out": (corner,)})
    rig = rig.model_copy(update={"workspace": workspace})
    night = Night(rig, points=30, for_method=method).run()
    rows = night.measured
    assert sorted(night.rows) == list(range(30)) and not night.notes
    assert workspace.is_free(rows.room_xyz_m).all()
    roll, pitch, yaw = rows.reference_attitude_deg[15:].T
    assert np.abs(pitch).max() <= 15 < np.ptp(pitch) and not roll.any() and not yaw.any()


def test_stopping_after_every_point_changes_nothing(warehouse):
    unbroken, broken = (Night(warehouse, points=30, seed=3).run(each) for each in (None, 1))
    assert list(broken.rows) == list(unbroken.rows) and broken.plan == unbroken.plan


def test_a_skipped_point_is_offered_again(warehouse):
    night = Night(warehouse, points=24).run()
    del night.rows[3]
    assert [target.index for target in night.propose()] == [3]


def test_a_resumed_campaign_finishes_its_round_though_the_leds_drift(tmp_path):
    text = preset_text("warehouse", drift_per_hour=-0.1)
    recipe = Recipe(sampler="active", points=36, simulate=True, direct=True)

    def cut(progress):
        if progress.done == 27:
            raise RuntimeError("power cut")

    collect(tmp_path / "lab.db", text, "whole", recipe)
    with pytest.raises(RuntimeError, match="power cut"):
        collect(tmp_path / "lab.db", text, "cut", recipe, report=cut)
    assert resume(tmp_path / "lab.db", "cut").status == "complete"
    with Database.open(tmp_path / "lab.db") as database:
        whole, resumed = (database.fingerprints(name).room_xyz_m for name in ("whole", "cut"))
    np.testing.assert_allclose(resumed, whole, atol=0.005)


@pytest.mark.parametrize("method", ["field", "gp-logd"])
def test_a_dead_led_and_lost_readings_do_not_stop_the_choosing(method):
    def lose(index, row):
        return replace(row, rss=np.where(np.arange(5) == index % 11, np.nan, row.rss))

    rig = load_preset("warehouse", leds={"north-east": {"is_blocked": True}})
    night = Night(rig, lose, points=30, for_method=method).run()
    assert len(np.unique(night.measured.room_xyz_m, axis=0)) == 30 and not night.notes


def test_readings_that_no_model_fits_give_even_points_and_say_so(warehouse):
    night = Night(warehouse, lambda _, row: replace(row, rss=0 * row.rss), points=30).run()
    assert len(np.unique(night.measured.room_xyz_m, axis=0)) == 30
    assert "evenly" in night.notes[0] and "no signal" in night.notes[0]


@given(st.integers(1, 2000), st.booleans(), st.sampled_from([None, 0.1]), st.booleans())
def test_rounds_hold_every_index_once(points, has_corners, target_m, is_halton):
    sampler = "halton" if is_halton and target_m else "active"
    recipe = Recipe(sampler=sampler, points=points, has_corners=has_corners, target_p95_m=target_m)
    schedule = Schedule.of(recipe)
    assert [index for each in schedule.rounds for index in each.indices] == list(range(points))
    assert not schedule.rounds[0].chosen
    assert all(0 < len(each.indices) <= 432 for each in schedule.rounds)
    if target_m and points >= FEWEST_WITNESSES + schedule.corners:
        for end in (each.indices[-1] + 1 for each in schedule.rounds):
            assert sum(index < end for index in schedule.judges(end)) >= FEWEST_WITNESSES


@pytest.mark.parametrize(("count", "rank"), [(59, 1), (92, 1), (93, 2), (400, 13)])
def test_the_bound_is_the_tightest_that_errs_one_time_in_twenty(count, rank):
    assert Evidence(np.arange(count, 0, -1.0)).bound_m == count + 1 - rank
    assert binom.cdf(rank - 1, count, 0.05) <= 0.05 < binom.cdf(rank, count, 0.05)


def test_too_few_points_bound_nothing():
    assert Evidence(np.zeros(58)).bound_m == np.inf


@pytest.mark.parametrize("sampler", ["halton", "active"])
def test_a_stop_survives_a_blind_test(warehouse, sampler):
    night = Night(warehouse, sampler=sampler, points=400, for_method="gp-logd", target_p95_m=0.35)
    assert 64 < len(night.run().rows) < 400
    assert night.blind_p95_m("gp-logd") <= 0.35
    assert "not shown" in night.notes[0] and night.notes[-1].endswith("is met")


def test_a_method_that_only_remembers_its_points_does_not_stop(warehouse):
    night = Night(warehouse, sampler="halton", points=100, for_method="1nn", target_p95_m=0.1).run()
    assert len(night.rows) == 100 and "not shown" in night.notes[-1]


def test_the_points_that_judge_sway_no_choice(warehouse):
    def dim(index, row):
        return replace(row, rss=row.rss * (0.5 if index >= 20 else 1.0))

    recipe = {"points": 100, "for_method": "gp-logd", "target_p95_m": 0.001}
    assert Night(warehouse, dim, **recipe).run().plan == Night(warehouse, **recipe).run().plan


def test_a_method_that_lacks_an_input_is_not_judged_and_the_points_are_kept(warehouse):
    night = Night(warehouse, sampler="halton", points=60, for_method="gp-tdoa", target_p95_m=9.0)
    assert len(night.run().rows) == 60 and "range_diff_m" in night.notes[-1]


def test_the_command_stops_at_its_target_and_says_why(vlplab):
    vlplab("init", "desk", "-o", "rig.toml")
    asked = ["rig.toml", "run", "--sampler", "active", "--target-p95", 0.05]
    result = vlplab.run("collect", *asked, "--simulate", "--direct")
    assert result.exit_code == 0 and "64 points" in result.stdout
    assert "the target of 0.05 m is met" in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sampler active --for nothing", "unknown method"),
        ("--sampler active --for w3nn", "use --sampler halton"),
        ("--sampler active --for track", "use --for field"),
        ("--for stfi --target-p95 0.1", "moving receiver"),
        ("--sampler active --points 2001", "at most 2,000"),
        ("--target-p95 0.1 --points 58", "59 or more"),
        ("--sampler grid --target-p95 0.1", "halton or active"),
        ("--for gp-logd", "--sampler active"),
    ],
)
def test_refusals_come_before_anything_is_stored(vlplab, tmp_path, options, message):
    vlplab("init", "desk", "-o", "rig.toml")
    assert message in vlplab.fails("collect", "rig.toml", "run", "--simulate", *options.split())
    assert not (tmp_path / "lab.db").exists()
