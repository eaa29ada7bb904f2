"""Update a stored `field` or `track` model from a few fresh points."""

from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from calibration.campaign_settings import Recipe
from db import Database, Fingerprints
from db.errors import require_name
from estimators.field import Field
from estimators.field.recalibration import DARK, GAIN, SHIFT, TURN, Changes
from lab import models
from lab.models import Model
from lab.rig_record import require_same_leds
from lab.rigfile import parse_rig
from optics.errors import InputError


def field_of(model: Model) -> Field:
    """Return a model's estimator, if it is one that can be recalibrated."""
    if not isinstance(model.estimator, Field):
        raise InputError(
            f"{model.info.name} is a {model.info.method} model; only field and track can be "
            "recalibrated. Train it again on a new campaign"
        )
    if not model.estimator.light_:
        raise InputError(
            f"{model.info.name} knows no LED positions, so it cannot be recalibrated; train it "
            "again on a new campaign"
        )
    return model.estimator


def require_storable(model: Model, name: str | None, is_simulated: bool) -> None:
    """Refuse a bad name, and never let simulated points overwrite a model of a real room."""
    if name is not None:
        require_name("a model", name)
    if is_simulated and not model.info.is_simulated and name in (None, model.info.name):
        raise InputError(
            f"{model.info.name} models a real room and these points are simulated; "
            "store the result under another name with --as"
        )


def plan_campaign(
    database: Database, model: Model, rig_text: str | None, recipe: Recipe
) -> tuple[str, str, Recipe]:
    """Return the rig file, a new name and the recipe with which to measure fresh points.

    With no rig file it is the model's own rig, simulated if it was then.
    """
    source = database.campaign(model.info.campaign)
    if rig_text is None:
        if not source.rig_text:
            raise InputError(
                f"{source.name!r} was imported, so there is no rig to measure with; "
                "give fresh points with --on NAME, or a rig with --rig"
            )
        rig_text = source.rig_text
        if not recipe.simulate:
            kept = {key: bool(source.settings.get(key)) for key in ("simulate", "direct")}
            recipe = recipe.model_copy(update=kept)
    require_same_leds(source, parse_rig(rig_text))
    taken = set(database.campaign_names())
    number = next(n for n in count(1) if f"{source.name}-recalibration-{n}" not in taken)
    return rig_text, f"{source.name}-recalibration-{number}", recipe


def recalibrate(database: Database, model: Model, on: str, name: str | None) -> dict[str, Any]:
    """Update a model from a campaign, store it, and return what changed as plain values."""
    estimator, info, fresh = field_of(model), model.info, database.campaign(on)
    require_storable(model, name, fresh.is_simulated)
    model.require_unit(fresh.rss_unit, f"the campaign {on!r}")
    rows = models.with_leds(models.labelled(database, on), model.led_names)
    before_m = _mean_error_m(model, rows)
    inputs = rows.inputs() | {"reference_attitude_deg": rows.reference_attitude_deg}
    changes = estimator.recalibrate(rows.rss, rows.room_xyz_m, **inputs)
    leds = [_led(led, changes, row) for row, led in enumerate(model.led_names)]
    if np.mean(~changes.is_explained) > 0.5:
        raise InputError(
            f"no dimming, move or turn of the LEDs explains {on!r}, so {info.name} is left as it "
            "was. Check the receiver and the positioner's origin, or collect a new campaign"
        )
    trained_on = [*info.provenance["trained_on"], {"campaign": on, "points": len(rows)}]
    info = replace(
        info,
        name=name or info.name,
        is_simulated=info.is_simulated or fresh.is_simulated,
        provenance=info.provenance | {"trained_on": trained_on},
    )
    Model(info, estimator).save(database)
    return {
        "model": info.name,
        "on": on,
        "points": len(rows),
        "is_simulated": info.is_simulated,
        "mean_before_m": before_m,
        "mean_after_m": _mean_error_m(model, rows),
        "changed": [led["name"] for led in leds if led["changes"]],
        "leds": leds,
    }


def _mean_error_m(model: Model, rows: Fingerprints) -> float:
    return float(np.linalg.norm(model.locate(rows).position - rows.room_xyz_m, axis=1).mean())


def _led(name: str, changes: Changes, row: int) -> dict[str, Any]:
    values, sigmas = changes.values[row], changes.sigmas[row]
    is_dark, is_regained = values[GAIN] < 2 * DARK - 1, abs(values[GAIN]) > 3 * sigmas[GAIN]
    found = {
        "dark": is_dark,
        "dimmed": is_regained and values[GAIN] < 0 and not is_dark,
        "brightened": is_regained and values[GAIN] > 0,
        "moved": values[SHIFT].any(),
        "turned": values[TURN].any(),
    }
    return {
        "name": name,
        "changes": [change for change, is_so in found.items() if is_so],
        "gain_ratio": 1 + values[GAIN],
        "gain_ratio_sigma": sigmas[GAIN],
        "shift_m": values[SHIFT],
        "shift_sigma_m": sigmas[SHIFT],
        "turn_deg": np.degrees(values[TURN]),
        "turn_sigma_deg": np.degrees(sigmas[TURN]),
        "is_checked": changes.is_checked[row],
        "is_explained": changes.is_explained[row],
    }
