"""Rig files to start from."""

from importlib.resources import files
from typing import TYPE_CHECKING, Any

from optics.errors import InputError

if TYPE_CHECKING:
    from lab.rigfile import Rig

PRESETS = ("desk", "warehouse", "hybrid", "tilt", "agv")


def preset_text(name: str, **simulation: Any) -> str:
    """Return a preset's commented TOML, with some keys of `[simulation]` replaced."""
    if name not in PRESETS:
        raise InputError(f"unknown preset {name!r}; choose from {', '.join(PRESETS)}")
    text = files(__name__).joinpath(f"{name}.toml").read_text(encoding="utf-8")
    if not simulation:
        return text
    import tomlkit
    from pydantic_core import to_jsonable_python

    document: Any = tomlkit.parse(text)
    changed = document.pop("simulation").unwrap() | simulation
    document["simulation"] = to_jsonable_python(changed, exclude_none=True)
    return tomlkit.dumps(document)


def load_preset(name: str, **simulation: Any) -> Rig:
    """Return a preset's rig, with some keys of `[simulation]` replaced."""
    from lab.rigfile import parse_rig

    return parse_rig(preset_text(name, **simulation), f"the {name} preset")
