"""Print results to standard output and progress to standard error. Text is never markup."""

import json
import math
from collections.abc import Iterable, Sequence
from typing import Any

import click
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_UNLIMITED_WIDTH = 10_000


def note(message: str) -> None:
    """Tell the user what is going on, apart from the results."""
    click.echo(message, err=True)


def progress_console() -> Console:
    return Console(stderr=True, markup=False, highlight=False)


def print_json(value: Any) -> None:
    """Print strict JSON: arrays become lists, and NaN becomes null."""
    click.echo(json.dumps(_plain(value), indent=2, allow_nan=False))


def json_line(value: Any) -> str:
    """Return strict JSON on one line."""
    return json.dumps(_plain(value), allow_nan=False)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """Print a table. Columns that start with a digit align right; no cell is ever cut short."""
    cells = [["-" if cell is None else str(cell) for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column, name in enumerate(header):
        is_numeric = column > 0 and all(row[column][:1] in "-+0123456789" for row in cells)
        table.add_column(Text(name), justify="right" if is_numeric else "left")
    for row in cells:
        table.add_row(*map(Text, row))
    if title:
        click.echo(title)
    console = Console(width=_UNLIMITED_WIDTH, highlight=False)
    with console.capture() as drawn:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in drawn.get().splitlines()))


def duration(seconds: float) -> str:
    """Write a time span for people."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60:02d} min"
    return f"{minutes} min {rest:02d} s" if minutes else f"{seconds:.1f} s"


def short_time(seconds: float) -> str:
    """Write a computing time to three figures."""
    for unit, size_s in (("µs", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size_s:
            return f"{seconds / size_s:.3g} {unit}"
    return f"{seconds:.3g} s" if seconds < 60 else duration(seconds)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
