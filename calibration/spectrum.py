"""Where an LED's light falls in the sampled spectrum."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from drivers.generators.settings import Modulation
from optics.arrays import Floats

CLOCK_TOLERANCE = 1e-4
"""How far a generator's clock may be from the digitizer's, as a fraction."""

_DISTORTION = 0.02
"""A typical LED's second and third harmonics, relative to its fundamental."""
_LAST_SQUARE_HARMONIC = 49
_WEAKEST_SIDEBAND = 1e-4

Shape = Literal["sine", "square"]


@dataclass(frozen=True)
class Tone:
    name: str
    frequency_hz: float
    shape: Shape = "sine"
    modulation: Modulation | None = None
    clock: str | None = None
    """Tones that name the same clock share its error. None is a clock of the tone's own."""

    def harmonics(self) -> dict[int, float]:
        """Return the expected amplitude of each harmonic over the fundamental's, by order."""
        if self.shape == "sine":
            return {2: _DISTORTION, 3: _DISTORTION}
        odd = range(3, _LAST_SQUARE_HARMONIC + 1, 2)
        return {2: _DISTORTION} | {order: 1 / order for order in odd}

    def lines(self, order: int = 1) -> tuple[Floats, Floats]:
        """Return the frequencies that make up one harmonic, and their relative amplitudes."""
        offsets_hz, amplitudes = _sidebands(self.modulation, order)
        return order * self.frequency_hz + offsets_hz, amplitudes

    @property
    def half_band_hz(self) -> float:
        """How far the modulation spreads the fundamental to either side."""
        return float(_sidebands(self.modulation, 1)[0].max())

    @property
    def half_width_hz(self) -> float:
        """How far from its stated frequency the tone's power may lie, clock error included."""
        return self.half_band_hz + CLOCK_TOLERANCE * self.frequency_hz


def fold(frequency_hz: ArrayLike, rate_hz: float) -> Floats:
    """Return where frequencies appear once sampled, between 0 and half the rate."""
    return np.abs((np.asarray(frequency_hz, dtype=float) + rate_hz / 2) % rate_hz - rate_hz / 2)


def amplitude_spectrum(volts: Floats, rate_hz: float, padding: int = 1) -> tuple[Floats, Floats]:
    """Return frequencies and the amplitude that a sine at each would have, less the mean level.

    This is for looking at and searching: the Blackman window costs noise that a fit does not.
    """
    window = np.blackman(len(volts))
    size = padding * len(volts)
    spectrum = np.fft.rfft((volts - volts.mean()) * window, size)
    return np.fft.rfftfreq(size, 1 / rate_hz), np.abs(spectrum) * 2 / window.sum()


def flicker_hz(mains_hz: float, count: int) -> Floats:
    """Return the mains hum, and the first harmonics of lamps that flicker at twice its rate."""
    return mains_hz * np.array([1, *range(2, 2 * count + 1, 2)], dtype=float)


@cache
def _sidebands(modulation: Modulation | None, order: int) -> tuple[Floats, Floats]:
    if modulation is None:
        return np.zeros(1), np.ones(1)
    if modulation.kind == "am":
        side = modulation.depth / 2
        return modulation.rate_hz * np.arange(-1.0, 2.0), np.array([side, 1.0, side])
    from scipy.special import jv

    index = order * modulation.deviation_hz / modulation.rate_hz
    pairs = np.arange(int(index + 4 * index ** (1 / 3)) + 4)
    last = max(1, pairs[np.abs(jv(pairs, index)) > _WEAKEST_SIDEBAND].max(initial=0))
    sides = np.arange(-last, last + 1)
    return modulation.rate_hz * sides, np.abs(jv(sides, index))
