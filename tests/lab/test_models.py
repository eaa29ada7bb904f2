import io

import numpy as np
import pandas as pd
import pytest

import estimators
from db import Database, Fingerprints
from estimators.neighbours import Neighbours
from lab import models


def _only(monkeypatch, *methods):
    for method in set(estimators.METHODS) - set(methods):
        monkeypatch.delitem(estimators.METHODS, method)


def test_a_model_records_what_made_it(collected):
    collected("train", "train", "--method", "w3nn", "--set", "neighbours=4", "--points", 40)
    with Database.open("lab.db") as database:
        model = models.load(database, "train/w3nn")
    assert model.estimator.neighbours == 4
    assert model.info.is_simulated and model.info.rss_unit == "V"
    assert model.info.provenance["trained_on"] == [{"campaign": "train", "points": 40}]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent"], "no campaign named 'absent'"),
        (["train", "--method", "magic"], "unknown method 'magic'"),
        (["train", "--method", "1nn", "--set", "k=1"], "no setting 'k'"),
        (["train", "--method", "1nn", "--set", "leds=1"], "not a setting"),
        (["train", "--method", "1nn", "--points", 61], "has 60 points"),
        (["train", "--method", "1nn", "--as", ""], "cannot name a model"),
        (["train", "--method", "all", "--set", "colour=red"], "no method has the setting"),
    ],
)
def test_a_refused_training_stores_nothing(collected, arguments, cause):
    assert cause in collected.fails("train", *arguments)
    with Database.open("lab.db") as database:
        assert not database.models.names()


def test_all_says_what_it_skipped_and_why(collected, monkeypatch):
    _only(monkeypatch, "gp-tdoa", "gp-logd", "1nn")
    results = collected.json("train", "train", "--method", "all", "--set", "kernel_rows=50")
    by_method = {result["method"]: result for result in results}
    assert by_method["gp-tdoa"]["status"] == "skipped"
    assert "range_diff_m" in by_method["gp-tdoa"]["reason"]
    assert [s["model"] for s in collected.json("evaluate", "train", "--on", "test")] == [
        "train/1nn",
        "train/gp-logd",
    ]


def test_one_broken_method_does_not_stop_the_rest(collected, monkeypatch):
    _only(monkeypatch, "1nn", "lambertian")
    monkeypatch.setattr(Neighbours, "_fit", lambda *_: 1 / 0)
    result = collected.run("train", "train", "--method", "all")
    assert result.exit_code == 1
    assert "ZeroDivisionError" in result.stdout and "stored as train/lambertian" in result.stdout


def test_trained_points_never_pass_for_a_test(collected):
    collected("train", "train", "--method", "1nn")
    assert "no test" in collected.fails("evaluate", "train/1nn", "--on", "train")
    (partly,) = collected.json("evaluate", "train/1nn", "--on", "overlap")
    assert (partly["points"], partly["trained_points"], partly["is_test"]) == (20, 60, True)
    forced = ("evaluate", "train/1nn", "--on", "train", "--include-trained")
    assert collected(*forced).startswith("NOT A TEST")
    assert not collected.json(*forced)[0]["is_test"]


def test_an_imported_copy_of_the_training_points_is_no_test(collected):
    collected("export", "train", "-o", "copy.csv")
    collected("import", "copy.csv", "copy")
    collected("train", "train", "--method", "1nn")
    assert "no test" in collected.fails("evaluate", "train/1nn", "--on", "copy")


def test_cross_validation_scores_each_point_with_a_model_that_never_saw_it(collected):
    collected("train", "train", "--method", "1nn")
    collected("train", "train", "--method", "lambertian")
    nearest, physical = collected.json("evaluate", "train", "--cv")
    assert nearest["points"] == 60
    assert nearest["mean_m"] > 0.5 > physical["median_m"]


def test_added_noise_is_seeded(collected):
    collected("train", "train", "--method", "gp-logd")

    def mean_m(*more):
        return collected.json("evaluate", "train/gp-logd", "--on", "test", *more)[0]["mean_m"]

    noisy = mean_m("--noise", 5e-4)
    assert mean_m() < noisy == mean_m("--noise", 5e-4) != mean_m("--noise", 5e-4, "--seed", 1)
    assert "cannot be nan" in collected.fails("evaluate", "train", "--on", "test", "--noise", "nan")


def test_locate_matches_columns_by_name_and_agrees_with_evaluate(collected):
    collected("train", "train", "--method", "gp-logd")
    collected("export", "test", "-o", "test.csv")
    truth = pd.read_csv("test.csv")
    truth.filter(like="rss_").iloc[:, ::-1].to_csv("reversed.csv", index=False, sep=";")
    printed = pd.read_csv(io.StringIO(collected("locate", "train/gp-logd", "reversed.csv")))
    errors_m = np.linalg.norm(printed[["x", "y", "z"]] - truth[["x", "y", "z"]], axis=1)
    (summary,) = collected.json("evaluate", "train/gp-logd", "--on", "test")
    assert errors_m.mean() == pytest.approx(summary["mean_m"], rel=1e-3)
    assert set(printed.origin) == {"simulated"}
    collected("locate", "train/gp-logd", "reversed.csv", "-o", "fixes.parquet")
    assert pd.read_parquet("fixes.parquet").x.tolist() == pytest.approx(printed.x.tolist())
    as_json = collected.json("locate", "train/gp-logd", "reversed.csv")
    assert [fix["y"] for fix in as_json] == pytest.approx(printed.y.tolist())


def test_locate_refuses_other_units_and_keeps_its_input(collected):
    collected("train", "train", "--method", "1nn")
    collected("export", "test", "-o", "test.csv")
    pd.read_csv("test.csv").filter(like="rss_").to_csv("bare.csv", index=False)
    assert "trained on V" in collected.fails("locate", "train/1nn", "bare.csv", "--rss-unit", "lux")
    assert "holds the readings" in collected.fails(
        "locate", "train/1nn", "bare.csv", "-o", "bare.csv"
    )


def test_range_differences_follow_a_new_first_led():
    rows = Fingerprints(
        ("a", "b", "c"),
        np.array([[1.0, 2, 3]]),
        np.zeros((1, 3)),
        range_diff_m=np.array([[0.0, 1, 5]]),
    )
    reordered = models.with_leds(rows, ("B", "c"))
    assert reordered.rss.tolist() == [[2, 3]] and reordered.range_diff_m.tolist() == [[0, 4]]


def test_methods_lists_names_and_settings(vlplab):
    assert [m["name"] for m in vlplab.json("methods") if m["is_default"]] == ["field"]
    assert vlplab.json("methods", "gp-hybrid")["threshold"] == 0.3
