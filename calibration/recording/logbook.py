"""A running recording's record. What a campaign does with a point, it does with a whole run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain

from calibration.ledger import Ledger, Stored
from calibration.levels import Level
from calibration.samplers import Target
from calibration.station import Sample, Station
from db import Database, Fingerprints


@dataclass
class Run:
    """One unbroken drive along a path."""

    sequence: int
    path: str
    blocks: list[range] = field(default_factory=list)
    samples: int = 0
    duration_s: float = 0.0
    is_excluded: bool = False


class Logbook(Ledger):
    """Still readings at the two ends of a run stand in for it when the reference is checked."""

    def __init__(
        self, database: Database, name: str, station: Station, tell: Callable[[str], object]
    ):
        super().__init__(database, name, station, tell)
        self.runs: list[Run] = []
        self.samples = 0
        self.duration_s = 0.0
        self._witnessed: list[Run] = []

    def begin(self, path: str) -> Run:
        self.runs.append(run := Run(len(self.runs), path))
        return run

    def add_witness(self, run: Run, sample: Sample) -> None:
        index = len(self._witnessed)
        self._witnessed.append(run)
        self.done.add(index)
        target = Target(index, sample.commanded)
        self.unchecked.append(Stored(index, target, Level.of(sample.reading)))

    def add_samples(self, run: Run, block: Fingerprints, duration_s: float) -> None:
        """Store a run's next samples, with which it has lasted so long."""
        with self._bench.signals.deferred(), self._database.transaction():
            if not run.blocks:
                self._writer.name_sequence(run.sequence, run.path)
            run.blocks.append(self._writer.append_block(block))
            self._writer.update(rig_time_s=self.rig_time_s)
        self.samples, run.samples = self.samples + len(block), run.samples + len(block)
        self.duration_s, run.duration_s = self.duration_s + duration_s - run.duration_s, duration_s

    def reject(self, points: Sequence[Stored], reason: str) -> None:
        """Exclude the runs that these readings stand for."""
        runs = {id(run): run for run in (self._witnessed[each.point_id] for each in points)}
        for run in runs.values():
            with self._bench.signals.deferred(), self._database.transaction():
                self._writer.exclude(chain.from_iterable(run.blocks), reason)
                self.log("jump", f"{reason}; {run.samples:,} samples of {run.path} are excluded")
            run.is_excluded = True
            self.samples -= run.samples
            self.duration_s -= run.duration_s
        gone = {
            each.point_id for each in self.unchecked if self._witnessed[each.point_id].is_excluded
        }
        self.unchecked = [each for each in self.unchecked if each.point_id not in gone]
        self.done -= gone
