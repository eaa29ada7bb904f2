"""Fixes as a table: one row each, in metres and degrees."""

from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from db.columns import ORIGIN
from db.tables import TableOptions
from db.tables.dataset import read_dataset
from estimators.fixes import Fixes, FixFlag
from lab.models import Model
from optics.arrays import Floats
from optics.errors import InputError
from optics.files import replacing

_FORMATS = (".csv", ".parquet")


def locate_file(model: Model, path: Path, options: TableOptions, noise: float | None) -> pa.Table:
    """Locate each row of a file of readings. `noise` stands in for sigmas that it lacks."""
    dataset = read_dataset(path, options, model.led_names)
    model.require_unit(dataset.rss_unit, str(path))
    rows = dataset.fingerprints
    if noise is not None:
        known = np.full(rows.rss.shape, np.nan) if rows.noise is None else rows.noise
        rows = replace(rows, noise=np.where(np.isnan(known), noise, known))
    is_simulated = dataset.is_simulated or model.info.is_simulated
    columns = fix_columns(model.locate(rows), rows.time_s, is_simulated)
    return pa.table({name: pa.array(column, from_pandas=True) for name, column in columns.items()})


def fix_columns(fixes: Fixes, time_s: Floats | None, is_simulated: bool) -> dict[str, Any]:
    """Return a column for each thing that the method tells."""
    columns: dict[str, Any] = {} if time_s is None else {"time_s": time_s}
    columns |= zip("xyz", fixes.position.T, strict=True)
    if fixes.covariance is not None:
        sigma_m = np.sqrt(np.diagonal(fixes.covariance, axis1=1, axis2=2).clip(0))
        columns |= zip(("x_sigma_m", "y_sigma_m", "z_sigma_m"), sigma_m.T, strict=True)
    if fixes.attitude_deg is not None:
        columns |= zip(("roll_deg", "pitch_deg", "yaw_deg"), fixes.attitude_deg.T, strict=True)
    kinds, rows = np.unique(fixes.flags, return_inverse=True)
    names = [" ".join(str(flag.name).lower() for flag in FixFlag(kind)) for kind in kinds.tolist()]
    columns["flags"] = np.array(names, dtype=object)[rows]
    if is_simulated:
        columns[ORIGIN] = np.full(len(rows), "simulated", dtype=object)
    return columns


def require_destination(out: Path, source: Path) -> None:
    if out.suffix.lower() not in _FORMATS:
        raise InputError(f"cannot write {out}: the name must end in {' or '.join(_FORMATS)}")
    if out.exists() and out.samefile(source):
        raise InputError(f"{out} holds the readings; choose another name for the positions")


def write(table: pa.Table, path: Path) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        if path.suffix.lower() == ".csv":
            write_csv(table, file)
        else:
            from pyarrow.parquet import write_table

            write_table(table, file)


def write_csv(table: pa.Table, file: BinaryIO) -> None:
    from pyarrow import csv

    file.write(f"{','.join(table.column_names)}\n".encode())
    csv.write_csv(table, file, csv.WriteOptions(include_header=False, quoting_style="none"))
