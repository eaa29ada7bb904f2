"""A campaign as the columns of a flat table."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from db.database import Database
from db.points import NO_INDEX, Points
from db.provenance import describe
from db.schema import POINT_VECTORS

if TYPE_CHECKING:
    import pandas as pd

LED_PREFIXES = {"rss": "rss_", "noise": "sigma_", "flags": "flags_", "range_diff_m": "range_diff_"}
"""Each [points, LEDs] array becomes a column for each LED: this prefix, then the LED's name."""

ORIGIN = "origin"
RSS_UNIT = "signal_unit"
SEQUENCE_NAME = "path"
ROLE = "role"


def campaign_columns(
    database: Database, name: str, raw: bool = False
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the columns and their provenance; what was never recorded has no column."""
    with database.snapshot():
        campaign, points, drift = (
            database.campaign(name),
            database.points(name),
            database.drift(name),
        )
        paths = database.sequence_names(name)
    if not raw:
        points = points.usable(drift)
    columns = _numeric_columns(points)
    if paths and points.raw.sequence is not None:
        numbers, rows = np.unique(points.raw.sequence, return_inverse=True)
        columns[SEQUENCE_NAME] = np.array([paths.get(n, "") for n in numbers], dtype=object)[rows]
    if raw:
        if (points.sampler_index != NO_INDEX).any():
            columns["sampler_index"] = points.sampler_index
        columns["point_id"] = points.ids
        roles = np.array(["point", "reference", "excluded"], dtype=object)
        columns[ROLE] = roles[np.where(points.is_excluded, 2, points.is_reference)]
    provenance = describe(
        campaign,
        rows=len(points),
        units={"x, y, z, range_diff_*": "m", "rss_*, sigma_*": campaign.rss_unit or "unknown"},
        is_drift_corrected=drift is not None and not raw,
        drift=drift and {name: values.tolist() for name, values in vars(drift).items()},
    )
    return columns, provenance


def read_campaign(path: Path | str, name: str, raw: bool = False) -> pd.DataFrame:
    """Open a database read-only and return one campaign, with its provenance in `attrs`.

    With `raw`, readings are not corrected for drift, and reference visits and excluded points
    are included; the column `role` tells them apart.
    """
    import pandas as pd

    with Database.open(path, read_only=True) as database:
        columns, provenance = campaign_columns(database, name, raw)
    frame = pd.DataFrame(columns, copy=False)
    frame.attrs = provenance
    return frame


def _numeric_columns(points: Points) -> dict[str, Any]:
    arrays = vars(points) | vars(points.raw)
    per_led = {
        array: [prefix + led for led in points.raw.led_names]
        for array, prefix in LED_PREFIXES.items()
    }
    groups = {"room_xyz_m": POINT_VECTORS["room_xyz_m"]} | per_led | POINT_VECTORS
    columns = {
        name: column
        for array, names in groups.items()
        if arrays[array] is not None
        for name, column in zip(names, arrays[array].T, strict=True)
    }
    return columns | {key: arrays[key] for key in ("time_s", "sequence") if arrays[key] is not None}
