"""Open a table, whatever kind of file holds it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from db.columns import ORIGIN
from db.errors import listed
from db.provenance import read_sidecar
from db.tables import binary, limits, text
from db.tables.table import Table
from optics.errors import InputError

_UNREAD_SUFFIXES = {".xls", ".ods", ".numbers", ".json", ".h5", ".npy", ".zip", ".gz"}
_SUMMARY_LABELS = {"total", "totals", "grand total", "sum", "average", "mean"}
_FEWEST_ROWS_OF_AN_INDEX = 8


def read_table(path: Path | str, default_names: Sequence[str] = (), sheet: str = "") -> Table:
    """Read CSV or other delimited text, xlsx, Parquet, NPZ or MAT.

    A file with no header takes the first of `default_names`, in order. `sheet` chooses a
    workbook's sheet, or one matrix of a MAT or NPZ file.
    """
    table = _open(Path(path), sheet)
    if not len(table) or not table.columns:
        raise InputError(f"{path} has no rows of data")
    label = str(table.columns[0][-1].as_py()).strip(" :")
    if label.casefold() in _SUMMARY_LABELS:
        raise table.error(f"the row {label!r} sums up the others; remove it", len(table) - 1)
    if any(table.names) or not default_names:
        return table
    named = replace(table, names=list(default_names[: len(table.columns)]))
    if len(table.columns) > len(default_names) or starts_with_index(named):
        raise table.error(
            f"it is unclear what its {len(table.columns)} columns hold; "
            f"add a header row that names them, such as {listed(default_names)}"
        )
    return named


def starts_with_index(table: Table) -> bool:
    first = table.names[0]
    if first == "name" or len(table) < _FEWEST_ROWS_OF_AN_INDEX or not table.is_numeric(first):
        return False
    return bool((np.diff(table.numbers(first, may_be_empty=True)) == 1).all())


def _open(path: Path, sheet: str) -> Table:
    limits.require_within(path, path.stat().st_size, limits.MOST_BYTES, "bytes")
    suffix = path.suffix.lower()
    if suffix in _UNREAD_SUFFIXES:
        raise InputError(f"{path}: {suffix} files are not read; save it as CSV, xlsx or Parquet")
    try:
        match suffix:
            case ".parquet" | ".pq":
                return binary.read_parquet(path)
            case ".npz":
                return binary.read_npz(path, sheet)
            case ".mat":
                return binary.read_mat(path, sheet)
            case ".xlsx" | ".xlsm":
                return text.read_workbook(path, sheet)
        table = text.read_text(path)
        # With no origin column, the file has replaced the export that a sidecar describes.
        return replace(table, provenance=read_sidecar(path)) if table.has(ORIGIN) else table
    except InputError, MemoryError:
        raise
    # Each library has its own family of errors for a damaged file.
    except Exception as error:
        raise InputError(f"{path} is damaged, or is not a {suffix} file: {error}") from error
