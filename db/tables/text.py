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

from db.columns import SEQUENCE_NAME
from db.errors import listed
from db.tables import limits
from db.tables.layout import HEAD_ROWS, Layout, find_layout, is_number
from db.tables.table import Table
from optics.arrays import Bools, Ints
from optics.errors import InputError

_DELIMITERS = ("\t", ";", "|", ",", " ")
_LONGEST_LINE = 120_000
_BLOCK_CHARACTERS = 2_000_000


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
    likely_rows = path.stat().st_size // max(map(len, lines[layout.first_data_row :]))
    limits.require_shape(path, likely_rows, width)
    columns, numbers = _read_body(path, delimiter, layout, width)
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
    lines = ["" if line.startswith("//") else line for line in lines]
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


def _read_body(path: Path, delimiter: str, layout: Layout, width: int) -> tuple[list[Any], Ints]:
    """Return the columns, and each row's line number."""
    is_large = path.stat().st_size > _BLOCK_CHARACTERS and not layout.has_decimal_commas
    chunks: list[list[Any]] = [[] for _ in range(width)]
    lines, first_line = [], layout.first_data_row + 1
    with open_text(path) as file:
        for _ in range(layout.first_data_row):
            file.readline()
        while block := file.read(_BLOCK_CHARACTERS) + file.readline():
            columns, skipped = _read_block(path, block, delimiter, width, first_line)
            for column, chunk, name in zip(chunks, columns, layout.padded(width), strict=True):
                column.append(_compact(chunk) if is_large and name != SEQUENCE_NAME else chunk)
            count, block_lines = len(columns[0]) + len(skipped), block[:-1].count("\n") + 1
            numbers: Ints = first_line + np.arange(count)
            if '"' in block and count != block_lines:
                numbers = _first_lines(path, block, delimiter, first_line)
            lines.append(np.delete(numbers, skipped))
            first_line += block_lines
    return [_joined(column) for column in chunks], np.concatenate(lines)


def _read_block(
    path: Path, block: str, delimiter: str, width: int, first_line: int
) -> tuple[list[Any], list[int]]:
    """Split whole lines into columns of text, and say which lines were only filler."""
    odd: list[Any] = []

    def on_odd_row(row: Any) -> str:
        odd.append(row)
        return "skip" if _is_filler(row.text) else "error"

    if delimiter == " ":
        block = "".join(" ".join(line.split()) + "\n" for line in block.splitlines())
    data, names = block.encode(), [str(number) for number in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, ignore_empty_lines=False, invalid_row_handler=on_odd_row
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        if not odd or _is_filler(odd[-1].text):
            raise
        raise InputError(
            f"{path}, line {first_line + odd[-1].number - 1}: {odd[-1].text[:60]!r} has "
            f"{odd[-1].actual_columns} cells where other rows have {width}; "
            "complete the row or remove it"
        ) from None
    return [column.combine_chunks() for column in table.columns], [row.number - 1 for row in odd]


def _first_lines(path: Path, block: str, delimiter: str, first_line: int) -> Ints:
    """Number rows of which some span lines. A quote left open would swallow the rows after it."""
    reader = csv.reader(io.StringIO(block), delimiter=delimiter, strict=True)
    starts = [first_line]
    try:
        for _ in reader:
            starts.append(first_line + reader.line_num)
    except csv.Error:
        raise InputError(f"{path}, line {starts[-1]}: a quotation mark is not closed") from None
    return np.array(starts[:-1])


def _is_filler(line: str) -> bool:
    return line.lstrip().startswith("#") or not line.strip("".join(_DELIMITERS) + '"\x1a')


def _compact(text: Any) -> Any:
    """Hold plain numbers as numbers, in a third of the memory."""
    try:
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return text


def _joined(chunks: list[Any]) -> Any:
    if len({chunk.type for chunk in chunks}) > 1:
        chunks = [chunk.cast(pa.string()) for chunk in chunks]
    return pa.chunked_array(chunks)


def _table(path: Path, layout: Layout, columns: list[Any], lines: Ints) -> Table:
    """Drop the empty rows, and the columns with neither a header nor a value."""
    names, kept, has_value = [], [], np.zeros(len(lines), bool)
    for name, column in zip(layout.padded(len(columns)), columns, strict=True):
        if not name or not has_value.all():
            is_filled = _is_filled(column)
            has_value |= is_filled
            if not name and not is_filled.any():
                continue
        names.append(name)
        kept.append(column)
    if not has_value.all():
        kept = [column.filter(has_value) for column in kept]
    return Table(path, names, kept, lines[has_value], layout.has_decimal_commas)


def _is_filled(column: Any) -> Bools:
    if pa.types.is_string(column.type):
        return np.array(pc.not_equal(pc.utf8_trim_whitespace(column), "").fill_null(False))
    return np.array(column.is_valid())
