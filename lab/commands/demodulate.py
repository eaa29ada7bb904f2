"""`vlplab demodulate`."""

from pathlib import Path

import click

from lab import options


@click.command()
@click.argument("name")
@click.argument("new_name", metavar="NEW")
@click.option(
    "--capture",
    "capture_s",
    metavar="S",
    type=click.FloatRange(0, min_open=True),
    help="Use only the first seconds of each waveform, as a faster rig would have.",
)
@click.option(
    "--mains",
    "mains_hz",
    type=click.Choice(["50", "60"]),
    help="The mains frequency, if the rig file had it wrong.",
)
@options.database()
@options.as_json
def command(
    name: str,
    new_name: str,
    capture_s: float | None,
    mains_hz: str | None,
    db_path: Path,
    as_json: bool,
) -> None:
    """Make a new campaign from a campaign's stored waveforms."""
    from db import Database
    from lab import listing, output
    from lab.redemodulation import demodulate_again

    with Database.open(db_path) as database:
        data = demodulate_again(database, name, new_name, capture_s, float(mains_hz or 0) or None)
        data.store(database)
        summary = listing.campaign_summary(database, new_name)
        left_out = database.counts(name).points - summary["points"]
    if left_out > 0:
        output.note(f"{left_out:,} points of {name} have no stored waveform and were left out")
    if as_json:
        output.print_json(summary)
    else:
        label = " (simulated)" if data.campaign.is_simulated else ""
        click.echo(f"Demodulated {summary['points']:,} waveforms of {name} as {new_name}{label}")
