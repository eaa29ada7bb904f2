"""Every stored row of a campaign as arrays, and the bulk SQL that moves them."""

import sqlite3
from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np

from db.fingerprints import Fingerprints
from db.records import Drift
from db.schema import POINT_VECTORS, READING_TYPES
from optics.arrays import Bools, Floats, Ints

NO_INDEX = -1

_CHUNK_VALUES = 200_000
_GROUPS = {"time_s": ("time_s",), "sequence": ("sequence",)} | POINT_VECTORS
_ROWS_PER_STATEMENT = 200
_EXCLUDED_INDICES = (
    "SELECT sampler_index FROM exclusions CROSS JOIN points ON id = point_id WHERE campaign_id = ?"
)


@dataclass(frozen=True)
class Points:
    """Rows as they were measured, in the order stored, with reference visits and excluded ones."""

    ids: Ints
    sampler_index: Ints
    """`NO_INDEX` where there is none."""
    is_reference: Bools
    is_excluded: Bools
    commanded_xyz_m: Floats | None
    commanded_attitude_deg: Floats | None
    raw: Fingerprints

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def is_usable(self) -> Bools:
        return ~(self.is_reference | self.is_excluded)

    def usable(self, drift: Drift | None) -> Self:
        """Leave out reference visits and excluded points, and divide out the drift."""
        rows = slice(None) if self.is_usable.all() else self.is_usable
        taken: dict[str, Any] = {
            name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        kept = self.raw.take(rows)
        if drift is not None and kept.time_s is not None:
            gain = drift.at(kept.time_s)
            noise = None if kept.noise is None else kept.noise / gain
            kept = replace(kept, rss=kept.rss / gain, noise=noise)
        return replace(self, raw=kept, **taken)


def insert_points(
    cursor: sqlite3.Cursor, campaign_id: int, arrays: dict[str, Any], is_reference: bool
) -> range:
    """Store rows and return their ids. Arrays are [points, ...], named as in `Points`."""
    count = len(arrays["rss"])
    (first,) = cursor.execute("SELECT coalesce(max(id), 0) + 1 FROM points").fetchone()
    ids = range(first, first + count)
    groups = {"sampler_index": ("sampler_index",)} | _GROUPS
    numbers = {
        name: column
        for group, names in groups.items()
        if arrays.get(group) is not None
        for name, column in zip(
            names, np.reshape(arrays[group], (count, len(names))).T, strict=True
        )
    }
    if "sampler_index" in numbers:
        retakes = Counter(index for (index,) in cursor.execute(_EXCLUDED_INDICES, [campaign_id]))
        numbers["retake"] = np.array([retakes[i] for i in numbers["sampler_index"].tolist()])
    packed = [name for name in READING_TYPES if arrays.get(name) is not None]
    constants = {"campaign_id": campaign_id, "is_reference": int(is_reference)}
    for start in range(0, count, _ROWS_PER_STATEMENT):
        rows = slice(start, start + _ROWS_PER_STATEMENT)
        columns = {name: column[rows].tolist() for name, column in numbers.items()}
        _insert(cursor, "points", constants, {"id": ids[rows], **columns})
        blobs = {name: _blobs(arrays[name][rows], READING_TYPES[name]) for name in packed}
        _insert(cursor, "readings", {"photodiode": 0}, {"point_id": ids[rows], **blobs})
    return ids


def _insert(
    cursor: sqlite3.Cursor, table: str, constants: dict[str, int], columns: dict[str, Any]
) -> None:
    """Store rows in one statement, which is twice as fast as a statement for each."""
    values = list(chain.from_iterable(zip(*columns.values(), strict=True)))
    row = f"({', '.join([*map(str, constants.values()), *'?' * len(columns)])})"
    rows = ", ".join([row] * (len(values) // len(columns)))
    cursor.execute(f"INSERT INTO {table} ({', '.join(constants | columns)}) VALUES {rows}", values)


def select_points(
    cursor: sqlite3.Cursor, campaign_id: int, led_names: tuple[str, ...], after_id: int
) -> Points:
    """Load the rows above `after_id`, in chunks, so that little but the arrays takes memory."""
    chosen, keys = "campaign_id = ? AND id > ?", (campaign_id, after_id)
    names = ["sampler_index", *(name for group in _GROUPS.values() for name in group)]
    tallies = ", ".join(f"count({name})" for name in names)
    count, *filled = cursor.execute(
        f"SELECT count(*), {tallies} FROM points WHERE {chosen}", keys
    ).fetchone()
    names = ["id", "is_reference", *(name for name, n in zip(names, filled, strict=True) if n)]
    numbers = np.empty((len(names), count))
    readings: dict[str, Any] = {"rss": np.empty((count, len(led_names)))}
    cursor.execute(
        f"SELECT {', '.join([*names, *READING_TYPES])} FROM points"
        f" JOIN readings ON point_id = id AND photodiode = 0 WHERE {chosen} ORDER BY id",
        keys,
    )
    step = max(1, _CHUNK_VALUES // (len(led_names) + 100))
    for start in range(0, count, step):
        rows = slice(start, start + step)
        chunk = np.array(cursor.fetchmany(step), dtype=object).T
        numbers[:, rows] = chunk[: len(names)]
        for name, blobs in zip(READING_TYPES, chunk[len(names) :], strict=True):
            _unpack_into(readings, name, rows, blobs.tolist())
    excluded = [point_id for (point_id,) in cursor.execute("SELECT point_id FROM exclusions")]
    return _assemble(dict(zip(names, numbers, strict=True)), readings, led_names, excluded)


def _blobs(values: Any, dtype: str) -> list[bytearray]:
    """Pack each row. The driver binds a bytearray several times faster than bytes."""
    array = np.ascontiguousarray(values, dtype=dtype)
    data, width = bytearray(array.data), array[0].nbytes
    return [data[start : start + width] for start in range(0, len(data), width)]


def _unpack_into(readings: dict[str, Any], name: str, rows: slice, blobs: list[Any]) -> None:
    """Fill some rows of one array, which exists from the first chunk that has any of it."""
    if not any(blobs):
        return
    shape, dtype = readings["rss"].shape, READING_TYPES[name]
    blank = np.full(shape[1], 0 if name == "flags" else np.nan, dtype)
    if name not in readings:
        readings[name] = np.tile(blank, (shape[0], 1))
    data = b"".join(blobs if all(blobs) else [blob or blank.tobytes() for blob in blobs])
    readings[name][rows] = np.frombuffer(data, dtype).reshape(-1, shape[1])


def _assemble(
    columns: dict[str, Floats],
    readings: dict[str, Any],
    led_names: tuple[str, ...],
    excluded: list[int],
) -> Points:
    ids = columns["id"].astype(np.int64)
    unknown = np.full(len(ids), np.nan)
    vectors: dict[str, Any] = {
        group: np.column_stack([columns.get(name, unknown) for name in names])
        for group, names in POINT_VECTORS.items()
        if group == "room_xyz_m" or not columns.keys().isdisjoint(names)
    }
    commanded = vectors.pop("commanded_xyz_m", None), vectors.pop("commanded_attitude_deg", None)
    if "flags" in readings:
        readings["flags"] = readings["flags"].astype(np.int32)
    if "time_s" in columns:
        readings["time_s"] = columns["time_s"].copy()
    if "sequence" in columns:
        readings["sequence"] = _whole(columns["sequence"])
    return Points(
        ids,
        _whole(columns.get("sampler_index", unknown)),
        columns["is_reference"].astype(bool),
        np.isin(ids, excluded),
        *commanded,
        raw=Fingerprints(led_names, **readings, **vectors),
    )


def _whole(column: Floats) -> Ints:
    return np.nan_to_num(column, nan=NO_INDEX).astype(np.int64)
