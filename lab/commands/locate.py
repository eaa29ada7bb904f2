"""`vlplab locate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lab import options
from lab.table_options import table_options

if TYPE_CHECKING:
    from db.tables import TableOptions


@click.command("locate")
@click.argument("name", metavar="MODEL")
@click.argument("path", metavar="FILE", type=options.IN_FILE)
@click.option("-o", "--out", type=options.OUT_FILE, help="Write a CSV or Parquet file.")
@click.option(
    "--noise",
    metavar="SIGMA",
    type=click.FloatRange(0),
    help="The readings' noise, where the file has no sigma columns.",
)
@table_options
@options.as_json
@options.database()
def command(
    name: str,
    path: Path,
    out: Path | None,
    noise: float | None,
    table: "TableOptions",
    as_json: bool,
    db_path: Path,
) -> None:
    """Give positions for a file of readings.

    It prints CSV in metres, a line for each row. Columns match the LEDs by name.
    """
    from db import Database
    from lab import fix_tables, models, output

    with Database.open(db_path, read_only=True) as database:
        model = models.load(database, name)
    if out is not None:
        fix_tables.require_destination(out, path)
    fixes = fix_tables.locate_file(model, path, table, noise)
    if out is not None:
        fix_tables.write(fixes, out)
        output.note(f"Wrote {len(fixes):,} positions to {out}")
    elif as_json:
        output.print_json(fixes.to_pylist())
    else:
        fix_tables.write_csv(fixes, sys.stdout.buffer)
