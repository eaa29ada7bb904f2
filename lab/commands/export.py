"""`vlplab export`."""

from pathlib import Path

import click

from lab import options


@click.command("export")
@click.argument("name")
@click.option("-o", "--out", type=options.OUT_FILE, required=True, help="The file to write.")
@click.option(
    "--raw", is_flag=True, help="Every row as measured: reference visits too, and drift left in."
)
@click.option("--waveforms", is_flag=True, help="The stored waveforms, as Parquet, NPZ or MAT.")
@options.database()
def command(name: str, out: Path, raw: bool, waveforms: bool, db_path: Path) -> None:
    """Write a campaign as CSV, Parquet, NPZ or MAT.

    The format follows the extension. A CSV file's LEDs and provenance go to a JSON file beside it.
    """
    from db import Database
    from db.export import export, export_waveforms
    from lab import output

    with Database.open(db_path, read_only=True) as database:
        if waveforms:
            written = f"{export_waveforms(database, name, out):,} waveforms"
        else:
            written = f"{export(database, name, out, raw):,} rows"
        label = " (simulated)" if database.campaign(name).is_simulated else ""
    output.note(f"Wrote {written} of {name}{label} to {out}")
