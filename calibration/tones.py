"""Plan one tone for each LED. The same rig always gets the same plan."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from calibration import clashes
from calibration.clashes import Clash, Products
from calibration.reading_settings import ReadingSettings
from calibration.spectrum import CLOCK_TOLERANCE, Tone, flicker_hz, fold
from drivers.daqs.role import DaqSettings, Timing
from drivers.errors import SetupError
from drivers.generators.settings import Led
from optics.arrays import Bools, Floats, Ints

MIN_SAMPLES = 64
MAX_SAMPLES = 30_000_000
MAX_MODULATION_INDEX = 50.0

_MOST_CANDIDATES = 5000
_LOWEST_BINS = 8
_ABOVE_LAMP_FLICKER_HZ = 5e3
_ROOMY_GAP_BINS = 24
_MIDDLING_HARMONICS = 22


@dataclass(frozen=True)
class Plan:
    tones: tuple[Tone, ...]
    clashes: tuple[Clash, ...]
    """What is left near a tone: tolerable, or the plan would have been refused."""
    has_given_tones: bool
    base_hz: float | None = None
    """With range differences, the frequency of which every tone is a whole multiple."""

    @property
    def frequencies_hz(self) -> list[float]:
        return [tone.frequency_hz for tone in self.tones]

    def warnings(self) -> list[str]:
        """Return a few lines on the clashes that a user could mend by changing given tones."""
        return clashes.summarise(self.clashes) if self.has_given_tones else []


def nominal_timing(daq: DaqSettings) -> Timing:
    """Return the timing that the rig file asks for. A digitizer may answer with another."""
    return Timing(daq.rate_hz, round(daq.rate_hz * daq.capture_s))


def tone_of(led: Led, frequency_hz: float) -> Tone:
    return Tone(led.name, frequency_hz, led.shape, led.modulation, clock=led.generator)


def plan_tones(leds: Sequence[Led], settings: ReadingSettings, timing: Timing) -> Plan:
    """Keep the tones that are given and choose the rest; raise `SetupError` on a fatal clash."""
    _require_measurable(leds, settings, timing)
    band_hz = _band_hz(settings, timing)
    base_hz = _base_hz(leds, settings, timing, band_hz) if settings.range_differences else None
    tones = [tone_of(led, led.frequency_hz or 0.0) for led in leds]
    given = [tone for tone in tones if tone.frequency_hz]
    if given:
        _require_no_fatal_clash(clashes.find_clashes(given, timing, settings.mains_hz))
    if len(given) < len(tones):
        tones = _complete(
            tones, _Chooser(_candidates_hz(band_hz, timing, base_hz), timing, settings.mains_hz)
        )
        if not tones:
            raise SetupError(
                f"{len(leds)} tones do not fit between {band_hz[0]:g} and {band_hz[1]:g} Hz with "
                f"captures of {timing.samples / timing.rate_hz:g} s; widen [readings] band_hz, or "
                "raise [daq] capture_s or rate_hz"
            )
    found = clashes.find_clashes(tones, timing, settings.mains_hz)
    _require_no_fatal_clash(found)
    return Plan(tuple(tones), tuple(found), bool(given), base_hz)


def _complete(tones: Sequence[Tone], chooser: _Chooser) -> list[Tone]:
    """Try ever tighter ways to place the tones; return none if they do not fit."""
    candidates_hz = chooser.candidates_hz
    spread = chooser.complete(tones, is_packed=False)
    if spread and not chooser.has_second_order_clash(spread):
        return spread
    # Within one octave, no sum or difference of two tones can land on a third. This one also
    # ends below a third of the rate, past which sums alias back into it.
    top_hz = min(float(candidates_hz.max(initial=0.0)), chooser.timing.rate_hz / 3)
    in_octave = (candidates_hz > top_hz / 2) & (candidates_hz < top_hz)
    octave = replace(chooser, candidates_hz=candidates_hz[in_octave])
    return (
        octave.complete(tones, is_packed=False)
        or octave.complete(tones, is_packed=True)
        or spread
        or chooser.complete(tones, is_packed=True)
    )


def _require_no_fatal_clash(found: Sequence[Clash]) -> None:
    if any(clash.is_fatal for clash in found):
        serious = [clash for clash in found if clash.is_fatal or clash.kind != "intermodulation"]
        raise SetupError(
            f"the tones clash: {'; '.join(clashes.summarise(serious))}. Change frequency_hz, or "
            "leave it out to have the tone planned"
        )


def _require_measurable(leds: Sequence[Led], settings: ReadingSettings, timing: Timing) -> None:
    if not MIN_SAMPLES <= timing.samples <= MAX_SAMPLES:
        raise SetupError(
            f"a capture would hold {timing.samples:,} samples, outside {MIN_SAMPLES} to "
            f"{MAX_SAMPLES:,}; change [daq] capture_s or rate_hz"
        )
    slowest_hz = clashes.bin_hz(timing)
    for led in leds:
        if (modulation := led.modulation) is None:
            continue
        if settings.range_differences:
            raise SetupError(f"LED {led.name!r} is modulated; range differences need plain tones")
        if modulation.rate_hz < slowest_hz * (1 - 1e-9):
            raise SetupError(
                f"a capture holds less than one period of the modulation of LED {led.name!r}; "
                f"raise its rate_hz to {slowest_hz:.3g} or more, or raise [daq] capture_s"
            )
        index = modulation.deviation_hz / modulation.rate_hz
        if modulation.kind == "fm" and index > MAX_MODULATION_INDEX:
            raise SetupError(
                f"the deviation_hz of LED {led.name!r} is over {MAX_MODULATION_INDEX:g} times its "
                "rate_hz; lower the one or raise the other"
            )


def _band_hz(settings: ReadingSettings, timing: Timing) -> tuple[float, float]:
    if settings.band_hz:
        return settings.band_hz
    low_hz = min(timing.rate_hz / 20, _ABOVE_LAMP_FLICKER_HZ)
    if settings.range_differences:
        low_hz = timing.rate_hz / 10
    return max(low_hz, _LOWEST_BINS * clashes.bin_hz(timing)), 0.4 * timing.rate_hz


def _base_hz(
    leds: Sequence[Led], settings: ReadingSettings, timing: Timing, band_hz: tuple[float, float]
) -> float:
    """Return the sync tone: as given, or a round number that divides every given tone."""
    assert settings.sync is not None
    given = {led.name: led.frequency_hz for led in leds if led.frequency_hz}
    lowest_hz = clashes.TONE_GAP_BINS * clashes.bin_hz(timing)
    wanted_hz = max(lowest_hz, band_hz[1] / 200)
    decade_hz = 10.0 ** math.floor(math.log10(wanted_hz))
    base_hz = next(n * decade_hz for n in (1, 2, 5, 10) if n * decade_hz >= wanted_hz * 0.999)
    if given:
        whole_hz = [round(hz) for hz in given.values()]
        base_hz = math.gcd(*whole_hz, 0 if len(given) == len(leds) else round(base_hz))
    base_hz = float(settings.sync.frequency_hz or base_hz)
    if base_hz < lowest_hz * 0.999:
        raise SetupError(
            f"the tones' common base frequency is {base_hz:g} Hz, but a capture needs at least "
            f"{lowest_hz:g} Hz; choose rounder tones, or raise [daq] capture_s"
        )
    for name, frequency_hz in given.items():
        if abs(math.remainder(frequency_hz, base_hz)) > 1e-6:
            raise SetupError(
                f"the tone of LED {name!r} ({frequency_hz:.10g} Hz) is not a whole multiple of "
                f"the sync tone ({base_hz:.10g} Hz), so its phase would not hold still"
            )
    return base_hz


def _candidates_hz(band_hz: tuple[float, float], timing: Timing, base_hz: float | None) -> Floats:
    """List the tones to choose from. On whole bins, they and their products are orthogonal."""
    grid_hz = base_hz or clashes.bin_hz(timing)
    first = math.ceil(band_hz[0] / grid_hz - 1e-9)
    last = math.floor(min(band_hz[1], 0.48 * timing.rate_hz) / grid_hz + 1e-9)
    spread = np.linspace(first, last, np.clip(last - first + 1, 0, _MOST_CANDIDATES))
    exact_hz = np.round(spread) * grid_hz
    # Some generators read a frequency back to seven digits only.
    return exact_hz if base_hz else np.array([float(f"{hz:.7g}") for hz in exact_hz])


@dataclass(frozen=True)
class _Chooser:
    """Adds tones one at a time, each on the lowest candidate with the fewest clashes."""

    candidates_hz: Floats
    timing: Timing
    mains_hz: float

    def complete(self, tones: Sequence[Tone], is_packed: bool) -> list[Tone]:
        """Give a frequency to each tone that has none, or return none if they do not fit."""
        placed = {index: tone for index, tone in enumerate(tones) if tone.frequency_hz}
        for index, tone in enumerate(tones):
            if index in placed:
                continue
            others = list(placed.values())
            free = replace(self, candidates_hz=self.candidates_hz[~self._barred(tone, others)])
            if not len(free.candidates_hz):
                return []
            best = 0 if is_packed else np.lexsort(free._costs(tone, others)[::-1])[0]
            placed[index] = replace(tone, frequency_hz=float(free.candidates_hz[best]))
        return [placed[index] for index in range(len(tones))]

    def has_second_order_clash(self, tones: Sequence[Tone]) -> bool:
        return any(clashes.with_products(tones, self.timing, 2))

    def _hits(self, tone: Tone, order: int, lines: tuple[Floats, Floats], gap_hz: float) -> Ints:
        """Count the lines that lie within a gap of one harmonic of each candidate."""
        centres_hz, widths_hz = fold(lines[0], self.timing.rate_hz), lines[1]
        own_hz = fold(order * self.candidates_hz, self.timing.rate_hz)
        reach_hz = order * (tone.half_band_hz + CLOCK_TOLERANCE * self.candidates_hz) + gap_hz
        begun = np.searchsorted(np.sort(centres_hz - widths_hz), own_hz + reach_hz)
        return begun - np.searchsorted(np.sort(centres_hz + widths_hz), own_hz - reach_hz)

    def _harmonic_hits(self, tone: Tone, others: Sequence[Tone], orders: range) -> Ints:
        """Count the others' harmonics on each candidate, and its own on them and on itself."""
        gap_hz = clashes.guard_hz(self.timing)
        centres_hz, widths_hz = clashes.bands(others)
        theirs = [
            (n, i) for i, other in enumerate(others) for n in other.harmonics() if n in orders
        ]
        by, source = np.reshape(theirs, (-1, 2)).astype(int).T
        hits = self._hits(tone, 1, (by * centres_hz[source], by * widths_hz[source]), gap_hz)
        for order in filter(orders.__contains__, tone.harmonics()):
            on_others = self._hits(tone, order, (centres_hz, widths_hz), gap_hz)
            own_hz = fold(order * self.candidates_hz, self.timing.rate_hz)
            reach_hz = (order + 1) * (tone.half_band_hz + CLOCK_TOLERANCE * self.candidates_hz)
            on_itself = np.abs(own_hz - self.candidates_hz) < reach_hz + gap_hz
            hits = np.asarray(hits + on_others + on_itself)
        return hits

    def _barred(self, tone: Tone, others: Sequence[Tone]) -> Bools:
        gap_hz = clashes.TONE_GAP_BINS * clashes.bin_hz(self.timing)
        edges = np.array([0.0, self.timing.rate_hz / 2]), np.zeros(2)
        flicker = flicker_hz(self.mains_hz, clashes.STRONG_FLICKER)
        hits = (
            self._hits(tone, 1, clashes.bands(others), gap_hz)
            + self._hits(tone, 1, edges, gap_hz)
            + self._hits(tone, 1, (flicker, 0 * flicker), clashes.guard_hz(self.timing))
            + self._harmonic_hits(tone, others, range(clashes.STRONG_HARMONICS + 1))
        )
        return hits > 0

    def _costs(self, tone: Tone, others: Sequence[Tone]) -> list[Ints | Bools]:
        """Return counts of lesser clashes for each candidate, the most harmful kind first."""
        guard_hz, bin_hz = clashes.guard_hz(self.timing), clashes.bin_hz(self.timing)
        second, third = (Products.of_order(n, len(others)).bands(others) for n in (2, 3))
        flicker = flicker_hz(self.mains_hz, clashes.FLICKER)
        from_comb_hz = fold(self.candidates_hz, 2 * self.mains_hz)
        return [
            self._hits(tone, 1, (flicker, 0 * flicker), guard_hz),
            self._harmonic_hits(
                tone, others, range(clashes.STRONG_HARMONICS + 1, _MIDDLING_HARMONICS)
            ),
            self._hits(tone, 1, second, guard_hz),
            (from_comb_hz < guard_hz) & (guard_hz < self.mains_hz / 2),
            self._hits(tone, 1, third, bin_hz) + self._hits(tone, 2, second, bin_hz),
            self._harmonic_hits(tone, others, range(_MIDDLING_HARMONICS, 100)),
            self._hits(tone, 1, clashes.bands(others), _ROOMY_GAP_BINS * bin_hz),
        ]
