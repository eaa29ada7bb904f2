"""`vlplab list`."""

from pathlib import Path

import click

from lab import options


@click.command("list")
@options.database()
@options.as_json
def command(db_path: Path, as_json: bool) -> None:
    """List the stored campaigns, models and studies."""
    from db import Database
    from lab import listing, listing_text, output

    with Database.open(db_path, read_only=True) as database:
        contents = listing.contents(database)
    if as_json:
        output.print_json(contents)
    elif any(contents.values()):
        listing_text.print_contents(**contents)
    else:
        output.note(f"{db_path} holds nothing yet")
