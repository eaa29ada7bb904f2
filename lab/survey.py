"""Survey a campaign's LEDs from its light, and say in words what the data leave open."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from db import Database
from db.errors import listed
from estimators.field.light import LightField, affordable
from estimators.field.survey import PATTERN_DEG, Survey, survey
from estimators.levels import are_decibels
from estimators.readings import Readings
from lab import models
from optics.arrays import Bools
from optics.errors import InputError

_COLUMNS = (
    *("position_m", "position_sigma_m", "gain", "gain_sigma", "tilt_deg", "tilt_sigma_deg"),
    *("half_angle_deg", "half_angle_sigma_deg", "order", "pattern", "pattern_sigma", "widest_deg"),
)


def survey_campaign(database: Database, name: str, survey_error_m: float | None) -> dict[str, Any]:
    """Return the survey as plain values."""
    campaign, rows = database.campaign(name), models.labelled(database, name)
    if (leds_m := campaign.led_positions) is None:
        raise InputError(
            f"a survey starts from rough LED positions, which {name!r} lacks; import it with --leds"
        )
    if are_decibels(rows.rss):
        raise InputError(f"a survey needs rss in a linear unit, but {name!r} is in decibels")
    inputs = rows.inputs() | {"reference_attitude_deg": rows.reference_attitude_deg}
    readings, xyz_m = affordable(Readings.of(rows.rss, **inputs), rows.room_xyz_m)
    light = LightField.fit(readings, xyz_m, leds_m, survey_error_m)
    found, names = survey(light), campaign.led_names
    leds = [
        {"name": led, "listed_m": leds_m[row]}
        | {column: getattr(found, column)[row] for column in _COLUMNS}
        for row, led in enumerate(names)
    ]
    return {
        "campaign": name,
        "is_simulated": campaign.is_simulated,
        "points": len(xyz_m),
        "wrong_points": int(light.posterior.is_row_wrong.sum()),
        "rss_unit": campaign.rss_unit,
        "pattern_deg": PATTERN_DEG,
        "leds": leds,
        "undetermined": list(_undetermined(found, light, names)),
    }


def _undetermined(found: Survey, light: LightField, names: Sequence[str]) -> Iterator[str]:
    is_seen = ~np.isnan(found.gain)

    def these(is_meant: Bools) -> str:
        return (
            "any LED"
            if is_meant.all()
            else listed([names[i] for i in np.flatnonzero(is_meant).tolist()])
        )

    if not is_seen.all():
        yield f"Anything about {these(~is_seen)}: too little of its light was read."
    is_height_open = found.is_position_open[:, 2] & is_seen
    if light.space.dimensions < 3:
        shape = "a single plane" if light.space.dimensions == 2 else "a line"
        yield (
            f"The LEDs' height: the points lie in {shape}, from which a higher, brighter LED with "
            "a narrower beam looks the same. The heights shown rest on those listed, and the "
            "gains and patterns rest on them. Measure at a second height."
        )
    elif is_height_open.any():
        yield f"The height of {these(is_height_open)}: it rests on the listed one."
    if (is_open := found.is_position_open[:, :2].any(axis=1) & is_seen).any():
        yield (
            f"The x and y of {these(is_open)}: a shift looks like a tilt or a lopsided beam, so "
            "they rest on the listed position."
        )
    if (is_open := found.is_tilt_open & is_seen).any():
        yield f"The tilt of {these(is_open)} to within 3°: it looks like a lopsided beam."
    if light.posterior.data.is_level:
        yield (
            "How the receiver's sensitivity falls with angle: it was never tilted, so any "
            "departure from the cosine law is counted in the LEDs' patterns."
        )
    if is_seen.any():
        widest_deg = np.nanmax(found.widest_deg)
        yield f"Any pattern beyond {widest_deg:.0f}° from the axis: no point lies there."
    yield "The LEDs' power in watts: each gain includes the receiver's own."
