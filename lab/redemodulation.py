"""Demodulate a campaign's stored waveforms again, into a new campaign."""

from dataclasses import replace
from typing import Any

import numpy as np

from calibration import clashes
from calibration.demodulation import Demodulator
from calibration.spectrum import Tone
from calibration.tones import MIN_SAMPLES, tone_of
from db import Campaign, Database
from db.importing import Import
from drivers.daqs.role import Timing
from lab.rigfile import parse_rig
from optics.errors import InputError


def demodulate_again(
    database: Database,
    name: str,
    new_name: str,
    capture_s: float | None = None,
    mains_hz: float | None = None,
) -> Import:
    """Read the points that are fit to train on, each from its waveform's first `capture_s`.

    Poses, IMU readings, range differences and the drift correction are carried over.
    """
    database.require_unused(new_name)
    with database.snapshot():
        source, points, drift = database.campaign(name), database.points(name), database.drift(name)
        stored = [capture["point_id"] for capture in database.captures(name)]
        sequence_names = database.sequence_names(name)
    rows = np.flatnonzero(points.is_usable & np.isin(points.ids, stored))
    if not len(rows):
        raise InputError(
            f"{name!r} has no stored waveforms; collect with [campaign] keep_waveforms = true"
        )
    rig = parse_rig(source.rig_text, f"the rig file of {name!r}")
    mains_hz = mains_hz or rig.readings.mains_hz
    tones = [
        tone_of(led, known.frequency_hz or 0.0)
        for led, known in zip(rig.leds, source.leds, strict=True)
    ]
    places = {point_id: place for place, point_id in enumerate(points.ids[rows].tolist())}
    rss, noise = np.empty((2, len(rows), len(tones)))
    flags = np.empty(rss.shape, dtype=np.int32)
    demodulators: dict[Timing, Demodulator] = {}
    for point_id, waveform in database.waveforms(name):
        if (place := places.get(point_id)) is None:
            continue
        timing = _cut(Timing(waveform.rate_hz, len(waveform.volts)), capture_s)
        if timing not in demodulators:
            _require_separable(tones, timing, mains_hz)
            demodulators[timing] = Demodulator(tones, timing, mains_hz)
        volts = waveform.volts[: timing.samples]
        levels = demodulators[timing].demodulate(volts, waveform.step_v, waveform.is_clipped)
        rss[place], noise[place], flags[place] = levels.rss, levels.sigma, levels.flags

    how = {"guid": source.guid, "capture_s": capture_s, "mains_hz": mains_hz}
    kept: dict[str, Any] = {
        key: getattr(source, key)
        for key in ("is_simulated", "rss_unit", "rig_time_s", "rig_text", "identities", "credit")
    }
    campaign = Campaign(
        new_name,
        source.leds,
        kind="recording" if source.kind == "recording" else "imported",
        status="complete",
        settings=source.settings | {"demodulated": how},
        source=f"the waveforms of {name}",
        **kept,
    )
    commanded = {
        array: values[rows]
        for array in ("commanded_xyz_m", "commanded_attitude_deg")
        if (values := getattr(points, array)) is not None
    }
    fingerprints = replace(points.raw.take(rows), rss=rss, noise=noise, flags=flags)
    return Import(campaign, fingerprints, commanded, sequence_names, drift, [])


def _cut(whole: Timing, capture_s: float | None) -> Timing:
    wanted = whole.samples if capture_s is None else capture_s * whole.rate_hz
    if not MIN_SAMPLES <= wanted < whole.samples + 0.5:
        raise InputError(
            f"--capture must be from {MIN_SAMPLES / whole.rate_hz:g} to the stored "
            f"{whole.samples / whole.rate_hz:g} s"
        )
    return Timing(whole.rate_hz, round(wanted))


def _require_separable(tones: list[Tone], timing: Timing, mains_hz: float) -> None:
    fatal = [clash for clash in clashes.find_clashes(tones, timing, mains_hz) if clash.is_fatal]
    if fatal:
        raise InputError(f"{'; '.join(clashes.summarise(fatal, 3))}. Use a longer --capture")
