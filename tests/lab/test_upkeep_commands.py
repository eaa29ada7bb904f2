from pathlib import Path

import pandas as pd
import pytest

from lab.presets import preset_text


def test_survey_prints_each_led_and_what_is_left_open(collected):
    result = collected.json("survey", "train")
    assert [led["name"] for led in result["leds"]][:2] == ["centre", "south-west"]
    for led in result["leds"]:
        assert led["position_m"] == pytest.approx(led["listed_m"], abs=0.02)
        assert 0 < min(led["position_sigma_m"]) < 0.02
    assert not any("height" in statement for statement in result["undetermined"])
    assert "60 simulated points" in collected("survey", "train")


def test_survey_says_that_a_plane_does_not_show_height(vlplab):
    vlplab("init", "hybrid", "-o", "rig.toml")
    vlplab("collect", "rig.toml", "flat", "--points", 25, "--simulate", "--direct")
    assert "height: the points lie in a single plane" in vlplab("survey", "flat")


def test_recalibrate_measures_names_the_leds_and_restores_the_error(collected):
    leds = {"centre": {"transmission": 0.85}, "north-east": {"offset_m": [0.1, 0, 0]}}
    Path("aged.toml").write_text(preset_text("warehouse", leds=leds), encoding="utf-8")
    direct = ("--simulate", "--direct")
    collected("collect", "aged.toml", "later", "--points", 30, "--seed", 7, *direct)
    collected("train", "train")
    result = collected.json(
        "recalibrate", "train/field", "--rig", "aged.toml", "--as", "new", *direct
    )
    changes = {led["name"]: led["changes"] for led in result["leds"] if led["changes"]}
    assert changes == {"centre": ["dimmed"], "north-east": ["moved"]}
    old, new = collected.json("evaluate", "train/field", "new", "--on", "later")
    assert new["mean_m"] < min(0.03, old["mean_m"] / 5)
    assert "dimmed by 1" in collected("recalibrate", "train/field", "--on", result["on"])
    assert collected.json("evaluate", "train/field", "--on", "later")[0]["mean_m"] == new["mean_m"]


def test_recalibrate_by_default_goes_back_to_the_models_own_rig(collected):
    collected("train", "train")
    result = collected.json("recalibrate", "train/field")
    assert (result["points"], result["changed"], result["is_simulated"]) == (10, [], True)


def test_what_cannot_be_done_is_refused_and_the_model_kept(collected):
    collected("export", "test", "-o", "test.csv")
    table = pd.read_csv("test.csv").filter(regex="^([xyz]|rss_.*)$")
    table.assign(x=table["x"].to_numpy()[::-1]).to_csv("muddled.csv", index=False)
    collected("import", "muddled.csv", "muddled")
    assert "--leds" in collected.fails("survey", "muddled")
    for campaign, method in (("train", "w3nn"), ("muddled", "field"), ("train", "field")):
        collected("train", campaign, "--method", method)
    assert "only field and track" in collected.fails("recalibrate", "train/w3nn", "--on", "test")
    assert "no LED positions" in collected.fails("recalibrate", "muddled/field", "--on", "test")
    before = collected.json("evaluate", "train/field", "--on", "test")[0]["mean_m"]
    assert "left as it was" in collected.fails("recalibrate", "train/field", "--on", "muddled")
    assert collected.json("evaluate", "train/field", "--on", "test")[0]["mean_m"] == before
