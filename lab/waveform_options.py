"""The options with which `vlplab import` reads a raw waveform."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import click

from lab.options import IN_FILE


@dataclass(frozen=True)
class WaveformOptions:
    rate_hz: float
    tones_hz: dict[str, float] | None = None
    """By LED name, where the LED table does not give them."""
    window_s: float | None = None
    step_s: float | None = None
    scale: float | None = None
    mains_hz: float | None = None
    truth: Path | None = None
    imu: Path | None = None
    imu_start_s: float | None = None
    imu_yaw_deg: float | None = None

    @classmethod
    def taken_from(cls, arguments: dict[str, Any]) -> Self | None:
        """Take these options out of a command's arguments; None if the file is not a waveform."""
        given = {field.name: arguments.pop(field.name) for field in fields(cls)}
        if given["rate_hz"]:
            if any((arguments.pop("rows"), arguments.pop("rows_key"), arguments.pop("other_rows"))):
                raise click.UsageError("a raw waveform is imported whole; leave out --rows")
            return cls(**given)
        if any(value is not None for value in given.values()):
            raise click.UsageError("the options for a raw waveform need its sample --rate")
        return None


def _finite(ctx: click.Context, _: object, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter("give a finite number", ctx)
    return value


def _tones(ctx: click.Context, _: object, text: str | None) -> dict[str, float] | None:
    if text is None:
        return None
    pairs = [part.rpartition("=") for part in text.split(",")]
    try:
        tones = {name.strip() or f"L{n}": float(hz) for n, (name, _, hz) in enumerate(pairs, 1)}
    except ValueError:
        tones = {}
    if len(tones) < len(pairs) or not all(0 < hz < math.inf for hz in tones.values()):
        raise click.BadParameter("give each LED once, in hertz, as in door=735,desk=215", ctx)
    return tones


def _number(flag: str, name: str, text: str, is_signed: bool = False) -> Callable[..., Any]:
    kind = click.FLOAT if is_signed else click.FloatRange(0, min_open=True)
    metavar = name.rpartition("_")[2].upper()
    return click.option(flag, name, type=kind, metavar=metavar, callback=_finite, help=text)


_OPTIONS = (
    _number("--rate", "rate_hz", "FILE is a raw waveform, with this many samples a second."),
    click.option(
        "--tones",
        "tones_hz",
        metavar="NAME=HZ,...",
        callback=_tones,
        help="The waveform's tones, unless --leds has a frequency_hz column.",
    ),
    _number(
        "--window", "window_s", "How much waveform makes one reading; the tones set a default."
    ),
    _number("--step", "step_s", "The time between readings; by default half a window."),
    _number("--scale", "scale", "Multiplies the samples, as from ADC counts to volts."),
    _number("--mains", "mains_hz", "The mains frequency; by default 50."),
    click.option("--truth", type=IN_FILE, help="Surveyed t, x, y and z, on the waveform's clock."),
    click.option("--imu", type=IN_FILE, help="An IMU's log of the same run."),
    _number("--imu-start", "imu_start_s", "The waveform's time at the log's first row.", True),
    _number("--imu-yaw", "imu_yaw_deg", "Added to the IMU's yaw to give the room's.", True),
)


def waveform_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add an option for each field of `WaveformOptions`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
