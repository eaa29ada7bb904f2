"""`vlplab demo`."""

from pathlib import Path

import click

from lab import options


@click.command("demo")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="vlplab-demo",
    show_default=True,
    help="Where the files go. If it is not empty, a new folder is made inside it.",
)
@options.as_json
@click.option("--db", "db_path", type=options.OUT_FILE, help="[default: lab.db among those files]")
def command(out: Path, as_json: bool, db_path: Path | None) -> None:
    """Run the whole job on the simulated rig."""
    from lab import output
    from lab.demo import run_demo
    from lab.score_tables import score_table

    demo = run_demo(out, db_path, output.note)
    summaries = [evaluation.summary() for evaluation in demo.evaluations]
    if as_json:
        output.print_json(summaries)
    else:
        title, header, rows = score_table(summaries)
        output.print_table(header, rows, f"\n{title}")
    output.note("\n".join(["\nThe demo left:", *(f"  {path}" for path in demo.files)]))
