"""Store a file of fingerprints, or a recording, as a campaign."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from db.columns import ROLE, SEQUENCE_NAME
from db.database import Database
from db.errors import listed
from db.fingerprints import Fingerprints
from db.provenance import exported_campaign
from db.records import Campaign, Drift, Led
from db.tables import TableOptions, read_leds
from db.tables.dataset import Dataset, read_dataset, read_vector
from db.tables.plausible import require_under_leds
from db.tables.rows import read_rows
from optics.errors import InputError

_BOOKKEEPING = {"index", "unnamed: 0", "__index_level_0__", "point_id", "sampler_index"}


@dataclass(frozen=True)
class Import:
    """A file that has been read and checked, and is not yet stored."""

    campaign: Campaign
    fingerprints: Fingerprints
    commanded: dict[str, Any]
    sequence_names: dict[int, str]
    drift: Drift | None
    unread_columns: list[str]

    def store(self, database: Database) -> None:
        """Store all of it or nothing."""
        with database.transaction():
            writer = database.create_campaign(self.campaign)
            writer.append_block(self.fingerprints, **self.commanded)
            for number, name in self.sequence_names.items():
                writer.name_sequence(number, name)
            if self.drift is not None:
                writer.set_drift(self.drift)


def read_import(
    path: Path | str,
    name: str,
    options: TableOptions | None = None,
    *,
    leds: Path | None = None,
    led_unit: str = "",
    rows: Path | None = None,
    rows_key: str = "",
    other_rows: bool = False,
    is_simulated: bool = False,
    credit: str = "",
) -> Import:
    """Read a file as the campaign `name`. The options are those of `vlplab import`."""
    path, options = Path(path), options or TableOptions()
    if (rows_key or other_rows) and not rows:
        raise InputError("--rows-key and --other-rows need --rows")
    listed_leds = read_leds(leds, led_unit) if leds else ()
    data = read_dataset(
        path, options, [led.name for led in listed_leds], are_positions_optional=False
    )
    table, exported = data.table, exported_campaign(data.table.provenance, path)
    campaign = _campaign(name, data, exported, listed_leds)
    _check(data, campaign)
    positions = campaign.led_positions
    if leds and positions is not None and not (led_unit and options.position_unit):
        require_under_leds(table, data.fingerprints.room_xyz_m, positions)

    chosen = read_rows(rows, len(table), rows_key, other_rows) if rows else np.arange(len(table))
    if table.has(ROLE):
        chosen = chosen[~np.isin(table.texts(ROLE), ["reference", "excluded"])[chosen]]
        if not len(chosen):
            raise table.error("every row is a reference visit or an excluded point")
    how: dict[str, Any] = {
        "rows": rows and rows.name,
        "rows_key": rows_key,
        "other_rows": other_rows,
    }
    how |= vars(options) | {"coordinates": options.coordinates and options.coordinates.name}
    how |= {"exported_guid": exported and exported.guid}
    campaign = replace(
        campaign,
        is_simulated=campaign.is_simulated or is_simulated,
        credit=credit or campaign.credit,
        settings=campaign.settings | {"import": {key: v for key, v in how.items() if v}},
    )
    commanded = {
        array: values[chosen]
        for array in ("commanded_xyz_m", "commanded_attitude_deg")
        if (values := read_vector(table, array)) is not None
    }
    sequence_names = _sequence_names(data, chosen)
    is_whole = np.array_equal(chosen, np.arange(len(table)))
    unread = [h for h in table.names if h and h not in table.used and h.lower() not in _BOOKKEEPING]
    unread += [f"column {n} (no header)" for n, h in enumerate(table.names[1:], 2) if not h]
    return Import(
        campaign,
        data.fingerprints if is_whole else data.fingerprints.take(chosen),
        commanded,
        sequence_names,
        _pending_drift(table.provenance, campaign, exported),
        unread,
    )


def _campaign(
    name: str, data: Dataset, exported: Campaign | None, listed_leds: tuple[Led, ...]
) -> Campaign:
    """Describe the data, keeping all that an export of ours says about it."""
    read = data.fingerprints
    known = {led.name: led for led in (exported.leds if exported else ())}
    leds = listed_leds or tuple(known.get(led, Led(led)) for led in read.led_names)
    is_moving = read.sequence is not None and read.time_s is not None
    campaign = Campaign(
        name,
        leds,
        kind="recording" if is_moving else "imported",
        status="complete",
        is_simulated=data.is_simulated,
        rss_unit=data.rss_unit,
        source=data.table.path.name,
    )
    if exported is None:
        return campaign
    kept = ("rig_time_s", "rig_text", "settings", "identities", "credit")
    return replace(
        campaign,
        kind="recording" if exported.kind == "recording" else campaign.kind,
        is_simulated=campaign.is_simulated or exported.is_simulated,
        **{field: getattr(exported, field) for field in kept},
    )


def _check(data: Dataset, campaign: Campaign) -> None:
    table = data.table
    if data.unread_leds:
        raise table.error(
            f"the columns {listed(data.unread_leds)} are not in the LED table; add them to it, "
            "or list the columns to keep with --rss-columns"
        )
    if np.isnan(data.fingerprints.rss).all():
        raise table.error("every reading is empty")
    is_unlabelled = np.isnan(data.fingerprints.room_xyz_m).all()
    if is_unlabelled and not data.is_export and campaign.kind != "recording":
        raise table.error(
            f"there are no columns x and y among {listed(filter(None, table.names))}; "
            "if the positions are in another file, give --coordinates"
        )


def _sequence_names(data: Dataset, chosen: Any) -> dict[int, str]:
    sequence = data.fingerprints.sequence
    if sequence is None or not data.table.has(SEQUENCE_NAME):
        return {}
    texts = data.table.texts(SEQUENCE_NAME)
    _, firsts = np.unique(sequence[chosen], return_index=True)
    return {int(sequence[row]): texts[row] for row in chosen[firsts] if texts[row]}


def _pending_drift(
    provenance: dict[str, Any], campaign: Campaign, exported: Campaign | None
) -> Drift | None:
    """Return the correction that a raw export has yet to be given."""
    drift = provenance.get("drift")
    if not exported or not drift or provenance["is_drift_corrected"]:
        return None
    gains = dict(zip(exported.led_names, np.transpose(drift["gain"]), strict=True))
    steady = np.ones(len(drift["time_s"]))
    gain = np.column_stack([gains.get(led, steady) for led in campaign.led_names])
    return Drift(np.array(drift["time_s"]), gain)
