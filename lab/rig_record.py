"""What a campaign remembers of its rig, and whether a rig is still that one."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from calibration.bench import Bench
from db import Campaign, Led
from db.errors import listed
from drivers.errors import SetupError
from drivers.generators.settings import Drive
from lab.rigfile import Rig
from optics.errors import InputError

_FREE_KEYS = {"address", "baud", "dtr", "speed_m_s", "acceleration_m_s2", "speed_deg_s"}
"""How an instrument is reached, and how fast it moves, leave no mark on a reading."""
_DRIVE_KEYS = {*Drive.model_fields, "generator"}
_LEVEL_KEYS = ("shape", "amplitude_vpp", "offset_v", "load_ohm", "modulation")
_SAME_PLACE_M = 1e-4
_SAME_TONE = 1e-4


def new_campaign(
    name: str, rig_text: str, bench: Bench, tones_hz: Sequence[float], **fields: Any
) -> Campaign:
    """Describe a campaign on a connected bench; `fields` are further ones of `Campaign`."""
    leds = tuple(
        Led(led.name, led.position, tone_hz, led.model_dump(mode="json", include=_DRIVE_KEYS))
        for led, tone_hz in zip(bench.leds, tones_hz, strict=True)
    )
    return Campaign(
        name,
        leds,
        is_simulated=any(identity.is_simulated for identity in bench.identities.values()),
        rig_text=rig_text,
        identities={role: identity.text for role, identity in bench.identities.items()},
        **fields,
    )


def require_same_rig(before: Rig, now: Rig, name: str, has_visits: bool) -> None:
    """Refuse a rig file under which readings would not match those of a campaign."""
    old, new = (dict(_leaves("", _what_matters(rig, has_visits))) for rig in (before, now))
    changes = [
        f"{key} was {old.get(key, 'unset')}, now {new.get(key, 'unset')}"
        for key in old | new
        if old.get(key) != new.get(key)
    ]
    if changes:
        raise InputError(
            f"this is not the rig that {name!r} began on: {listed(changes)}. Addresses may change, "
            "but new geometry, drive settings or instruments need a new campaign"
        )


def require_same_instruments(campaign: Campaign, bench: Bench) -> None:
    for role, identity in bench.identities.items():
        if identity.text != (known := campaign.identities.get(role)):
            raise SetupError(
                f"{role} is now {identity.text!r}, but {campaign.name!r} began with {known!r}; "
                "connect that instrument, or start a new campaign"
            )


def require_same_leds(campaign: Campaign, rig: Rig) -> bool:
    """Refuse LEDs that are not a campaign's, and say whether it knows their drive levels."""
    known = {led.name.casefold(): led for led in campaign.leds}
    names = [led.name for led in rig.leds]
    if known.keys() != {name.casefold() for name in names}:
        _refuse(campaign, [f"its LEDs were {listed(campaign.led_names)}, now {listed(names)}"])
    changes = []
    for led in rig.leds:
        before, now = known[led.name.casefold()], led.model_dump(mode="json")
        if before.position and math.dist(before.position, led.position) > _SAME_PLACE_M:
            changes.append(f"{led.name} was at {before.position}, now {led.position}")
        changes += [
            f"{led.name}'s {key} was {before.drive[key]}, now {now[key]}"
            for key in _LEVEL_KEYS
            if before.drive.get(key, now[key]) != now[key]
        ]
    if changes:
        _refuse(campaign, changes)
    require_same_tones(campaign, rig, [led.frequency_hz for led in rig.leds])
    return all(led.drive for led in campaign.leds)


def require_same_tones(campaign: Campaign, rig: Rig, tones_hz: Sequence[float | None]) -> None:
    """Refuse tones that differ, where both are known. The receiver's gain depends on them."""
    known_hz = {led.name.casefold(): led.frequency_hz for led in campaign.leds}
    changes = [
        f"{led.name}'s tone was {before:g} Hz, now {now:g} Hz"
        for led, now in zip(rig.leds, tones_hz, strict=True)
        if now and (before := known_hz[led.name.casefold()]) and abs(now / before - 1) > _SAME_TONE
    ]
    if changes:
        _refuse(campaign, changes)


def _refuse(campaign: Campaign, changes: Sequence[str]) -> NoReturn:
    raise InputError(
        f"this is not the rig that the model was trained on in {campaign.name!r}: "
        f"{listed(changes)}. Restore those settings, or collect and train afresh"
    )


def _what_matters(rig: Rig, has_visits: bool) -> dict[str, Any]:
    """Leave out the simulator's truth, which may change as a real room does."""
    tables = rig.model_dump(mode="json", exclude={"simulation", "campaign"})
    return tables | {"campaign": {"reference": rig.campaign.reference if has_visits else None}}


def _leaves(path: str, node: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(node, dict):
        for key, child in node.items():
            if isinstance(child, dict) or key not in _FREE_KEYS:
                yield from _leaves(f"{path}.{key}".lstrip("."), child)
    elif isinstance(node, list) and any(isinstance(child, dict) for child in node):
        for number, child in enumerate(node, 1):
            yield from _leaves(f"{path}[{number}]", child)
    elif node not in (None, []):
        yield path, node
