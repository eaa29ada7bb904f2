import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from db import Campaign, Fingerprints, Led, UnknownNameError, read_campaign
from db.records import Counts
from db.waveforms import pack, unpack
from optics.errors import InputError
from tests.db.make_fixture import GRID, LEDS, POINTS, light


def test_training_rows_are_corrected_for_drift_and_raw_rows_are_not(database):
    assert database.counts("survey") == Counts(POINTS, references=1, excluded=1, waveforms=2)
    assert database.campaign("survey").leds == LEDS
    usable, raw = database.fingerprints("survey"), database.points("survey")
    assert np.array_equal(usable.room_xyz_m, GRID)
    assert usable.rss == pytest.approx(light(GRID))
    assert raw.raw.rss[-1] == pytest.approx(light(GRID[-1]) * (1 - 0.02 * 0.26))
    assert raw.sampler_index[:4].tolist() == [-1, 0, 0, 1]
    assert usable.gyro_deg_s is None


def test_a_sampler_index_is_stored_once(database):
    with pytest.raises(InputError, match="already stored"):
        database.writer("survey").append(time_s=9, rss=[1] * 4, reported=None, sampler_index=3)
    assert database.counts("survey").points == POINTS


def test_a_failed_transaction_stores_nothing(database):
    with pytest.raises(InputError, match="shape"), database.transaction():
        writer = database.create_campaign(Campaign("new", LEDS))
        writer.append(time_s=0, rss=[1, 2], reported=None)
    with pytest.raises(UnknownNameError, match="stored: survey, drive"):
        database.campaign("new")


@pytest.mark.parametrize("name", ["", " padded", "two\nlines", "survey"])
def test_a_name_must_be_new_and_printable(database, name):
    with pytest.raises(InputError, match="name"):
        database.create_campaign(Campaign(name, LEDS))


def test_a_name_is_never_sql(database):
    name = "x'); DROP TABLE points; --"
    database.create_campaign(Campaign(name, (Led(name),)))
    assert database.campaign(name).led_names == (name,)
    assert len(database.points("drive")) == 12


def test_blocks_longer_than_a_chunk_come_back_exactly(database):
    random = np.random.default_rng(0)
    rss, xyz = random.normal(size=(5000, 2)), random.normal(size=(5000, 3))
    writer = database.create_campaign(Campaign("long", (Led("a"), Led("b"))))
    writer.append_block(Fingerprints(("a", "b"), rss[:3000], xyz[:3000]))
    writer.append_block(Fingerprints(("a", "b"), rss[3000:], xyz[3000:], noise=rss[3000:] ** 2))
    stored = database.fingerprints("long")
    assert np.array_equal(stored.rss, rss)
    assert np.array_equal(stored.room_xyz_m, xyz)
    assert np.isnan(stored.noise[:3000]).all()
    assert np.array_equal(stored.noise[3000:], rss[3000:] ** 2)


@given(arrays(float, st.integers(0, 700), elements=st.floats(-10, 10)))
def test_a_waveform_is_stored_without_loss(volts):
    assert np.array_equal(unpack(pack(volts)), volts)


def test_a_study_resumes_only_with_its_own_definition(database):
    database.studies.start("sizes", {"sizes": (10, 20)})
    database.studies.save_cell("sizes", "10", {"mean_m": np.float32(0.5)})
    database.studies.start("sizes", {"sizes": [10, 20]})
    assert database.studies.cells("sizes") == {"10": {"mean_m": 0.5}}
    with pytest.raises(InputError, match="another definition"):
        database.studies.start("sizes", {"sizes": [10]})


def test_one_call_gives_a_data_frame(db_path):
    frame = read_campaign(db_path, "survey")
    assert frame["rss_desk"].to_numpy() == pytest.approx(light(GRID)[:, 1])
    assert frame.attrs["origin"] == "simulated"
    frame.loc[0, "x"] = 7.0
    assert frame.loc[0, ["x", "y"]].tolist() == [7, 0]
    roles = read_campaign(db_path, "survey", raw=True)["role"]
    assert roles.tolist()[:3] == ["reference", "excluded", "point"]
