"""What an exported file says about itself."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from db.records import Campaign, Led
from optics.errors import InputError

PROVENANCE = "provenance"
"""The key in a Parquet file's metadata, and the variable in an NPZ or MAT file."""

_MARK = "vlplab_export"
_FORMAT = 1


def describe(campaign: Campaign, **about_the_rows: Any) -> dict[str, Any]:
    return {_MARK: _FORMAT, "origin": origin(campaign), **about_the_rows, **asdict(campaign)}


def origin(campaign: Campaign) -> str:
    """Say in a word where readings came from."""
    if campaign.is_simulated:
        return "simulated"
    return "measured" if campaign.identities else "imported"


def exported_campaign(provenance: dict[str, Any], path: Path) -> Campaign | None:
    """Rebuild the campaign that `describe` was given, or return None for someone else's file."""
    if _MARK not in provenance:
        return None
    try:
        if provenance[_MARK] > _FORMAT:
            raise InputError(f"{path} was exported by a newer vlplab; upgrade this one")
        leds = tuple(
            Led(**led | {"position": led["position"] and tuple(led["position"])})
            for led in provenance["leds"]
        )
        fields = {name: provenance[name] for name in Campaign.__dataclass_fields__}
        return Campaign(**fields | {"leds": leds})
    except (KeyError, TypeError) as error:
        raise InputError(f"the provenance of {path} is damaged at {error}") from error


def sidecar(path: Path) -> Path:
    """Name the JSON file beside a CSV file, which has no place of its own for provenance."""
    return path.with_name(f"{path.name}.json")


def read_sidecar(path: Path) -> dict[str, Any]:
    if not sidecar(path).is_file():
        return {}
    try:
        return dict(json.loads(sidecar(path).read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{sidecar(path)} is damaged ({error}); mend or remove it") from error
