"""What can be wrong with one LED's reading."""

from enum import IntFlag


class ReadingFlag(IntFlag):
    """Bits stored beside each RSS. Databases hold these numbers, so they never change."""

    CLIPPED = 1
    """The capture left the digitizer's range: the RSS is not to be trusted."""
    UNDER_NOISE = 2
    """The RSS is unbiased but within a few sigma of zero."""
    INTERFERENCE = 4
    """Another signal lies on this LED's tone."""
