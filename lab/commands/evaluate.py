"""`vlplab evaluate`."""

from pathlib import Path

import click

from lab import options


@click.command("evaluate")
@click.argument("names", metavar="MODEL...", nargs=-1, required=True)
@click.option("--on", metavar="NAME", help="The test campaign.")
@click.option("--cv", is_flag=True, help="Hold out spatial blocks of the model's own campaign.")
@click.option(
    "--noise",
    metavar="SIGMA",
    type=click.FloatRange(0),
    default=0.0,
    help="Add Gaussian noise to the test readings, in their own unit, and tell the model.",
)
@click.option(
    "--include-trained",
    is_flag=True,
    help="Also score points at positions that the model was trained at. That is not a test.",
)
@options.seed
@options.as_json
@options.database()
def command(
    names: tuple[str, ...],
    on: str | None,
    cv: bool,
    noise: float,
    include_trained: bool,
    seed: int,
    as_json: bool,
    db_path: Path,
) -> None:
    """Measure models' errors on points that they have not seen.

    A campaign's name as MODEL stands for all the models trained on it. The columns x, y and z
    hold the mean absolute error along each axis. Flagged fixes count like any other.
    """
    if cv == (on is not None):
        raise click.UsageError("give either --on NAME or --cv")
    from db import Database
    from lab import evaluation, models, output
    from lab.score_tables import score_table

    summaries = []
    with Database.open(db_path, read_only=True) as database:
        for name in models.expand_names(database, names):
            model = models.load(database, name)
            if on is None:
                result = evaluation.cross_validate(database, model, noise, seed)
            else:
                result = evaluation.evaluate(database, model, on, noise, seed, include_trained)
            if result.trained_points and not include_trained:
                output.note(
                    f"{name}: left out {result.trained_points:,} points of {on} "
                    "at positions where it was trained"
                )
            summaries.append(result.summary())
    if as_json:
        output.print_json(summaries)
    else:
        title, header, rows = score_table(summaries)
        output.print_table(header, rows, title)
