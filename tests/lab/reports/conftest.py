import shutil

import numpy as np
import pytest

from db import Campaign, Database, Fingerprints, Led
from lab.reports import pages

_FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(autouse=True)
def _coarse_pictures(monkeypatch):
    monkeypatch.setattr(pages, "_PAGE_DPI", 50)
    monkeypatch.setattr(pages, "_PAPER_DPI", 50)


@pytest.fixture
def tab():
    """A tab of headless Chromium, which lists what it `requested` and its `problems`."""
    if (program := shutil.which("chromium")) is None:
        pytest.skip("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program, args=_FLAGS.split()).new_page()
        page.requested, page.problems = [], []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("pageerror", lambda error: page.problems.append(error))
        page.on("console", lambda line: line.type == "error" and page.problems.append(line.text))
        yield page


@pytest.fixture
def store(vlplab):
    """Add rows to a campaign in lab.db, which is created if it is new."""

    def store(name, xyz_m, leds=("a", "b", "c"), arrays=None, **fields):
        xyz_m = np.reshape(np.array(xyz_m, dtype=float), (-1, 3))
        lamps_m = np.random.default_rng(0).uniform(0, 1, (len(leds), 3)) + np.array([0, 0, 2])
        rss = np.linalg.norm(xyz_m[:, None] - lamps_m, axis=2) ** -4
        with Database.open("lab.db", create=True) as database:
            if name not in database.campaign_names():
                fields = {"kind": "imported", "status": "complete"} | fields
                database.create_campaign(Campaign(name, tuple(map(Led, leds)), **fields))
            block = Fingerprints(tuple(leds), room_xyz_m=xyz_m, **{"rss": rss} | (arrays or {}))
            return database.writer(name).append_block(block)

    return store
