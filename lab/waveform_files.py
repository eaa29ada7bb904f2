"""Read a raw waveform, and the surveyed fixes and the IMU log that go with it."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from db.errors import listed
from db.tables import Table, TableOptions, limits, read_table
from db.tables.dataset import read_vector
from db.tables.headers import TIME_UNITS, key
from db.tables.text import open_text
from optics.arrays import Floats
from optics.errors import InputError

MOST_SAMPLES = 100_000_000

_MOST_BYTES = 1_000_000_000
_PEEKED_CHARACTERS = 20_000
_FEWEST_IN_A_LINE = 200
_TIME_HEADERS = ("time", "t", "timestamp")
_XSENS_TICKS_HZ = 1e4
_RATE_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Samples:
    values: Floats
    started_at_s: float = 0.0


@dataclass(frozen=True)
class Log:
    """Rows at rising times. The arrays are [rows, 3], by their names in `Fingerprints`."""

    time_s: Floats
    arrays: dict[str, Floats]


def read_samples(path: Path, rate_hz: float, options: TableOptions) -> Samples:
    """Read a WAV or NPY file, one long line of numbers, or one column of a table."""
    limits.require_within(path, path.stat().st_size, _MOST_BYTES, "bytes")
    if path.suffix.lower() in (".wav", ".npy"):
        samples = Samples(_read_array(path, rate_hz, options))
    elif _is_one_line(path):
        # A log of a serial port begins and ends in the middle of a number.
        samples = Samples(_read_line(path), started_at_s=1 / rate_hz)
    else:
        samples = _read_column(read_table(path, sheet=options.sheet), rate_hz, options)
    limits.require_within(path, len(samples.values), MOST_SAMPLES, "samples")
    if not np.isfinite(samples.values).all():
        at = int(np.isfinite(samples.values).argmin())
        raise InputError(f"{path}: sample {at + 1:,} is not a number; split the file at its gaps")
    return samples


def read_truth(path: Path, unit: str) -> Log:
    """Read surveyed positions, and attitudes if the file has them."""
    table = read_table(path, default_names=("t", "x", "y", "z"))
    xyz = table.positions(unit)
    attitude_deg = read_vector(table, "reference_attitude_deg")
    more = {} if attitude_deg is None else {"reference_attitude_deg": attitude_deg}
    return Log(_rising(table, _times_s(table)), {"room_xyz_m": xyz} | more)


def read_imu(path: Path, start_s: float | None) -> Log:
    """Read a table with the IMU columns of an export, or the text that Xsens MT Manager writes."""
    table = read_table(path)
    attitude_deg = read_vector(table, "attitude_deg")
    arrays = {
        "attitude_deg": (
            read_vector(table, "reference_attitude_deg") if attitude_deg is None else attitude_deg
        ),
        "gyro_deg_s": read_vector(table, "gyro_deg_s"),
        "accel_m_s2": read_vector(table, "accel_m_s2"),
    }
    if table.has("SampleTimeFine"):
        if start_s is None:
            raise table.error("it has its own clock; give the waveform's time then as --imu-start")
        time_s = np.unwrap(table.numbers("SampleTimeFine"), period=2**32) / _XSENS_TICKS_HZ
        for array, prefix, scale in (
            ("gyro_deg_s", "Gyr", 180 / math.pi),
            ("accel_m_s2", "Acc", 1),
        ):
            if table.has(f"{prefix}_X"):
                arrays[array] = scale * np.column_stack(
                    [table.numbers(f"{prefix}_{a}") for a in "XYZ"]
                )
    else:
        time_s = _times_s(table)
    if arrays["attitude_deg"] is None:
        raise table.error("there are no columns roll, pitch and yaw")
    if start_s is not None:
        time_s = time_s - time_s[0] + start_s
    given = {name: values for name, values in arrays.items() if values is not None}
    is_gap = np.isnan(np.hstack(list(given.values()))).any(axis=1)
    if is_gap.any():
        raise table.error("a cell is empty; fill it in or remove the row", int(is_gap.argmax()))
    return Log(_rising(table, time_s), given)


def _times_s(table: Table) -> Floats:
    return table.converted(table.find(*_TIME_HEADERS) or "time", TIME_UNITS)


def _rising(table: Table, time_s: Floats) -> Floats:
    is_back = np.diff(time_s) <= 0
    if is_back.any():
        raise table.error("the time does not rise; sort the rows", int(is_back.argmax()) + 1)
    return time_s


def _read_array(path: Path, rate_hz: float, options: TableOptions) -> Floats:
    from scipy.io import wavfile

    try:
        is_wav = path.suffix.lower() == ".wav"
        stated_hz, array = wavfile.read(path) if is_wav else (rate_hz, np.load(path))
        values = np.atleast_1d(np.squeeze(array)).astype(float, casting="same_kind")
    except Exception as error:
        raise InputError(f"{path} is damaged, or is not a {path.suffix} file: {error}") from error
    _require_rate(path, stated_hz, rate_hz)
    if values.ndim == 1:
        return values
    channels = [str(number + 1) for number in range(min(values.shape[1], 64))]
    if values.ndim > 2 or len(options.rss_columns) != 1 or options.rss_columns[0] not in channels:
        raise InputError(
            f"{path} has the shape {values.shape}; give the photodiode's channel, from 1, "
            "as --rss-columns"
        )
    return values[:, int(options.rss_columns[0]) - 1]


def _is_one_line(path: Path) -> bool:
    if path.suffix.lower() in (".mat", ".npz", ".parquet", ".pq", ".xlsx", ".xlsm"):
        return False
    with open_text(path) as file:
        return len(_cells(file.readline(_PEEKED_CHARACTERS))) >= _FEWEST_IN_A_LINE


def _cells(line: str) -> list[str]:
    """Split a line. Between semicolons or tabs, a comma is a decimal mark."""
    line = line.strip().strip(",;")
    for delimiter in ";\t":
        if delimiter in line:
            return line.replace(",", ".").split(delimiter)
    return line.split("," if "," in line else None)


def _read_line(path: Path) -> Floats:
    with open_text(path) as file:
        cells = _cells(file.readline())
        if any(line.strip(",; \t\n\x1a") for line in file):
            raise InputError(
                f"{path} has several long lines; save the samples as one line or column"
            )
    try:
        return np.array(cells[1:-1], dtype=float)
    except ValueError as error:
        raise InputError(f"{path} holds something besides samples: {str(error)[:100]}") from None


def _read_column(table: Table, rate_hz: float, options: TableOptions) -> Samples:
    if not any(table.names):
        if len(table.columns) > 1 and len(options.columns) != len(table.columns):
            raise table.error(f"name its {len(table.columns)} columns, as in --columns time,volts")
        table = replace(table, names=list(options.columns) or ["sample"])
    time = table.find(*_TIME_HEADERS)
    others = [name for name in table.names if name and name != time and key(name) != "index"]
    chosen = options.rss_columns or list(filter(table.is_numeric, others)) or others
    if not chosen:
        raise table.error("there is no column of samples beside the time")
    if len(chosen) > 1:
        raise table.error(
            f"give the photodiode's column, one of {listed(others)}, as --rss-columns"
        )
    values = table.numbers(chosen[0])
    if time is None or len(table) < 2:
        _require_no_skipped_line(table)
        return Samples(values)
    time_s = _times_s(table)
    span_s = float(time_s[-1] - time_s[0])
    is_gap = np.abs(np.diff(time_s) * (len(table) - 1) - span_s) > 0.75 * abs(span_s)
    if is_gap.any() or span_s <= 0:
        message = "the time does not rise evenly; split the file at its gaps"
        raise table.error(message, int(is_gap.argmax()) + 1)
    _require_rate(table.path, (len(table) - 1) / span_s, rate_hz)
    return Samples(values, float(time_s[0]))


def _require_no_skipped_line(table: Table) -> None:
    """Refuse a lone empty row, which may be a lost sample. Evenly spaced ones are only layout."""
    steps = np.diff(table.lines)
    if len(steps) and steps.min() < steps.max():
        row = int(steps.argmax()) + 1
        raise table.error("a sample may be missing above this line; remove the empty row", row)


def _require_rate(path: Path, stated_hz: float, rate_hz: float) -> None:
    if abs(stated_hz / rate_hz - 1) > _RATE_TOLERANCE:
        raise InputError(f"{path} has {stated_hz:.8g} samples a second, but --rate is {rate_hz:g}")
