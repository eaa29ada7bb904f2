from contextlib import contextmanager

import numpy as np
import pytest
import tomlkit

from db import Database
from drivers.sim import carriage
from lab import live_rig, recordings
from lab.direct import read_room
from lab.presets import preset_text
from lab.rigfile import parse_rig
from lab.wiring import wire

CARD = {"driver": "nidaqmx", "address": "Dev1", "channel": 0, "rate_hz": 50e3, "capture_s": 0.04}


class Studio:
    """Makes one simulated recording, and lets a test meddle with the rig as samples are stored."""

    def __init__(self, path):
        self.path = path
        self.wired = None

    def rig(self, preset="desk", has_card=False, **tables):
        document = tomlkit.parse(preset_text(preset))
        quick = {"longest_warm_up_s": 0} | tables.pop("campaign", {})
        document["simulation"].update(warm_up=0.0, drift_per_hour=0.0)
        document["daq"].update(CARD if has_card else {})
        for table, keys in (tables | {"campaign": quick}).items():
            document.setdefault(table, {}).update(keys)
        self.text = tomlkit.dumps(document)
        return self

    def record(self, path="line", meddle=None, after=5, **trip):
        pending = [meddle] if meddle else []

        def report(progress):
            if pending and progress.done >= after:
                pending.pop()(self.wired.simulation)

        trip = recordings.Trip(paths=(path,), simulate=True, **trip)
        return recordings.record(self.path, self.text, "r", trip, report=report)

    def stored(self, what="fingerprints"):
        with Database.open(self.path, read_only=True) as database:
            return getattr(database, what)("r")

    def truth(self, rows):
        return self.wired.simulation.stage.carriage.at(rows.time_s)

    def assert_nothing_wrong(self, within_m=0.002):
        rows = self.stored()
        rows = rows.take(np.isfinite(rows.room_xyz_m[:, 0]))
        xyz, attitude = self.truth(rows)
        assert np.linalg.norm(rows.room_xyz_m - xyz, axis=1).max() < within_m
        rss = read_room(parse_rig(self.text), xyz, attitude, is_noisy=False).rss
        assert (np.abs(rows.rss - rss) < 6 * rows.noise + 0.005 * rss).all()
        assert not (self.wired.bench.generators and self.wired.simulation.world.lit)


@pytest.fixture
def studio(tmp_path, monkeypatch):
    studio = Studio(tmp_path / "lab.db").rig()

    @contextmanager
    def spy(*arguments, **options):
        with wire(*arguments, **options) as studio.wired:
            yield studio.wired

    monkeypatch.setattr(recordings, "wire", spy)
    monkeypatch.setattr(live_rig, "wire", spy)
    monkeypatch.setattr(carriage, "_MEMORY_S", 1e9)
    return studio
