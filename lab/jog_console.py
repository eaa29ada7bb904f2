"""Show a jog: live on a terminal, or once after each command that is piped in."""

import shutil
import sys
from typing import Any

import click
import numpy as np

from calibration.spectrum import amplitude_spectrum
from drivers.positioners.role import describe
from lab import output
from lab.jogging import HELP, Jog, Look
from optics.arrays import Floats
from optics.errors import InputError, VlplabError
from optics.flags import ReadingFlag

_QUIT = ("q", "quit", "exit")
_BANDS, _ROWS, _ROW_DB = 64, 6, 12
_REFRESH_S = 0.1
_CLEAR = "\x1b[2J\x1b[H"
_OVERWRITE = "\x1b7\x1b[H{}\x1b8"
"""Draw at the top of the screen, and put the cursor back where the user is typing."""


def run_piped(jog: Jog, names: list[str], as_json: bool) -> None:
    """Obey standard input. The first bad line ends it, since later steps would land elsewhere."""

    def show() -> None:
        look = jog.look()
        if as_json:
            click.echo(output.json_line(_as_json(jog, names, look)))
        else:
            click.echo("\n".join(_as_lines(jog, names, look)) + "\n")

    show()
    for number, line in enumerate(iter(sys.stdin.readline, ""), 1):
        command = line.removeprefix("\ufeff").partition("#")[0].strip()
        if command.lower() in _QUIT:
            break
        if not command:
            continue
        try:
            said = jog.obey(command)
        except InputError as error:
            jog.finish()
            raise InputError(f"line {number}: {error}") from None
        if said:
            output.note(said)
        else:
            show()


def run_live(jog: Jog, names: list[str]) -> None:
    """Keep measuring above a prompt. A failure is shown, and `home` recovers from it."""
    said = HELP
    while True:
        frame = _frame(jog, names)
        click.echo(f"{_CLEAR}{frame}\n{said}\njog> ", nl=False)
        while not _is_typed(_REFRESH_S):
            click.echo(_OVERWRITE.format(_frame(jog, names, frame.count("\n"))), nl=False)
        line = sys.stdin.readline()
        if not line or line.strip().lower() in _QUIT:
            return
        try:
            said = jog.obey(line)
        except VlplabError as error:
            said = str(error)


def _frame(jog: Jog, names: list[str], height: int | None = None) -> str:
    """Return the top of the screen, cut so that it neither wraps nor pushes the prompt off."""
    columns, rows = shutil.get_terminal_size()
    try:
        lines = _as_lines(jog, names, jog.look())
    except VlplabError as error:
        lines = [str(error), "Type `home` to connect again."]
    height = height or min(len(lines), max(rows - HELP.count("\n") - 3, 2))
    return "".join(f"{line[: columns - 1]}\x1b[K\n" for line in [*lines, *[""] * height][:height])


def _is_typed(timeout_s: float) -> bool:
    if sys.platform == "win32":
        import msvcrt

        return msvcrt.kbhit()
    import select

    return bool(select.select([sys.stdin], [], [], timeout_s)[0])


def _as_json(jog: Jog, names: list[str], look: Look) -> dict[str, Any]:
    reading, (width_hz, peaks_v) = look.reading, _spectrum(jog, look)
    leds = zip(names, jog.tones_hz, reading.rss, reading.sigma, reading.flags, strict=True)
    return {
        "is_simulated": jog.is_simulated,
        "room_xyz_m": look.pose.room_xyz_m,
        "attitude_deg": look.pose.attitude_deg,
        "machine_mm": look.machine_mm,
        "imu_attitude_deg": look.imu_attitude_deg,
        "leds": {
            name: {"tone_hz": tone_hz, "rss_v": rss, "sigma_v": sigma, "flags": _flags(flags)}
            for name, tone_hz, rss, sigma, flags in leds
        },
        "spectrum": {"band_width_hz": width_hz, "peaks_v": peaks_v},
    }


def _as_lines(jog: Jog, names: list[str], look: Look) -> list[str]:
    reading, sensors = look.reading, []
    if look.machine_mm is not None:
        sensors.append("machine X{:z.3f} Y{:z.3f} Z{:z.3f}".format(*look.machine_mm))
    if look.imu_attitude_deg:
        sensors.append(
            "IMU roll {:z.1f}, pitch {:z.1f}, yaw {:z.1f}".format(*look.imu_attitude_deg)
        )
    lines = [describe(look.pose) + " (simulated)" * jog.is_simulated, "; ".join(sensors)]
    lines += _chart(*_spectrum(jog, look))
    width = max(map(len, names))
    for index in np.argsort(jog.tones_hz):
        lines.append(
            f"{names[index]:{width}} {jog.tones_hz[index]:9,.0f} Hz "
            f"{1000 * reading.rss[index]:10.3f} +- {1000 * reading.sigma[index]:.3f} mV  "
            + ", ".join(_flags(reading.flags[index]))
        )
    return [line.rstrip() for line in lines]


def _spectrum(jog: Jog, look: Look) -> tuple[float, Floats]:
    """Return the width of equal bands from 0 Hz to past the tones, and the peak in each."""
    capture = look.reading.capture
    assert capture is not None
    frequencies_hz, volts = amplitude_spectrum(capture.volts, capture.rate_hz)
    width_hz = min(1.25 * max(jog.tones_hz), frequencies_hz[-1]) / _BANDS
    bands = (frequencies_hz // width_hz).astype(int)
    peaks_v = np.zeros(_BANDS)
    np.maximum.at(peaks_v, bands[bands < _BANDS], volts[bands < _BANDS])
    return width_hz, peaks_v


def _chart(width_hz: float, peaks_v: Floats) -> list[str]:
    levels_db = 20 * np.log10(np.maximum(peaks_v, 1e-12))
    top_db = _ROW_DB * int(np.ceil(levels_db.max() / _ROW_DB))
    lines = []
    for row_db in top_db - _ROW_DB * np.arange(_ROWS):
        fills = np.clip(np.ceil(4 * (levels_db - row_db + _ROW_DB) / _ROW_DB), 0, 4).astype(int)
        lines.append(f"{row_db:4d} dBV |" + "".join(" .:+#"[fill] for fill in fills))
    return [*lines, f"{'':9}0" + f" {_BANDS * width_hz:,.0f} Hz".rjust(_BANDS, "-")]


def _flags(bits: int) -> list[str]:
    return [str(flag.name).lower().replace("_", " ") for flag in ReadingFlag if bits & flag]
