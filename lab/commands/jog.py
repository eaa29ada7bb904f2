"""`vlplab jog`."""

import sys
from pathlib import Path

import click

from lab import options


@click.command()
@options.rig
@options.simulate
@click.option(
    "--marks",
    "marks_path",
    type=options.OUT_FILE,
    default="marks.csv",
    show_default=True,
    help="The file that `mark` adds to.",
)
@options.seed
@options.database(is_used=False)
@options.as_json
def command(rig_path: Path, simulate: bool, marks_path: Path, seed: int, as_json: bool) -> None:
    """Move the receiver by hand, with a live spectrum.

    It homes, lights the LEDs, and obeys typed or piped lines such as `x+ 25mm`, `to 0.3 0.3`,
    `aim 0 15 0` and `quit`; `help` lists them all.
    """
    from lab import jog_console, output
    from lab.jogging import Jog
    from lab.rigfile import load_rig
    from lab.wiring import wire

    rig = load_rig(rig_path)
    names = [led.name for led in rig.leds]
    with wire(rig, simulate=simulate, seed=seed) as wired, wired.bench.session():
        output.note("Homing.")
        jog = Jog(rig, wired.bench, marks_path)
        if sys.stdin.isatty() and sys.stdout.isatty() and not as_json:
            jog_console.run_live(jog, names)
        else:
            jog_console.run_piped(jog, names, as_json)
        jog.finish()
