from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from db import read_campaign
from tests.db.make_fixture import GRID, LEDS, light

XYZ = ["x", "y", "z"]
READINGS = [f"rss_{led.name}" for led in LEDS]
LED_TABLE = "name,x,y,z\nshelf,2,2,2.5\ndoor,0,0,2.5\ndesk,2,0,2.5\nhall,0,2,2.5\n"


def save(xyz=GRID, rss=None):
    values = np.hstack([xyz, light(GRID) if rss is None else rss])
    pd.DataFrame(values, columns=XYZ + READINGS).to_csv("data.csv", index=False)
    return "data.csv"


def stored(columns, name="a"):
    return read_campaign("lab.db", name)[columns].to_numpy()


def test_columns_match_the_led_table_by_name(vlplab, saved):
    summary = vlplab.json("import", save(), "a", "--leds", saved(LED_TABLE), "--simulated")
    assert (summary["led_names"][0], summary["origin"]) == ("shelf", "simulated")
    assert np.array_equal(stored(READINGS), light(GRID))
    assert "already has" in vlplab.fails("import", save(), "a")


def test_no_led_is_dropped_unasked(vlplab, saved):
    leds = saved(LED_TABLE.replace("hall,0,2,2.5\n", ""))
    assert "rss_hall" in vlplab.fails("import", save(), "a", "--leds", leds)
    assert not Path("lab.db").exists()


@pytest.mark.parametrize(("unit", "scale"), [("mm", 1000), ("cm", 100)])
def test_positions_in_other_units_need_their_option(vlplab, unit, scale):
    assert "--position-unit" in vlplab.fails("import", save(GRID * scale), "a")
    vlplab("import", "data.csv", "a", "--position-unit", unit)
    assert np.array_equal(stored(XYZ), GRID)


def test_a_small_rig_in_centimetres_is_told_by_its_leds(vlplab, saved):
    message = vlplab.fails("import", save(GRID * 20), "a", "--leds", saved(LED_TABLE))
    assert "--position-unit" in message


@pytest.mark.parametrize("offset_db", [-60, 0, 13])
def test_decibels_need_their_option(vlplab, offset_db):
    dbm = 10 * np.log10(light(GRID)) + offset_db - 2
    assert "--rss-unit dBm" in vlplab.fails("import", save(rss=dbm), "a")
    assert vlplab.json("import", "data.csv", "a", "--rss-unit", "dbm")["rss_unit"] == "dBm"


@pytest.mark.parametrize(
    ("code", "is_dbm"), [(-1, 0), (-999, 0), (100, 0), (9999, 0), (100, 1), (0, 1), (-110, 1)]
)
def test_a_not_heard_code_needs_its_option(vlplab, code, is_dbm):
    rss = 10 * np.log10(light(GRID)) - 60 if is_dbm else light(GRID)
    rss[::3, 1] = code
    command = ["import", save(rss=rss), "a", "--rss-unit", "dBm" if is_dbm else "V"]
    assert f"--not-heard {code}" in vlplab.fails(*command)
    vlplab(*command, "--not-heard", code)
    assert np.array_equal(np.isnan(stored(READINGS)), rss == code)


def test_noise_below_zero_and_a_receivers_floor_are_readings(vlplab):
    noisy = 1000 * light(GRID) - 40
    vlplab("import", save(rss=noisy), "a")
    vlplab("import", save(rss=noisy.clip(15)), "b")
    assert stored(READINGS).min() < 0
    assert stored(READINGS, "b").min() == 15


def test_a_point_needs_a_position(vlplab, saved):
    assert "line 3" in vlplab.fails("import", saved("x,y,rss_a\n1,2,3\n,2,3\n"), "a")
    assert "--coordinates" in vlplab.fails("import", saved("rss_a\n1\n"), "a")


def test_columns_that_are_left_out_are_named(vlplab, saved):
    result = vlplab.run("import", saved("x,y,rss_a,temperature,\n1,2,3,21,7\n"), "a")
    assert "temperature, column 5" in result.stderr


@pytest.mark.parametrize(
    ("content", "more", "rows"),
    [
        ("row\n3\n0\n", [], [3, 0]),
        ("[3, 0]", [], [3, 0]),
        ('{"folds": [[1], [3, 0]]}', ["--rows-key", "folds.1"], [3, 0]),
        ('{"test": [3, 0]}', ["--rows-key", "test", "--other-rows"], [1, 2, *range(4, 25)]),
    ],
)
def test_rows_are_chosen_by_number(vlplab, saved, content, more, rows):
    vlplab("import", save(), "a", "--rows", saved(content, "rows.txt"), *more)
    assert np.array_equal(stored(XYZ), GRID[rows])


@pytest.mark.parametrize(
    ("content", "cause"),
    [("25", "0 to 24"), ("1 1", "more than once"), ('{"a": [1], "b": [2]}', "one of a, b")],
)
def test_a_faulty_list_of_rows(vlplab, saved, content, cause):
    assert cause in vlplab.fails("import", save(), "a", "--rows", saved(content, "rows.txt"))


def test_radio_files_come_in_pairs(vlplab, saved):
    saved("10,20,3.5,1,0\n70,90,0,0,0\n", "trncrd.csv")
    readings = saved("-57,100\n-61,-80\n", "trnrss.csv")
    vlplab("import", readings, "a", "--rss-unit", "dBm", "--not-heard", 100)
    expected = [[10, 20, 3.5, -57, np.nan], [70, 90, 0, -61, -80]]
    np.testing.assert_array_equal(stored([*XYZ, "rss_tx1", "rss_tx2"]), expected)


def test_the_public_sets_import_as_they_are(vlplab, shared):
    data = shared / "data"
    vlplab("import", data / "warehouse/train.csv", "a", "--leds", data / "warehouse/leds.csv")
    expected = np.loadtxt(data / "warehouse/train.csv", delimiter=",", skiprows=1)
    assert np.array_equal(stored([f"rss_RSS{n}" for n in range(5)] + XYZ), expected)
    massey = vlplab.json(
        *("import", data / "massey/Public_VLP_Dataset.csv", "b"),
        *("--leds", data / "massey/luminaire_locations.csv"),
        *("--rows", data / "massey/splits.json", "--rows-key", "test", "--other-rows"),
    )
    assert (massey["points"], len(massey["led_names"])) == (5875, 11)
    codes = {"UEXB1": -110, "UEXB2": -110, "UEXB3": -109}
    for path in sorted(data.glob("radio/*rss.csv")):
        code = codes.get(path.name[:5], 100)
        vlplab("import", path, path.stem, "--rss-unit", "dBm", "--not-heard", code)
        rss = read_campaign("lab.db", path.stem).filter(like="rss_").fillna(code)
        assert np.array_equal(rss, np.loadtxt(path, delimiter=","))
