"""An Arduino that prints a raw sample, from an MPU9250 say, on each line."""

import math
import re
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from drivers.clock import Clock
from drivers.errors import LinkError, SetupError
from drivers.imus.fusion import Fusion
from drivers.imus.role import GRAVITY_M_S2, ImuSample
from drivers.imus.stream import SerialImuSettings, StreamingImu
from drivers.instrument import SIMULATED_MARK, Identity
from optics.arrays import Floats
from optics.errors import VlplabError
from optics.pose import attitude_of, rotation_matrix

Column = Literal["ax", "ay", "az", "gx", "gy", "gz", "mx", "my", "mz", "skip"]
QUANTITIES = ("ax", "ay", "az", "gx", "gy", "gz", "mx", "my", "mz")
_WORD = re.compile(rb"[^\s,;:=]+")
_NUMBER = re.compile(rb"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_PRINTABLE = re.compile(rb"[\t\r -~]*")
_LONGEST_LINE_BYTES = 512
_FULL_SCALE_COUNTS = 32768
_START_UP_S = 20.0
_SURVEY_S = 2.0
_SLOWEST_HZ = 10.0
_WINDOW_S = 0.25
_STILL_DEG_S = 0.7
"""Rates that scatter less than this, about a mean this near the last bias, are all bias."""


class ArduinoSettings(SerialImuSettings):
    columns: tuple[Column, ...] = ("ax", "ay", "az", "gx", "gy", "gz")
    """The numbers on a line, in order. Words between them are ignored."""
    accel_unit: Literal["g", "mg", "m/s2", "counts"] = "g"
    gyro_unit: Literal["deg/s", "rad/s", "counts"] = "deg/s"
    accel_range_g: Literal[2, 4, 8, 16] = 2
    gyro_range_deg_s: Literal[250, 500, 1000, 2000] = 250
    """The chip's ranges, which give counts their size."""
    magnetometer_axes: Literal["mpu9250", "aligned"] = "mpu9250"
    """Whether the field is in the chip's own swapped axes or already in the accelerometer's."""

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        named = sorted(column for column in self.columns if column != "skip")
        if named not in (sorted(QUANTITIES[:6]), sorted(QUANTITIES)):
            raise ValueError("columns needs ax to gz once each, and all or none of mx, my and mz")
        return self

    @property
    def knows_heading(self) -> bool:
        return "mx" in self.columns

    def decoding(self) -> Floats:
        """Return the matrix from a line's numbers to m/s^2, deg/s and the field, in one frame."""
        accel_g = {"g": 1, "mg": 1e-3, "m/s2": 1 / GRAVITY_M_S2}.get(
            self.accel_unit, self.accel_range_g / _FULL_SCALE_COUNTS
        )
        gyro_deg_s = {"deg/s": 1, "rad/s": math.degrees(1)}.get(
            self.gyro_unit, self.gyro_range_deg_s / _FULL_SCALE_COUNTS
        )
        scales = np.repeat([accel_g * GRAVITY_M_S2, gyro_deg_s, 1.0], 3)
        matrix = np.equal.outer(self.columns, QUANTITIES) * scales
        if self.magnetometer_axes == "mpu9250":
            matrix[:, 6:] = matrix[:, [7, 6, 8]] * (1, 1, -1)
        return matrix


class ArduinoText(StreamingImu):
    """Connecting measures the line rate and the gyroscope's bias, so the receiver must be still.

    The filter starts afresh at each `read` and after any gap. Without a magnetometer, the yaw
    then starts at `yaw_offset_deg`.
    """

    Settings = ArduinoSettings
    settings: ArduinoSettings

    def __init__(self, name: str, settings: ArduinoSettings, clock: Clock) -> None:
        super().__init__(name, settings, clock)
        self._decoding = settings.decoding()
        self._bias_deg_s = np.zeros(3)
        self._line_bytes = 0
        self._other_line = b""
        """The last line, if it was readable but no sample."""
        self._is_simulated = False
        self._unparsed = b""
        self._start_afresh()

    def connect(self) -> Identity:
        self.link.open()
        self._is_simulated, self._other_line, self.period_s = False, b"", 1 / _SLOWEST_HZ
        self._start_afresh()
        # Opening the port restarts the board, and sketches take seconds to calibrate.
        self._collect(1, _START_UP_S)
        self.delay_s = self.settings.transfer_s(self._line_bytes)
        rows = self._survey()
        gravity = np.median(np.linalg.norm(rows[:, :3], axis=1)) / GRAVITY_M_S2
        if not 0.8 < gravity < 1.2:
            raise SetupError(
                f"{self.name} reads {gravity:.3g} g at rest; check accel_unit and columns"
            )
        self._bias_deg_s = np.median(rows[:, 3:6], axis=0)
        self._start_afresh()
        return Identity("Arduino text lines" + f", {SIMULATED_MARK}" * self._is_simulated)

    def read(self) -> ImuSample:
        self._pass_over_queue()
        times_s, rows = self._collect(math.ceil(_WINDOW_S / self.period_s))
        rates_deg_s = rows[:, 3:6] - self._bias_deg_s
        if np.sqrt(np.mean(rates_deg_s**2, axis=0)).max() < _STILL_DEG_S:
            # The bias follows the temperature through the night.
            self._bias_deg_s += 0.2 * rates_deg_s.mean(axis=0)
        return self._convert(times_s, rows)[-1]

    def _survey(self) -> Floats:
        """Measure the period from the arrival of two seconds' samples, and return their rows."""
        self._pass_over_queue()
        self.period_s = self.delay_s
        batches, arrivals_s = [self._collect(1)[1]], [self._heard_s]
        while arrivals_s[-1] - arrivals_s[0] < _SURVEY_S:
            batches.append(self._collect(1)[1])
            arrivals_s.append(self._heard_s)
        # A line through every arrival averages out the USB adapter's bunching.
        counts = np.cumsum([len(batch) for batch in batches])
        self.period_s = float(np.polyfit(counts, np.subtract(arrivals_s, arrivals_s[0]), 1)[0])
        if self.period_s > 1.05 / _SLOWEST_HZ:
            raise LinkError(
                f"{self.name} prints {1 / self.period_s:.1f} samples a second; "
                f"make the sketch print {_SLOWEST_HZ:g} or more, evenly"
            )
        return np.vstack(batches)

    def _parse(self, data: bytes) -> Floats:
        *lines, unfinished = (self._unparsed + data).split(b"\n")
        self._unparsed = unfinished[:_LONGEST_LINE_BYTES]
        rows = []
        for line in filter(_PRINTABLE.fullmatch, lines):
            numbers = list(filter(_NUMBER.fullmatch, _WORD.findall(line)))
            if len(numbers) == len(self._decoding):
                rows.append(list(map(float, numbers)))
                self._line_bytes, self._other_line = len(line) + 1, b""
            elif line.strip():
                self._other_line = line
                self._is_simulated |= SIMULATED_MARK.encode() in line
        values = np.array(rows).reshape(-1, len(self._decoding))
        return values[np.isfinite(values).all(axis=1)] @ self._decoding

    def _silence(self) -> VlplabError:
        if not self._other_line:
            return super()._silence()
        return LinkError(
            f"{self.name} printed {self._other_line.decode().strip()[:100]!r}, where columns "
            f"expects {len(self._decoding)} numbers on a line"
        )

    def _start_afresh(self) -> None:
        super()._start_afresh()
        # The line under way has lost its start, and a cut number would pass for a whole one.
        self._unparsed = b"\0"
        self._fusion = Fusion(self.period_s)
        self._heading: Floats | None = np.eye(3) if self.settings.knows_heading else None

    def _convert(self, times_s: Floats, rows: Floats) -> list[ImuSample]:
        accel_m_s2, gyro_deg_s = rows[:, :3], rows[:, 3:6] - self._bias_deg_s
        field = rows[:, 6:] if self.settings.knows_heading else None
        to_world = self._fusion.update(gyro_deg_s, accel_m_s2, field)
        if self._heading is None:
            yaw_deg = attitude_of(to_world[-1] @ self.settings.rotations()[0].T)[2]
            self._heading = rotation_matrix((0.0, 0.0, -yaw_deg))
        return self._samples(times_s, self._heading @ to_world, gyro_deg_s, accel_m_s2)
