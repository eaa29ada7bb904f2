"""Where the data and the models of a report came from."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from db import Campaign, ModelInfo
from db.file import to_json
from db.provenance import origin
from lab.output import short_time
from lab.reports.document import Listing, Part, Table


def of_campaign(campaign: Campaign) -> list[Part]:
    facts = {
        "Campaign": campaign.name,
        "Identifier": campaign.guid,
        "Data": origin(campaign),
        "Status": campaign.status,
        "Created": timestamp(campaign.created_at_s),
        "Source": campaign.source,
        "Credit": campaign.credit,
        "RSS unit": campaign.rss_unit or "unknown",
        "Settings": pairs(campaign.settings),
        **{f"Instrument: {role}": str(text) for role, text in campaign.identities.items()},
        "Software": pairs(campaign.versions),
    }
    rows = [[label, value] for label, value in facts.items() if value]
    caption = f"How {campaign.name} was made."
    parts: list[Part] = [Table(f"provenance-{campaign.name}", caption, ["Item", "Value"], rows)]
    if campaign.rig_text:
        parts.append(Listing(f"The rig file of {campaign.name}", campaign.rig_text))
    return parts


def of_models(infos: Sequence[ModelInfo]) -> Table:
    rows = [
        [
            info.name,
            info.method,
            pairs(info.settings) or "defaults",
            ", ".join(f"{s['campaign']} ({s['points']:,})" for s in info.provenance["trained_on"]),
            short_time(info.training_s),
            timestamp(info.created_at_s),
            info.provenance.get("versions", {}).get("vlplab"),
        ]
        for info in infos
    ]
    header = ["Model", "Method", "Settings", "Trained on (points)", "Training", "Created", "vlplab"]
    return Table("models", "How each model was made.", header, rows)


def timestamp(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M} UTC"


def pairs(values: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{key}={value if isinstance(value, str) else to_json(value)}"
        for key, value in values.items()
        if value is not None
    )
