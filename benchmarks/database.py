"""Import, load and export under 36 LEDs: beside pandas on SQLite, then at a million rows."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.figure import Figure
from benchmarks.metering import metered
from db import Database, read_campaign
from db.export import FORMATS, export
from db.importing import read_import

LEDS = 36
COMPARED_ROWS = 100_000
LARGE_ROWS = 1_000_000


def run() -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        yield from _beside_pandas(Path(folder))
    with TemporaryDirectory() as folder:
        yield from _commands(Path(folder))


def _write_points(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    names = ["x", "y", "z", *(f"rss_{led}" for led in range(LEDS))]
    pyarrow.csv.write_csv(pa.table({name: random.random(rows) for name in names}), path)


def _beside_pandas(folder: Path) -> Iterator[Figure]:
    """The peer is one wide table, with pandas at its fastest: pyarrow reads and writes the text."""
    source = folder / "points.csv"
    _write_points(source, COMPARED_ROWS)

    def our_import(path: Path) -> None:
        with Database.open(path, create=True) as database:
            read_import(source, "points").store(database)

    def peer_import(path: Path) -> None:
        with closing(sqlite3.connect(path)) as sqlite:
            pd.read_csv(source, engine="pyarrow").to_sql("points", sqlite, index=False)

    def our_export(path: Path, suffix: str) -> None:
        with Database.open(path, read_only=True) as database:
            export(database, "points", path.with_suffix(suffix))

    def peer_load(path: Path) -> pd.DataFrame:
        with closing(sqlite3.connect(path)) as sqlite:
            return pd.read_sql("SELECT * FROM points", sqlite)

    def peer_csv(path: Path) -> None:
        pyarrow.csv.write_csv(pa.table(peer_load(path)), path.with_suffix(".csv"))

    jobs = {
        "import CSV": (our_import, peer_import),
        "load as a DataFrame": (partial(read_campaign, name="points"), peer_load),
        "export CSV": (partial(our_export, suffix=".csv"), peer_csv),
        "export Parquet": (
            partial(our_export, suffix=".parquet"),
            lambda path: peer_load(path).to_parquet(path.with_suffix(".parquet")),
        ),
    }
    for job, sides in jobs.items():
        times_s = np.empty((3, 2))
        for repeat, side in np.ndindex(times_s.shape):
            started_s = time.process_time()
            sides[side](folder / f"{side}-{repeat}.db")
            times_s[repeat, side] = time.process_time() - started_s
        ours_s, peer_s = times_s.min(axis=0)
        yield Figure(
            f"{job}, {COMPARED_ROWS:,} rows, speed-up in CPU time",
            peer_s / ours_s,
            "x",
            at_least=2,
            beside=f"{ours_s:.2f} s; pandas {peer_s:.2f} s",
        )


def _commands(folder: Path) -> Iterator[Figure]:
    _write_points(folder / "points.csv", LARGE_ROWS)
    commands = [
        "import points.csv points",
        "list",
        "show points",
        *(f"export points -o out{suffix}" for suffix in FORMATS),
        "import out.parquet again",
    ]
    for command in commands:
        yield metered(command, folder).figure(f"`{command}`, {LARGE_ROWS:,} rows")
