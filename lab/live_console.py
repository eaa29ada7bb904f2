"""Print live fixes as they come."""

import math
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import click

from calibration.signals import Halted
from lab import live, output
from lab.live_feed import Feed
from lab.live_rig import Arrival
from lab.models import Model

_COLUMNS = {
    "time_s": ("time s", 1, 2),
    "x": ("x m", 1, 3),
    "y": ("y m", 1, 3),
    "z": ("z m", 1, 3),
    "x_sigma_m": ("sd x cm", 100, 2),
    "y_sigma_m": ("sd y cm", 100, 2),
    "z_sigma_m": ("sd z cm", 100, 2),
    "roll_deg": ("roll", 1, 1),
    "pitch_deg": ("pitch", 1, 1),
    "yaw_deg": ("yaw", 1, 1),
    "error_m": ("error cm", 100, 2),
    "latency_s": ("latency ms", 1000, 1),
}
_LEAST_WIDTH = 7


def show(
    db_path: Path,
    model: Model,
    source: str,
    arrivals: Generator[Arrival],
    as_json: bool,
    speed: float | None,
) -> None:
    """Print a line for each fix, and keep the feed that `vlplab watch` follows."""
    feed = Feed(db_path, model=model.info.name, campaign=model.info.campaign, source=source)
    first = None
    try:
        with closing(feed), closing(arrivals):
            fixes = live.follow(model, arrivals)
            for fix in live.paced(fixes, speed) if speed else fixes:
                feed.add(line := output.json_line(fix))
                if first is None and not as_json:
                    click.echo(_header(fix, model.info.name, source))
                first = first or fix
                click.echo(line if as_json else _row(fix, first))
    except Halted as halt:
        output.note(f"Stopped safely, {halt}.")
        raise click.exceptions.Exit(halt.exit_code) from None


def _header(first: live.Fix, model: str, source: str) -> str:
    names = (f"{name:>{_LEAST_WIDTH}}" for key, (name, *_) in _COLUMNS.items() if key in first)
    return f"{model} on {source}{' (simulated)' * ('origin' in first)}\n{'  '.join(names)}  flags"


def _row(fix: live.Fix, first: live.Fix) -> str:
    values = fix | {"time_s": fix.get("time_s", 0.0) - first.get("time_s", 0.0)}
    cells = (
        f"{values.get(key, math.nan) * scale:{max(len(name), _LEAST_WIDTH)}.{decimals}f}"
        for key, (name, scale, decimals) in _COLUMNS.items()
        if key in first
    )
    return "  ".join([*cells, fix["flags"]]).rstrip()
