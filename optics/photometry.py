"""Makers' measured patterns, from IES and EULUMDAT files."""

from pathlib import Path

import numpy as np

from optics.arrays import Floats
from optics.errors import InputError

MAX_BYTES = 20_000_000


class MeasuredPattern:
    """Type C photometry, scaled to a peak of 1. The plane C0 lies along +x and C90 along +y."""

    def __init__(self, planes_deg: Floats, gammas_deg: Floats, intensities: Floats) -> None:
        from scipy.interpolate import RegularGridInterpolator

        if not (np.isfinite(intensities).all() and intensities.max() > 0):
            raise ValueError("it gives no light")
        if planes_deg[-1] < 360:
            planes_deg = np.append(planes_deg, 360.0)
            intensities = np.vstack([intensities, intensities[0]])
        relative = np.maximum(intensities, 0.0) / intensities.max()
        self._table = RegularGridInterpolator(
            (planes_deg, gammas_deg), relative, bounds_error=False, fill_value=0.0
        )

    def intensity(self, direction: Floats) -> Floats:
        gamma_deg = np.degrees(np.arccos(np.clip(-direction[..., 2], -1.0, 1.0)))
        plane_deg = np.degrees(np.arctan2(direction[..., 1], direction[..., 0])) % 360
        return self._table((plane_deg, gamma_deg))


def read_photometry(path: Path) -> MeasuredPattern:
    """Read a `.ies` or `.ldt` file."""
    read = {".ies": _read_ies, ".ldt": _read_eulumdat}.get(path.suffix.lower())
    if read is None:
        raise InputError(f"{path} is not photometry: its name must end in .ies or .ldt")
    if not path.is_file():
        raise InputError(f"the photometry file {path} does not exist")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 1_000_000} MB: too large for photometry")
    try:
        return read(path)
    except Exception as error:  # the libraries report damage through many built-in errors
        raise InputError(f"{path} is not readable {path.suffix} photometry: {error}") from None


def _read_ies(path: Path) -> MeasuredPattern:
    from photompy import IESFile, PhotometricType

    # Only the numbers matter, and every edition lays them out alike. What comes before them may
    # be in a maker's own code page, or of an edition that photompy refuses.
    _, tilt, numbers = path.read_bytes().partition(b"TILT=")
    if not tilt:
        raise ValueError("it has no TILT= line; save it as plain text")
    lines = [b"IESNA:LM-63-2002", *(tilt + numbers).splitlines()]
    photometry = IESFile.read(b"\n".join(lines)).photometry
    if photometry.photometric_type != PhotometricType.C:
        raise ValueError("only type C photometry is supported")
    planes_deg, intensities = photometry.phis, photometry.values
    for mirror_deg in (90, 180):
        if planes_deg[-1] == mirror_deg:
            planes_deg = np.concatenate([planes_deg, 2 * mirror_deg - planes_deg[-2::-1]])
            intensities = np.concatenate([intensities, intensities[-2::-1]])
    return MeasuredPattern(planes_deg, photometry.thetas, intensities)


def _read_eulumdat(path: Path) -> MeasuredPattern:
    # photompy misreads the files that store only part of a symmetric beam.
    from pyldt import LdtReader

    file = LdtReader.read(path)
    header = file.header
    if not header.c_angles or any(len(plane) != header.ng for plane in file.intensities):
        raise ValueError("it ends too soon")
    return MeasuredPattern(*map(np.array, (header.c_angles, header.g_angles, file.intensities)))
