import shutil
from pathlib import Path

import pytest

from db import Database
from tests.db.make_fixture import add_drive, add_survey


@pytest.fixture(scope="session")
def _filled(tmp_path_factory):
    path = tmp_path_factory.mktemp("filled") / "lab.db"
    with Database.open(path, create=True) as database:
        add_survey(database)
        add_drive(database)
    return path


@pytest.fixture
def db_path(_filled, tmp_path):
    """The default database of the `vlplab` fixture, holding "survey" and "drive"."""
    return Path(shutil.copy(_filled, tmp_path))


@pytest.fixture
def database(db_path):
    with Database.open(db_path) as opened:
        yield opened


@pytest.fixture
def saved(tmp_path):
    """Save text as a file."""

    def save(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save
