"""What an estimator answers."""

from dataclasses import dataclass
from enum import IntFlag

from optics.arrays import Floats, Ints


class FixFlag(IntFlag):
    """Reasons to doubt a fix."""

    OUTSIDE = 1
    """Well outside the space that the model was trained in."""
    TOO_FEW_LEDS = 2
    """The usable readings cannot fix a position."""
    NO_FIT = 4
    """No position explains the reading."""
    AMBIGUOUS = 8
    """Two places explain it about equally well."""
    LED_LEFT_OUT = 16
    """Located without an LED that was missing, blocked or clipped."""
    LOST = 32
    """A tracker had lost the receiver and started afresh."""
    YAW_UNOBSERVED = 64
    """Nothing shows the rotation about the photodiode's own axis."""


@dataclass(slots=True)
class Fixes:
    position: Floats
    """[n, 3] in room metres; never NaN."""
    flags: Ints
    """[n]: `FixFlag` bits."""
    covariance: Floats | None = None
    """[n, 3, 3] in square metres; zero along the normal of a plane."""
    attitude_deg: Floats | None = None
    """[n, 3]"""
