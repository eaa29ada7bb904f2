"""Show a running campaign, and how it ended."""

import math
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
from pydantic import ValidationError

from lab import output
from lab.campaigns import Outcome, Progress, Recipe, dry_run
from lab.rigfile import parse_rig, read_text
from optics.settings import Table

_LOG_EVERY_S = 30.0
_DRAW_EVERY_S = 0.1
_BAR_WIDTH = 30
INTERRUPTED = 130
_ROWS_SHOWN = 10


class Display:
    """One line kept up to date on a terminal, or a line now and then in a log.

    It is drawn only between points, so it leaves a manual positioner's prompts alone.
    """

    def __init__(self, noun: str = "points") -> None:
        self._noun = noun
        self._is_terminal = sys.stderr.isatty()
        self._shown_at_s = -math.inf
        self._width = 0

    def report(self, progress: Progress) -> None:
        every_s = _DRAW_EVERY_S if self._is_terminal else _LOG_EVERY_S
        if time.monotonic() - self._shown_at_s < every_s and progress.done < progress.total:
            return
        self._shown_at_s = time.monotonic()
        left = output.duration(progress.left_s)
        text = f"{progress.done}/{progress.total} {self._noun}, {left} left"
        if self._is_terminal:
            bar = "#" * (_BAR_WIDTH * progress.done // progress.total)
            self.draw(line := f"[{bar:-<{_BAR_WIDTH}}] {text}  ")
            self._width = len(line)
        else:
            self.tell(text)

    def tell(self, message: str) -> None:
        self.draw(f"{message}\n")

    def draw(self, text: str) -> None:
        """Write over the progress line. A lost terminal must not end a campaign."""
        blank, self._width = f"\r{' ' * self._width}\r" * bool(self._width), 0
        with suppress(OSError):
            click.echo(blank + text, err=True, nl=False)


def checked_rig_text(path: Path) -> str:
    """Read a rig file for storing, and refuse a bad one by its name."""
    text = read_text(path)
    parse_rig(text, str(path))
    return text


def checked_options[Settings: Table](model: type[Settings], asked: dict[str, Any]) -> Settings:
    """Turn the current command's options into settings, or refuse one by its flag."""
    try:
        return model(**asked)
    except ValidationError as error:
        problem, context = error.errors()[0], click.get_current_context()
        option = next(each for each in context.command.params if each.name in problem["loc"])
        raise click.BadParameter(problem["msg"], context, option) from None


def show_dry_run(db_path: Path, rig_text: str, name: str, recipe: Recipe, as_json: bool) -> None:
    plan = dry_run(db_path, rig_text, name, recipe)
    rows = [
        (target.index, *target.pose.room_xyz_m, *(target.pose.attitude_deg or ()))
        for target in plan.route
    ]
    header = ["index", "x", "y", "z", "roll_deg", "pitch_deg", "yaw_deg"][: len(rows[0])]
    if as_json:
        route = [dict(zip(header, row, strict=True)) for row in rows]
        output.print_json({"name": name, "points": len(rows)} | vars(plan) | {"route": route})
        return
    shown = [(index, *(f"{x:.3f}" for x in pose)) for index, *pose in rows[:_ROWS_SHOWN]]
    if plan.is_route_final:
        title = f"The route's first {len(shown)} points (--json lists all):"
        output.print_table(header, shown, title)
    else:
        click.echo("This sampler chooses as it goes; the figures are those of a Halton route.")
    click.echo(
        f"{name}: {len(rows):,} points and {plan.reference_visits} reference visits, "
        f"{plan.travel_m:,.1f} m of travel, about {output.duration(plan.rig_time_s)} of rig time "
        f"after warm-up, and {plan.disk_bytes / 1e6:,.1f} MB of disk. No instrument was touched."
    )


def run_job(job: Callable[..., Outcome]) -> Outcome:
    """Run `collect` or `resume`, showing its progress."""
    display = Display()
    try:
        return job(report=display.report, tell=display.tell)
    finally:
        display.draw("")


def run_on_console(job: Callable[..., Outcome], as_json: bool) -> None:
    """Run a job, and print how it ended."""
    outcome = run_job(job)
    if as_json:
        output.print_json(asdict(outcome))
    else:
        click.echo(_describe(outcome))
    if outcome.was_interrupted:
        raise click.exceptions.Exit(INTERRUPTED)


def _describe(outcome: Outcome) -> str:
    is_complete = outcome.status == "complete"
    points = f"{outcome.points:,}" + ("" if is_complete else f" of {outcome.wanted:,}")
    return (
        f"{outcome.name}{' (simulated)' * outcome.is_simulated}: {points} points in "
        f"{output.duration(outcome.rig_time_s)} of rig time"
        + f", with {outcome.faults} faults logged" * bool(outcome.faults)
        + f"; {outcome.reason}."
    )
