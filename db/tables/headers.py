"""Column headers as people write them: any case and spacing, with or without a unit."""

import math
import re
import unicodedata

LENGTH_UNITS = {"m": 1.0, "cm": 100.0, "mm": 1000.0, "in": 1 / 0.0254, "ft": 1 / 0.3048}
ANGLE_UNITS = {"deg": 1.0, "rad": math.pi / 180}
TIME_UNITS = {"s": 1.0, "ms": 1e3, "us": 1e6}
FREQUENCY_UNITS = {"hz": 1.0, "khz": 1e-3, "mhz": 1e-6}
"""Each of these gives how many of a unit make one of ours."""

RSS_UNITS = {"v": "V", "mv": "mV", "dbm": "dBm", "db": "dB", "lux": "lux", "counts": "counts"}

_SPELLINGS = {
    **dict.fromkeys(["°", "degrees"], "deg"),
    **dict.fromkeys(["metres", "meters"], "m"),
    **dict.fromkeys(["sec", "seconds"], "s"),
    "volts": "v",
    "lx": "lux",
}
_UNITS = {*LENGTH_UNITS, *ANGLE_UNITS, *TIME_UNITS, *FREQUENCY_UNITS, *RSS_UNITS, *_SPELLINGS}
_BRACKETED = re.compile(r"(.+?)\s*[(\[]\s*([^()\[\]]*?)\s*[)\]]")
_SUFFIXED = re.compile(rf"(.+?)(?:\s+in)?[\s_/]+({'|'.join(_UNITS)})", re.IGNORECASE)


def key(name: str) -> str:
    """Reduce a name to what tells it from others."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFC", name)).casefold()


def split_unit(header: str) -> tuple[str, str]:
    """Split "X (mm)", "x [mm]", "x/mm" or "x_mm" into a name and a lower-case unit, if any."""
    match = _BRACKETED.fullmatch(header) or _SUFFIXED.fullmatch(header)
    if not match:
        return header, ""
    unit = match[2].casefold()
    return match[1], _SPELLINGS.get(unit, unit)


def is_unit(cell: str) -> bool:
    return cell.strip("()[] ").casefold() in _UNITS
