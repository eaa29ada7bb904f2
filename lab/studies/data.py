"""The rows that one experiment trains and tests on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from db import Database, Fingerprints
from estimators.validation import spread_rows
from lab import models
from lab.paths import find_paths, vehicle_of
from lab.presets import load_preset
from lab.rigfile import Rig, load_rig
from lab.studies.definition import Experiment, Source
from lab.studies.simulated import simulate
from optics.arrays import Floats
from optics.errors import InputError


@dataclass(frozen=True)
class Data:
    """All that a method is given. The rig's hidden truth stays behind."""

    leds: Floats | None
    train: Fingerprints
    tests: dict[str, Fingerprints]


class Supply:
    """Checks an experiment's sources at once, and makes its data on request."""

    def __init__(self, database: Database, experiment: Experiment, folder: Path):
        self.experiment, self._folder = experiment, folder
        sources = experiment.sources
        names = [source.campaign for source in sources if source.campaign is not None]
        self._campaigns = {name: database.campaign(name) for name in names}
        self._stored = {name: database.fingerprints(name) for name in names}
        self.rig = _rig(experiment, folder) if len(names) < len(sources) else None
        if self.rig is not None:
            paths = [path for source in sources for path in source.paths]
            find_paths(paths, vehicle_of(self.rig, is_simulated=True), folder)
        if len(units := {c.rss_unit for c in self._campaigns.values() if c.rss_unit}) > 1:
            raise InputError(f"the campaigns are in different units: {', '.join(sorted(units))}")
        if (name := experiment.train.campaign) is not None:
            models.labelled(database, name, max(experiment.sizes, default=None))
            self._stored[name] = models.labelled(database, name)

    @property
    def is_simulated(self) -> bool:
        return bool(self.rig) or any(c.is_simulated for c in self._campaigns.values())

    def describe(self) -> dict[str, Any]:
        """Return what must be the same for a study to resume."""
        return self.experiment.model_dump(mode="json") | {
            "rig": self.rig and self.rig.model_dump(mode="json", exclude_unset=True),
            "campaigns": {
                name: {"guid": campaign.guid, "points": len(self._stored[name])}
                for name, campaign in self._campaigns.items()
            },
            "is_simulated": self.is_simulated,
        }

    def data(self, size: int | None, seed: int) -> Data:
        """Make the training rows of one size and seed, and that seed's test rows."""
        experiment = self.experiment
        train = self._rows(experiment.train, size, seed)
        if experiment.train.campaign is None:
            assert self.rig is not None
            leds: Floats | None = np.array([led.position for led in self.rig.leds])
        else:
            leds = self._campaigns[experiment.train.campaign].led_positions
            if size is not None and experiment.subset == "spread" and train.sequence is None:
                train = train.take(spread_rows(train.room_xyz_m, size, seed))
            train = train.take(slice(size))
        # Past every training seed, so that no test repeats a training set's poses or noise.
        test_seed = seed + 2**32
        tests = {
            name: models.with_leds(self._rows(source, None, test_seed), train.led_names)
            for name, source in experiment.tests.items()
        }
        return Data(leds, train, tests)

    def _rows(self, source: Source, size: int | None, seed: int) -> Fingerprints:
        if source.campaign is not None:
            return self._stored[source.campaign]
        assert self.rig is not None
        return simulate(self.rig, source, size, seed, self._folder)


def _rig(experiment: Experiment, folder: Path) -> Rig:
    if experiment.rig is not None:
        return load_rig(folder / experiment.rig)
    return load_preset(str(experiment.preset), **experiment.simulation)
