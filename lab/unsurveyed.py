"""Train `track` with no surveyed points: from an LED table, and a recording's light and IMU."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import estimators
from db import Campaign, Database
from db.errors import listed, require_name
from estimators.readings import Readings
from estimators.track import Track
from estimators.track.unsurveyed import fit_unsurveyed
from lab.models import Model, describe
from optics.arrays import Floats
from optics.errors import InputError


def train_from_leds(
    database: Database,
    campaign: str,
    settings: Mapping[str, Any] | None = None,
    name: str | None = None,
    tell: Callable[[str], object] = print,
) -> Model:
    """Store a tracker for a campaign's LEDs. The campaign's positions are never looked at."""
    name, settings = f"{campaign}/track" if name is None else name, settings or {}
    require_name("a model", name)
    stored, rows = database.campaign(campaign), database.fingerprints(campaign)
    if stored.led_positions is None:
        raise InputError(f"{campaign!r} has no LED positions; import it with --leds")
    if "leds" in settings:
        raise InputError("leds is not a setting: the LEDs' positions come from the campaign")
    if not len(rows):
        raise InputError(f"the campaign {campaign!r} has no readings")
    gain, order = _column(stored, "gain"), _column(stored, "order")
    estimator = estimators.make("track", leds=stored.led_positions, **settings)
    assert isinstance(estimator, Track)
    started_s = time.perf_counter()
    found = fit_unsurveyed(estimator, gain, order, Readings.of(rows.rss, **rows.inputs()))
    info = describe(name, "track", stored, settings, time.perf_counter() - started_s, 0)
    factors = dict(zip(stored.led_names, found.gain_factors.tolist(), strict=True))
    info.provenance["self_calibration"] = {"gain_factors": factors, "imu_lag_s": found.imu_lag_s}
    if (found.gain_factors == 1).all():
        tell("The table's gains are kept: no others explain the light clearly better.")
    else:
        tell("Gains over the table's: " + ", ".join(f"{k} {v:.2f}" for k, v in factors.items()))
    if found.imu_lag_s:
        tell(
            f"The IMU is stamped {found.imu_lag_s:+.2f} s from the light. Smoothing allows for "
            "that; for causal tracking, take it off --imu-start."
        )
    model = Model(info, estimator)
    model.save(database)
    return model


def _column(campaign: Campaign, name: str) -> Floats:
    if lacking := [led.name for led in campaign.leds if not led.extras.get(name, 0.0) > 0]:
        raise InputError(
            f"--from-leds needs a positive {name} for {listed(lacking)}; "
            "import with an LED table that has gain and order columns"
        )
    return np.array([led.extras[name] for led in campaign.leds])
