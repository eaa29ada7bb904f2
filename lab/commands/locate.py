"""`vlplab locate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from lab import options
from lab.table_options import table_options

if TYPE_CHECKING:
    from db.tables import TableOptions
    from lab.models import Model

_EVERYWHERE = {"name", "path", "rig_path", "replayed", "as_json", "db_path"}
_STREAMED = {"samples", "duration_s", "speed"}
_ON_A_RIG = {"paths", "standing_at", "warms_up", "seed", "simulate", "direct"}


@click.command("locate")
@click.argument("name", metavar="MODEL")
@click.argument("path", metavar="[FILE]", type=options.IN_FILE, required=False)
@click.option("--rig", "rig_path", metavar="RIG", type=options.IN_FILE, help="Locate live.")
@click.option("--replay", "replayed", metavar="NAME", help="Take a stored recording as if live.")
@click.option("--count", "samples", type=int, help="Live: stop after so many fixes.")
@click.option("--duration", "duration_s", type=float, metavar="SECONDS", help="Live: stop after.")
@click.option(
    "--path",
    "paths",
    metavar="PATH",
    multiple=True,
    help="With --rig: drive a path, as `record` does. Without it, nothing moves.",
)
@click.option(
    "--standing-at",
    type=(float, float, float),
    metavar="X Y Z",
    help="With --rig: where the receiver starts, to zero range differences.",
)
@click.option(
    "--warm-up/--no-warm-up", "warms_up", default=True, help="With --rig: wait for steady light."
)
@click.option(
    "--speed",
    type=click.FloatRange(0.01, 1e6),
    help="Replay or simulate at this multiple of real time.  [default: flat out]",
)
@options.seed
@options.simulate
@options.direct
@click.option("-o", "--out", type=options.OUT_FILE, help="With FILE: write CSV or Parquet.")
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
    path: Path | None,
    out: Path | None,
    noise: float | None,
    table: TableOptions,
    as_json: bool,
    db_path: Path,
    **live: Any,
) -> None:
    """Give positions for a file of readings, or live.

    For a file it prints CSV in metres, a line for each row; columns match the LEDs by name.
    Live, it prints a table, or with --json an object a line.
    """
    _check_usage(click.get_current_context())
    from db import Database
    from lab import models

    with Database.open(db_path, read_only=True) as database:
        model = models.load(database, name)
    if path is None:
        _locate_live(model, db_path, as_json, **live)
    else:
        _locate_file(model, path, out, noise, table, as_json)


def _check_usage(context: click.Context) -> None:
    given = context.params
    sources = {"FILE": given["path"], "--rig": given["rig_path"], "--replay": given["replayed"]}
    if len(chosen := [source for source, value in sources.items() if value is not None]) != 1:
        raise click.UsageError("give one of FILE, --rig and --replay")
    allowed = {
        "FILE": given.keys() - _STREAMED - _ON_A_RIG,
        "--rig": _EVERYWHERE
        | _ON_A_RIG
        | (_STREAMED - {"speed"} if not given["simulate"] else _STREAMED),
        "--replay": _EVERYWHERE | _STREAMED,
    }[chosen[0]]
    for option in context.command.params:
        is_given = context.get_parameter_source(str(option.name)) == ParameterSource.COMMANDLINE
        if is_given and option.name not in allowed:
            unless = " without --simulate" * (chosen == ["--rig"] and option.name == "speed")
            raise click.UsageError(f"{option.opts[-1]} does not go with {chosen[0]}{unless}")


def _locate_file(
    model: Model,
    path: Path,
    out: Path | None,
    noise: float | None,
    table: TableOptions,
    as_json: bool,
) -> None:
    from lab import fix_tables, output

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


def _locate_live(
    model: Model,
    db_path: Path,
    as_json: bool,
    rig_path: Path | None,
    replayed: str,
    standing_at: tuple[float, float, float] | None,
    warms_up: bool,
    speed: float | None,
    **asked: Any,
) -> None:
    from db import Database
    from lab import live, live_console, output
    from lab.campaign_console import checked_options
    from lab.itinerary import Trip
    from lab.live_rig import LiveRig
    from lab.rigfile import load_rig

    trip = checked_options(Trip, asked)
    with Database.open(db_path, read_only=True) as database:
        if rig_path is None:
            arrivals = live.replay(database, model, replayed, trip)
        else:
            model.require_unit("V", "a rig's light")
            campaign = live.training_campaign(database, model)
            rig = LiveRig(load_rig(rig_path), trip, campaign, output.note, warms_up, standing_at)
            arrivals = rig.arrivals()
    live_console.show(db_path, model, str(rig_path or replayed), arrivals, as_json, speed)
