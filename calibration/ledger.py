"""A running campaign's record: the database, and the little that the loop keeps in mind."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from typing import Any

import numpy as np

from calibration.drift import fit_drift
from calibration.levels import Level
from calibration.samplers import History, Target
from calibration.station import Sample, Station
from db import Database, Event, Waveform
from db.points import Points
from db.records import Status
from drivers.daqs.role import Capture
from optics.pose import Pose, vector3

_REFIT_GROWTH = 1.1
"""Drift is fitted again when the visits have grown by this, which keeps its cost per point flat."""
_TOLERANCE_SIGMAS = 4.0


@dataclass(frozen=True)
class Stored:
    point_id: int
    target: Target
    level: Level


class Ledger:
    """Everything here is rebuilt from the database, so a kill at any moment loses nothing."""

    def __init__(
        self, database: Database, name: str, station: Station, tell: Callable[[str], object]
    ):
        self._database = database
        self._writer = database.writer(name)
        self._name = name
        self._bench = bench = station.bench
        self._scatter = station.site.misplacement(station.site.reference) / _TOLERANCE_SIGMAS
        self.tell = tell
        points, campaign = database.points(name), database.campaign(name)
        visit_rows = np.flatnonzero(points.is_reference & ~points.is_excluded)
        is_unchecked = points.ids > points.ids[visit_rows].max(initial=0)
        self.done: set[int] = set(points.sampler_index[points.is_usable].tolist())
        self.visits = [_level(points, row) for row in visit_rows.tolist()]
        events = database.events(name)
        baselines = [event.details["flanks"] for event in events if event.kind == "baseline"]
        self.flanks = [
            Level(each["time_s"], *(np.array(each[key]) for key in ("rss", "sigma", "flags")))
            for each in (baselines[-1] if baselines else ())
        ]
        plans = (event.details["targets"] for event in events if event.kind == "plan")
        self._planned = [
            Target(index, Pose(vector3(room_xyz_m), attitude_deg and vector3(attitude_deg)))
            for index, (room_xyz_m, attitude_deg) in itertools.chain.from_iterable(plans)
        ]
        self._visit_ids: list[int] = points.ids[visit_rows].tolist()
        is_unchecked &= points.is_usable & (station.settings.reference_every > 0)
        self.unchecked = [_stored(points, row) for row in np.flatnonzero(is_unchecked).tolist()]
        """Points since the last visit to the reference, which nothing has vouched for yet."""
        retakes = (
            _target(points, row)
            for row in np.flatnonzero(points.is_excluded & ~points.is_reference).tolist()
        )
        self.retakes = {each.index: each for each in retakes if each.index not in self.done}
        usable_rows = np.flatnonzero(points.is_usable)
        self.last_pose = _target(points, usable_rows[-1]).pose if len(usable_rows) else None
        self._fitted_visits = 0
        self._origin_s = bench.clock.now() - campaign.rig_time_s
        if campaign.status == "running" and len(points):
            # A killed run last noted its time when it began, or at its last visit.
            noted_s = [campaign.created_at_s, *(visit.time_s for visit in self.visits[-1:])]
            noted_s += [each.time_s for each in events if each.kind == "resume"]
            self._origin_s -= max(_level(points, len(points) - 1).time_s - max(noted_s), 0.0)

    @property
    def rig_time_s(self) -> float:
        return self._bench.clock.now() - self._origin_s

    def reopen(self, rig_text: str) -> None:
        with self._bench.signals.deferred(), self._database.transaction():
            self._writer.update(status="running", rig_text=rig_text, rig_time_s=self.rig_time_s)
            self.log("resume", f"going on from {len(self.done):,} points")

    def history(self, skipped: Iterable[int], start: Pose) -> History:
        """Return what a sampler may see; `start` stands in for the last pose until there is one."""
        return History(
            attempted=self.done.union(skipped),
            pose=self.last_pose or start,
            fingerprints=partial(self._database.fingerprints, self._name),
            indices=lambda: self._database.points(self._name).usable(None).sampler_index,
            planned=self._planned.copy,
            keep=self._keep,
            note=partial(self.log, "sampler"),
        )

    def _keep(self, targets: list[Target]) -> None:
        details = {"targets": list(map(astuple, targets))}
        event = Event(self._bench.clock.now(), "plan", f"{len(targets)} points", details=details)
        with self._bench.signals.deferred():
            self._writer.log(event)
            self._planned += targets

    def add_point(self, target: Target, sample: Sample, keeps_waveform: bool) -> Stored:
        reading, imu = sample.reading, sample.imu
        level = Level(reading.time_s, reading.rss, reading.sigma, reading.flags)
        with self._bench.signals.deferred():
            point_id = self._append(
                sample,
                level,
                sampler_index=target.index,
                range_diff_m=reading.range_diff_m,
                gyro_deg_s=imu and imu.gyro_deg_s,
                accel_m_s2=imu and imu.accel_m_s2,
                waveform=_waveform(reading.capture) if keeps_waveform else None,
            )
            self.done.add(target.index)
            self.last_pose = target.pose
            self.retakes.pop(target.index, None)
        return Stored(point_id, target, level)

    def begin_visits(self, sample: Sample, level: Level, flanks: list[Level]) -> None:
        """Store the first visit, with the light at its flanks, in place of any before it."""
        message, details = "first visit to the reference", {"flanks": list(map(vars, flanks))}
        with self._bench.signals.deferred(), self._database.transaction():
            self._writer.exclude(self._visit_ids, "the light changed before any point stood")
            self._writer.log(Event(level.time_s, "baseline", message, details=details))
            self.visits, self.flanks, self._visit_ids, self._fitted_visits = [], flanks, [], 0
            self.add_visit(sample, level)

    def add_visit(self, sample: Sample, level: Level) -> None:
        """Store a visit to the reference, which vouches for every point before it."""
        with self._bench.signals.deferred(), self._database.transaction():
            self._visit_ids.append(self._append(sample, level, is_reference=True))
            self._writer.update(rig_time_s=self.rig_time_s)
            self.visits.append(level)
            self.unchecked.clear()
            if len(self.visits) > _REFIT_GROWTH * self._fitted_visits:
                self._fit_drift()

    def reject(self, points: Sequence[Stored], reason: str) -> None:
        """Keep some of the unchecked points out of training, and have them measured again."""
        if not points:
            return
        rejected = {point.point_id: point.target for point in points}
        with self._bench.signals.deferred(), self._database.transaction():
            self._writer.exclude(rejected, reason)
            self.log("jump", f"{reason}; {len(rejected)} points will be measured again")
            self.unchecked = [each for each in self.unchecked if each.point_id not in rejected]
            self.retakes.update((target.index, target) for target in rejected.values())
            self.done.difference_update(self.retakes)

    def log(self, kind: str, message: str, index: int | None = None) -> None:
        with self._bench.signals.deferred():
            self._writer.log(Event(self._bench.clock.now(), kind, message, index))
        self.tell(f"{kind}: {message}")

    def close(self, status: Status, reason: str) -> None:
        with self._database.transaction():
            self._writer.log(Event(self._bench.clock.now(), status, reason))
            self._writer.update(status=status, rig_time_s=self.rig_time_s)
            self._fit_drift()

    def _fit_drift(self) -> None:
        if self.visits:
            self._writer.set_drift(fit_drift(self.visits, self._scatter))
        self._fitted_visits = len(self.visits)

    def _append(self, sample: Sample, level: Level, **more: Any) -> int:
        return self._writer.append(
            time_s=level.time_s,
            rss=level.rss,
            noise=level.sigma,
            flags=level.flags,
            commanded=sample.commanded,
            reported=sample.reported,
            attitude_deg=sample.imu.attitude_deg if sample.imu else None,
            **more,
        )


def _level(points: Points, row: int) -> Level:
    raw = points.raw
    assert raw.time_s is not None and raw.noise is not None and raw.flags is not None
    return Level(
        float(raw.time_s[row]), *(each[row].copy() for each in (raw.rss, raw.noise, raw.flags))
    )


def _stored(points: Points, row: int) -> Stored:
    return Stored(int(points.ids[row]), _target(points, row), _level(points, row))


def _target(points: Points, row: int) -> Target:
    assert points.commanded_xyz_m is not None
    attitudes = points.commanded_attitude_deg
    attitude_deg = None if attitudes is None else vector3(attitudes[row])
    pose = Pose(vector3(points.commanded_xyz_m[row]), attitude_deg)
    return Target(int(points.sampler_index[row]), pose)


def _waveform(capture: Capture | None) -> Waveform | None:
    if capture is None:
        return None
    fields = {key: value for key, value in vars(capture).items() if key != "span"}
    return Waveform(**fields, **vars(capture.span))
