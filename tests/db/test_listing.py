import shutil

import pytest

from db import Campaign, Database, Led
from db.schema import FORMAT
from tests.db.make_fixture import FIXTURES, POINTS


@pytest.fixture(autouse=True)
def _stored(tmp_path):
    shutil.copy(FIXTURES / f"format_{FORMAT}.db", tmp_path / "lab.db")


def test_list_names_everything_and_labels_what_is_simulated(vlplab):
    contents, text = vlplab.json("list"), vlplab("list")
    assert [study["cells_done"] for study in contents["studies"]] == [1]
    for item in contents["campaigns"] + contents["models"] + contents["studies"]:
        (line,) = (line for line in text.splitlines() if line.startswith(f"{item['name']} "))
        assert item["simulated"]
        assert "simulated" in line


def test_show_describes_a_campaign(vlplab):
    details = vlplab.json("show", "survey")
    assert (details["points"], details["extent_m"]["max"]) == (POINTS, [2, 2, 0])
    assert [led["flags"]["interference"] for led in details["leds"]] == [0, 0, 0, 1]
    assert "the scope timed out" in vlplab("show", "survey")
    assert vlplab("show", "survey", "--rig") == "[room]\n"
    assert vlplab.json("show", "drive")["leds"][1]["missing"] == 1


def test_show_describes_models_and_studies(vlplab):
    assert "level (simulated)" in vlplab("show", "level/w3nn")
    assert "25.00" in vlplab("show", "sizes")
    assert vlplab.json("show", "sizes")["results"][0]["mean_m"] == 0.25
    assert "survey, drive" in vlplab.fails("show", "nothing")


def test_markup_stays_text_and_a_shared_name_is_told_apart(vlplab):
    name = "[bold]a[/red]"
    with Database.open("lab.db") as database:
        database.create_campaign(Campaign(name, (Led(name),)))
        database.studies.start(name, {})
    assert vlplab("list").count(name) == vlplab("show", name).count(name) == 2
    assert vlplab("show", name, "--kind", "study").startswith("Study")
