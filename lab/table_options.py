"""The options of every command that reads a file of readings."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from lab.options import IN_FILE


def _names(ctx: click.Context, _: object, text: str | None) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",")) if text else ()


def _codes(ctx: click.Context, _: object, texts: tuple[str, ...]) -> tuple[float, ...] | None:
    try:
        return tuple(float(text) for text in texts if text.lower() != "none") if texts else None
    except ValueError:
        raise click.BadParameter("give a number, or none", ctx) from None


def _text(ctx: click.Context, _: object, text: str | None) -> str:
    return text or ""


LENGTH_UNIT: dict[str, Any] = {
    "type": click.Choice(["m", "cm", "mm"], case_sensitive=False),
    "callback": _text,
}

_OPTIONS = (
    click.option("--position-unit", **LENGTH_UNIT, help="The unit of x, y and z."),
    click.option("--rss-unit", default="", help="The readings' unit, such as V, mV or dBm."),
    click.option(
        "--not-heard",
        metavar="CODE",
        multiple=True,
        callback=_codes,
        help="A value that means no reading, or none; repeat for several.",
    ),
    click.option(
        "--rss-columns",
        metavar="A,B,...",
        callback=_names,
        help="The columns that are LEDs, where their names do not show it.",
    ),
    click.option(
        "--columns",
        metavar="A,B,...",
        callback=_names,
        help="Name every column of a file with no header; LEDS stands for all LEDs in order.",
    ),
    click.option("--coordinates", type=IN_FILE, help="A second file with each row's x, y and z."),
    click.option("--sheet", default="", help="A workbook's sheet, or a MAT file's matrix."),
)


def table_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add an option for each field of `db.tables.TableOptions`, and pass them as one `table`."""

    @wraps(command)
    def gathered(**arguments: Any) -> Any:
        from db.tables import TableOptions

        table = TableOptions(**{name: arguments.pop(name) for name in TableOptions.__annotations__})
        return command(table=table, **arguments)

    decorated: Callable[..., Any] = gathered
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
