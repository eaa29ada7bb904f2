from contextlib import contextmanager

import numpy as np
import pytest
import tomlkit

from db import Database
from lab import campaigns
from lab.direct import read_room
from lab.presets import preset_text
from lab.rigfile import parse_rig
from lab.wiring import wire


class Night:
    """Runs one simulated campaign, and lets a test meddle with the rig as points are stored."""

    def __init__(self, path):
        self.path = path
        self.wired = None
        self.acknowledged = []

    def rig(self, preset="desk", **tables):
        """Take a preset with some keys of its tables replaced."""
        document = tomlkit.parse(preset_text(preset))
        for table, keys in tables.items():
            document.setdefault(table, {}).update(keys)
        self.text = tomlkit.dumps(document)
        return self

    def collect(self, points=40, after=None, until=None, **recipe):
        """`after` maps a count of acknowledged points to what happens then."""
        recipe = campaigns.Recipe(**{"points": points, "simulate": True, "direct": True} | recipe)
        report = self._reporter(after)
        return campaigns.collect(self.path, self.text, "n", recipe, until=until, report=report)

    def resume(self, after=None, text=None):
        return campaigns.resume(self.path, "n", text, report=self._reporter(after))

    def _reporter(self, after):
        def report(progress):
            self.acknowledged.append(progress)
            (after or {}).get(len(self.acknowledged), lambda: None)()

        return report

    @property
    def world(self):
        return self.wired.simulation.world

    def arm(self, *fault):
        return lambda: self.wired.simulation.faults.arm(*fault)

    def change(self, led, **truth):
        return lambda: self.world.change(led, **truth)

    @staticmethod
    def crash():
        raise ZeroDivisionError("a crash")

    def stored(self, what):
        with Database.open(self.path, read_only=True) as database:
            return getattr(database, what)("n")

    def events(self, kind):
        return [event.message for event in self.stored("events") if event.kind == kind]

    def worst_error(self, text=None):
        """Return the largest share by which the points to train on miss the warm room's truth."""
        rows = self.stored("fingerprints")
        rig = parse_rig(text or self.text)
        truth = read_room(rig, rows.room_xyz_m, rows.reference_attitude_deg, is_noisy=False).rss
        return np.max((np.abs(rows.rss - truth) - 5 * rows.noise) / truth)


@pytest.fixture
def night(tmp_path, monkeypatch):
    night = Night(tmp_path / "lab.db").rig()

    @contextmanager
    def spy(*arguments, **options):
        with wire(*arguments, **options) as night.wired:
            yield night.wired

    monkeypatch.setattr(campaigns, "wire", spy)
    return night
