"""Show a recording's plan, its progress and how it ended."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import numpy as np

from calibration.paths import Trajectory
from calibration.signals import Halted
from lab import output, recordings
from lab.campaign_console import INTERRUPTED, Display
from lab.recordings import Trip

_POSE = ("x", "y", "z", "roll_deg", "pitch_deg", "yaw_deg")


def show_dry_run(db_path: Path, rig_text: str, name: str, trip: Trip, as_json: bool) -> None:
    plan = recordings.dry_run(db_path, rig_text, name, trip)
    if as_json:
        paths = [
            _summary(path) | {"time_s": path.time_s} | dict(zip(_POSE, path.poses.T, strict=True))
            for path in plan.paths
        ]
        output.print_json({"name": name} | vars(plan) | {"paths": paths})
        return
    rows = [
        [path, output.duration(seconds), f"{length_m:.2f}", f"{speed_m_s:.3f}"]
        for path, seconds, length_m, speed_m_s in (_summary(each).values() for each in plan.paths)
    ]
    output.print_table(["Path", "Time", "Length, m", "Top speed, m/s"], rows)
    click.echo(
        f"{name}: about {plan.samples:,} samples over {output.duration(plan.duration_s)}, "
        f"{output.duration(plan.rig_time_s)} of rig time after warm-up, and "
        f"{plan.disk_bytes / 1e6:,.1f} MB of disk. No instrument was touched."
    )


def record_on_console(db_path: Path, rig_text: str, name: str, trip: Trip, as_json: bool) -> None:
    """Record. An exit for a signal has the status that a shell would give."""
    display = Display("samples")
    try:
        outcome = recordings.record(
            db_path, rig_text, name, trip, report=display.report, tell=display.tell
        )
    except Halted as halt:
        display.tell(f"Stopped safely, {halt}. What was stored is kept.")
        raise click.exceptions.Exit(halt.exit_code) from None
    finally:
        display.draw("")
    if as_json:
        output.print_json(asdict(outcome))
    else:
        click.echo(
            f"{name}{' (simulated)' * outcome.is_simulated}: {outcome.samples:,} samples over "
            f"{output.duration(outcome.duration_s)}"
            + f" in {outcome.sequences:,} sequences" * (outcome.sequences > 1)
            + f", with {outcome.faults} faults logged" * bool(outcome.faults)
            + f"; {outcome.reason}."
        )
    if outcome.was_interrupted:
        raise click.exceptions.Exit(INTERRUPTED)


def _summary(path: Trajectory) -> dict[str, Any]:
    speed_m_s = np.linalg.norm(path.curve(path.time_s, 1)[:, :3], axis=1).max()
    figures = {"duration_s": path.duration_s, "length_m": path.length_m, "top_speed_m_s": speed_m_s}
    return {"path": path.name, **figures}
