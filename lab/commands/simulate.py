"""`vlplab simulate`."""

import time
from contextlib import suppress
from pathlib import Path

import click

from lab import options


@click.command()
@options.rig
@click.option(
    "-o",
    "--out",
    type=options.OUT_FILE,
    default="served.toml",
    show_default=True,
    help="The rig file to write for clients.",
)
@click.option(
    "--speed",
    type=float,
    default=1.0,
    show_default=True,
    help="Seconds of rig time in a real second.",
)
@options.seed
@options.database(is_used=False)
def command(rig_path: Path, out: Path, speed: float, seed: int) -> None:
    """Serve a rig's emulators on loopback until stopped."""
    from calibration.signals import Halted, Signals
    from lab.output import note
    from lab.rigfile import read_text
    from lab.serving import require_replaceable, serve
    from optics.files import replacing

    require_replaceable(out)
    with (
        suppress(Halted),
        Signals().caught(),
        serve(read_text(rig_path), speed=speed, seed=seed, source=str(rig_path)) as served,
    ):
        with replacing(out) as scratch:
            scratch.write_text(served.text, encoding="utf-8")
        note(f"Serving simulated instruments for {out}, at {speed:g}x real time. Ctrl-C stops.")
        while True:
            time.sleep(1)
    note("Stopped.")
