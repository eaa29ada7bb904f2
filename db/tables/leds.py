"""LED tables, and which of a table's columns hold LEDs' readings."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from db.errors import listed
from db.records import Led
from db.tables.files import read_table
from db.tables.headers import FREQUENCY_UNITS, RSS_UNITS, key, split_unit
from db.tables.table import Table

_NAME_HEADERS = ("name", "led", "led name", "luminaire", "lamp", "light", "label", "id", "led id")
_PREFIXED = re.compile(r"rssi?[_\s]+(.+)", re.IGNORECASE)
_NUMBERED = re.compile(r"(rssi?|l|led|lum|luminaire|lamp|light|ch|channel|w?ap|tx|beacon)-?\d+")


def read_leds(path: Path | str, unit: str = "") -> tuple[Led, ...]:
    """Read `name`, and if they are there `x`, `y`, `z`, `frequency_hz` and other numbers."""
    table = read_table(path, default_names=("name", "x", "y", "z"))
    names = _led_names(table)
    positions: list[tuple[float, float, float] | None] = [None] * len(table)
    headers = table.position_headers()
    if any(headers):
        if not headers[2]:
            raise table.error("each LED needs its height, under a header such as name,x,y,z")
        positions = [(x, y, z) for x, y, z in table.positions(unit, "--led-unit").tolist()]
    tone = table.find("frequency", "freq", "tone")
    tones = table.converted(tone, FREQUENCY_UNITS, True) if tone else np.full(len(table), np.nan)
    extras = {
        "_".join(header.casefold().split()): table.numbers(header, may_be_empty=True).tolist()
        for header in table.names
        if header and header not in table.used and table.is_numeric(header)
    }
    return tuple(
        Led(
            names[row],
            positions[row],
            None if np.isnan(tones[row]) else float(tones[row]),
            extras={
                name: values[row] for name, values in extras.items() if np.isfinite(values[row])
            },
        )
        for row in range(len(table))
    )


def _led_names(table: Table) -> list[str]:
    names = table.texts(table.find(*_NAME_HEADERS) or "name")
    seen = set()
    for row, name in enumerate(names):
        if not name or name in seen:
            raise table.error(f"each LED needs a name of its own, not {name!r}", row)
        _require_legible(table, name, row)
        seen.add(name)
    return names


def _require_legible(table: Table, name: str, row: int | None = None) -> None:
    if "\ufffd" in name:
        raise table.error(f"the name {name!r} is garbled; save the file as CSV UTF-8", row)
    if not name.isprintable():
        raise table.error(f"the name {name!r} has an invisible character; remove it", row)


def evident_led_columns(table: Table, is_export: bool) -> dict[str, str]:
    """Return headers by LED name, for columns named like `rss_door`, or else like `L3`."""
    if is_export:
        exported = {h.removeprefix("rss_"): h for h in table.names if h.startswith("rss_")}
        if exported:
            return exported
    headers = [header for header in table.names if _PREFIXED.fullmatch(_bare(header))]
    headers = headers or [h for h in table.names if _NUMBERED.fullmatch(key(_bare(h)))]
    return named_led_columns(table, headers)


def named_led_columns(table: Table, names: Sequence[str]) -> dict[str, str]:
    """Return headers by LED name, for columns that are known to be LEDs."""
    columns: dict[str, str] = {}
    for name in names:
        header = table.find(name, f"rss_{name}") or table.header(name)
        _require_legible(table, header)
        prefixed = _PREFIXED.fullmatch(_bare(header))
        led = prefixed[1] if prefixed else _bare(header)
        if columns.setdefault(led, header) != header:
            raise table.error(f"{columns[led]!r} and {header!r} are the same LED; remove one")
    return columns


def match_led_columns(table: Table, led_names: Sequence[str]) -> dict[str, str]:
    """Return each LED's header. Order never decides."""
    found = {led: table.find(f"rss_{led}") or table.find(led, f"rssi_{led}") for led in led_names}
    columns = {led: header for led, header in found.items() if header}
    missing = [led for led in led_names if led not in columns]
    if missing:
        raise table.error(
            f"there is no column for the LEDs {listed(missing)}; columns match LEDs by name, "
            f"as in rss_{missing[0]}, and the file has {listed(filter(None, table.names))}"
        )
    if len(set(columns.values())) < len(columns):
        raise table.error(f"one column matches several of the LEDs {listed(led_names)}")
    return columns


def _bare(header: str) -> str:
    """Take a unit of RSS off a header. Other endings, such as `_s` for south, are the name's."""
    name, unit = split_unit(header)
    return name if unit in RSS_UNITS and key(name) != "rss" else header
