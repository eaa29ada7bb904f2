"""The campaign loop: propose, move, measure, store."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from calibration import designs
from calibration.campaign_settings import Recipe
from calibration.ledger import Ledger
from calibration.reference import Watch, visit_s
from calibration.samplers import Sampler, Target
from calibration.station import Paused, Station
from drivers.errors import InstrumentError

_FIRST_PAUSE_S = 1.0
_LONGEST_PAUSE_S = 60.0
_PROBES = 64


class _GaveUp(InstrumentError):
    """Too many faults came in a row."""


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
    poses = [site.reference, *site.flanks, *(target.pose for target in opening), site.reference]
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
        self.skipped: dict[int, Target] = {}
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
        self._has_ended = False

    def run(self) -> None:
        """Measure until the sampler has no more. Raises `Paused` if it must stop before that."""
        try:
            self._work()
            if self.skipped:
                self._retry_skipped()
        except Paused:
            self._park()
            raise
        self._park()

    def _work(self) -> None:
        visit = partial(self._watch.prepare, is_visit_wanted=True)
        while self._refill() or self._ledger.unchecked:
            if not self._queue:
                self._persist(visit)
                continue
            target, expected_s = self._queue[0]
            if self._ledger.unchecked and not self._has_time(target, expected_s):
                self._persist(visit)
                raise Paused
            self._take(target, expected_s)

    def _retry_skipped(self) -> None:
        """Give each skipped point a second turn. Those that fail again stay skipped."""
        self._enqueue(list(self.skipped.values()))
        try:
            self._work()
        except _GaveUp:
            # With nothing left to resume for, points that no visit has checked would stand.
            if not self.skipped and not self._ledger.retakes:
                raise
        self.skipped |= self._ledger.retakes

    def _park(self) -> None:
        """Leave the receiver where the next homing cannot cross a keep-out box."""
        with suppress(InstrumentError):
            self._station.park()

    def _refill(self) -> bool:
        if self._queue:
            return True
        ledger = self._ledger
        targets = [each for each in ledger.retakes.values() if each.index not in self.skipped]
        if not targets and not self._has_ended:
            history = ledger.history(self.skipped, self._station.site.reference)
            targets = self._sampler.propose(history)[: self._total - len(history.attempted)]
            self._has_ended = not targets
        self._enqueue(targets)
        return bool(targets)

    def _enqueue(self, targets: list[Target]) -> None:
        station = self._station
        if poses := [target.pose for target in targets]:
            station.require_route(poses)
        seconds = list(map(station.site.pace.point_s, [station.pose, *poses], poses, strict=False))
        self._queue, self._queued_s = deque(zip(targets, seconds, strict=True)), sum(seconds)

    def _take(self, target: Target, expected_s: float) -> None:
        is_stored = self._persist(partial(self._measure, target, expected_s), target.index)
        self._queue.popleft()
        self._queued_s -= expected_s
        if is_stored:
            self.skipped.pop(target.index, None)
            done = len(self._ledger.done)
            self._report(Progress(target.index, done, self._total, self._left_s()))
        else:
            self.skipped[target.index] = target
            self._ledger.log("skip", f"point {target.index} is left for later", target.index)

    def _measure(self, target: Target, expected_s: float) -> None:
        station, ledger = self._station, self._ledger
        self._watch.prepare(is_visit_wanted=self._watch.is_due(target.pose))
        if not self._has_time(target, expected_s):
            raise Paused
        started_s = station.bench.clock.now()
        sample = station.measure(target.pose)
        point = ledger.add_point(target, sample, self._keeps_waveforms)
        if self._watch.is_on:
            ledger.unchecked.append(point)
        self._measured += 1
        self._expected_s += expected_s
        self._spent_s += station.bench.clock.now() - started_s

    def _has_time(self, target: Target, expected_s: float) -> bool:
        """Say whether a point, and the visit that must vouch for it, fit before the deadline."""
        station = self._station
        return station.has_time(expected_s + self._watch.is_on * visit_s(station.site, target.pose))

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
                    raise _GaveUp(
                        f"gave up after {self._faults_in_a_row} faults in a row. The last: {error}"
                    ) from error
                if attempt:
                    station.distrust_the_light()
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
