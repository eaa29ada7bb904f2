"""Makers' measured patterns, from IES and EULUMDAT files."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from optics.arrays import Floats
from optics.errors import InputError
from optics.patterns import Pattern

MAX_BYTES = 20_000_000
_IES_FIRST_LINE = "IESNA:LM-63-2002\n"


@dataclass(frozen=True)
class MeasuredPattern:
    """Type C photometry, scaled to a peak of 1. The plane C0 lies along +x and C90 along +y."""

    photometry: Any

    def intensity(self, direction: Floats) -> Floats:
        gamma_deg = np.degrees(np.arccos(np.clip(-direction[..., 2], -1.0, 1.0)))
        plane_deg = np.degrees(np.arctan2(direction[..., 1], direction[..., 0]))
        measured_deg = np.clip(gamma_deg, *self.photometry.thetas[[0, -1]])
        return self.photometry.get_intensity(measured_deg, plane_deg) * (measured_deg == gamma_deg)


def read_photometry(path: Path) -> Pattern:
    """Read a `.ies` or `.ldt` file."""
    suffix = path.suffix.lower()
    if suffix not in (".ies", ".ldt"):
        raise InputError(f"{path} is not photometry: its name must end in .ies or .ldt")
    if not path.is_file():
        raise InputError(f"the photometry file {path} does not exist")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 1_000_000} MB: too large for photometry")
    try:
        # Only the numbers matter, so names in a maker's own code page may be garbled.
        return _parse(path.read_text(encoding="utf-8-sig", errors="replace"), suffix)
    except Exception as error:  # photompy reports a damaged file through many built-in errors
        raise InputError(f"{path} is not readable {suffix} photometry: {error}") from None


@lru_cache(maxsize=32)
def _parse(text: str, suffix: str) -> MeasuredPattern:
    from photompy import IESFile, LDTFile, PhotometricType, Photometry

    if suffix == ".ies":
        # Every edition lays its numbers out alike, but photompy refuses the older first lines.
        _, tilt, numbers = text.partition("TILT=")
        if not tilt:
            raise ValueError("it has no TILT= line")
        photometry = IESFile.read((_IES_FIRST_LINE + tilt + numbers).encode()).photometry
    else:
        photometry = LDTFile.read(text.encode()).photometry
    if photometry.photometric_type != PhotometricType.C:
        raise ValueError("only type C photometry is supported")
    whole = photometry.expanded()
    planes_deg, values = whole.phis, whole.values
    if not (np.isfinite(values).all() and values.max() > 0):
        raise ValueError("it gives no light")
    if planes_deg[-1] < 360:
        planes_deg, values = np.append(planes_deg, 360.0), np.vstack([values, values[0]])
    return MeasuredPattern(
        Photometry(whole.thetas, planes_deg, values / values.max(), PhotometricType.C)
    )
