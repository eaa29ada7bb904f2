import threading
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from db import Database
from lab.studies import results
from lab.studies.data import Supply
from lab.studies.definition import PRESETS, load_study
from lab.studies.runner import BOUND, run_study

SIMULATED = """
preset = "warehouse"
methods = ["w3nn", "gp-logd", "gp-tdoa"]
sizes = [20, 60]
seeds = 3
noise = [0, 2e-4]
bound = true
settings.w3nn.neighbours = [2, 5]
tests.blind.points = 100
"""


def _without_times(cells):
    return {key: {k: v for k, v in cell.items() if k[-2:] != "_s"} for key, cell in cells.items()}


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """The simulated study, interrupted once and resumed on local workers."""
    folder = tmp_path_factory.mktemp("study")
    (folder / "study.toml").write_text(SIMULATED)
    study, _ = load_study(str(folder / "study.toml"))

    def interrupt(done, total):
        if done == 8:
            raise KeyboardInterrupt

    with Database.open(folder / "lab.db", create=True) as database:
        with pytest.raises(KeyboardInterrupt):
            run_study(database, "s", study, worker_count=1, on_progress=interrupt)
        before = database.studies.cells("s")
        run_study(database, "s", study, worker_count=1)
        yield study, before, database


def test_resuming_keeps_finished_cells_and_fills_the_rest(local):
    study, before, database = local
    cells = database.studies.cells("s")
    assert len(before) == 16 and len(cells) == study.experiments["results"].cell_count + 6
    assert all(cells[key] == cell for key, cell in before.items())


def test_results_have_students_intervals_and_reasons(local):
    database = local[2]
    entries = {(e["method"], e["size"], e["noise"]): e for e in results.results(database, "s")}
    means = [
        cell["mean_m"]
        for cell in database.studies.cells("s").values()
        if (cell["method"], cell["size"], cell["noise"]) == ("gp-logd", 60, 0)
    ]
    low, high = stats.ttest_1samp(means, 0).confidence_interval()
    best = entries["gp-logd", 60, 0]
    assert best["intervals"]["mean_m"] == pytest.approx((high - low) / 2)
    assert entries[BOUND, None, 0]["mean_m"] < best["mean_m"] < entries["gp-logd", 20, 0]["mean_m"]
    assert best["mean_m"] < entries["gp-logd", 60, 2e-4]["mean_m"]
    assert "range_diff_m" in entries["gp-tdoa", 20, 0]["reason"]
    assert "(simulated)" in results.tables(list(entries.values()))[0][0]


def test_a_cluster_that_loses_a_worker_gives_the_same_results(local):
    distributed = pytest.importorskip("distributed")
    study, _, database = local
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        victim, killed = cluster.workers[0].process.process, threading.Event()

        def kill_one(done, total):
            if done >= 6 and not killed.is_set():
                killed.set()
                cluster.sync(victim.kill)

        address = cluster.scheduler_address
        run_study(database, "dask", study, scheduler=address, on_progress=kill_one)
    assert killed.is_set() and victim.exitcode not in (None, 0)
    assert _without_times(database.studies.cells("dask")) == _without_times(
        database.studies.cells("s")
    )


def test_stored_campaigns_give_what_evaluate_gives(collected):
    Path("mine.toml").write_text(
        'methods = "1nn"\ntrain = "train"\ntests = ["test", "overlap"]\ncv = true\nseeds = 1'
    )
    by_test = {entry["test"]: entry for entry in collected.json("study", "mine.toml")}
    collected("train", "train", "--method", "1nn")
    for test, how in (("overlap", ["--on", "overlap"]), ("cross-validation", ["--cv"])):
        (summary,) = collected.json("evaluate", "train/1nn", *how)
        assert by_test[test]["mean_m"] == pytest.approx(summary["mean_m"])
    assert "overlap" in collected("study", "mine.toml")
    Path("mine.toml").write_text('methods = "w3nn"\ntrain = "train"')
    assert "another definition" in collected.fails("study", "mine.toml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('methods = "1nn"', "must name campaigns"),
        ('methods = "2nn"\npreset = "desk"', "unknown method '2nn'"),
        ('methods = "1nn"\npreset = "desk"\nsettings.1nn.k = 1', "no setting 'k'"),
        ('methods = "1nn"\npreset = "desk"\nseeds = "3"', "a count or a list"),
        ('methods = "1nn"\npreset = "desk"\nseeds = 1000000000000', "over 100,000 cells"),
        ('methods = "1nn"\npreset = "desk"\nsize = 3', "unknown key"),
        ('methods = "1nn"\ntrain = "train"\nsizes = [20, 61]', "has 60 points"),
        ('methods = "1nn"\ntrain = { campaign = "train", points = 5 }', "not a stored campaign"),
    ],
)
def test_a_bad_study_is_refused_before_it_is_stored(collected, text, cause):
    Path("bad.toml").write_text(text)
    assert cause in collected.fails("study", "bad.toml")
    with Database.open("lab.db") as database:
        assert not database.studies.names()


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_has_a_quick_and_a_larger_full_size(preset):
    quick, full = (load_study(preset, is_full)[0].experiments for is_full in (False, True))
    assert quick != full
    assert all(full[name].cell_count >= plan.cell_count for name, plan in quick.items())


def test_the_tilt_preset_makes_the_papers_data(tmp_path):
    plan = load_study("tilt")[0].experiments["imu-error"]
    with Database.open(tmp_path / "lab.db", create=True) as database:
        data = Supply(database, plan, tmp_path).data(None, 0)
    test = data.tests["15 degrees"]
    error_deg = test.attitude_deg - test.reference_attitude_deg
    assert len(data.train) == round(0.6 * 2527) and data.train.noise is None
    np.testing.assert_allclose(error_deg.mean(axis=0), [0, 0.5, 0], atol=0.1)
    np.testing.assert_allclose(error_deg.std(axis=0), [0, 1.5, 0], atol=0.1)
