import sqlite3
from contextlib import closing

import pytest

from optics.errors import InputError
from optics.files import replacing


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyError), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyError
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["lab.csv", "lab.csv-wal"])
def test_a_database_is_never_replaced(tmp_path, name):
    with closing(sqlite3.connect(tmp_path / "lab.csv")) as database:
        database.execute("create table points (x)")
    with pytest.raises(InputError, match="database"), replacing(tmp_path / name):
        pass
