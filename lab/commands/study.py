"""`vlplab study`."""

from pathlib import Path
from typing import Any

import click

from lab import options


@click.command("study")
@click.argument("source", metavar="FILE|PRESET")
@click.option("--full", is_flag=True, help="Run the full size, not the quick one.")
@click.option("--as", "name", help="The study's name.  [default: the file's or the preset's]")
@click.option("--train", metavar="NAME", help="Train on this campaign instead.")
@click.option("--on", metavar="NAME", multiple=True, help="Test on this campaign instead.")
@click.option("--only", metavar="EXPERIMENT", multiple=True, help="Run only this experiment.")
@click.option("--workers", type=click.IntRange(1, 1024), help="Local processes.  [default: cores]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@options.as_json
@options.database()
def command(
    source: str,
    full: bool,
    name: str | None,
    train: str | None,
    on: tuple[str, ...],
    only: tuple[str, ...],
    workers: int | None,
    scheduler: str | None,
    as_json: bool,
    db_path: Path,
) -> None:
    """Cross methods, training sizes, seeds, noise levels and settings.

    The presets are the papers': warehouse, hybrid, tilt, radio and agv. Each cell is stored as it
    finishes; the same command resumes the study, or prints it again.
    """
    from rich.progress import MofNCompleteColumn, Progress

    from db import Database
    from lab import output
    from lab.studies import results
    from lab.studies.definition import load_study
    from lab.studies.runner import run_study

    if (train is None) != (not on):
        raise click.UsageError("give --train and --on together")
    overrides: dict[str, Any] = {"train": train, "tests": list(on)} if train else {}
    study, folder = load_study(source, full, **overrides)
    name = name or "-".join(filter(None, [Path(source).stem, train, "full" * full]))
    is_stored = any(s.campaign for plan in study.experiments.values() for s in plan.sources)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Database.open(db_path, create=not is_stored) as database:
        with Progress(*columns, console=output.progress_console(), transient=True) as progress:
            task = progress.add_task("Training")
            run_study(
                database,
                name,
                study,
                folder,
                only=only,
                worker_count=workers,
                scheduler=scheduler,
                on_progress=lambda done, total: progress.update(task, completed=done, total=total),
            )
        entries = [
            e for e in results.results(database, name) if not only or e["experiment"] in only
        ]
    if as_json:
        output.print_json(entries)
    else:
        for title, header, rows in results.tables(entries):
            output.print_table(header, rows, f"\n{title}")
    undone = [entry for entry in entries if entry["status"] != "done"]
    for line in dict.fromkeys(f"{results.label(e)} {e['status']}: {e['reason']}" for e in undone):
        output.note(line)
    output.note(f"The study is stored as {name}")
    if len(undone) == len(entries) or any(entry["status"] == "failed" for entry in undone):
        raise click.ClickException("some cells have no result; run the study again to retry them")
