"""`vlplab resume`."""

from datetime import time
from functools import partial
from pathlib import Path

import click

from lab import options


@click.command()
@click.argument("name")
@click.option("--rig", "rig_path", type=options.IN_FILE, help="A rig file with new addresses.")
@options.until
@options.as_json
@options.database()
def command(
    name: str, rig_path: Path | None, until: time | None, as_json: bool, db_path: Path
) -> None:
    """Continue a campaign, however it stopped.

    New addresses are fine; changed geometry, drive settings or instruments are refused.
    """
    from lab import campaign_console, campaigns

    rig_text = campaign_console.checked_rig_text(rig_path) if rig_path else None
    job = partial(campaigns.resume, db_path, name, rig_text, until=until)
    campaign_console.run_on_console(job, as_json)
