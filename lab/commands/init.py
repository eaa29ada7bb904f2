"""`vlplab init`."""

from pathlib import Path

import click

from lab import options, presets


@click.command()
@click.argument("preset", metavar="PRESET", type=click.Choice(presets.PRESETS))
@click.option("-o", "--out", type=options.OUT_FILE, default="rig.toml", show_default=True)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@options.database(is_used=False)
def command(preset: str, out: Path, force: bool) -> None:
    """Write a commented rig file to start from.

    PRESET is desk (a small real gantry), or a paper's room: warehouse, hybrid, tilt or agv.
    """
    from lab.output import note
    from optics.errors import InputError
    from optics.files import replacing

    if out.exists() and not force:
        raise InputError(f"{out} exists; choose another name with -o, or replace it with --force")
    with replacing(out) as scratch:
        scratch.write_text(presets.preset_text(preset), encoding="utf-8")
    note(f"Wrote {out}. Try it without hardware: vlplab check {out} --simulate")
