"""`vlplab check`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path

import click

from lab import options


@click.command()
@options.rig
@options.simulate
@click.option(
    "--no-move", is_flag=True, help="Leave the receiver where it is. Swapped cables then go unseen."
)
@click.option(
    "--covered", is_flag=True, help="The photodiode is covered: look only for electrical pickup."
)
@options.seed
@options.database(is_used=False)
@options.as_json
def command(
    rig_path: Path, simulate: bool, no_move: bool, covered: bool, seed: int, as_json: bool
) -> None:
    """Check that a rig is there, wired right and in range.

    It homes the positioner, takes the receiver under each LED, and lights the LEDs.
    """
    from lab import output
    from lab.checking import check_rig
    from lab.rigfile import load_rig
    from lab.wiring import wire

    rig = load_rig(rig_path)
    with wire(rig, simulate=simulate, seed=seed) as wired:
        checked = check_rig(
            rig, wired.bench, may_move=not no_move, is_covered=covered, tell=output.note
        )
    if as_json:
        output.print_json({"is_passed": not checked.failures} | asdict(checked))
    else:
        rows = [(each.check, each.subject, each.status, each.text) for each in checked.findings]
        title = f"{rig_path} (simulated)" if checked.is_simulated else str(rig_path)
        output.print_table(("check", "of", "result", "found"), rows, title)
        click.echo()
        for each in checked.findings:
            if each.advice:
                click.echo(f"{each.status.upper()} {each.check}, {each.subject}: {each.advice}")
        tally = Counter(each.status for each in checked.findings)
        click.echo(f"{tally['ok']} passed, {tally['warning']} warned, {tally['failed']} failed")
    if checked.failures:
        first = checked.failures[0]
        raise click.ClickException(f"the check failed: {first.subject}: {first.text}")
