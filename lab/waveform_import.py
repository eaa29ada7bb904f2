"""Turn a raw waveform into a recording, with its surveyed fixes and IMU log."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from calibration.spectrum import Tone
from calibration.windows import demodulate_windows, window_timing
from db import Campaign, Fingerprints, Led
from db.errors import listed
from db.importing import Import
from db.tables import TableOptions, read_leds
from drivers.daqs.role import Timing
from lab.rigfile import MAX_LEDS
from lab.waveform_files import Log, read_imu, read_samples, read_truth
from lab.waveform_options import WaveformOptions
from optics.arrays import Floats
from optics.errors import InputError
from optics.pose import wrap_deg

MOST_READINGS = 2_000_000

_LONGEST_IMU_GAP_S = 0.5


def read_waveform_import(
    path: Path,
    name: str,
    options: WaveformOptions,
    table_options: TableOptions | None = None,
    *,
    leds: Path | None = None,
    led_unit: str = "",
    is_simulated: bool = False,
    credit: str = "",
    tell: Callable[[str], object] = print,
) -> Import:
    """Demodulate a waveform as the recording `name`. The options are those of `vlplab import`."""
    table_options, rate_hz = table_options or TableOptions(), options.rate_hz
    described = _with_tones(read_leds(leds, led_unit) if leds else (), options.tones_hz)
    tones = [Tone(led.name, led.frequency_hz or 0.0) for led in described]
    truth = options.truth and read_truth(options.truth, table_options.position_unit)
    if not options.imu and (options.imu_start_s, options.imu_yaw_deg) != (None, None):
        raise InputError("--imu-start and --imu-yaw need --imu")
    imu = options.imu and read_imu(options.imu, options.imu_start_s)
    samples = read_samples(path, rate_hz, table_options)

    timing = window_timing(tones, rate_hz, options.window_s)
    window_s = timing.samples / rate_hz
    step_s = options.step_s or window_s / 2
    first_s = samples.started_at_s + (timing.samples - 1) / 2 / rate_hz
    time_s = first_s + _offsets_s(path, len(samples.values), timing, step_s)
    last_s = first_s + (len(samples.values) - timing.samples) / rate_hz
    arrays: dict[str, Any] = {"room_xyz_m": np.full((len(time_s), 3), np.nan)}
    if truth:
        time_s, labels = _onto_fixes(time_s, last_s, truth, step_s)
        arrays |= labels
        kept = int(np.isfinite(arrays["room_xyz_m"][:, 0]).sum())
        _require_overlap(kept, options.truth, truth, time_s, "put it on the waveform's clock")
        tell(f"{kept:,} of {len(truth.time_s):,} surveyed fixes have a reading centred on them")
    if imu:
        arrays |= _imu_at(time_s, imu, step_s, options.imu_yaw_deg or 0.0)
        kept = int(np.isfinite(arrays["attitude_deg"][:, 0]).sum())
        _require_overlap(kept, options.imu, imu, time_s, "give --imu-start")

    starts = np.round((time_s - first_s) * rate_hz).astype(int)
    read = demodulate_windows(samples.values, starts, tones, timing, options.mains_hz or 50.0)
    for warning in read.warnings:
        tell(f"Tones: {warning}")
    scale = options.scale or 1.0
    fingerprints = Fingerprints(
        tuple(led.name for led in described),
        rss=scale * read.rss,
        noise=scale * read.sigma,
        flags=read.flags,
        time_s=time_s,
        sequence=np.zeros(len(time_s), dtype=int),
        **arrays,
    )
    how = {key: getattr(value, "name", value) for key, value in vars(options).items() if value}
    how |= {"window_s": window_s, "step_s": step_s, "warnings": read.warnings}
    campaign = Campaign(
        name,
        tuple(
            replace(led, drive={"shape": tone.shape})
            for led, tone in zip(described, read.tones, strict=True)
        ),
        kind="recording",
        status="complete",
        is_simulated=is_simulated,
        rss_unit=table_options.rss_unit,
        rig_time_s=len(samples.values) / rate_hz,
        settings={"waveform": how},
        source=path.name,
        credit=credit,
    )
    return Import(campaign, fingerprints, {}, {0: path.stem}, None, [])


def _with_tones(leds: tuple[Led, ...], tones_hz: dict[str, float] | None) -> tuple[Led, ...]:
    tones_hz = tones_hz or {}
    leds = leds or tuple(map(Led, tones_hz))
    names = [led.name for led in leds]
    if unknown := [name for name in tones_hz if name not in names]:
        raise InputError(
            f"--tones names {listed(unknown)}, but the LED table has {listed(names)}; "
            f"write them as in {names[0]}=735"
        )
    leds = tuple(
        replace(led, frequency_hz=tones_hz.get(led.name, led.frequency_hz)) for led in leds
    )
    missing = [led.name for led in leds if not (led.frequency_hz or 0.0) > 0]
    if missing or not leds:
        raise InputError(
            f"a raw waveform needs the tone of {listed(missing) or 'each LED'}: give --tones, "
            "or --leds with a frequency_hz column"
        )
    if len(leds) > MAX_LEDS:
        raise InputError(f"there are {len(leds)} tones, and the limit is {MAX_LEDS}")
    return leds


def _offsets_s(path: Path, samples: int, timing: Timing, step_s: float) -> Floats:
    """Return when each window starts, counting from the first sample."""
    if samples < timing.samples:
        raise InputError(
            f"{path} has {samples:,} samples, fewer than one window's {timing.samples:,}; "
            "check --rate, or shorten --window"
        )
    count = (samples - timing.samples) / timing.rate_hz / step_s + 1 + 1e-9
    if step_s * timing.rate_hz < 1 or count > MOST_READINGS:
        raise InputError(
            f"--step must be at least one sample and give at most {MOST_READINGS:,} readings"
        )
    return np.arange(int(count)) * step_s


def _onto_fixes(
    time_s: Floats, last_s: float, truth: Log, step_s: float
) -> tuple[Floats, dict[str, Floats]]:
    """Move each reading onto the nearest fix within half a step, so that no truth is invented."""
    fixes = np.flatnonzero((truth.time_s >= time_s[0]) & (truth.time_s <= last_s))
    slots = (
        np.round((truth.time_s[fixes] - time_s[0]) / step_s).astype(int).clip(max=len(time_s) - 1)
    )
    nearest_first = np.argsort(np.abs(truth.time_s[fixes] - time_s[slots]), kind="stable")
    rows, firsts = np.unique(slots[nearest_first], return_index=True)
    fixes = fixes[nearest_first[firsts]]
    moved_s = time_s.copy()
    moved_s[rows] = truth.time_s[fixes]
    labels = {name: np.full((len(time_s), 3), np.nan) for name in truth.arrays}
    for name, values in truth.arrays.items():
        labels[name][rows] = values[fixes]
    return moved_s, labels


def _imu_at(time_s: Floats, imu: Log, step_s: float, yaw_deg: float) -> dict[str, Floats]:
    """Interpolate the attitude, and average rates and forces over the time nearest each reading."""
    from scipy.integrate import cumulative_trapezoid

    def at(times_s: Floats, values: Floats) -> Floats:
        return np.column_stack([np.interp(times_s, imu.time_s, column) for column in values.T])

    after = np.searchsorted(imu.time_s, time_s)
    gaps_s = np.concatenate([[np.inf], np.diff(imu.time_s), [np.inf]])[after]
    middles_s = (time_s[1:] + time_s[:-1]) / 2
    edges_s = np.concatenate([time_s[:1] - step_s / 2, middles_s, time_s[-1:] + step_s / 2])
    edges_s = edges_s.clip(imu.time_s[0], imu.time_s[-1])
    arrays = {}
    for name, values in imu.arrays.items():
        if name == "attitude_deg":
            turned_deg = at(time_s, np.unwrap(values, period=360, axis=0))
            arrays[name] = wrap_deg(np.add(turned_deg, (0.0, 0.0, yaw_deg)))
        else:
            integral = at(edges_s, cumulative_trapezoid(values, imu.time_s, axis=0, initial=0))
            arrays[name] = np.diff(integral, axis=0) / np.diff(edges_s).clip(1e-12)[:, None]
        arrays[name][gaps_s > _LONGEST_IMU_GAP_S] = np.nan
    return arrays


def _require_overlap(kept: int, path: Path | None, log: Log, time_s: Floats, advice: str) -> None:
    if not kept:
        raise InputError(
            f"{path} runs from {log.time_s[0]:g} to {log.time_s[-1]:g} s and meets no reading of "
            f"the waveform, which runs from {time_s[0]:g} to {time_s[-1]:g} s; {advice}"
        )
