"""`vlplab report`."""

from pathlib import Path

import click

from lab import options


@click.command("report")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("-o", "--out", type=options.OUT_FILE, required=True, help="The HTML file to write.")
@click.option("--on", metavar="NAME", help="Compare the models on this test campaign.")
@click.option("--cv", is_flag=True, help="Compare the models by cross-validation.")
@click.option(
    "--figures",
    "folder",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also save each figure as PDF and PNG, and each table as CSV and LaTeX, in this folder.",
)
@click.option(
    "--curves/--no-curves",
    "has_curves",
    default=None,
    help="Train each method again on fewer points, for learning curves. [default: if it is quick]",
)
@options.seed
@options.database()
def command(
    names: tuple[str, ...],
    out: Path,
    on: str | None,
    cv: bool,
    folder: Path | None,
    has_curves: bool | None,
    seed: int,
    db_path: Path,
) -> None:
    """Write an HTML report of a campaign, a study or some models.

    Models are cross-validated, unless --on names a test campaign. With --on or --cv, a campaign's
    name stands for all the models trained on it.
    """
    if cv and on is not None:
        raise click.UsageError("give either --on NAME or --cv")
    from db import Database
    from lab import output
    from lab.reports.pages import require_destinations, save
    from lab.reports.subjects import make_report

    require_destinations(out, folder)
    with Database.open(db_path, read_only=True) as database:
        report = make_report(
            database, names, on, cv, has_curves=has_curves, seed=seed, tell=output.note
        )
    _, *files = save(report, out, folder)
    also = f", and {len(files)} files in {folder}" if folder else ""
    output.note(f"Wrote {out}{' (simulated)' * report.is_simulated}{also}")
