"""`vlplab show`."""

from pathlib import Path

import click

from lab import options


@click.command("show")
@click.argument("name")
@click.option(
    "--kind",
    type=click.Choice(["campaign", "model", "study"]),
    help="Which to show where a name is shared; otherwise, the first in this order.",
)
@click.option("--rig", "as_rig", is_flag=True, help="Print only the campaign's rig file.")
@options.database()
@options.as_json
def command(name: str, kind: str | None, as_rig: bool, db_path: Path, as_json: bool) -> None:
    """Describe a campaign, a model or a study."""
    from db import Database
    from lab import listing, listing_text, output

    with Database.open(db_path, read_only=True) as database:
        if as_rig:
            if not (rig_text := database.campaign(name).rig_text):
                raise click.ClickException(f"{name!r} was imported, and has no rig file")
            click.echo(rig_text, nl=False)
            return
        kind = kind or listing.kind_of(database, name)
        details = listing.DETAILS[kind](database, name)
    if as_json:
        output.print_json(details)
    else:
        listing_text.PRINTERS[kind](details)
