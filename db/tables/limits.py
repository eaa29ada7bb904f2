"""The largest tables that are read."""

from pathlib import Path
from zipfile import ZipFile

from optics.errors import InputError

MOST_BYTES = 4_000_000_000
MOST_SHEET_BYTES = 500_000_000
MOST_COLUMNS = 5_000
MOST_CELLS = 400_000_000


def require_within(path: Path, count: int, limit: int, what: str, advice: str = "split it") -> None:
    if count > limit:
        raise InputError(f"{path} has {count:,} {what}, and the limit is {limit:,}; {advice}")


def require_shape(path: Path, rows: int, columns: int) -> None:
    advice = "a table has one row for each point, and a raw waveform needs --rate"
    require_within(path, columns, MOST_COLUMNS, "columns", advice)
    require_within(path, rows * columns, MOST_CELLS, "cells")


def require_unpacked_within(path: Path, limit: int) -> None:
    with ZipFile(path) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
    require_within(path, size, limit, "bytes once unpacked", "split it, or save it as Parquet")
