"""Read Parquet, NPZ and MAT files as tables."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from db.errors import listed
from db.provenance import PROVENANCE, parse
from db.tables import limits
from db.tables.headers import key, split_unit
from db.tables.table import Table
from optics.errors import InputError

_POSITION_MATRICES = {"xyz", "xy", "pos", "position", "positions", "coords", "coordinates"}


def read_parquet(path: Path) -> Table:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        limits.require_shape(path, file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    provenance = (table.schema.metadata or {}).get(PROVENANCE.encode(), "{}")
    columns = [_plain(column) for column in table.columns]
    lines = np.arange(len(table)) + 1
    return Table(path, table.column_names, columns, lines, provenance=parse(provenance))


def read_npz(path: Path, variable: str) -> Table:
    limits.require_unpacked_within(path, limits.MOST_BYTES)
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return _from_variables(path, dict(archive), variable)


def read_mat(path: Path, variable: str) -> Table:
    from scipy.io import loadmat, matlab, whosmat

    with path.open("rb") as file:
        if matlab.matfile_version(file)[0] == 2:
            raise InputError(f"{path} is a MAT 7.3 file; in MATLAB, save it again with '-v7'")
        cells = sum(math.prod(shape) for _, shape, _ in whosmat(file))
        limits.require_within(path, cells, limits.MOST_CELLS, "cells")
        variables = {}
        for name, value in loadmat(file, simplify_cells=True).items():
            if isinstance(value, matlab.MatlabOpaque):
                raise InputError(f"{path} holds a MATLAB table or object; save it with writetable")
            if not name.startswith("__"):
                variables.update(value if isinstance(value, dict) else {name: value})
    return _from_variables(path, variables, variable)


def _plain(column: Any) -> Any:
    is_text = pa.types.is_large_string(column.type) or pa.types.is_dictionary(column.type)
    return column.cast(pa.string()) if is_text else column


def _from_variables(path: Path, variables: dict[str, Any], chosen: str) -> Table:
    """Take each vector as a column. A lone matrix is a table with no header."""
    provenance = parse(str(variables.pop(PROVENANCE, "{}")))
    led_names = [str(name).strip() for name in np.ravel(variables.pop("led_names", []))]
    true_names = provenance.get("variables", {})
    arrays = {
        true_names.get(name, name): np.atleast_1d(value)
        for name, value in variables.items()
        if chosen in ("", name) and np.size(value) and np.ndim(value) <= 2
    }
    if not arrays:
        raise InputError(f"{path} has no such table; its variables: {listed(variables) or 'none'}")
    if provenance.get("rows") == 0:
        raise InputError(f"{path} has no rows of data")
    rows = provenance.get("rows") or _row_count(arrays)
    arrays = {name: a if len(a) == rows else a.T for name, a in arrays.items() if rows in a.shape}
    names: list[str] = []
    columns = []
    for name, array in arrays.items():
        matrix = array.reshape(rows, -1)
        limits.require_shape(path, rows, len(names) + matrix.shape[1])
        is_lone = len(arrays) == 1 and not led_names
        names += [""] * matrix.shape[1] if is_lone else _names(name, matrix.shape[1], led_names)
        columns += [_arrow(column) for column in matrix.T]
    return Table(path, names, columns, np.arange(rows) + 1, provenance=provenance)


def _row_count(arrays: dict[str, Any]) -> int:
    """Go by the positions, which may lie either way round, or else by the most cells."""
    lengths = Counter[int]()
    for name, array in arrays.items():
        if key(split_unit(name)[0]) in {"x", *_POSITION_MATRICES}:
            return array.shape[-1] if array.shape[-1] > 3 else len(array)
        lengths[len(array)] += array.size
    return lengths.most_common(1)[0][0]


def _names(variable: str, width: int, led_names: list[str]) -> list[str]:
    if width == 1:
        return [variable]
    name, unit = split_unit(variable)
    suffix = f" ({unit})" if unit else ""
    if key(name) in _POSITION_MATRICES and width <= 3:
        return [axis + suffix for axis in "xyz"[:width]]
    labels = led_names if len(led_names) == width else range(1, width + 1)
    return [f"{name}_{label}{suffix}" for label in labels]


def _arrow(column: Any) -> Any:
    values = column.astype(float) if column.dtype.kind in "biuf" else column.astype(str).tolist()
    return pa.chunked_array([values])
