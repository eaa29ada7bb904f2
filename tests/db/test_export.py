import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from scipy.io import loadmat

from db import Campaign, Fingerprints, Led, read_campaign
from db.export import FORMATS
from tests.db.make_fixture import GRID, LEDS, POINTS, light

ODD_NAMES = ("=1+1", "<b>[red]é", 'a,"b";c', "door_in", "A", "a", "5 (mV)", "a-b", "a b")


def assert_same(db_path, one, other):
    frames = read_campaign(db_path, one), read_campaign(db_path, other)
    pd.testing.assert_frame_equal(*frames, check_exact=True)
    for key in ("leds", "is_simulated", "rss_unit", "identities", "rig_text"):
        assert frames[0].attrs[key] == frames[1].attrs[key]


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(("name", "more"), [("survey", []), ("survey", ["--raw"]), ("drive", [])])
def test_an_export_imports_back_to_the_same_numbers(vlplab, db_path, suffix, name, more):
    vlplab("export", name, "-o", f"out{suffix}", *more)
    summary = vlplab.json("import", f"out{suffix}", "back")
    assert summary["kind"] == ("recording" if name == "drive" else "imported")
    assert_same(db_path, name, "back")


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("rows", [1, 3])
def test_odd_names_and_odd_numbers_survive(vlplab, database, db_path, suffix, rows):
    rss = np.tile([1e-300, -999, 0.1 + 0.2, np.nan, 1e22, 0, 1.234, 5, 6], (rows, 1))
    writer = database.create_campaign(Campaign("=odd", tuple(map(Led, ODD_NAMES))))
    writer.append_block(Fingerprints(ODD_NAMES, rss, np.full((rows, 3), 4000.0), noise=rss))
    vlplab("export", "=odd", "-o", f"out{suffix}")
    vlplab("import", f"out{suffix}", "back")
    assert_same(db_path, "=odd", "back")


def test_pandas_reads_the_csv_with_no_options(vlplab, db_path):
    vlplab("export", "survey", "-o", "out.csv")
    frame = pd.read_csv("out.csv")
    assert list(frame)[:4] == ["x", "y", "z", "rss_door"]
    assert frame.filter(like="rss_").to_numpy() == pytest.approx(light(GRID))
    assert (set(frame["origin"]), set(frame["signal_unit"])) == ({"simulated"}, {"V"})


@pytest.mark.parametrize("suffix", FORMATS)
def test_each_format_says_its_units_and_where_it_came_from(vlplab, database, suffix):
    vlplab("export", "survey", "-o", f"out{suffix}")
    text = {
        ".csv": lambda: Path("out.csv.json").read_text(),
        ".parquet": lambda: pq.read_schema("out.parquet").metadata[b"provenance"],
        ".npz": lambda: dict(np.load("out.npz"))["provenance"].item(),
        ".mat": lambda: loadmat("out.mat")["provenance"].item(),
    }[suffix]()
    provenance = json.loads(text)
    assert provenance["origin"] == "simulated"
    assert provenance["guid"] == database.campaign("survey").guid
    assert {"m", "V"} <= set(provenance["units"].values())


def test_no_cell_is_a_formula(vlplab, db_path):
    vlplab("export", "drive", "-o", "out.csv")
    cells = [cell for row in csv.reader(Path("out.csv").read_text().splitlines()) for cell in row]
    assert "'=line" in cells
    assert not any(cell.startswith("=") for cell in cells)


def test_a_csv_without_its_sidecar_stays_simulated(vlplab, db_path):
    vlplab("export", "drive", "-o", "out.csv")
    Path("out.csv.json").unlink()
    summary = vlplab.json("import", "out.csv", "back")
    assert (summary["simulated"], summary["rss_unit"], summary["points"]) == (True, "V", 12)


def test_an_edited_export_is_checked_like_any_file(vlplab, db_path):
    vlplab("export", "survey", "-o", "out.csv")
    frame = pd.read_csv("out.csv")
    frame[["x", "y", "z"]] *= 1000
    frame.to_csv("out.csv", index=False)
    assert "--position-unit" in vlplab.fails("import", "out.csv", "back")


def test_a_sidecar_left_behind_does_not_describe_another_file(vlplab, db_path, saved):
    vlplab("export", "survey", "-o", "out.csv")
    saved("x,y,z,rss_door\n1,2,0,0.5\n", "out.csv")
    assert not vlplab.json("import", "out.csv", "other")["simulated"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_campaign_with_no_points_exports_and_is_not_imported(vlplab, database, suffix):
    database.create_campaign(Campaign("empty", LEDS))
    vlplab("export", "empty", "-o", f"out{suffix}")
    assert "no rows" in vlplab.fails("import", f"out{suffix}", "back")


@pytest.mark.parametrize("suffix", FORMATS[1:])
def test_waveforms_export(vlplab, database, suffix):
    vlplab("export", "survey", "--waveforms", "-o", f"out{suffix}")
    point_id, stored = list(database.waveforms("survey"))[1]
    if suffix == ".parquet":
        row = pd.read_parquet("out.parquet").set_index("point_id").loc[point_id]
        volts, sync, rate_hz = row["volts"], row["sync_volts"], row["rate_hz"]
    else:
        file = loadmat("out.mat", squeeze_me=True) if suffix == ".mat" else dict(np.load("out.npz"))
        volts, sync = file[f"volts_{point_id}"], file[f"sync_volts_{point_id}"]
        rate_hz = file["rate_hz"][1]
    assert np.array_equal([volts, sync], [stored.volts, stored.sync_volts])
    assert rate_hz == 1e4


def test_an_export_never_replaces_the_database(vlplab, db_path):
    db_path.rename("lab.csv")
    assert "database" in vlplab.fails("export", "survey", "-o", "lab.csv", "--db", "lab.csv")
    assert len(read_campaign("lab.csv", "survey")) == POINTS


def test_a_failed_export_leaves_the_old_file_and_nothing_else(vlplab, db_path, saved, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    old = saved("old", "out.csv")
    monkeypatch.setattr("pyarrow.csv.write_csv", full_disk)
    assert "No space" in vlplab.fails("export", "survey", "-o", old)
    assert ".parquet" in vlplab.fails("export", "survey", "-o", "out.txt")
    assert "keep_waveforms" in vlplab.fails("export", "drive", "--waveforms", "-o", "out.npz")
    assert old.read_text() == "old"
    assert {path.name for path in old.parent.iterdir()} == {"lab.db", "out.csv"}
