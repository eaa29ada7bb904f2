"""Print the current figures."""

from importlib import import_module
from pathlib import Path

import click

from benchmarks.figure import PUBLIC_DATA, Figure
from lab.output import note, print_table

TOPICS = sorted(
    path.stem
    for path in Path(__file__).parent.glob("[a-z]*.py")
    if "\ndef run(" in path.read_text(encoding="utf-8")
)


def _row(figure: Figure) -> list[str]:
    bounds = ((">=", figure.at_least), ("<=", figure.at_most))
    target = ", ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)
    verdict = "" if not target else "met" if figure.is_met else "MISSED"
    value = f"{figure.value:,.0f}" if abs(figure.value) >= 1000 else f"{figure.value:.3g}"
    return [figure.name, value, figure.unit, target, verdict, figure.beside]


@click.command()
@click.argument("topics", nargs=-1, type=click.Choice(TOPICS))
def main(topics: tuple[str, ...]) -> None:
    """Run some topics, or all of them."""
    for topic in topics or TOPICS:
        note(f"Running {topic}")
        rows = []
        try:
            for figure in import_module(f"benchmarks.{topic}").run():
                rows.append(_row(figure))
                note("  " + " ".join(filter(None, rows[-1])))
        except FileNotFoundError:
            if PUBLIC_DATA.is_dir():
                raise
            note(f"The rest of {topic} needs the public data in {PUBLIC_DATA}")
        print_table(["Figure", "Value", "Unit", "Target", "", "Beside"], rows, title=f"\n{topic}")


if __name__ == "__main__":
    main()
