"""What bring-up makes of its measurements. Each finding that is not "ok" says what to do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from calibration.demodulation import Levels
from calibration.spectrum import Tone, amplitude_spectrum
from drivers.daqs.role import Capture, Span
from drivers.generators.settings import Led
from drivers.imus.role import GRAVITY_M_S2, ImuSample
from optics.arrays import Bools, Floats
from optics.flags import ReadingFlag
from optics.pose import Pose, normal_of

Status = Literal["ok", "warning", "failed"]

SEEN_SIGMAS = 6.0

_WEAK_SNR = 30.0
_CROSSTALK = (1e-3, 1e-2)
_COMPRESSION = (0.05, 0.15)
_USED_RANGE = (0.8, 0.98)
_TILT_DEG = (3.0, 20.0)
_RANGE_ERROR_M = (0.1, 0.5)
"""Each pair holds where a warning begins, and where a failure does."""


@dataclass(frozen=True)
class Finding:
    check: str
    subject: str
    status: Status
    text: str
    advice: str = ""
    values: dict[str, Any] = field(default_factory=dict)


NO_LIGHT = Finding(
    "light",
    "every LED",
    "failed",
    "no light",
    "Check the photodiode's power and cap, its cable to [daq] channel, and the LEDs' supply.",
)
NOT_MOVED = Finding(
    "cables",
    "every LED",
    "warning",
    "not checked, since the receiver did not move",
    "Run the check without --no-move to catch swapped cables.",
)


def from_error(check: str, subject: str, error: Exception) -> Finding:
    """Make a failure of an error, whose own message may already say what to do."""
    advice = (
        "Do as the message says; if an instrument is silent, check its power, cable and address."
    )
    return Finding(check, subject, "failed", str(error), advice)


def graded(
    check: str, subject: str, status: Status, text: str, advice: str, **values: Any
) -> Finding:
    """Make a finding whose advice is dropped if all is well."""
    return Finding(check, subject, status, text, "" if status == "ok" else advice, values)


def output_of(led: Led) -> str:
    return f"channel {led.channel} of generator {led.generator!r}"


def is_seen(levels: Levels) -> Bools:
    return levels.rss > SEEN_SIGMAS * levels.sigma


def dark(capture: Capture, levels: Levels, tones: Sequence[Tone]) -> Iterator[Finding]:
    """Judge the light with every output off."""
    hz, amplitudes = amplitude_spectrum(capture.volts, capture.rate_hz)
    tallest, sigma = int(amplitudes.argmax()), float(np.median(levels.sigma))
    values = {
        "ambient_v": float(capture.volts.mean()),
        "sigma_v": sigma,
        "tallest_line_hz": float(hz[tallest]),
        "tallest_line_v": float(amplitudes[tallest]),
    }
    text = f"ambient {_volts(values['ambient_v'])}, noise {_volts(sigma)} a reading"
    if amplitudes[tallest] > 6 * np.median(amplitudes):
        text += f", tallest line {_volts(amplitudes[tallest])} at {hz[tallest]:.6g} Hz"
    yield graded(
        "dark",
        "spectrum",
        "failed" if capture.is_clipped else "ok",
        "the digitizer clips with every LED off" if capture.is_clipped else text,
        "Shade the photodiode from daylight and lamps, or lower its amplifier's gain.",
        **values,
    )
    is_disturbed = is_seen(levels) | (levels.flags & ReadingFlag.INTERFERENCE > 0)
    for index in np.flatnonzero(is_disturbed).tolist():
        yield Finding(
            "dark",
            tones[index].name,
            "failed",
            f"with every LED off, something lies on its {tones[index].frequency_hz:.7g} Hz tone",
            "Switch off the lamp, screen or supply that makes it, or move the tone with "
            "frequency_hz or [readings] band_hz.",
            {"rss_v": float(levels.rss[index])},
        )


def light(led: Led, index: int, alone: Levels) -> Finding:
    """Judge one LED's strength, lit alone where it is brightest."""
    rss, sigma = float(alone.rss[index]), float(alone.sigma[index])
    if not is_seen(alone)[index]:
        advice = (
            f"Check the cable from {output_of(led)}, the LED's power, and that nothing covers it."
        )
        return Finding("light", led.name, "failed", "no light", advice, {"rss_v": rss})
    return graded(
        "light",
        led.name,
        "warning" if rss < _WEAK_SNR * sigma else "ok",
        f"{_volts(rss)}, {_decibels(rss / sigma)} over the noise",
        "Raise its amplitude_vpp within its limits, the amplifier's gain, or [daq] capture_s.",
        rss_v=rss,
        sigma_v=sigma,
    )


