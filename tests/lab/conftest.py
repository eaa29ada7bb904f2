import shutil

import pytest

from lab.campaigns import Recipe, collect
from lab.presets import preset_text


@pytest.fixture(scope="session")
def _collected_database(tmp_path_factory):
    path = tmp_path_factory.mktemp("collected") / "lab.db"
    for name, points, seed in (("train", 60, 0), ("test", 30, 1), ("overlap", 80, 0)):
        recipe = Recipe(points=points, seed=seed, simulate=True, direct=True)
        collect(path, preset_text("warehouse"), name, recipe)
    return path


@pytest.fixture
def collected(vlplab, _collected_database):
    """The command line, with the campaigns train, test, and overlap, which extends train."""
    shutil.copy(_collected_database, "lab.db")
    return vlplab
