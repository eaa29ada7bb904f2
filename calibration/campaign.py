"""The campaign loop: propose, move, measure, store."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from calibration import designs
from calibration.campaign_settings import Recipe
from calibration.ledger import Ledger
from calibration.reference import Watch
from calibration.samplers import History, Sampler, Target
from calibration.station import Paused, Station
from drivers.errors import InstrumentError

_FIRST_PAUSE_S = 1.0
_LONGEST_PAUSE_S = 60.0
_PROBES = 64


@dataclass(frozen=True)
class Progress:
    """Reported once a point is safely stored."""

    index: int
    done: int
    total: int
    left_s: float
    """Rig time."""


def require_reach(station: Station, opening: list[Target], total: int) -> None:
    """Check a sampler's first proposal, and the whole workspace if that is not all of it."""
    site = station.site
    poses = [site.reference, *(target.pose for target in opening), site.reference]
    if len(opening) < total:
        poses += site.workspace.poses(designs.halton(site.workspace, _PROBES, has_corners=True))
    station.require_route(poses)


class Loop:
    def __init__(
        self,
        station: Station,
        ledger: Ledger,
        sampler: Sampler,
        recipe: Recipe,
        report: Callable[[Progress], object],
    ) -> None:
        self.skipped: set[int] = set()
        self._station = station
        self._ledger = ledger
        self._watch = Watch(station, ledger)
        self._sampler = sampler
        self._total = recipe.points
        self._keeps_waveforms = recipe.keeps_waveforms or station.settings.keep_waveforms
        self._report = report
        self._queue: deque[tuple[Target, float]] = deque()
        """Targets, each with an estimate of its seconds."""
        self._queued_s = self._expected_s = self._spent_s = 0.0
        self._measured = self._faults_in_a_row = 0

    def run(self) -> None:
        """Measure until the sampler has no more. Raises `Paused` if it must stop before that."""
        station, watch = self._station, self._watch
        while self._refill() or self._ledger.unchecked:
            if not self._queue:
                self._persist(partial(watch.prepare, is_visit_wanted=True))
                continue
            target, expected_s = self._queue[0]
            if self._ledger.unchecked and not station.has_time(
                expected_s + watch.visit_s(target.pose)
            ):
                self._persist(partial(watch.prepare, is_visit_wanted=True))
                raise Paused
            self._take(target, expected_s)
        with suppress(Paused, InstrumentError):
            station.park()

    def _refill(self) -> bool:
        if self._queue:
            return True
        station, ledger = self._station, self._ledger
        targets = [each for each in ledger.retakes.values() if each.index not in self.skipped]
        if not targets and len(attempted := ledger.done | self.skipped) < self._total:
            pose, note = ledger.last_pose or station.site.reference, partial(ledger.log, "sampler")
            history = History(attempted, pose, ledger.fingerprints, note)
            targets = self._sampler.propose(history)[: self._total - len(attempted)]
        if poses := [target.pose for target in targets]:
            station.require_route(poses)
        seconds = list(map(station.site.pace.point_s, [station.pose, *poses], poses))
        self._queue, self._queued_s = deque(zip(targets, seconds, strict=True)), sum(seconds)
        return bool(targets)

    def _take(self, target: Target, expected_s: float) -> None:
        is_stored = self._persist(partial(self._measure, target, expected_s), target.index)
        self._queue.popleft()
        self._queued_s -= expected_s
        if is_stored:
            done = len(self._ledger.done)
            self._report(Progress(target.index, done, self._total, self._left_s()))
        else:
            self.skipped.add(target.index)
            self._ledger.log("skip", f"point {target.index} is left for `resume`", target.index)

    def _measure(self, target: Target, expected_s: float) -> None:
        station, ledger = self._station, self._ledger
        self._watch.prepare(is_visit_wanted=self._watch.is_due(target.pose))
        started_s = station.bench.clock.now()
        sample = station.measure(target.pose)
        point = ledger.add_point(target, sample, self._keeps_waveforms)
        if self._watch.is_on:
            ledger.unchecked.append(point)
        self._measured += 1
        self._expected_s += expected_s
        self._spent_s += station.bench.clock.now() - started_s

    def _persist(self, step: Callable[[], None], index: int | None = None) -> bool:
        """Try a step a few times, and say whether it succeeded. Repeated faults end the run."""
        station, settings = self._station, self._station.settings
        for attempt in range(settings.retries + 1):
            station.proceed()
            try:
                step()
            except InstrumentError as error:
                self._faults_in_a_row += 1
                self._ledger.log("fault", str(error), index)
                if self._faults_in_a_row >= settings.skips_in_a_row * (settings.retries + 1):
                    raise InstrumentError(
                        f"gave up after {self._faults_in_a_row} faults in a row. The last: {error}"
                    ) from error
                if attempt:
                    station.distrust_everything()
                pause_s = _FIRST_PAUSE_S * 2 ** min(self._faults_in_a_row - 1, 10)
                station.wait(min(pause_s, _LONGEST_PAUSE_S))
            else:
                self._faults_in_a_row = 0
                return True
        return False

    def _left_s(self) -> float:
        unplanned = self._total - len(self._ledger.done) - len(self.skipped) - len(self._queue)
        planned_s = self._queued_s * self._spent_s / self._expected_s
        return max(planned_s + unplanned * self._spent_s / self._measured, 0.0)
