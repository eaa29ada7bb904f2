"""Find the header, the data and the decimal mark in the first rows of a text file or a sheet."""

import re
from dataclasses import dataclass
from itertools import zip_longest
from statistics import median_high

from db.tables.headers import is_unit, key, split_unit
from db.tables.table import BLANKS, NUMBER, THOUSANDS

HEAD_ROWS = 60

_NUMBER = re.compile(NUMBER.replace(r"\x{2212}", "\u2212"))


@dataclass(frozen=True)
class Layout:
    names: list[str]
    first_data_row: int
    """From 0."""
    has_decimal_commas: bool

    def padded(self, width: int) -> list[str]:
        """Return one name for each column, empty where it has none."""
        return (self.names + [""] * width)[:width]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def find_layout(head: list[list[str]], expects_commas: bool = False) -> Layout:
    """Lay out a table from its first rows, which may begin with titles and notes."""
    rows = [[cell.strip() for cell in row] for row in head]
    header = _header_row(rows)
    if header is None:
        names, first = [], next((n for n, row in enumerate(rows) if _is_data(row)), len(rows))
    else:
        names, first = [rows[header][0].lstrip("#% "), *rows[header][1:]], header + 1
        if first < len(rows) and _is_units(rows[first]):
            units = (cell.strip("()[] ") for cell in rows[first])
            pairs = zip_longest(names, units, fillvalue="")
            names = [_with_unit(name, unit) for name, unit in pairs]
            first += 1
    return Layout(names, first, _has_decimal_commas(rows[first:], expects_commas))


def _words(row: list[str]) -> int:
    return sum(not is_number(cell) and cell.casefold() not in BLANKS for cell in row)


def _header_row(rows: list[list[str]]) -> int | None:
    """Take the row that names x and y, or else the wordiest, if it spans most of the table."""
    for number, row in enumerate(rows):
        if {"x", "y"} <= {key(split_unit(cell.lstrip("#% "))[0]) for cell in row}:
            return number
    filled = [sum(map(bool, row)) for row in rows if any(row)]
    if not filled:
        return None
    wordiest = max(range(len(rows)), key=lambda number: _words(rows[number]))
    row = rows[wordiest]
    is_header = _words(row) > median_high(filled) / 2 and not any(map(is_number, row))
    return wordiest if is_header else None


def _is_data(row: list[str]) -> bool:
    """Tell data from a title, and from the column numbers that pandas writes for a header."""
    cells = [cell for cell in row if cell]
    is_numbering = len(cells) > 3 and cells == [str(number) for number in range(len(cells))]
    return any(map(is_number, cells)) and not is_numbering and not cells[0].startswith("#")


def _is_units(row: list[str]) -> bool:
    return (any(map(is_unit, row)) or not _words(row)) and not any(map(is_number, row))


def _with_unit(name: str, unit: str) -> str:
    labelled = f"{name} ({unit})"
    return labelled if is_unit(unit) and split_unit(name)[1] != split_unit(labelled)[1] else name


def _has_decimal_commas(rows: list[list[str]], expects_commas: bool) -> bool:
    """Go by a number that can be read only one way; 1,234 can be read in two."""
    numbers = [cell for row in rows for cell in row if is_number(cell)]
    plain = [cell for cell in numbers if not re.fullmatch(THOUSANDS, cell)]
    if any("," in cell for cell in plain):
        return True
    return expects_commas and not any("." in cell for cell in numbers)
