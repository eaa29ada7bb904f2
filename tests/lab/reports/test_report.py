import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from db import Database, Event
from lab.reports import style, tables
from lab.reports.document import Chart, Report, Section, Table
from lab.reports.pages import save
from lab.reports.stored import Stored
from lab.reports.subjects import make_report
from lab.reports.views import Places, View

AWKWARD = ("<img src=x onerror=alert(1)>", r"_$\frac{$ 5% & #", "=1+1", "../up/光")


def _plane(count, seed=0):
    return np.random.default_rng(seed).uniform(0, 1, (count, 3)) * [1, 1, 0]


def _page(path="r.html"):
    return Path(path).read_text(encoding="utf-8")


def _parts(*names, **options):
    with Database.open("lab.db", read_only=True) as database:
        report = make_report(database, names, **options)
    return {p.name: p for s in report.sections for p in s.parts if isinstance(p, Chart | Table)}


def _drawn(chart):
    with style.house_style():
        return chart.draw()


def test_a_comparison_stands_alone_in_a_browser_and_agrees_with_evaluate(collected, tab):
    for method in ("w3nn", "lambertian"):
        collected("train", "train", "--method", method)
    collected("report", "train", "--on", "test", "-o", "r.html", "--figures", "paper")
    tab.goto(Path("r.html").resolve().as_uri())
    assert not tab.problems and len([u for u in tab.requested if not u.startswith("data:")]) == 1
    assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 100)")
    assert tab.locator("figure").count() == tab.locator("figure .tag").count()
    charts = tab.evaluate("[...document.querySelectorAll('.chart')].map(each => each.id)")
    wanted = "error-cdf error-maps learning-by-points learning-by-hours rig-and-route light-maps"
    assert set(wanted.split()) <= set(charts)
    for name in charts:
        pdf = Path(f"paper/{name}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf
        assert Path(f"paper/{name}.png").read_bytes().startswith(b"\x89PNG")
    with tab.expect_download() as download:
        tab.click("#errors a:text('CSV')")
    scores = pd.read_csv(download.value.path())
    expected = {
        s["model"]: s["mean_m"] for s in collected.json("evaluate", "train", "--on", "test")
    }
    assert dict(zip(scores.model, scores.mean_m, strict=True)) == pytest.approx(expected)
    assert all("Simulated" in _page(path) for path in Path("paper").glob("*.tex"))
    assert all(set(pd.read_csv(p).origin) == {"simulated"} for p in Path("paper").glob("*.csv"))


def test_a_learning_curve_is_what_training_on_fewer_points_gives(collected):
    collected("train", "train", "--method", "w3nn")
    collected("train", "train", "--method", "w3nn", "--points", 30, "--as", "half")
    (half,) = collected.json("evaluate", "half", "--on", "test")
    rows = _parts("train/w3nn", on="test")["learning"].rows
    assert [row[1] for row in rows] == ["15", "30", "60"]
    assert rows[1][3] == f"{100 * half['mean_m']:.2f}"
    assert 0 < float(rows[0][2]) < float(rows[1][2]) < float(rows[2][2])


def test_a_bare_model_is_cross_validated(collected):
    collected("train", "train", "--method", "w3nn")
    (expected,) = collected.json("evaluate", "train/w3nn", "--cv")
    parts = _parts("train/w3nn")
    assert parts["errors"].records[0]["mean_m"] == expected["mean_m"]
    assert parts["learning"].rows[-1][3] == f"{100 * expected['mean_m']:.2f}"


def test_names_stay_text(vlplab, store, tab):
    name = "</title><script>alert(1)</script>/../$x^$"
    store(name, _plane(30), AWKWARD)
    vlplab("train", name, "--method", "1nn", "--as", AWKWARD[1])
    vlplab("report", AWKWARD[1], "-o", "r.html", "--figures", "out", "--no-curves")
    tab.goto(Path("r.html").resolve().as_uri())
    assert name in tab.inner_text("h1") and not tab.locator("script, [onerror]").count()
    assert tab.locator("#leds td:first-child").all_inner_texts() == list(AWKWARD)
    assert "simulated" not in tab.inner_text("body").lower()
    assert all(re.fullmatch(r"[a-z0-9-]+\.[a-z]{3}", path.name) for path in Path("out").iterdir())
    assert sorted(path.name for path in Path().iterdir()) == ["lab.db", "out", "r.html"]
    assert pd.read_csv("out/leds.csv").LED[2] == "'=1+1"
    assert r"\_\$\textbackslash{}frac\{\$ 5\% \& \#" in _page("out/leds.tex")
    legend = _drawn(_parts(AWKWARD[1], has_curves=False)["error-cdf"]).legends[0]
    assert [text.get_text() for text in legend.get_texts()] == [AWKWARD[1]]


def test_numbers_stay_numbers_in_a_csv_file():
    table = Table("t", "", ["Name", "n"], [["1,000", "-1,234.5"], ["-x", None]])
    assert tables.csv_text(table, False).split() == ["Name,n", '"1,000",-1234.5', "'-x,"]


@pytest.mark.parametrize(
    ("xyz_m", "has_maps"),
    [([], False), ([1, 2, 0], True), ([[np.nan] * 3] * 3, False), (_plane(9)[:, ::-1], True)],
    ids=["empty", "one point", "no positions", "upright plane"],
)
def test_scant_data_still_give_a_report(vlplab, store, xyz_m, has_maps):
    store("scant", xyz_m, status="running")
    vlplab("report", "scant", "-o", "r.html")
    assert "still running" in _page() and ('id="light-maps"' in _page()) == has_maps


def test_every_radio_transmitter_has_a_map(store):
    rss = np.random.default_rng(0).uniform(-100, -40, (50, 200))
    rss[rss < -60], rss[:, 7] = np.nan, np.nan
    store("radio", _plane(50), [f"tx{n}" for n in range(200)], {"rss": rss}, rss_unit="dBm")
    parts = _parts("radio")
    grids = [part.draw.args[0] for name, part in parts.items() if name.startswith("light-maps")]
    assert len({each.title for grid in grids for row in grid for each in row}) == 200
    assert parts["leds"].rows[7][-1] == "50"


def test_a_long_recording_is_drawn_in_bounded_detail(store):
    count = 60_000
    store("long", _plane(count), arrays={"time_s": np.arange(count) / 50}, kind="recording")
    parts = _parts("long")
    lines = _drawn(parts["rig-and-route"]).axes[0].lines
    assert max(len(line.get_xdata()) for line in lines) <= 20_000
    assert _drawn(parts["light-maps"]).axes[0].images[0].get_array().size < 250_000


def test_a_map_puts_each_value_where_it_was_measured():
    xyz_m = _plane(5000) * [2, 1, 0]
    places = Places(View.around(xyz_m), xyz_m, np.arange(5000))
    picture = np.append(places.mean(xyz_m[:, 0] + 10 * xyz_m[:, 1]), np.nan)[places.pixels]
    height, width = picture.shape
    assert picture[height // 2, width // 2] == pytest.approx(6, abs=0.3)
    assert picture[3 * height // 4, width // 4] == pytest.approx(0.45 + 8, abs=0.3)
    assert np.isnan(picture[0, 0])


def test_moving_data_show_trajectories(vlplab, store):
    moving = {"time_s": np.arange(40) / 50, "sequence": np.arange(40) // 20}
    store("train", _plane(30))
    store("drive", _plane(40, seed=1), arrays=moving, kind="recording")
    vlplab("train", "train", "--method", "1nn")
    parts = _parts("train", on="drive", has_curves=False)
    truth = _drawn(parts["trajectories"]).axes[1].lines[0]
    assert truth.get_xydata() == pytest.approx(_plane(40, seed=1)[20:, :2])
    assert len(_drawn(parts["error-in-time"]).axes[0].lines[0].get_xdata()) == 20


def test_rig_time_leaves_out_the_wait_before_a_resume(store):
    times_s = np.array([110.0, 120, 5010])
    store("night", _plane(3), arrays={"time_s": times_s}, created_at_s=100.0)
    with Database.open("lab.db") as database:
        database.writer("night").log(Event(125.0, "stopped", "Ctrl-C"))
        database.writer("night").log(Event(5000.0, "resume", "going on"))
        assert Stored.read(database, "night").rig_time_s(times_s).tolist() == [10, 20, 35]


def test_a_study_shows_its_sweeps_and_what_did_not_run(vlplab):
    Path("s.toml").write_text(
        'preset = "warehouse"\nmethods = ["1nn", "stfi"]\nsizes = [10, 20]\nseeds = 2\n'
        "noise = [0, 1e-4]\nbound = true\ntests.blind = { points = 20 }\n"
    )
    vlplab("study", "s.toml", "--as", "s", "--workers", 1)
    vlplab("report", "s", "-o", "r.html")
    for part in ("error-cdf", "learning-by-points", "learning-by-hours", "noise", "not-run"):
        assert f'id="{part}-results"' in _page()
    assert "is a study" in vlplab.fails("report", "s", "--cv", "-o", "r.html")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nothing -o r.html", "there is no campaign, model or study named 'nothing'"),
        ("train -o lab.db", "must end in .html"),
        ("train -o gone/r.html", "does not exist"),
        ("train --on test -o r.html", "no model has been trained on 'train'"),
        ("train --on test --cv -o r.html", "either"),
    ],
)
def test_a_bad_request_writes_nothing(collected, arguments, message):
    before = Path("lab.db").read_bytes()
    assert message in collected.fails("report", *arguments.split())
    assert list(Path().iterdir()) == [Path("lab.db")] and Path("lab.db").read_bytes() == before


def test_no_file_is_replaced_if_one_would_be_a_database(vlplab, store):
    store("one", [])
    Path("lab.db").rename("leds.csv")
    Path("r.html").write_text("before")
    arguments = "one", "-o", "r.html", "--figures", ".", "--db", "leds.csv"
    assert "belongs to a database" in vlplab.fails("report", *arguments)
    assert _page() == "before" and len(list(Path().iterdir())) == 2


def test_a_simulated_figure_says_so_itself(tmp_path):
    figures = [style.new_figure(2, 2), style.new_figure(2, 2)]
    sections = [
        Section("", [Chart("same", "", lambda n=n: figures[n])], is_simulated=not n) for n in (0, 1)
    ]
    written = save(Report("", "", sections), tmp_path / "r.html", tmp_path)
    assert [[text.get_text() for text in each.texts] for each in figures] == [
        ["Simulated data"],
        [],
    ]
    assert len(set(written)) == 5
