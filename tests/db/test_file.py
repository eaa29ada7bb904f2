import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from db import Database, DatabaseError, read_campaign, schema
from lab import listing, models
from tests.db.make_fixture import CELL, FIXTURES, GRID, POINTS, light


def run_sql(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as sqlite:
        return sqlite.execute(sql).fetchall()


def folder_bytes(path):
    return {file.name: file.read_bytes() for file in path.parent.iterdir()}


def test_the_migrations_build_the_schema(db_path):
    engine = create_engine(f"sqlite:///{db_path}")
    with engine.connect() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == str(schema.FORMAT)
    engine.dispose()
    for table in schema.metadata.tables.values():
        keys = run_sql(db_path, f"SELECT name FROM pragma_table_info('{table}') WHERE pk")
        assert {name for (name,) in keys} == set(table.primary_key.columns.keys())


@pytest.mark.parametrize("number", range(1, schema.FORMAT + 1))
def test_a_file_of_each_format_opens_whole(number, tmp_path):
    path = shutil.copy(FIXTURES / f"format_{number}.db", tmp_path)
    with Database.open(path) as database:
        contents = listing.contents(database)
        assert [campaign["points"] for campaign in contents["campaigns"]] == [POINTS, 12, POINTS]
        assert database.fingerprints("survey").rss == pytest.approx(light(GRID))
        assert [len(waveform.volts) for _, waveform in database.waveforms("survey")] == [200, 200]
        assert [event.kind for event in database.events("survey")] == ["fault"]
        assert list(database.exclusions("survey").values()) == ["the gantry was knocked"]
        assert database.sequence_names("drive") == {0: "circle", 1: "=line"}
        assert database.studies.cells("sizes") == {"w3nn/10": CELL}
        assert contents["models"]
        for name in database.models.names():
            located = models.load(database, name).estimator.predict(light(GRID))
            assert np.abs(located - GRID).max() < 0.05, name
    for table in schema.metadata.tables:
        assert run_sql(path, f"SELECT count(*) FROM {table}") != [(0,)], table


def newer(path):
    run_sql(path, f"UPDATE alembic_version SET version_num = '{schema.FORMAT + 1}'")


def foreign(path):
    path.unlink()
    run_sql(path, "CREATE TABLE campaigns (name)")


def text(path):
    path.write_text("x,y,z\n" * 50)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:20_000])


@pytest.mark.parametrize("mode", [{}, {"create": True}, {"read_only": True}])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(newer, "newer"), (foreign, "not a vlplab"), (text, "not a vlplab"), (cut_short, "damaged")],
)
def test_a_file_that_is_not_ours_to_use_is_refused_untouched(db_path, spoil, cause, mode):
    spoil(db_path)
    before = folder_bytes(db_path)
    with pytest.raises(DatabaseError, match=cause):
        Database.open(db_path, **mode)
    assert folder_bytes(db_path) == before


def test_a_missing_file_is_not_made_by_reading(tmp_path):
    with pytest.raises(DatabaseError, match="no database"):
        read_campaign(tmp_path / "lab.db", "survey")
    assert not list(tmp_path.iterdir())


def test_a_reader_changes_nothing(db_path):
    before = folder_bytes(db_path)
    with (
        Database.open(db_path, read_only=True) as reader,
        pytest.raises(DatabaseError, match="read-only"),
    ):
        reader.writer("survey").update(status="failed")
    assert folder_bytes(db_path) == before


def test_a_reader_neither_waits_for_a_writer_nor_holds_it_up(database, db_path):
    writer = database.writer("survey")
    with Database.open(db_path, read_only=True) as reader:
        last_id = reader.points("survey").ids[-1]
        with reader.snapshot():
            assert reader.counts("survey").points == POINTS
            writer.append(time_s=50, rss=[1, 2, 3, 4], reported=None)
            assert reader.counts("survey").points == POINTS
        with database.transaction():
            writer.append(time_s=51, rss=[5, 6, 7, 8], reported=None)
            assert len(read_campaign(db_path, "survey")) == POINTS + 1
        assert reader.points("survey", after_id=last_id).raw.time_s.tolist() == [50, 51]


def test_a_process_that_dies_keeps_its_commits_and_no_half_point(db_path):
    script = (
        "import os, sys; from db import Database\n"
        "database = Database.open(sys.argv[1]); writer = database.writer('survey')\n"
        "writer.append(time_s=50, rss=[1, 2, 3, 4], reported=None)\n"
        "with database.transaction():\n"
        "    writer.append(time_s=51, rss=[1, 2, 3, 4], reported=None); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, db_path], check=False).returncode == 9
    assert read_campaign(db_path, "survey")["time_s"].tolist()[POINTS:] == [50]


def test_raw_rows_never_change(db_path):
    with pytest.raises(sqlite3.IntegrityError, match="never change"):
        run_sql(db_path, "UPDATE points SET x = 0")
