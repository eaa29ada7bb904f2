"""`vlplab home`."""

from pathlib import Path

import click

from lab import options


@click.command()
@options.rig
@options.simulate
@options.database(is_used=False)
def command(rig_path: Path, simulate: bool) -> None:
    """Home the positioner, on your word that its way is clear.

    Other commands home by themselves, but refuse if that could cross a keep-out box.
    """
    from calibration.whereabouts import Whereabouts
    from drivers.positioners.role import describe
    from lab.output import note
    from lab.rigfile import load_rig
    from lab.wiring import wire

    rig = load_rig(rig_path)
    with wire(rig, simulate=simulate) as wired, wired.bench.session():
        note("Homing.")
        pose = wired.bench.positioner.home()
        Whereabouts(wired.bench, rig.workspace).park()
    note(f"The receiver is at {describe(pose)}.")
