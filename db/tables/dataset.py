"""Read a table of fingerprints or a recording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from db.columns import LED_PREFIXES, ORIGIN, RSS_UNIT
from db.errors import listed
from db.fingerprints import Fingerprints
from db.provenance import is_as_exported
from db.schema import POINT_VECTORS
from db.tables import plausible
from db.tables.files import read_table, starts_with_index
from db.tables.headers import ANGLE_UNITS, RSS_UNITS, TIME_UNITS, key, split_unit
from db.tables.leds import evident_led_columns, match_led_columns, named_led_columns
from db.tables.options import ALL_LEDS, TableOptions
from db.tables.table import LARGEST_LIT_SITE_M, Table
from optics.arrays import Floats

_COORDINATE_COLUMNS = ("x", "y", "z", "floor", "building")
_ORIGINS = {"simulated", "measured", "imported"}


@dataclass(frozen=True)
class Dataset:
    table: Table
    fingerprints: Fingerprints
    rss_unit: str
    unread_leds: list[str]
    """Columns that look like LEDs but were not asked for."""
    is_simulated: bool
    is_export: bool
    """Whether vlplab wrote it, though it may have been edited since."""


def read_fingerprints(
    path: Path | str, options: TableOptions | None = None, led_names: Sequence[str] = ()
) -> Fingerprints:
    """Read readings, in the order of `led_names` if given. Positions are NaN if there are none."""
    return read_dataset(Path(path), options or TableOptions(), led_names).fingerprints


def read_dataset(
    path: Path,
    options: TableOptions,
    led_names: Sequence[str] = (),
    are_positions_optional: bool = True,
) -> Dataset:
    """Read readings, and what the file says about them."""
    table = read_table(path, sheet=options.sheet)
    if not (options.coordinates or any(table.names)):
        options = replace(options, coordinates=_companion(path))
    table = _headed(table, options, led_names)
    origins = {text.lower() for text in set(table.texts(ORIGIN))} if table.has(ORIGIN) else set()
    is_export = bool(table.provenance or origins & _ORIGINS)
    is_trusted = is_as_exported(table.provenance, path)
    evident = evident_led_columns(table, is_export)
    if options.rss_columns:
        evident = named_led_columns(table, options.rss_columns)
    columns = match_led_columns(table, led_names) if led_names else evident
    if not columns:
        raise table.error(
            f"it is unclear which of the columns {listed(filter(None, table.names))} are LEDs; "
            "name them as in rss_door, or give --leds or --rss-columns"
        )
    arrays = _per_led(table, columns)
    unit = _rss_unit(table, columns, options.rss_unit)
    if options.not_heard:
        arrays["rss"][np.isin(arrays["rss"], options.not_heard)] = np.nan
    if not is_trusted:
        plausible.require_understood(table, arrays["rss"], unit, options.not_heard is not None)
    if unit == "mV":
        arrays |= {name: arrays[name] / 1000 for name in ("rss", "noise") if name in arrays}
        unit = "V"
    largest_m = plausible.LARGEST_RADIO_SITE_M if unit.startswith("dB") else LARGEST_LIT_SITE_M
    may_be_empty = is_export or are_positions_optional or table.has("sequence")
    xyz = _positions(table, options, may_be_empty, np.inf if is_trusted else largest_m)
    arrays |= _motion(table, is_labelled=not np.isnan(xyz).all() or is_export)
    return Dataset(
        table,
        Fingerprints(tuple(columns), room_xyz_m=xyz, **arrays),
        unit,
        unread_leds=[header for header in evident.values() if header not in table.used],
        is_simulated="simulated" in origins,
        is_export=is_export,
    )


def read_vector(table: Table, array: str) -> Floats | None:
    """Read one of `POINT_VECTORS` if any of its columns is there; an absent axis is zero."""
    names = POINT_VECTORS[array]
    is_angle = names[0].endswith("_deg")
    headers = [table.find(name, name.removesuffix("_deg")) for name in names]
    if not any(headers):
        return None
    vector = np.zeros((len(table), 3))
    for axis, header in enumerate(headers):
        if header and is_angle:
            vector[:, axis] = table.converted(header, ANGLE_UNITS, may_be_empty=True)
        elif header:
            vector[:, axis] = table.numbers(header, may_be_empty=True)
    return vector


def read_whole_numbers(table: Table, name: str, most: int = 2**53) -> Any:
    """Read counts or ids, from -1 up; an empty cell is 0."""
    values = np.nan_to_num(table.numbers(name, may_be_empty=True))
    is_wrong = (values != np.round(values)) | (values < -1) | (values > most)
    if is_wrong.any():
        row = int(is_wrong.argmax())
        raise table.error(f"{name} must be a whole number up to {most}, not {values[row]:g}", row)
    return values.astype(np.int64)


def _companion(path: Path) -> Path | None:
    """Find `*crd.csv` beside `*rss.csv`, which is how radio fingerprints are published."""
    companion = path.with_stem(f"{path.stem.removesuffix('rss')}crd")
    return companion if path.stem.endswith("rss") and companion.is_file() else None


def _headed(table: Table, options: TableOptions, led_names: Sequence[str]) -> Table:
    """Name the columns of a file with no header, only as the user said."""
    names, width = list(options.columns), len(table.columns)
    if not names and any(table.names):
        return table
    if not names and options.coordinates and not led_names:
        names = [ALL_LEDS]
    if not names:
        raise table.error(
            f"there is no header row to say what its {width} columns hold; add one, or give "
            f"--columns, as in --columns {ALL_LEDS},x,y,z, where {ALL_LEDS} is every LED in "
            "order. If the positions are in another file, give --coordinates"
        )
    if ALL_LEDS in names:
        leds = led_names or [f"tx{number + 1}" for number in range(width - len(names) + 1)]
        at = names.index(ALL_LEDS)
        names[at : at + 1] = [f"rss_{led}" for led in leds]
    if len(names) != width:
        raise table.error(f"it has {width} columns, but --columns names {len(names)}")
    named = replace(table, names=names)
    if names[0].startswith("rss_") and starts_with_index(named):
        raise table.error(f"the first column counts the rows; give --columns index,{ALL_LEDS},...")
    return named


def _per_led(table: Table, columns: dict[str, str]) -> dict[str, Any]:
    arrays = {}
    for array, prefix in LED_PREFIXES.items():
        headers = [h if array == "rss" else table.find(prefix + led) for led, h in columns.items()]
        if not any(headers):
            continue
        is_flags = array == "flags"
        values = np.full((len(table), len(columns)), np.uint16(0) if is_flags else np.nan)
        for column, led, header in zip(values.T, columns, headers, strict=True):
            if header and is_flags:
                column[:] = read_whole_numbers(table, header, most=2**16 - 1).clip(0)
            elif header and array == "range_diff_m" and _led_unit(header, led):
                column[:] = table.metres(header, may_be_empty=True)
            elif header:
                column[:] = table.numbers(header, may_be_empty=True)
        if array == "range_diff_m":
            _refer_to_first(values.T, headers)
        arrays[array] = values
    return arrays


def _refer_to_first(differences: Floats, headers: list[str | None]) -> None:
    """Make the first LED the reference of [LEDs, points]. The file's own may have no column."""
    if headers.count(None) == 1 and np.nan_to_num(differences, nan=1).any(axis=1).all():
        differences[headers.index(None)] = 0
    if np.nan_to_num(differences[0]).any():
        differences -= differences[0].copy()


