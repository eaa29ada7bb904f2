"""Read delimited text and spreadsheets, whose cells are text until they are asked for."""

import csv
import io
import json
from itertools import islice, zip_longest
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from db.errors import listed
from db.tables import limits
from db.tables.layout import HEAD_ROWS, Layout, find_layout, is_number
from db.tables.table import Table
from optics.arrays import Ints
from optics.errors import InputError

_DELIMITERS = ("\t", ";", "|", ",", " ")
_LONGEST_LINE = 120_000


def open_text(path: Path) -> IO[str]:
    """Open UTF-8, or UTF-16 as Excel writes it."""
    with path.open("rb") as file:
        return path.open(encoding=json.detect_encoding(file.read(4)), errors="replace")


def read_text(path: Path) -> Table:
    with open_text(path) as file:
        lines = [file.readline(_LONGEST_LINE) for _ in range(HEAD_ROWS)]
    if any("\0" in line for line in lines):
        raise InputError(f"{path} is not text; give a CSV, xlsx, Parquet, NPZ or MAT file")
    if max(map(len, lines)) == _LONGEST_LINE:
        raise InputError(
            f"{path} has a line of over {_LONGEST_LINE:,} characters; a table has one row for "
            "each point, and a raw waveform needs --rate"
        )
    heads = {delimiter: _split(lines, delimiter) for delimiter in _DELIMITERS}
    delimiter = max(heads, key=lambda delimiter: _score(heads[delimiter]))
    layout = find_layout(heads[delimiter], expects_commas=delimiter == ";")
    body = [row for row in heads[delimiter][layout.first_data_row :] if any(map(str.strip, row))]
    if not body:
        raise InputError(f"{path} has no rows of data")
    widths = [len(row) for row in body]
    width = max(widths, key=widths.count)
    limits.require_shape(path, 0, width)
    columns, numbers = _read_body(path, delimiter, layout.first_data_row, width)
    if len(layout.names) < width:
        _require_headed(path, layout.names, body)
    elif any(layout.names[width:]):
        raise InputError(
            f"{path}, line {numbers[0]}: {width} cells stand under {len(layout.names)} headers"
        )
    return _table(path, layout, columns, numbers)


def read_workbook(path: Path, sheet: str) -> Table:
    from openpyxl import load_workbook

    limits.require_unpacked_within(path, limits.MOST_SHEET_BYTES)
    with path.open("rb") as file:
        book = load_workbook(file, read_only=True, data_only=True)
        heads = {page.title: list(islice(_cells(page), HEAD_ROWS)) for page in book.worksheets}
        titles = [sheet] if sheet else [title for title in heads if _score(heads[title])[0] > 2]
        if not titles:
            titles = list(heads)[:1]
        if len(titles) > 1 or titles[0] not in heads:
            raise InputError(
                f"{path} has the sheets {listed(heads)}; choose one with --sheet, or save it alone"
            )
        layout = find_layout(heads[titles[0]])
        rows = list(islice(_cells(book[titles[0]]), layout.first_data_row, None))
    limits.require_shape(path, len(rows), max(map(len, rows), default=0))
    columns = [pa.chunked_array([cells], pa.string()) for cells in zip_longest(*rows, fillvalue="")]
    return _table(path, layout, columns, layout.first_data_row + 1 + np.arange(len(rows)))


def _cells(page: Any) -> Any:
    # Some writers state a wrong size, which would cut the sheet short.
    page.reset_dimensions()
    return (["" if cell is None else str(cell) for cell in row] for row in page.values)


def _split(lines: list[str], delimiter: str) -> list[list[str]]:
    if delimiter == " ":
        return [line.split() for line in lines]
    return [next(csv.reader([line], delimiter=delimiter), []) for line in lines]


def _score(rows: list[list[str]]) -> tuple[int, int]:
    """Rank a way of splitting lines by the numbers that it finds, then by the fewest words."""
    cells = [cell for row in rows for cell in row if cell.strip()]
    return sum(map(is_number, cells)), -len(cells)


def _require_headed(path: Path, names: list[str], body: list[list[str]]) -> None:
    """Refuse rows longer than the header, whose columns might be shifted."""
    if names and any(cell.strip() for row in body for cell in row[len(names) :]):
        raise InputError(
            f"{path} has {len(names)} headers over rows of {len(body[0])} cells; name every "
            "column, and if the numbers have decimal commas, separate them with semicolons"
        )


def _read_body(path: Path, delimiter: str, skipped: int, width: int) -> tuple[list[Any], Ints]:
    """Return the columns of text, and each row's line number."""
    odd: list[Any] = []

    def on_odd_row(row: Any) -> str:
        odd.append(row)
        return "skip" if _is_filler(row.text) else "error"

    names = [str(number) for number in range(width)]
    with open_text(path) as file:
        try:
            table = pyarrow.csv.read_csv(
                _Utf8Lines(file, skipped, is_spaced=delimiter == " "),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
                pyarrow.csv.ParseOptions(
                    delimiter=delimiter, ignore_empty_lines=False, invalid_row_handler=on_odd_row
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            if not odd or _is_filler(odd[-1].text):
                raise
            raise InputError(
                f"{path}, line {skipped + odd[-1].number}: {odd[-1].text[:60]!r} has "
                f"{odd[-1].actual_columns} cells where other rows have {width}; "
                "complete the row or remove it"
            ) from None
    limits.require_shape(path, len(table), width)
    numbers = np.delete(np.arange(len(table) + len(odd)), [row.number - 1 for row in odd])
    return table.columns, skipped + 1 + numbers


def _is_filler(line: str) -> bool:
    return line.lstrip().startswith("#") or not line.strip("".join(_DELIMITERS) + '"\x1a')


class _Utf8Lines(io.RawIOBase):
    """Hands pyarrow a text file's lines after the first few, with runs of spaces made one."""

    def __init__(self, file: IO[str], skipped: int, is_spaced: bool):
        self._lines = islice(file, skipped, None)
        self._is_spaced = is_spaced

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        lines, length = [], 0
        for line in self._lines:
            lines.append(" ".join(line.split()) + "\n" if self._is_spaced else line)
            length += len(line)
            if length > size // 8:
                break
        return "".join(lines).encode()


def _table(path: Path, layout: Layout, columns: list[Any], lines: Ints) -> Table:
    """Drop the empty rows, and the columns with neither a header nor a value."""
    names, kept, has_value = [], [], np.zeros(len(lines), bool)
    for name, column in zip(layout.names + [""] * len(columns), columns, strict=False):
        if not name or not has_value.all():
            is_filled = np.array(pc.utf8_length(pc.utf8_trim_whitespace(column))) > 0
            has_value |= is_filled
            if not name and not is_filled.any():
                continue
        names.append(name)
        kept.append(column)
    if not has_value.all():
        kept = [column.filter(has_value) for column in kept]
    return Table(path, names, kept, lines[has_value], layout.has_decimal_commas)
