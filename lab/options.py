"""Arguments and options that several commands share."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

IN_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUT_FILE = click.Path(dir_okay=False, path_type=Path)


def database(is_used: bool = True) -> Decorator:
    """Add `--db` as `db_path`. Every command takes it, so that scripts can pass it to all."""
    return click.option(
        "--db",
        "db_path",
        type=OUT_FILE,
        default="lab.db",
        envvar="VLPLAB_DB",
        show_default=True,
        show_envvar=True,
        expose_value=is_used,
        help="The database." if is_used else "Accepted, but this command stores nothing.",
    )


def _parse_settings(ctx: click.Context, _: object, pairs: tuple[str, ...]) -> dict[str, Any]:
    parsed = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not key or not equals:
            raise click.BadParameter(f"{pair!r} is not key=value", ctx)
        try:
            parsed[key] = json.loads({"True": "true", "False": "false"}.get(text, text))
        except json.JSONDecodeError:
            parsed[key] = text
    return parsed


rig = click.argument("rig_path", metavar="RIG", type=IN_FILE)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
simulate = click.option("--simulate", is_flag=True, help="Use emulators in place of the hardware.")
direct = click.option(
    "--direct", is_flag=True, help="With --simulate: skip the wire and the waveform, for bulk data."
)
seed = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True, help="Random seed."
)
settings = click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_parse_settings,
    help="Override a setting of the method; repeat for several.",
)
until = click.option(
    "--until",
    type=click.DateTime(["%H:%M", "%H:%M:%S"]),
    metavar="HH:MM",
    callback=lambda context, parameter, moment: moment and moment.time(),
    help="Be finished and safe by this time of day; `resume` does the rest.",
)
