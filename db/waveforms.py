"""Raw captures, stored small and without loss."""

import io
import zlib
from dataclasses import dataclass

import numpy as np

from optics.arrays import Floats

_MOST_LEVELS = 2**16


@dataclass(frozen=True)
class Waveform:
    volts: Floats
    rate_hz: float
    started_at_s: float
    low_v: float
    high_v: float
    step_v: float
    """With `low_v` and `high_v`, the digitizer's range and the size of one ADC step."""
    is_clipped: bool = False
    sync_volts: Floats | None = None


def pack(volts: Floats) -> bytes:
    """Compress two NPY arrays: the distinct levels, and each sample's number among them.

    Samples with too many levels stand in the first array as they are, and the second is empty.
    """
    levels, codes = np.unique(volts, return_inverse=True)
    if len(levels) > min(_MOST_LEVELS, len(volts) // 2):
        levels, codes = volts, codes[:0]
    packed = io.BytesIO()
    np.save(packed, levels)
    np.save(packed, codes.astype(np.uint8 if len(levels) <= 256 else np.uint16))
    return zlib.compress(packed.getvalue(), level=1)


def unpack(blob: bytes) -> Floats:
    packed = io.BytesIO(zlib.decompress(blob))
    levels, codes = np.load(packed), np.load(packed)
    return levels[codes] if len(codes) else levels
