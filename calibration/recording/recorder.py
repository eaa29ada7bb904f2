"""The recording loop: drive, store, and have the reference vouch for each run."""

import math
from bisect import bisect_right
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

import numpy as np

from calibration.paths import Trajectory
from calibration.reading import Reading
from calibration.recording.logbook import Logbook, Run
from calibration.recording.mover import Mover
from calibration.reference import Watch
from calibration.station import Paused
from db import Fingerprints
from drivers.errors import InstrumentError

_COMMIT_EVERY_S = 0.2
_LONGEST_HOLD_S = 0.45
_SPARE_S = 2.0
_LONGEST_PAUSE_S = 60.0

Blocks = Callable[[Trajectory, int], Generator[Fingerprints]]
"""Gives the samples of a path that is under way, for a sequence number."""


@dataclass(frozen=True)
class Quota:
    """When to stop. With no limit, it is when the paths run out."""

    period_s: float
    samples: float = math.inf
    duration_s: float = math.inf

    def left_s(self, samples: int, duration_s: float) -> float:
        """Estimate the driving that is left; zero once either limit has been met."""
        left_s = min((self.samples - samples) * self.period_s, self.duration_s - duration_s)
        return left_s if left_s > self.period_s / 2 else 0.0

    def cut(self, trajectory: Trajectory, samples: int, duration_s: float) -> Trajectory:
        return trajectory.cut(self.left_s(samples, duration_s) + _SPARE_S)


@dataclass
class Recorder:
    mover: Mover
    logbook: Logbook
    quota: Quota
    blocks: Blocks
    report: Callable[[Run], object]

    def run(self, trajectories: Iterable[Trajectory]) -> None:
        """Record until the quota is met. Raises `Paused` if it must stop before that."""
        watch = Watch(self.mover, self.logbook)
        try:
            for trajectory in trajectories:
                self._persist(trajectory, watch)
                if self._is_full():
                    break
        except Paused:
            self._park()
            raise
        self._park()

    def _persist(self, trajectory: Trajectory, watch: Watch) -> None:
        """Drive a path until one whole run of it stands. Repeated faults end the recording."""
        mover, logbook, faults = self.mover, self.logbook, 0
        run: Run | None = None
        while True:
            try:
                watch.prepare(is_visit_wanted=bool(logbook.unchecked))
                if self._is_full() or (run and not run.is_excluded):
                    return
                run = None
                run = self._drive(trajectory, watch.is_on)
            except InstrumentError as error:
                faults += 1
                logbook.log("fault", str(error))
                if faults >= mover.settings.skips_in_a_row * (mover.settings.retries + 1):
                    raise InstrumentError(
                        f"gave up after {faults} faults on one path. The last: {error}"
                    ) from error
                if faults > 1:
                    mover.distrust_the_light()
                mover.wait(min(2.0 ** min(faults - 1, 10), _LONGEST_PAUSE_S))

    def _drive(self, trajectory: Trajectory, is_watched: bool) -> Run:
        mover, logbook = self.mover, self.logbook
        trajectory = self.quota.cut(trajectory, logbook.samples, logbook.duration_s)
        poses = mover.poses(trajectory)
        mover.require_route(poses)
        start = mover.measure(poses[0])
        run = logbook.begin(trajectory.name)
        if is_watched:
            logbook.add_witness(run, start)
        with mover.driving(trajectory), closing(self.blocks(trajectory, run.sequence)) as blocks:
            self._store(run, blocks)
        if not run.samples:
            raise InstrumentError(f"daq: no reading was taken along {trajectory.name}")
        if is_watched:
            logbook.add_witness(run, mover.measure(poses[-1]))
        return run

    def _store(self, run: Run, blocks: Iterator[Fingerprints]) -> None:
        logbook, quota, began_s = self.logbook, self.quota, math.inf
        for block in blocks:
            assert block.time_s is not None
            began_s = min(began_s, block.time_s[0] - quota.period_s / 2)
            lasted_s = block.time_s - began_s + quota.period_s / 2
            allowed_s = quota.duration_s - logbook.duration_s + run.duration_s - quota.period_s / 2
            due = int(np.searchsorted(lasted_s, allowed_s)) + 1
            count = int(min(due, len(block), quota.samples - logbook.samples))
            logbook.add_samples(run, block.take(slice(count)), float(lasted_s[count - 1]))
            self.report(run)
            if self._is_full():
                return

    def _is_full(self) -> bool:
        return not self.quota.left_s(self.logbook.samples, self.logbook.duration_s)

    def _park(self) -> None:
        with suppress(InstrumentError):
            self.mover.park()


def streamed_blocks(mover: Mover, sequence: int) -> Generator[Fingerprints]:
    """Yield samples as soon as the positioner has reported from both sides of them."""
    clock, pending, yielded_s = mover.bench.clock, list[Reading](), -math.inf

    def release(until_s: float) -> Iterator[Fingerprints]:
        if count := bisect_right(pending, until_s, key=lambda reading: reading.time_s):
            block = mover.label(pending[:count], sequence)
            del pending[:count]
            yield block

    try:
        with closing(mover.stream()) as readings:
            for reading in readings:
                pending.append(reading)
                if (now_s := clock.now()) - yielded_s >= _COMMIT_EVERY_S:
                    # A curve is least sure in its last span, so that waits a little for one more.
                    reports_s, yielded_s = mover.reports.time_s[-2:], now_s
                    yield from release(
                        float(np.clip(now_s - _LONGEST_HOLD_S, reports_s[0], reports_s[-1]))
                    )
    except Paused, InstrumentError:
        yield from release(mover.reports.time_s[-1])
        raise
    yield from release(mover.reports.time_s[-1])
