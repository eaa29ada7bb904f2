"""`vlplab record`."""

from pathlib import Path
from typing import Any

import click

from lab import options


@click.command()
@options.rig
@click.argument("name")
@click.option(
    "--path",
    "paths",
    metavar="PATH",
    multiple=True,
    default=["circle"],
    show_default=True,
    help="line, rectangle, circle, z (together: basic); accelerated-line, decelerated-turn, "
    "multi-point, s-curve, obstacle-avoidance, composite (industrial); paper, for all ten; "
    "random; or a waypoint file. Repeat it for several.",
)
@click.option("--samples", type=int, help="Repeat the paths until there are so many samples.")
@click.option(
    "--duration",
    "duration_s",
    type=float,
    metavar="SECONDS",
    help="Repeat the paths until they have been recorded for so long.",
)
@options.seed
@click.option("--dry-run", is_flag=True, help="Give the paths, time and disk; touch no instrument.")
@options.simulate
@options.direct
@options.as_json
@options.database()
def command(
    rig_path: Path, name: str, dry_run: bool, as_json: bool, db_path: Path, **asked: Any
) -> None:
    """Drive a path while recording light, IMU and pose."""
    from lab import campaign_console, recording_console, recordings

    rig_text = campaign_console.checked_rig_text(rig_path)
    trip = campaign_console.checked_options(recordings.Trip, asked)
    act = recording_console.show_dry_run if dry_run else recording_console.record_on_console
    act(db_path, rig_text, name, trip, as_json)
