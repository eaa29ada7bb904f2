"""`vlplab collect`."""

from datetime import time
from functools import partial
from pathlib import Path
from typing import Any

import click

from lab import options


@click.command()
@options.rig
@click.argument("name")
@click.option(
    "--sampler",
    type=click.Choice(["halton", "grid", "active"]),
    default="halton",
    show_default=True,
    help="How the points are chosen.",
)
@click.option(
    "--points",
    type=int,
    default=400,
    show_default=True,
    help="How many points; with --target-p95, the most.",
)
@options.seed
@click.option("--corners", "has_corners", is_flag=True, help="Include the workspace's corners.")
@click.option(
    "--for",
    "for_method",
    metavar="METHOD",
    help="The method that `active` and --target-p95 serve.  [default: field]",
)
@click.option(
    "--target-p95",
    "target_p95_m",
    type=float,
    metavar="METRES",
    help="Stop once held-out points show this error.",
)
@click.option("--waveforms", "keeps_waveforms", is_flag=True, help="Store the raw waveforms too.")
@options.until
@click.option("--dry-run", is_flag=True, help="Give the route, time and disk; touch no instrument.")
@options.simulate
@options.direct
@options.as_json
@options.database()
def command(
    rig_path: Path,
    name: str,
    until: time | None,
    dry_run: bool,
    as_json: bool,
    db_path: Path,
    **asked: Any,
) -> None:
    """Measure fingerprints across the workspace, as a campaign."""
    from lab import campaign_console, campaigns

    rig_text = campaign_console.checked_rig_text(rig_path)
    recipe = campaign_console.checked_options(campaigns.Recipe, asked)
    if dry_run:
        campaign_console.show_dry_run(db_path, rig_text, name, recipe, as_json)
    else:
        job = partial(campaigns.collect, db_path, rig_text, name, recipe, until=until)
        campaign_console.run_on_console(job, as_json)
