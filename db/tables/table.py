"""A table from any kind of file, whose columns are asked for by name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from db.errors import listed
from db.tables.headers import LENGTH_UNITS, key, split_unit
from optics.arrays import Bools, Floats, Ints
from optics.errors import InputError

NUMBER = r"[-+\x{2212}]?(\d+([.,]\d+|\.)?|[.,]\d+)([eE][-+]?\d+)?"
"""In the syntax of RE2, which pyarrow uses."""
BLANKS = ("", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none", "-", "--", "\u2014")
THOUSANDS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
"""A spreadsheet runs text that starts with one of these, unless an apostrophe comes first."""

LARGEST_LIT_SITE_M = 60.0

_POSITION_HEADERS = ("{}", "pos_{}", "position_{}", "{}_pos", "true_{}", "{}_true")


@dataclass
class Table:
    """Names match whatever their case, spaces and units. Errors name the line and the value."""

    path: Path
    names: list[str]
    """Empty where a column has no header."""
    columns: list[Any]
    """pyarrow arrays of text or numbers."""
    lines: Ints
    """Where each row is in the file, from 1."""
    has_decimal_commas: bool = False
    provenance: dict[str, Any] = field(default_factory=dict)
    """What an export of ours says about itself."""
    used: set[str] = field(default_factory=set)
    """The columns that have been read."""

    def __len__(self) -> int:
        return len(self.lines)

    def error(self, message: str, row: int | None = None) -> InputError:
        where = "" if row is None else f", line {self.lines[row]}"
        return InputError(f"{self.path}{where}: {message}")

    def find(self, *names: str) -> str | None:
        """Return the header of the first of these columns that is there."""
        for index in self._indexes:
            for name in names:
                found = index.get(name if index is self._indexes[0] else key(name), [])
                if len(found) > 1:
                    raise self.error(
                        f"the columns {listed(map(repr, found))} could each be {name!r}; "
                        "rename or remove one"
                    )
                if found:
                    return found[0]
        return None

    def has(self, name: str) -> bool:
        return self.find(name) is not None

    def unit(self, name: str) -> str:
        """Return the lower-case unit in a column's header, if any."""
        return split_unit(self.header(name))[1]

    def texts(self, name: str) -> list[str]:
        """Return a column as text, less any apostrophe that guards it from a spreadsheet."""
        encoded = self._column(name).cast(pa.string()).combine_chunks().dictionary_encode()
        words = [text.strip() for text in encoded.dictionary.to_pylist()]
        words = [w[1:] if w[:1] == "'" and w[1:2] in FORMULA_STARTS else w for w in words]
        return ["" if code is None else words[code] for code in encoded.indices.to_pylist()]

    def numbers(self, name: str, may_be_empty: bool = False) -> Floats:
        """Return a column's numbers, with NaN for empty cells where those are allowed."""
        column = self._column(name)
        if pa.types.is_string(column.type):
            column = self._parse(column, name)
        try:
            values = np.array(column.cast(pa.float64(), safe=False))
        except pa.ArrowException:
            raise self.error(f"the column {name!r} holds {column.type}, not numbers") from None
        self._refuse(np.isinf(values), name, "is infinite; correct it, or leave the cell empty")
        if not may_be_empty:
            self._refuse(np.isnan(values), name, "is not a number; fill it in or remove the row")
        return values

    def is_numeric(self, name: str) -> bool:
        """Tell whether a column holds numbers and, besides them, only empty cells."""
        was_used = set(self.used)
        try:
            return not np.isnan(self.numbers(name, may_be_empty=True)).all()
        except InputError:
            return False
        finally:
            self.used = was_used

    def converted(
        self, name: str, units: Mapping[str, float], may_be_empty: bool = False, unit: str = ""
    ) -> Floats:
        """Return a column in the first of `units`. It is in its header's unit, or else `unit`."""
        stated = self.unit(name)
        if stated and stated not in units:
            raise self.error(f"the unit of {self.header(name)!r} must be one of {listed(units)}")
        if stated and unit and stated != unit:
            raise self.error(f"{self.header(name)!r} is not in {unit}; leave out the unit option")
        return self.numbers(name, may_be_empty) / units.get(stated or unit, 1.0)

    def metres(self, name: str, may_be_empty: bool = False, unit: str = "") -> Floats:
        return self.converted(name, LENGTH_UNITS, may_be_empty, unit)

    def positions(
        self,
        unit: str = "",
        option: str = "--position-unit",
        may_be_empty: bool = False,
        largest_m: float = LARGEST_LIT_SITE_M,
    ) -> Floats:
        """Return x, y and z in metres, [rows, 3]; z is 0 if it has no column.

        Values of no stated unit that reach beyond `largest_m` are refused, naming `option`.
        """
        x, y, z = self.position_headers()
        headers = [x or "x", y or "y", *([z] if z else [])]
        xyz = np.zeros((len(self), 3))
        for axis, header in enumerate(headers):
            xyz[:, axis] = self.metres(header, may_be_empty, unit)
        units = set(map(self.unit, headers))
        if unit or "" not in units:
            return xyz
        if units - {"", "m"}:
            raise self.error(f"only some of {listed(headers)} have a unit; give each its own")
        known = xyz[np.isfinite(xyz).all(axis=1)]
        size = max(*np.ptp(known, axis=0), np.abs(known[:, 2]).max()) if len(known) else 0.0
        if size > largest_m:
            instead = f"give {option} mm, cm or m, or " if option else ""
            raise self.error(
                f"the positions reach over {size:g}, which looks like mm or cm; "
                f"{instead}put the unit in the headers, as in 'x (mm)'"
            )
        return xyz

    def position_headers(self) -> list[str | None]:
        x, y, z = (self.find(*(form.format(axis) for form in _POSITION_HEADERS)) for axis in "xyz")
        return [x, y, z or self.find("height")]

    @cached_property
    def _indexes(self) -> list[dict[str, list[str]]]:
        """Headers by their exact text, by their key, and by their key without the unit."""
        indexes: list[dict[str, list[str]]] = [{}, {}, {}]
        for header in filter(None, self.names):
            forms = header, key(header), key(split_unit(header)[0])
            for index, form in zip(indexes, forms, strict=True):
                index.setdefault(form, []).append(header)
        return indexes

    def header(self, name: str) -> str:
        """Return a column's header as it is written."""
        header = self.find(name)
        if header is None:
            has = listed(filter(None, self.names)) or "no header row"
            raise self.error(f"there is no column {name!r}; the file has {has}")
        return header

    def _column(self, name: str) -> Any:
        header = self.header(name)
        self.used.add(header)
        return self.columns[self.names.index(header)]

    def _parse(self, text: Any, name: str) -> Any:
        if not self.has_decimal_commas:
            try:
                return text.cast(pa.float64())
            except pa.ArrowInvalid:
                pass
        text = pc.utf8_trim_whitespace(text)
        text = pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(BLANKS)), None, text)
        advice = "is not a number; correct it, with no unit or thousands separator, or empty it"
        self._refuse(_matches(text, NUMBER) == 0, name, advice)
        if self.has_decimal_commas:
            unclear = _matches(text, re.sub(r"\[\.,]", r"\\.", THOUSANDS))
        else:
            unclear = _matches(text, ".*,.*")
        advice = "could be a decimal or thousands; use one decimal mark and no thousands separators"
        self._refuse(unclear == 1, name, advice)
        return pc.replace_substring(pc.replace_substring(text, ",", "."), "\u2212", "-")

    def _refuse(self, is_wrong: Bools, name: str, why: str) -> None:
        if is_wrong.any():
            row = int(is_wrong.argmax())
            cell = self._column(name)[row].as_py()
            shown = "the empty cell" if cell in (None, "") else repr(str(cell)[:60])
            raise self.error(f"{shown} in the column {self.header(name)!r} {why}", row)


def _matches(text: Any, pattern: str) -> Floats:
    """Return 1 where a cell matches, 0 where it does not, and NaN where it is empty."""
    return np.array(pc.match_substring_regex(text, f"^({pattern})$").cast(pa.float32()))
