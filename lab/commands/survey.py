"""`vlplab survey`."""

import math
from pathlib import Path
from typing import Any

import click

from lab import options

_SHOWN_DEG = (15, 30, 45, 60, 75)


@click.command("survey")
@click.argument("name")
@click.option(
    "--survey-error",
    metavar="METRES",
    type=click.FloatRange(0, 100),
    help="How well the listed LED positions are known.  [default: judged from the data]",
)
@options.as_json
@options.database()
def command(name: str, survey_error: float | None, as_json: bool, db_path: Path) -> None:
    """Fit each LED's position, gain, tilt and pattern to a campaign.

    Each ± is one standard deviation. The gain is the reading one metre down the beam's axis, and
    tilts are from straight down. It also says what the data cannot determine.
    """
    from db import Database
    from lab import output
    from lab.survey import survey_campaign

    if survey_error is not None and math.isnan(survey_error):
        raise click.BadParameter("it must be a number", param_hint="--survey-error")
    with Database.open(db_path, read_only=True) as database:
        result = survey_campaign(database, name, survey_error)
    if as_json:
        output.print_json(result)
        return
    title = f"{name}: {result['points']:,}{' simulated' * result['is_simulated']} points"
    if result["wrong_points"]:
        title += f", of which {result['wrong_points']:,} fit nowhere and were left out"
    unit = f" ({result['rss_unit']})" if result["rss_unit"] else ""
    header = ["LED", "x (m)", "y (m)", "z (m)", "From listed (mm)", f"Gain{unit}"]
    header += ["Tilt to +x (°)", "Tilt to +y (°)"]
    output.print_table(header, map(_pose_row, result["leds"]), title)
    columns = [list(result["pattern_deg"]).index(angle) for angle in _SHOWN_DEG]
    output.print_table(
        ["LED", "Half angle (°)", "Order", *(f"{angle}°" for angle in _SHOWN_DEG)],
        (_pattern_row(led, columns) for led in result["leds"]),
        "\nPatterns, as shares of the gain",
    )
    click.echo("\nThese data cannot determine:")
    for statement in result["undetermined"]:
        click.echo(f"- {statement}")


def _pose_row(led: dict[str, Any]) -> list[str | None]:
    moved_mm = 1000 * math.dist(led["position_m"], led["listed_m"])
    return [
        led["name"],
        *map(_within, led["position_m"], led["position_sigma_m"], strict=True),
        None if math.isnan(moved_mm) else f"{moved_mm:.0f}",
        _within(led["gain"], led["gain_sigma"]),
        *map(_within, led["tilt_deg"], led["tilt_sigma_deg"], strict=True),
    ]


def _pattern_row(led: dict[str, Any], columns: list[int]) -> list[str | None]:
    return [
        led["name"],
        _within(led["half_angle_deg"], led["half_angle_sigma_deg"]),
        None if math.isnan(led["order"]) else f"{led['order']:.2f}",
        *map(_within, led["pattern"][columns], led["pattern_sigma"][columns], strict=True),
    ]


def _within(value: float, sigma: float) -> str | None:
    """Write a value to as many places as two figures of its sigma need."""
    if math.isnan(value):
        return None
    places = max(1 - math.floor(math.log10(sigma or 1.0)), 0)
    return f"{value:z.{places}f} ± {sigma:.{places}f}"
