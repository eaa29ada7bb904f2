"""Write a campaign to a file that other tools read."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pyarrow as pa

from db.columns import ORIGIN, RSS_UNIT, campaign_columns
from db.database import Database
from db.errors import listed
from db.file import to_json
from db.provenance import PROVENANCE, write_sidecar
from db.tables.table import FORMULA_STARTS
from optics.errors import InputError
from optics.files import replacing

FORMATS = (".csv", ".parquet", ".npz", ".mat")

_BATCH_ROWS = 65_536
_BATCH_WAVEFORMS = 64
_LONGEST_MATLAB_NAME = 63
_SAMPLES = ("volts", "sync_volts")
_CAPTURE = {"rate_hz": float, "started_at_s": float, "low_v": float, "high_v": float}
_CAPTURE |= {"step_v": float, "is_clipped": bool}


def export(database: Database, name: str, path: Path | str, raw: bool = False) -> int:
    """Write a campaign in the format of the path's extension, and return the number of rows.

    With `raw`, readings are not corrected for drift, and reference visits and excluded points
    are included. A CSV file's provenance goes to a JSON file beside it.
    """
    path = Path(path)
    suffix = _format(path, FORMATS)
    with replacing(path) as scratch:
        columns, provenance = campaign_columns(database, name, raw)
        if suffix == ".csv":
            _write_csv(scratch, columns, provenance)
            write_sidecar(path, provenance, scratch.stat().st_size)
        elif suffix == ".parquet":
            _write_parquet(scratch, _batches(columns, _labels(provenance)), provenance)
        else:
            _write_variables(scratch, columns, [], provenance)
    return provenance["rows"]


def export_waveforms(database: Database, name: str, path: Path | str) -> int:
    """Write the raw rows that have a waveform, with their samples, and return how many."""
    path = Path(path)
    suffix = _format(path, FORMATS[1:])
    with replacing(path) as scratch, database.snapshot():
        columns, provenance = campaign_columns(database, name, raw=True)
        captures = database.captures(name)
        if not captures:
            raise InputError(
                f"{name!r} has no waveforms; to keep them, set keep_waveforms = true "
                "in the rig file's [campaign] table"
            )
        rows = np.isin(columns["point_id"], [capture["point_id"] for capture in captures])
        columns = {key: column[rows] for key, column in columns.items()}
        columns |= {
            key: np.array([c[key] for c in captures], kind) for key, kind in _CAPTURE.items()
        }
        provenance["rows"] = len(captures)
        waveforms = database.waveforms(name)
        if suffix == ".parquet":
            batches = _batches(columns, _labels(provenance), _BATCH_WAVEFORMS)
            _write_parquet(scratch, (_with_samples(b, waveforms) for b in batches), provenance)
        else:
            samples = (
                (f"{key}_{point_id}", getattr(waveform, key))
                for point_id, waveform in waveforms
                for key in _SAMPLES
                if getattr(waveform, key) is not None
            )
            _write_variables(scratch, columns, samples, provenance)
    return len(captures)


def spreadsheet_text(text: str) -> str:
    """Guard text that a spreadsheet would run as a formula."""
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def _format(path: Path, formats: tuple[str, ...]) -> str:
    if path.suffix.lower() not in formats:
        raise InputError(f"cannot export to {path}: the name must end in one of {listed(formats)}")
    return path.suffix.lower()


def _labels(provenance: dict[str, Any]) -> dict[str, str]:
    """Choose what each row repeats, so that it outlives the provenance, which most tools drop."""
    labels = {RSS_UNIT: provenance["rss_unit"], ORIGIN: provenance["origin"]}
    return {key: text for key, text in labels.items() if text}


def _batches(
    columns: dict[str, Any], labels: dict[str, str], size: int = _BATCH_ROWS
) -> Iterator[Any]:
    """Cut columns into tables, at least one; NaN becomes an empty cell."""
    for start in range(0, max(1, len(columns["x"])), size):
        batch = {k: pa.array(c[start : start + size], from_pandas=True) for k, c in columns.items()}
        yield pa.table(batch | {key: pa.repeat(t, len(batch["x"])) for key, t in labels.items()})


def _with_samples(batch: Any, waveforms: Iterator[Any]) -> Any:
    taken = [waveform for _, waveform in islice(waveforms, len(batch))]
    for key in _SAMPLES:
        samples = [getattr(waveform, key) for waveform in taken]
        samples = [None if volts is None else volts.astype(float) for volts in samples]
        batch = batch.append_column(key, pa.array(samples, pa.large_list(pa.float64())))
    return batch


def _write_csv(path: Path, columns: dict[str, Any], provenance: dict[str, Any]) -> None:
    from pyarrow.csv import WriteOptions, write_csv

    labels = {key: spreadsheet_text(text) for key, text in _labels(provenance).items()}
    guard = np.frompyfunc(spreadsheet_text, 1, 1)
    columns = {key: guard(c) if c.dtype == object else c for key, c in columns.items()}
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow([*columns, *labels])
    with path.open("wb") as file:
        file.write(header.getvalue().encode())
        for batch in _batches(columns, labels):
            write_csv(batch, file, WriteOptions(include_header=False))


def _write_parquet(path: Path, batches: Iterator[Any], provenance: dict[str, Any]) -> None:
    from pyarrow.parquet import ParquetWriter

    first = next(batches)
    schema = first.schema.with_metadata({PROVENANCE: to_json(provenance)})
    repetitive = [field.name for field in schema if field.type != pa.float64()]
    repetitive += [f"{key}.list.element" for key in _SAMPLES]
    with ParquetWriter(path, schema, use_dictionary=repetitive) as writer:
        for batch in chain([first], batches):
            writer.write_table(batch)


def _write_variables(
    path: Path,
    columns: dict[str, Any],
    samples: Iterable[tuple[str, Any]],
    provenance: dict[str, Any],
) -> None:
    """Write an NPZ or MAT file one variable at a time."""
    is_mat = path.suffix.lower() == ".mat"
    names = _matlab_names(columns) if is_mat else {key: key for key in columns}
    renamed = {variable: key for key, variable in names.items() if variable != key}
    variables = chain(
        ((names[key], c.astype(str) if c.dtype == object else c) for key, c in columns.items()),
        samples,
        [
            (ORIGIN, np.array(provenance["origin"])),
            (RSS_UNIT, np.array(provenance["rss_unit"])),
            (PROVENANCE, np.array(to_json(provenance | {"variables": renamed}))),
        ],
    )
    if is_mat:
        from scipy.io import savemat

        with path.open("wb") as file:
            for key, array in variables:
                savemat(file, {key: array}, oned_as="column")
    else:
        with ZipFile(path, "w") as archive:
            for key, array in variables:
                with archive.open(f"{key}.npy", "w", force_zip64=True) as entry:
                    np.save(entry, np.array(array, order="C"))


def _matlab_names(columns: Iterable[str]) -> dict[str, str]:
    """Give each column a distinct name that MATLAB accepts."""
    names: dict[str, str] = {}
    taken = set(columns)
    for number, column in enumerate(columns):
        name = re.sub(r"\W", "_", column, flags=re.ASCII)[:_LONGEST_MATLAB_NAME]
        if name != column and name in taken:
            name = f"{name[:50]}_column_{number}"
        names[column] = name
        taken.add(name)
    return names
