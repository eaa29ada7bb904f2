"""Every stored row of a campaign as arrays, and the bulk SQL that moves them."""

import sqlite3
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, Self

import numpy as np

from db.fingerprints import Fingerprints
from db.records import Drift
from db.schema import POINT_VECTORS, READING_TYPES
from optics.arrays import Bools, Floats, Ints

NO_INDEX = -1

_CHUNK_VALUES = 200_000
_GROUPS = {"time_s": ("time_s",), "sequence": ("sequence",)} | POINT_VECTORS
_RETAKE = (
    "(SELECT count(*) FROM points JOIN exclusions ON point_id = id"
    " WHERE campaign_id = ?2 AND sampler_index = ?{})"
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
    count, leds = np.shape(arrays["rss"])
    (first,) = cursor.execute("SELECT coalesce(max(id), 0) + 1 FROM points").fetchone()
    ids = range(first, first + count)
    groups = {"sampler_index": ("sampler_index",)} | _GROUPS
    given = [group for group in groups if arrays.get(group) is not None]
    numbers = [np.reshape(arrays[group], (count, len(groups[group]))) for group in given]
    names = ["id", "campaign_id", "is_reference", *(name for g in given for name in groups[g])]
    values = [f"?{number}" for number in range(1, len(names) + 1)]
    if "sampler_index" in names:
        values.append(_RETAKE.format(names.index("sampler_index") + 1))
        names.append("retake")
    point_sql = f"INSERT INTO points ({', '.join(names)}) VALUES ({', '.join(values)})"
    packed = [name for name in READING_TYPES if arrays.get(name) is not None]
    reading_sql = (
        f"INSERT INTO readings (point_id, photodiode, {', '.join(packed)}) "
        f"VALUES (?, 0{', ?' * len(packed)})"
    )
    step = _chunk_rows(leds)
    for start in range(0, count, step):
        rows = slice(start, start + step)
        columns = [column for block in numbers for column in block[rows].T.tolist()]
        constants = repeat(campaign_id), repeat(int(is_reference))
        cursor.executemany(point_sql, zip(ids[rows], *constants, *columns, strict=False))
        blobs = [_blobs(arrays[name][rows], READING_TYPES[name]) for name in packed]
        cursor.executemany(reading_sql, zip(ids[rows], *blobs, strict=True))
    return ids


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
    step = _chunk_rows(len(led_names))
    for start in range(0, count, step):
        rows = slice(start, start + step)
        chunk = np.array(cursor.fetchmany(step), dtype=object).T
        numbers[:, rows] = chunk[: len(names)]
        for name, blobs in zip(READING_TYPES, chunk[len(names) :], strict=True):
            _unpack_into(readings, name, rows, blobs.tolist())
    excluded = [point_id for (point_id,) in cursor.execute("SELECT point_id FROM exclusions")]
    return _assemble(dict(zip(names, numbers, strict=True)), readings, led_names, excluded)


def _chunk_rows(leds: int) -> int:
    return max(1, _CHUNK_VALUES // (leds + 100))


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
    vectors = {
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
