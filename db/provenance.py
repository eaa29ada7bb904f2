"""What an exported file says about itself."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from db.file import to_json
from db.records import Campaign, Led
from optics.errors import InputError
from optics.files import replacing

PROVENANCE = "provenance"
"""The key in a Parquet file's metadata, and the variable in an NPZ or MAT file."""

_MARK = "vlplab_export"
_FORMAT = 1
_CSV_BYTES = "csv_bytes"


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
        fields: dict[str, Any] = {name: provenance[name] for name in Campaign.__dataclass_fields__}
        return replace(Campaign(**fields), leds=leds)
    except (KeyError, TypeError) as error:
        raise InputError(f"the provenance of {path} is damaged at {error}") from error


def is_as_exported(provenance: dict[str, Any], path: Path) -> bool:
    """Tell an export from one that has since been saved again, perhaps in other units."""
    return _MARK in provenance and provenance.get(_CSV_BYTES) in (None, path.stat().st_size)


def sidecar(path: Path) -> Path:
    """Name the JSON file beside a CSV file, which has no place of its own for provenance."""
    return path.with_name(f"{path.name}.json")


def write_sidecar(path: Path, provenance: dict[str, Any], csv_bytes: int) -> None:
    with replacing(sidecar(path)) as scratch:
        text = to_json(provenance | {_CSV_BYTES: csv_bytes}, indent=2)
        scratch.write_text(text, encoding="utf-8")


def read_sidecar(path: Path) -> dict[str, Any]:
    if not sidecar(path).is_file():
        return {}
    try:
        return parse(sidecar(path).read_bytes())
    except ValueError as error:
        raise InputError(f"{sidecar(path)} is damaged ({error}); mend or remove it") from error


def parse(text: str | bytes) -> dict[str, Any]:
    """Read provenance, unless some other program wrote it."""
    value = json.loads(text)
    return value if isinstance(value, dict) and _MARK in value else {}