def crosstalk(leds: Sequence[Led], index: int, alone: Levels, in_dark: Levels) -> Finding:
    """Judge what one LED, lit alone, puts on the tones of the others."""
    is_other = np.arange(len(leds)) != index
    leaks = alone.rss * (is_seen(alone) & is_other & ~is_seen(in_dark))
    victim = int(leaks.argmax())
    share = float(leaks[victim] / alone.rss[index])
    bound = SEEN_SIGMAS * alone.sigma[is_other].max() / alone.rss[index]
    found = f"{_decibels(share)} on the tone of {leds[victim].name}" if share else ""
    return graded(
        "crosstalk",
        leds[index].name,
        _status(share, _CROSSTALK),
        found or f"under {_decibels(bound)}, lost in the noise",
        "Lower its amplitude_vpp so that the LED stays linear, or leave out frequency_hz to have "
        "the tones planned.",
        share=share,
    )


def pickup(led: Led, index: int, alone: Levels) -> Finding:
    """Judge what reaches the digitizer from one LED's drive while the photodiode is covered."""
    rss, is_heard = float(alone.rss[index]), is_seen(alone)[index]
    return graded(
        "pickup",
        led.name,
        "failed" if is_heard else "ok",
        f"{_volts(rss)} with the photodiode covered" if is_heard else "none over the noise",
        "If the cover is light-tight, shield the photodiode's cable, route it away from this "
        "LED's, and ground both at one point.",
        rss_v=rss,
    )


def headroom(captures: Sequence[Capture], widest: Span) -> Finding:
    """Judge the brightest light against the digitizer's widest range."""
    peak_v = max(float(np.abs(capture.volts).max()) for capture in captures)
    limit_v = max(widest.high_v, -widest.low_v)
    is_clipped = any(capture.is_clipped for capture in captures)
    return graded(
        "headroom",
        "digitizer",
        "failed" if is_clipped else _status(peak_v / limit_v, _USED_RANGE),
        f"peak {_volts(peak_v)} of {_volts(limit_v)}" + (", clipped" if is_clipped else ""),
        "Lower the amplifier's gain or the LEDs' drive, or shade the photodiode from daylight.",
        peak_v=peak_v,
        limit_v=limit_v,
    )


def compression(together: Floats, alone: Floats, sigma: Floats) -> Finding:
    """Compare each LED's reading among all the others with its reading alone at the same pose."""
    loss = 1 - together / alone
    worst = int((loss - SEEN_SIGMAS * sigma / alone).argmax())
    return graded(
        "headroom",
        "amplifier",
        _status(loss[worst] - SEEN_SIGMAS * sigma[worst] / alone[worst], _COMPRESSION),
        f"a reading changes by {-loss[worst]:+.1%} when the other LEDs are lit",
        "The amplifier saturates, or the LEDs' supply sags: lower the gain or the drive.",
        loss=float(loss[worst]),
    )


def imu(sample: ImuSample, reported: Pose) -> Finding:
    """Judge the IMU of a receiver at rest."""
    normals = normal_of([sample.attitude_deg, reported.attitude_deg or (0.0, 0.0, 0.0)])
    tilt_deg = float(np.degrees(np.arccos(np.clip(normals[0] @ normals[1], -1, 1))))
    gravity = float(np.linalg.norm(sample.accel_m_s2))
    return graded(
        "imu",
        "attitude",
        _status(tilt_deg, _TILT_DEG) if abs(gravity / GRAVITY_M_S2 - 1) < 0.1 else "failed",
        f"{tilt_deg:.1f} degrees from the positioner's tilt, gravity {gravity:.2f} m/s2",
        "Level the receiver, calibrate the sensor, or give how it is turned as [imu] mounting_deg.",
        tilt_deg=tilt_deg,
        gravity_m_s2=gravity,
    )


def ranges(leds: Sequence[Led], room_xyz_m: Floats, range_diff_m: Floats) -> Finding:
    """Compare range differences [poses, LEDs] with those that the rig file's positions give."""
    distances_m = np.linalg.norm(room_xyz_m[:, None] - [led.position for led in leds], axis=2)
    errors_m = (range_diff_m - distances_m + distances_m[:, :1])[:, 1:]
    errors_m = errors_m[np.isfinite(errors_m)]
    rms_m = float(np.sqrt(np.mean(errors_m**2))) if len(errors_m) else np.nan
    return graded(
        "ranges",
        "differences",
        _status(rms_m, _RANGE_ERROR_M),
        f"{100 * rms_m:.1f} cm rms from the surveyed ones" if len(errors_m) else "none measured",
        "Check the LEDs' positions and the 10 MHz cables, or raise [readings] captures.",
        rms_m=rms_m,
    )


def _status(value: float, limits: tuple[float, float]) -> Status:
    return "ok" if value <= limits[0] else "warning" if value <= limits[1] else "failed"


def _volts(value_v: float) -> str:
    scale, prefix = (
        (1.0, "") if abs(value_v) >= 1 else (1e3, "m") if abs(value_v) >= 1e-3 else (1e6, "u")
    )
    return f"{value_v * scale:.3g} {prefix}V"


def _decibels(ratio: float) -> str:
    return f"{20 * np.log10(max(ratio, 1e-15)):.0f} dB"
