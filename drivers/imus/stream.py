"""Sensors that send unasked: tell fresh samples from queued ones, and give each its time."""

from abc import abstractmethod

import numpy as np

from drivers.clock import Clock
from drivers.imus.role import Imu, ImuSample, ImuSettings
from drivers.serial_link import SerialLink, SerialSettings
from optics.arrays import Floats
from optics.errors import VlplabError

SILENCE_S = 2.0
_USB_LATENCY_S = 0.02


class SerialImuSettings(ImuSettings, SerialSettings):
    def transfer_s(self, count: float) -> float:
        """Return how long so many bytes spend on the wire."""
        return 10 * count / self.baud


class StreamingImu(Imu):
    """Samples carry no time, so their count and the steady rate place them on the clock."""

    Settings = SerialImuSettings
    settings: SerialImuSettings

    def __init__(self, name: str, settings: SerialImuSettings, clock: Clock) -> None:
        super().__init__(name, settings, clock)
        self.link = SerialLink(name, settings, clock)
        self.period_s = 0.1
        self.delay_s = 0.0
        """From the taking of a sample to the arrival of its last byte."""
        self._newest_s = self._heard_s = clock.now()

    def close(self) -> None:
        self.link.close()

    def read(self) -> ImuSample:
        self._pass_over_queue()
        return self._convert(*self._collect(1))[-1]

    def drain(self) -> list[ImuSample]:
        rows = self._parse(self.link.take())
        now_s = self.clock.now()
        if not len(rows):
            return [self.read()] if now_s - self._heard_s >= SILENCE_S else []
        latest_s = now_s - self.delay_s
        elapsed_s = latest_s - self._newest_s
        missing_s = elapsed_s - len(rows) * self.period_s
        if missing_s > max(3 * self.period_s + _USB_LATENCY_S, 0.05 * elapsed_s):
            self._start_afresh()
            return []
        # The newest is at most one period old. Holding it there follows the sensor's own clock.
        newest_s = latest_s - min(max(missing_s, 0.0), self.period_s)
        spacing_s = min(self.period_s, (newest_s - self._newest_s) / len(rows))
        self._newest_s, self._heard_s = newest_s, now_s
        return self._convert(newest_s - spacing_s * np.arange(len(rows))[::-1], rows)

    def _collect(self, count: int, timeout_s: float = SILENCE_S) -> tuple[Floats, Floats]:
        """Wait for so many samples or more, and return their times and rows."""
        batches = []

        def has_enough() -> bool:
            if (data := self.link.take()) and len(rows := self._parse(data)):
                batches.append(rows)
            return sum(map(len, batches)) >= count

        needed_s = count * self.period_s
        if not self.clock.wait_until(has_enough, needed_s + timeout_s, needed_s):
            raise self._silence()
        rows = np.vstack(batches)
        self._heard_s = self.clock.now()
        self._newest_s = self._heard_s - self.delay_s
        return self._newest_s - self.period_s * np.arange(len(rows))[::-1], rows

    def _silence(self) -> VlplabError:
        return self.link.unanswered("valid sample")

    def _pass_over_queue(self) -> None:
        """Discard every sample that was taken before now."""
        # A full buffer holds more back in the adapter, which follows once there is room.
        self.link.discard()
        self.clock.sleep(self.delay_s + _USB_LATENCY_S)
        self.link.discard()
        self._start_afresh()

    def _start_afresh(self) -> None:
        """Forget the stream so far, after a gap in it."""
        self._heard_s = self.clock.now()
        self._newest_s = self._heard_s - self.delay_s - self.period_s / 2

    @abstractmethod
    def _parse(self, data: bytes) -> Floats:
        """Return a row for each sample that these bytes complete."""

    @abstractmethod
    def _convert(self, times_s: Floats, rows: Floats) -> list[ImuSample]:
        """Turn rows that follow on from the last ones into samples."""
