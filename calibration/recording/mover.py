"""A station whose instruments run all at once."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

import numpy as np

from calibration.paths import Trajectory
from calibration.reading import Reading
from calibration.recording.light import stream_light
from calibration.recording.series import Series
from calibration.station import Paused, Station
from db import Fingerprints
from drivers.errors import InstrumentError
from drivers.imus.role import ImuSample
from drivers.positioners.role import Drive, PoseReport
from optics.pose import Pose

_POLL_S = 0.1


class Mover(Station):
    """While it streams, `sense` and `label` pair readings with what else was reported."""

    reports: Series
    """The positioner's attitude and position."""
    _felt: Series
    _drive: Drive | None = None
    _has_attitude = False

    @property
    def promise(self) -> str:
        """What a first Ctrl-C leads to."""
        return "Finishing this path, then parking." if self._obstacles else "Stopping."

    def poses(self, trajectory: Trajectory) -> list[Pose]:
        return self.site.workspace.poses(trajectory.poses)

    @contextmanager
    def driving(self, trajectory: Trajectory) -> Iterator[None]:
        """Go to a path's start and set off. A block that ends early waits for the arrival.

        A stop or a fault halts the machine instead, unless homing from there could cross a box.
        """
        poses = self.poses(trajectory)
        start = self.go(poses[0])
        self.reports, self._reported = Series(short_gap_s=0.5), None
        self._has_attitude = start.attitude_deg is not None
        self._note([PoseReport(self.bench.clock.now(), start)])
        self.whereabouts.leave(poses)
        with self._blaming("positioner"):
            self._drive = self.bench.positioner.drive(trajectory.time_s.tolist(), poses)
        try:
            yield
        except Paused, InstrumentError:
            with suppress(InstrumentError):
                if self._obstacles and self.homed_at_s is not None:
                    self._arrive(poses[-1])
                elif self.homed_at_s is not None:
                    self.homed_at_s = None
                    with self._blaming("positioner"):
                        self.bench.positioner.make_safe()
            raise
        else:
            self._arrive(poses[-1])
        finally:
            self._drive = None

    def stream(self) -> Generator[Reading]:
        """Yield readings until the path under way, if there is one, has been driven."""
        bench, self._felt = self.bench, Series(short_gap_s=0.1)
        if bench.imu:
            with self._blaming("imu"):
                self._feel([bench.imu.read()])
        with closing(stream_light(bench.meter, bench.clock)) as light:
            while True:
                self.proceed()
                with self._blaming("daq"):
                    reading = next(light)
                with self._blaming("imu"):
                    self._feel(bench.imu.drain() if bench.imu else ())
                has_arrived = self._drive is not None and self._service()
                if reading and has_arrived and reading.time_s > self.reports.time_s[-1]:
                    return
                if reading:
                    yield reading

    def sense(self, readings: Sequence[Reading], sequence: int) -> Fingerprints:
        """Return what the receiver itself knew at these readings."""
        time_s = np.array([reading.time_s for reading in readings])
        imu = np.split(self._felt.take(time_s), 3, axis=1) if self.bench.imu else [None] * 3
        has_ranges = readings[0].range_diff_m is not None
        return Fingerprints(
            led_names=tuple(led.name for led in self.bench.leds),
            rss=np.array([reading.rss for reading in readings]),
            room_xyz_m=np.full((len(readings), 3), np.nan),
            noise=np.array([reading.sigma for reading in readings]),
            flags=np.array([reading.flags for reading in readings]),
            range_diff_m=np.array([each.range_diff_m for each in readings]) if has_ranges else None,
            attitude_deg=imu[0],
            gyro_deg_s=imu[1],
            accel_m_s2=imu[2],
            time_s=time_s,
            sequence=np.full(len(readings), sequence),
        )

    def label(self, readings: Sequence[Reading], sequence: int) -> Fingerprints:
        """Add the poses, between the positioner's reports."""
        poses = self.reports.take(np.array([each.time_s for each in readings]), is_curved=True)
        return replace(
            self.sense(readings, sequence),
            room_xyz_m=poses[:, 3:],
            reference_attitude_deg=poses[:, :3] if self._has_attitude else None,
        )

    def _service(self) -> bool:
        assert self._drive is not None
        if not self._drive.is_done:
            with self._blaming("positioner"):
                self._note(self._drive.service())
        return self._drive.is_done

    def _feel(self, samples: Sequence[ImuSample]) -> None:
        for felt in samples:
            self._felt.add(felt.time_s, (*felt.attitude_deg, *felt.gyro_deg_s, *felt.accel_m_s2))

    def _note(self, reports: Sequence[PoseReport]) -> None:
        for report in reports:
            attitude_deg = report.pose.attitude_deg or (0.0, 0.0, 0.0)
            self.reports.add(report.time_s, (*attitude_deg, *report.pose.room_xyz_m))

    def _arrive(self, end: Pose) -> None:
        while not self._service():
            self.bench.clock.sleep(_POLL_S)
        self.pose = end
