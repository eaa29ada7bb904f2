"""`vlplab fit-transform`."""

from pathlib import Path

import click

from lab import options


@click.command()
@click.argument("marks_path", metavar="MARKS", type=options.IN_FILE)
@click.option("--scale", "fits_scale", is_flag=True, help="Also fit each axis's true millimetre.")
@click.option(
    "--tolerance",
    "tolerance_m",
    type=click.FloatRange(0, min_open=True),
    default=0.005,
    show_default=True,
    help="The largest residual to accept, in metres.",
)
@click.option("--update", "rig_path", type=options.IN_FILE, help="A rig file to put the fit into.")
@options.database(is_used=False)
@options.as_json
def command(
    marks_path: Path, fits_scale: bool, tolerance_m: float, rig_path: Path | None, as_json: bool
) -> None:
    """Fit the gantry-to-room transform to measured points.

    MARKS is a table of machine_x, machine_y and machine_z in mm, beside x, y and z in metres.
    `vlplab jog` writes one.
    """
    from drivers.positioners.transform import fit_transform
    from lab import marks, output

    machine_mm, room_xyz_m, lines = marks.read_marks(marks_path)
    fit = fit_transform(machine_mm, room_xyz_m, fits_scale)
    keys, misses_m = marks.rig_keys(fit), fit.misses_m
    rms_m, max_m = float((misses_m**2).mean() ** 0.5), float(misses_m.max())
    is_accepted = max_m <= tolerance_m
    if is_accepted and rig_path:
        marks.update_rig(rig_path, fit)
        output.note(f"Updated [positioner] in {rig_path}.")
    if as_json:
        errors = {"rms_m": rms_m, "max_m": max_m, "residuals_m": fit.residuals_m}
        output.print_json({"is_accepted": is_accepted} | keys | errors)
    else:
        rows = [
            [line, *(f"{1000 * value:z.1f}" for value in (*residual_m, miss_m))]
            for line, residual_m, miss_m in zip(lines, fit.residuals_m, misses_m, strict=True)
        ]
        output.print_table(["line", "x", "y", "z", "length"], rows, "Measured less fitted, in mm:")
        click.echo(f"RMS {1000 * rms_m:.1f} mm, largest {1000 * max_m:.1f} mm")
        if is_accepted:
            click.echo("\n".join(["\n[positioner]", *(f"{k} = {v}" for k, v in keys.items())]))
    if not is_accepted:
        raise click.ClickException(
            f"{marks_path}, line {lines[misses_m.argmax()]} is {1000 * max_m:.1f} mm off the fit; "
            f"measure it again{'' if fits_scale else ', try --scale'}, or raise --tolerance"
        )
    if fit.is_flat:
        output.note("The marks share one machine Z, so +Z is taken to be up.")
