"""Rig files to start from."""

from importlib.resources import files
from typing import TYPE_CHECKING, Any

from optics.errors import InputError

if TYPE_CHECKING:
    from lab.rigfile import Rig

PRESETS = ("desk", "warehouse", "hybrid", "tilt", "agv")


def preset_text(name: str) -> str:
    """Return a preset's commented TOML."""
    if name not in PRESETS:
        raise InputError(f"unknown preset {name!r}; choose from {', '.join(PRESETS)}")
    return files(__name__).joinpath(f"{name}.toml").read_text(encoding="utf-8")


def load_preset(name: str, **simulation: Any) -> "Rig":
    """Return a preset's rig, with some keys of `[simulation]` replaced."""
    from lab.rigfile import Rig, parse_rig

    tables = parse_rig(preset_text(name), f"the {name} preset").model_dump(exclude_unset=True)
    return Rig.model_validate(tables | {"simulation": tables["simulation"] | simulation})
