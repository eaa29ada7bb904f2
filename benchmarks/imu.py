"""The Arduino driver's fusion on the BROAD recording (Laidig et al., Data 6(7):72, 2021)."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from benchmarks.figure import PUBLIC_DATA, Figure, best_time_s
from drivers.imus.arduino import ArduinoSettings, ArduinoText
from drivers.imus.fusion import rotation_of
from drivers.sim.clock import VirtualClock
from drivers.sim.serial_device import SerialDevice
from drivers.sim.server import HOST, LoopbackServer
from drivers.sim.stage import Stage
from optics.arrays import Floats
from optics.pose import rotation_matrix

RECORDING = Path("broad", "02_undisturbed_slow_rotation_B.mat")
_DRAIN_EVERY_S = 0.1


class _Sketch(SerialDevice):
    """Prints recorded lines at their own rate."""

    def __init__(self, stage: Stage, lines: list[bytes], rate_hz: float) -> None:
        super().__init__("imu", stage)
        self._lines, self._rate_hz, self._start_s = lines, rate_hz, stage.clock.now()
        self.count = 0

    def receive(self, data: bytes) -> None:
        """Ignore it."""

    def catch_up(self) -> None:
        due = min(int((self.stage.clock.now() - self._start_s) * self._rate_hz), len(self._lines))
        self.sent += b"".join(self._lines[self.count : due])
        self.count = due


def fuse(lines: list[bytes], rate_hz: float) -> Floats:
    """Stream lines through pyserial and the driver; return attitudes [lines, 3], or NaN."""
    with LoopbackServer() as server:
        clock = VirtualClock(server, start_s=0.0)
        sketch = _Sketch(Stage(clock, *[None] * 5), lines, rate_hz)
        settings = ArduinoSettings(
            driver="arduino-text",
            address=f"socket://{HOST}:{server.serve(sketch)}",
            baud=230400,
            accel_unit="m/s2",
            gyro_unit="rad/s",
        )
        imu, samples = ArduinoText("imu", settings, clock), []
        imu.connect()
        while sketch.count + 2 * _DRAIN_EVERY_S * rate_hz < len(lines):
            clock.sleep(_DRAIN_EVERY_S)
            samples += imu.drain()
        imu.close()
    attitudes_deg = np.full((len(lines), 3), np.nan)
    attitudes_deg[sketch.count - len(samples) : sketch.count] = [s.attitude_deg for s in samples]
    return attitudes_deg


def load(folder: Path) -> tuple[dict, list[bytes]]:
    """Return the recording, and the lines that a sketch would print of it."""
    data = loadmat(folder / RECORDING, squeeze_me=True)
    rows = np.hstack([data["imu_acc"], data["imu_gyr"]]).tolist()
    return data, [b"%.3f,%.3f,%.3f,%.4f,%.4f,%.4f\r\n" % tuple(row) for row in rows]


def inclination_rmse_deg(data: dict, attitudes_deg: Floats) -> float:
    """Score every row of movement that has optical truth."""
    is_scored = data["movement"].astype(bool) & np.isfinite(data["opt_quat"]).all(axis=1)
    up = rotation_matrix(attitudes_deg[is_scored])[:, 2]
    cosines = (up * rotation_of(data["opt_quat"][is_scored])[:, 2]).sum(axis=1)
    return float(np.sqrt(np.mean(np.degrees(np.arccos(np.clip(cosines, -1, 1))) ** 2)))


def run() -> Iterator[Figure]:
    data, lines = load(PUBLIC_DATA)
    rate_hz = data["sampling_rate"]
    yield Figure(
        "BROAD inclination RMSE, from text lines",
        inclination_rmse_deg(data, fuse(lines, rate_hz)),
        "deg",
        at_most=0.8,
        beside="published: Madgwick 0.80, Mahony 0.66",
    )
    elapsed_s = best_time_s(lambda: fuse(lines, rate_hz))
    yield Figure("Reading, parsing and fusing a line", 1e6 * elapsed_s / len(lines), "us")
