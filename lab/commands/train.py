"""`vlplab train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lab import options

if TYPE_CHECKING:
    from lab.models import Model


@click.command("train")
@click.argument("name")
@click.option(
    "--method",
    default="field",
    show_default=True,
    help="One of `vlplab methods`, or all that the campaign's inputs allow.",
)
@click.option(
    "--as",
    "model_name",
    metavar="MODEL",
    help="The model's name; with all, the part before /METHOD.  [default: NAME/METHOD]",
)
@options.settings
@click.option("--points", type=click.IntRange(1), help="Use only the campaign's first points.")
@click.option(
    "--from-leds",
    "is_from_leds",
    is_flag=True,
    help="With track: use no positions, but the LED table's gain and order, and the readings.",
)
@options.as_json
@options.database()
def command(
    name: str,
    method: str,
    model_name: str | None,
    settings: dict[str, Any],
    points: int | None,
    is_from_leds: bool,
    as_json: bool,
    db_path: Path,
) -> None:
    """Train a positioning method on a campaign.

    The model is stored in the database, replacing any of the same name.
    """
    from db import Database
    from lab import models, output
    from lab.training import train_all

    if is_from_leds and (method != "track" or points):
        raise click.UsageError("--from-leds goes with --method track, and without --points")
    results = []
    with Database.open(db_path) as database:
        if is_from_leds:
            from lab.unsurveyed import train_from_leds

            model = train_from_leds(database, name, settings, model_name, output.note)
            results.append(_trained(model))
        elif method != "all":
            results.append(
                _trained(models.train(database, name, method, settings, model_name, points))
            )
        else:
            for outcome in train_all(database, name, settings, model_name, points):
                output.note(f"{outcome.method}: {outcome.status}")
                passed_over = {key: getattr(outcome, key) for key in ("method", "status", "reason")}
                results.append(_trained(outcome.model) if outcome.model else passed_over)
    if as_json:
        output.print_json(results)
    else:
        output.print_table(["Method", "Result"], [(r["method"], _line(r)) for r in results])
    if failed := [result["method"] for result in results if result["status"] == "failed"]:
        raise click.ClickException(f"{', '.join(failed)} failed; the other models are stored")
    if all(result["status"] == "skipped" for result in results):
        raise click.ClickException(f"no method can be trained on {name!r}")


def _trained(model: Model) -> dict[str, Any]:
    info = model.info
    return {
        "method": info.method,
        "status": "trained",
        "model": info.name,
        "points": info.provenance["trained_on"][0]["points"],
        "training_s": info.training_s,
        "is_simulated": info.is_simulated,
    }


def _line(result: dict[str, Any]) -> str:
    from lab.output import duration

    if result["status"] != "trained":
        return f"{result['status']}: {result['reason']}"
    points = f"{result['points']:,}{' simulated' * result['is_simulated']} points"
    points = points if result["points"] else "the LED table"
    return f"stored as {result['model']}, from {points} in {duration(result['training_s'])}"
