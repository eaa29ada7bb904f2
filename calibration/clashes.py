"""Find what falls on a tone: another tone, a harmonic, an intermodulation product or flicker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Literal

import numpy as np

from calibration.spectrum import Tone, flicker_hz, fold
from drivers.daqs.role import Timing
from optics.arrays import Floats, Ints

TONE_GAP_BINS = 4.0
"""Tones this far apart are fitted with no noise to speak of added. A bin is 1 / capture time."""
SEPARABLE_BINS = 0.45
"""Closer than this, a fit cannot tell two lines apart."""
STRONG_HARMONICS = 9
STRONG_FLICKER = 6
FLICKER = 20
MOST_TONES_FOR_THIRD_ORDER = 24
"""With more tones than this, third-order products fill any band."""

_LEAST_GUARD_HZ = 12.0
"""A moving receiver spreads every line by about this much, however long the capture."""


@dataclass(frozen=True)
class Clash:
    kind: Literal["tone", "harmonic", "flicker", "intermodulation"]
    led: str
    text: str
    is_fatal: bool = False
    """Whether the LED's reading would be wrong, and not just noisier."""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Products:
    """Sums of whole multiples of tones. Both arrays are [products, 3]."""

    tones: Ints
    multiples: Ints

    @classmethod
    def of_order(cls, order: int, count: int) -> Products:
        """List the second- or third-order intermodulation products of some tones."""
        pairs = [(a, b, b) for a, b in combinations(range(count), 2)]
        families = [(pairs, [(1, 1, 0), (1, -1, 0)])]
        if order == 3:
            usable = range(count if count <= MOST_TONES_FOR_THIRD_ORDER else 0)
            families = [
                ([(a, b, b) for a, b in permutations(usable, 2)], [(2, 1, 0), (2, -1, 0)]),
                (list(combinations(usable, 3)), [(1, 1, 1), (1, 1, -1), (1, -1, 1), (-1, 1, 1)]),
            ]
        tones = [np.reshape(rows, (-1, 3)).repeat(len(by), axis=0) for rows, by in families]
        multiples = [np.tile(by, (len(rows), 1)) for rows, by in families]
        return cls(np.concatenate(tones).astype(int), np.concatenate(multiples))

    def bands(self, tones: Sequence[Tone]) -> tuple[Floats, Floats]:
        """Return each product's frequency before sampling, and its half width."""
        centres_hz, widths_hz = bands(tones)
        return (
            np.abs((centres_hz[self.tones] * self.multiples).sum(axis=1)),
            (widths_hz[self.tones] * np.abs(self.multiples)).sum(axis=1),
        )

    def describe(self, row: int, tones: Sequence[Tone]) -> str:
        terms = sorted(zip(self.multiples[row], self.tones[row], strict=True), reverse=True)
        signs = {2: "+ 2 x", 1: "+", -1: "-"}
        return " ".join(f"{signs[by]} {tones[tone].name}" for by, tone in terms if by)[2:]


def bands(tones: Sequence[Tone]) -> tuple[Floats, Floats]:
    """Return the tones' frequencies and half widths."""
    return np.array([t.frequency_hz for t in tones]), np.array([t.half_width_hz for t in tones])


def bin_hz(timing: Timing) -> float:
    """Return the spectral resolution of one capture."""
    return timing.rate_hz / timing.samples


def guard_hz(timing: Timing) -> float:
    """Return how far an unwanted line should stay from a tone."""
    return max(2 * bin_hz(timing), _LEAST_GUARD_HZ)


def find_clashes(tones: Sequence[Tone], timing: Timing, mains_hz: float) -> list[Clash]:
    """Name everything that lies too near a tone, the worst kinds first."""
    found = [
        *_between_tones(tones, timing),
        *_with_harmonics(tones, timing),
        *_with_flicker(tones, timing, mains_hz),
        *with_products(tones, timing, 2),
        *with_products(tones, timing, 3),
    ]
    return sorted(found, key=lambda clash: not clash.is_fatal)


def summarise(clashes: Sequence[Clash], most: int = 8) -> list[str]:
    """Return a line for each of the first clashes, and a count of the rest."""
    lines = [clash.text for clash in clashes[:most]]
    return lines + ([f"and {len(clashes) - most} more"] if len(clashes) > most else [])


def _label(tone: Tone) -> str:
    return f"{tone.name} ({tone.frequency_hz:.10g} Hz)"


