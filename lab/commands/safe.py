"""`vlplab safe`."""

from pathlib import Path

import click

from lab import options


@click.command()
@options.rig
@options.simulate
@options.direct
@options.as_json
@options.database(is_used=False)
def command(rig_path: Path, simulate: bool, direct: bool, as_json: bool) -> None:
    """Switch every output off and stop all motion."""
    from calibration.bench import UnsafeError
    from lab import output
    from lab.rigfile import load_rig
    from lab.wiring import wire

    with wire(load_rig(rig_path), simulate=simulate, direct=direct) as wired:
        outcomes = wired.bench.rescue()
    states = {name: "safe" if error is None else str(error) for name, error in outcomes.items()}
    if as_json:
        output.print_json(states)
    else:
        output.print_table(["Instrument", "State"], states.items())
    if failures := {name: error for name, error in outcomes.items() if error}:
        raise UnsafeError(failures)
