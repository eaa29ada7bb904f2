import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings
from threadpoolctl import threadpool_limits

from lab.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and instrument notes beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip("../shared is absent")
    return SHARED


class Vlplab:
    """Runs the command line in this process, in the current folder."""

    def run(self, *arguments, **options):
        return CliRunner().invoke(
            main, list(map(str, arguments)), catch_exceptions=False, **options
        )

    def __call__(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.exit_code == 0, result.output
        return result.stdout

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))

    def fails(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.exit_code != 0, result.output
        return result.stderr


@pytest.fixture
def vlplab(tmp_path, monkeypatch):
    """The command line, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VLPLAB_DB", raising=False)
    return Vlplab()
