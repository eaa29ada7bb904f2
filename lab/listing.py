"""Describe what a database holds, as plain values for `list`, `show` and `import`."""

from collections import Counter
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import chain
from typing import Any

import numpy as np

from db import Database, Fingerprints, UnknownNameError
from db.provenance import origin
from optics.flags import ReadingFlag


def contents(database: Database) -> dict[str, Any]:
    with database.snapshot():
        return {
            "campaigns": [campaign_summary(database, name) for name in database.campaign_names()],
            "models": [model_summary(database, name) for name in database.models.names()],
            "studies": [study_summary(database, name) for name in database.studies.names()],
        }


def kind_of(database: Database, name: str) -> str:
    """Return the first kind of thing that is stored under a name."""
    names = {
        "campaign": database.campaign_names(),
        "model": database.models.names(),
        "study": database.studies.names(),
    }
    for kind in names:
        if name in names[kind]:
            return kind
    raise UnknownNameError("campaign, model or study", name, chain(*names.values()))


def campaign_summary(database: Database, name: str) -> dict[str, Any]:
    """Describe a campaign without loading its readings."""
    campaign = database.campaign(name)
    return {
        "name": name,
        "kind": campaign.kind,
        "status": campaign.status,
        "origin": origin(campaign),
        "simulated": campaign.is_simulated,
        **asdict(database.counts(name)),
        "led_names": campaign.led_names,
        "rss_unit": campaign.rss_unit,
        "rig_time_s": campaign.rig_time_s,
        "created": _timestamp(campaign.created_at_s),
    }


def campaign_details(database: Database, name: str) -> dict[str, Any]:
    with database.snapshot():
        summary = campaign_summary(database, name)
        campaign, points = database.campaign(name), database.fingerprints(name)
        events, paths = database.events(name), database.sequence_names(name)
        is_drift_corrected = database.drift(name) is not None
    known = points.room_xyz_m[np.isfinite(points.room_xyz_m).all(axis=1)]
    kept = ("guid", "source", "credit", "settings", "identities", "versions", "rig_text")
    return summary | {
        "extent_m": {"min": known.min(axis=0), "max": known.max(axis=0)} if len(known) else None,
        "inputs": ["rss", *points.inputs()],
        "is_drift_corrected": is_drift_corrected,
        "paths": dict(Counter(paths.values())),
        "leds": [asdict(led) | _levels(points, n) for n, led in enumerate(campaign.leds)],
        "events": [asdict(event) for event in events],
        "models": [model.name for model in database.models.all() if model.campaign == name],
        **{field: getattr(campaign, field) for field in kept},
    }


def model_summary(database: Database, name: str) -> dict[str, Any]:
    details = model_details(database, name)
    del details["provenance"]
    return details


def model_details(database: Database, name: str) -> dict[str, Any]:
    details = asdict(database.models.info(name))
    details["simulated"] = details.pop("is_simulated")
    details["created"] = _timestamp(details.pop("created_at_s"))
    return details


def study_summary(database: Database, name: str) -> dict[str, Any]:
    summary = asdict(database.studies.info(name))
    summary["simulated"] = any(plan["is_simulated"] for plan in summary["definition"].values())
    summary["created"] = _timestamp(summary.pop("created_at_s"))
    return summary


def study_details(database: Database, name: str) -> dict[str, Any]:
    from lab.studies.results import results

    with database.snapshot():
        cells = database.studies.cells(name)
        return study_summary(database, name) | {"results": results(database, name), "cells": cells}


DETAILS = {"campaign": campaign_details, "model": model_details, "study": study_details}


def _levels(points: Fingerprints, led: int) -> dict[str, Any]:
    rss = points.rss[:, led]
    heard = rss[~np.isnan(rss)]
    levels = np.percentile(heard, [0, 50, 100]) if len(heard) else [None] * 3
    flags = np.zeros(0, int) if points.flags is None else points.flags[:, led]
    return {
        **dict(zip(("min", "median", "max"), levels, strict=True)),
        "missing": len(rss) - len(heard),
        "flags": {str(f.name).lower(): np.count_nonzero(flags & f.value) for f in ReadingFlag},
    }


def _timestamp(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).astimezone().isoformat(timespec="seconds")
