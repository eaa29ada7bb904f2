"""`vlplab recalibrate`."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import click

from lab import options


@click.command("recalibrate")
@click.argument("name", metavar="MODEL")
@click.option("--on", metavar="NAME", help="A stored campaign of fresh points.")
@click.option("--rig", "rig_path", type=options.IN_FILE, help="Measure them now, on this rig.")
@click.option(
    "--points", type=click.IntRange(3), default=10, show_default=True, help="How many to measure."
)
@click.option("--as", "new_name", metavar="MODEL", help="Keep the old model, and name the new one.")
@options.simulate
@options.direct
@options.seed
@options.as_json
@options.database()
def command(
    name: str,
    on: str | None,
    rig_path: Path | None,
    new_name: str | None,
    as_json: bool,
    db_path: Path,
    **asked: Any,
) -> None:
    """Update a model from about ten fresh points, and say which LED changed or moved.

    With neither --on nor --rig, it measures on the rig that the model was trained on. Points
    that it measures are stored as a campaign.
    """
    if on is not None and (rig_path or asked["simulate"] or asked["direct"]):
        raise click.UsageError("--on takes stored points, so it goes without --rig or --simulate")
    from db import Database
    from lab import models, output, recalibration

    with Database.open(db_path, read_only=True) as database:
        model = models.load(database, name)
        recalibration.field_of(model)
        if on is None:
            from lab import campaign_console, campaigns

            given = campaign_console.checked_rig_text(rig_path) if rig_path else None
            recipe = campaign_console.checked_options(campaigns.Recipe, asked)
            rig_text, fresh, recipe = recalibration.plan_campaign(database, model, given, recipe)
            recalibration.require_storable(model, new_name, recipe.simulate)
    if on is None:
        outcome = campaign_console.run_job(
            partial(campaigns.collect, db_path, rig_text, fresh, recipe)
        )
        if outcome.status != "complete":
            raise click.ClickException(
                f"{fresh} stopped early: {outcome.reason}. Resume it, then give it with --on"
            )
        on = fresh
    with Database.open(db_path) as database:
        result = recalibration.recalibrate(database, model, on, new_name)
    if as_json:
        output.print_json(result)
        return
    output.print_table(["LED", "Change"], [(led["name"], _describe(led)) for led in result["leds"]])
    if all("dimmed" in led["changes"] for led in result["leds"]):
        click.echo("Every LED reads lower: look for dust on the photodiode too.")
    click.echo(
        f"Stored {result['model']}. On the {result['points']:,}"
        f"{' simulated' * result['is_simulated']} points of {on}, which it has now learned from, "
        f"the mean error went from {100 * result['mean_before_m']:.2f} to "
        f"{100 * result['mean_after_m']:.2f} cm."
    )


def _describe(led: dict[str, Any]) -> str:
    gain = f"by {abs(led['gain_ratio'] - 1):.1%} ± {led['gain_ratio_sigma']:.1%}"
    axes = ", ".join(
        f"{axis} {100 * m:+z.1f}" for axis, m in zip("xyz", led["shift_m"], strict=True)
    )
    words = {
        "dark": "dark",
        "dimmed": f"dimmed {gain}",
        "brightened": f"brightened {gain}",
        "moved": f"moved {100 * math.hypot(*led['shift_m']):.1f} cm ({axes})",
        "turned": f"turned {math.hypot(*led['turn_deg']):.1f}°",
    }
    said = [words[change] for change in led["changes"]]
    if not led["is_explained"]:
        said.append("its readings still do not fit: collect a new campaign")
    if not led["is_checked"]:
        said.append("too little of its light was read to check it")
    return "; ".join(said) or "none"