def _lands(what: str, frequency_hz: float, victim: Tone, timing: Timing) -> str:
    seen_hz = float(fold(frequency_hz, timing.rate_hz))
    where = "aliased to" if frequency_hz > timing.rate_hz / 2 else "at"
    gap_hz = round(abs(seen_hz - victim.frequency_hz), 2)
    distance = f"{gap_hz:g} Hz from" if gap_hz else "on"
    return f"{what}, {where} {seen_hz:.8g} Hz, lands {distance} {_label(victim)}"


def _gaps_hz(
    tones: Sequence[Tone], centres_hz: Floats, widths_hz: Floats, timing: Timing
) -> Floats:
    """Return the clear space [lines, tones] between sampled lines and tones."""
    tone_hz, tone_widths_hz = bands(tones)
    apart_hz = np.abs(fold(centres_hz, timing.rate_hz)[:, None] - tone_hz)
    return apart_hz - widths_hz[:, None] - tone_widths_hz


def _between_tones(tones: Sequence[Tone], timing: Timing) -> Iterator[Clash]:
    resolution_hz = bin_hz(timing)
    for tone in tones:
        reach_hz = tone.half_width_hz + resolution_hz
        if not reach_hz < tone.frequency_hz < timing.rate_hz / 2 - reach_hz:
            limits = f"{reach_hz:.4g} to {timing.rate_hz / 2 - reach_hz:.8g} Hz"
            text = f"{_label(tone)} is outside the {limits} that captures at this rate can show"
            yield Clash("tone", tone.name, text, is_fatal=True)
    gaps = _gaps_hz(tones, *bands(tones), timing) / resolution_hz
    for first, second in np.argwhere(np.triu(gaps < TONE_GAP_BINS / 2, 1)):
        text = (
            f"{_label(tones[first])} and {_label(tones[second])} are too close for a capture "
            f"that resolves {resolution_hz:.3g} Hz"
        )
        is_fatal = bool(gaps[first, second] < 2 * SEPARABLE_BINS)
        yield Clash("tone", tones[second].name, text, is_fatal)


def _with_harmonics(tones: Sequence[Tone], timing: Timing) -> Iterator[Clash]:
    strong = [(n, t) for t in tones for n in t.harmonics() if n <= STRONG_HARMONICS]
    strong.sort(key=lambda pair: -pair[1].harmonics()[pair[0]])
    orders = np.array([order for order, _ in strong])
    centres_hz, widths_hz = bands([source for _, source in strong])
    gaps_hz = _gaps_hz(tones, orders * centres_hz, orders * widths_hz, timing)
    for row, column in np.argwhere(gaps_hz < guard_hz(timing)).tolist():
        (order, source), victim = strong[row], tones[column]
        what = f"harmonic {order} of {_label(source)}"
        text = _lands(what, order * source.frequency_hz, victim, timing)
        is_fatal = bool(gaps_hz[row, column] < SEPARABLE_BINS * bin_hz(timing))
        yield Clash("harmonic", victim.name, text, is_fatal)


def _with_flicker(tones: Sequence[Tone], timing: Timing, mains_hz: float) -> Iterator[Clash]:
    lines_hz = flicker_hz(mains_hz, FLICKER)
    lines_hz = lines_hz[
        (np.arange(len(lines_hz)) <= STRONG_FLICKER) | (lines_hz < timing.rate_hz / 2)
    ]
    gaps_hz = _gaps_hz(tones, lines_hz, np.zeros(len(lines_hz)), timing)
    for column in np.flatnonzero(gaps_hz.min(axis=0) < guard_hz(timing)).tolist():
        row, victim = int(gaps_hz[:, column].argmin()), tones[column]
        is_fatal = row <= STRONG_FLICKER and gaps_hz[row, column] < SEPARABLE_BINS * bin_hz(timing)
        text = _lands("mains flicker", lines_hz[row], victim, timing)
        yield Clash("flicker", victim.name, text, bool(is_fatal))


def with_products(tones: Sequence[Tone], timing: Timing, order: int) -> Iterator[Clash]:
    """Name, for each tone, the nearest intermodulation product of one order that is on it."""
    products = Products.of_order(order, len(tones))
    centres_hz, widths_hz = products.bands(tones)
    if not len(centres_hz):
        return
    gaps_hz = _gaps_hz(tones, centres_hz, widths_hz, timing)
    for column in np.flatnonzero(gaps_hz.min(axis=0) < bin_hz(timing) / 2).tolist():
        row, victim = int(gaps_hz[:, column].argmin()), tones[column]
        what = f"the intermodulation product {products.describe(row, tones)}"
        yield Clash("intermodulation", victim.name, _lands(what, centres_hz[row], victim, timing))
