"""One look at the light, and whatever can take one."""

from dataclasses import dataclass
from typing import Protocol

from drivers.daqs.role import Capture
from optics.arrays import Floats, Ints
from optics.settings import Vector3
from optics.space import Box


@dataclass(frozen=True)
class Reading:
    """Every LED's strength at one moment. Arrays are [LEDs], in the rig file's order."""

    time_s: float
    """The middle of the capture."""
    rss: Floats
    """The amplitude of each tone's fundamental at the digitizer, in volts."""
    sigma: Floats
    flags: Ints
    """`ReadingFlag` bits."""
    range_diff_m: Floats | None = None
    """The distance to each LED less the distance to the first."""
    capture: Capture | None = None


class Meter(Protocol):
    """Lights the LEDs and reads them: through instruments, or straight from a simulated room."""

    needs_reference: bool
    """Whether range differences are waiting for `zero_ranges`, as they are after each `start`."""

    def start(self) -> list[float]:
        """Light every LED on connected instruments and return the tones, in hertz."""

    def read(self) -> Reading:
        """Measure where the receiver stands, choosing the digitizer's range as needed."""

    def zero_ranges(self, room_xyz_m: Vector3, workspace: Box) -> None:
        """Measure the phase offsets of range differences, with the receiver at rest here."""
