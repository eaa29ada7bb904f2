from pathlib import Path

import pandas as pd

from lab import demo


def test_the_demo_does_the_whole_job(vlplab):
    mean_m = {s["method"]: s["mean_m"] for s in vlplab.json("demo")}
    assert mean_m["field"] < 0.5 * min(mean_m["gp-logd"], mean_m["w3nn"])
    exported = pd.read_csv("vlplab-demo/train.csv")
    assert len(exported) == 50 and set(exported.origin) == {"simulated"}
    page = Path("vlplab-demo/report.html").read_text(encoding="utf-8")
    assert "Simulated data" in page and 'id="learning-by-hours"' in page
    assert Path("vlplab-demo/figures/error-cdf.png").read_bytes().startswith(b"\x89PNG")


def test_a_second_run_leaves_the_first_alone(tmp_path):
    first = demo._fresh_folder(tmp_path / "out")
    (first / "lab.db").write_text("first")
    later = [demo._fresh_folder(tmp_path / "out") for _ in range(2)]
    assert [folder.name for folder in later] == ["run-2", "run-3"]
    assert (first / "lab.db").read_text() == "first"


def test_the_demo_does_not_add_to_campaigns_of_its_names(collected):
    assert "already has a campaign" in collected.fails("demo", "--db", "lab.db")
    assert not Path("vlplab-demo").exists()
