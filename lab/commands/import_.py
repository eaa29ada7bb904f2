"""`vlplab import`."""

from pathlib import Path
from typing import Any

import click

from lab import options
from lab.table_options import LENGTH_UNIT, table_options
from lab.waveform_options import WaveformOptions, waveform_options


@click.command("import")
@click.argument("file", type=options.IN_FILE)
@click.argument("name")
@click.option("--leds", type=options.IN_FILE, help="A table of the LEDs: name,x,y,z.")
@click.option("--led-unit", **LENGTH_UNIT, help="The unit of the LED table's x, y and z.")
@click.option("--rows", type=options.IN_FILE, help="A file of the row numbers to take, from 0.")
@click.option("--rows-key", default="", help="The list in a JSON --rows file: test, or folds.2.")
@click.option("--other-rows", is_flag=True, help="Take the rows that --rows does not list.")
@table_options
@waveform_options
@click.option("--simulated", "is_simulated", is_flag=True, help="Label the data as simulated.")
@click.option("--credit", default="", help="Who made the data; it is kept with the campaign.")
@options.database()
@options.as_json
def command(
    file: Path, name: str, table: Any, db_path: Path, as_json: bool, **reading: Any
) -> None:
    """Store someone else's data as a campaign.

    FILE is CSV or other delimited text, xlsx, Parquet, NPZ or MAT, with the columns x, y, z and
    rss_<LED name>. With --rate it is a raw waveform, which is demodulated into a recording.
    """
    from db import Database
    from db.database import require_free_name
    from db.errors import listed
    from db.importing import read_import
    from lab import listing, output

    require_free_name(db_path, name)
    if waveform := WaveformOptions.taken_from(reading):
        from lab.waveform_import import read_waveform_import

        data = read_waveform_import(file, name, waveform, table, tell=output.note, **reading)
    else:
        data = read_import(file, name, table, **reading)
    with Database.open(db_path, create=True) as database:
        data.store(database)
        summary = listing.campaign_summary(database, name)
    if data.unread_columns:
        output.note(f"These columns were not read: {listed(data.unread_columns)}")
    if as_json:
        output.print_json(summary)
    else:
        label = " (simulated)" if data.campaign.is_simulated else ""
        leds = data.campaign.led_names
        click.echo(f"Imported {name}{label}: {summary['points']:,} points, {len(leds)} LEDs")
        click.echo(f"LEDs: {listed(leds)}")