def _led_unit(header: str, led: str) -> str:
    """Return the unit that follows an LED's name; the name itself may end like one."""
    return "" if key(header).endswith(key(led)) else split_unit(header)[1]


def _rss_unit(table: Table, columns: dict[str, str], given: str) -> str:
    stated = {_led_unit(header, led) for led, header in columns.items()}
    if table.has(RSS_UNIT):
        stated |= set(table.texts(RSS_UNIT))
    stated |= {given, table.provenance.get("rss_unit", "")}
    units = {RSS_UNITS.get(unit.casefold(), unit) for unit in stated if unit}
    if len(units) > 1:
        raise table.error(f"the readings need one unit, not {listed(sorted(units))}")
    return units.pop() if units else ""


def _positions(
    readings: Table, options: TableOptions, may_be_empty: bool, largest_m: float
) -> Floats:
    table = readings
    if options.coordinates:
        table = read_table(options.coordinates, default_names=_COORDINATE_COLUMNS)
        if len(table) != len(readings):
            raise table.error(f"it has {len(table)} rows, but {readings.path} has {len(readings)}")
    elif not any(table.position_headers()[:2]):
        return np.full((len(table), 3), np.nan)
    return table.positions(options.position_unit, may_be_empty=may_be_empty, largest_m=largest_m)


def _motion(table: Table, is_labelled: bool) -> dict[str, Any]:
    names = ("reference_attitude_deg", "attitude_deg", "gyro_deg_s", "accel_m_s2")
    arrays: dict[str, Any] = {name: read_vector(table, name) for name in names}
    if not is_labelled and arrays["attitude_deg"] is None:
        # With no position beside it, an attitude is something that the receiver knows.
        arrays["attitude_deg"] = arrays.pop("reference_attitude_deg")
    time = table.find("time", "t")
    if time and table.unit(time) in ("", *TIME_UNITS) and table.is_numeric(time):
        arrays["time_s"] = table.converted(time, TIME_UNITS, may_be_empty=True)
    if table.has("sequence"):
        arrays["sequence"] = read_whole_numbers(table, "sequence")
    return arrays
