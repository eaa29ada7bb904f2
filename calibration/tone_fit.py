"""Fit every tone at once, with the harmonics, flicker and ambient light that would leak into it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibration.clashes import SEPARABLE_BINS, STRONG_FLICKER, bin_hz
from calibration.line_fit import LineFit
from calibration.noise import floor_power
from calibration.spectrum import Tone, flicker_hz, fold
from drivers.daqs.role import Timing
from drivers.errors import SetupError
from optics.arrays import Complexes, Floats, Ints

MAX_TONE_LINES = 1000

_MOST_HARMONIC_LINES = 400
_LEAST_LEAKAGE = 5e-6
"""Of its source. On a tone 40 dB down, this is half of the 0.1% that a reading may be off."""
_CROWDED_BINS = 1.5
_FREE = 1e-9
"""A penalty that only keeps the fit defined where lines coincide."""
_CLOSE_BINS = 4


@dataclass(frozen=True)
class Fitted:
    """One capture's fit. The first four arrays are [tone lines], the next two [tones]."""

    phasors: Complexes
    slopes: Complexes
    phasor_variance: Floats
    slope_variance: Floats
    floor_variance: Floats
    """What the noise near each tone gives a lone amplitude."""
    close_variance: Floats
    """The same from the few bins right beside the tone."""
    residual_rms: float


class ToneFit:
    """The fit for tones whose clocks are off by known fractions, `errors` [tones]."""

    def __init__(
        self, tones: Sequence[Tone], errors: Floats, timing: Timing, mains_hz: float
    ) -> None:
        self._timing = timing
        own = [tone.lines()[0] * (1 + error) for tone, error in zip(tones, errors, strict=True)]
        self.line_counts: Ints = np.array([len(lines) for lines in own])
        self.line_tones: Ints = np.repeat(np.arange(len(tones)), self.line_counts)
        self.lines_hz: Floats = np.concatenate(own)
        if len(self.lines_hz) > MAX_TONE_LINES:
            raise SetupError(
                f"the tones have {len(self.lines_hz)} spectral lines in all, over the limit of "
                f"{MAX_TONE_LINES}; lower the FM deviation_hz or raise its rate_hz"
            )
        self.spill: Floats = np.zeros((len(tones), len(tones)))
        """[victim, source]: the share of a source's power that cannot be told from a victim's."""
        harmonics_hz, levels = self._harmonics(tones, errors)
        flicker = flicker_hz(mains_hz, STRONG_FLICKER)
        flicker = flicker[self._bins_from_tones(flicker).min(axis=1) >= SEPARABLE_BINS]

        # Ambient light drifts and the mains wander, so those first lines get slopes too.
        sloped_hz = np.concatenate([self.lines_hz, [0.0], flicker[:2]])
        all_hz = np.concatenate([sloped_hz, flicker[2:], harmonics_hz])
        strong_hz = np.concatenate([sloped_hz, flicker[2:], harmonics_hz[levels > 0.1]])
        neighbours = (self._bins_apart(sloped_hz, strong_hz) < _CROWDED_BINS).sum(axis=1) - 1
        ridge = [
            np.full(len(self.lines_hz) + 1, _FREE),
            np.full(len(flicker), 1e-6),
            (1e-4 / levels) ** 2,
            # A slope looks like a close neighbour, and would multiply the noise of both.
            np.where(neighbours > 0, 1.0, _FREE),
        ]
        self._fit = LineFit(all_hz / timing.rate_hz, np.concatenate(ridge), timing.samples)
        self._noise_bins = self._nearest_free_bins([lines.mean() for lines in own], all_hz)

    def solve(self, signal: Floats, least_variance: float) -> Fitted:
        solution = self._fit.solve(signal)
        near = np.fft.rfft(solution.residual)[self._noise_bins]
        variances = (near.real**2 + near.imag**2) * (2 / len(signal) ** 2)
        floor = np.maximum(floor_power(variances), least_variance)
        count, line_floor = len(self.lines_hz), floor[self.line_tones]
        return Fitted(
            solution.phasors[:count],
            solution.slopes[:count],
            line_floor * self._fit.phasor_inflation[:count],
            line_floor * self._fit.slope_inflation[:count],
            floor,
            variances[:, :_CLOSE_BINS].mean(axis=1),
            float(np.sqrt(solution.residual @ solution.residual / len(signal))),
        )

    def by_tone(self, values: Floats) -> Floats:
        """Sum values [tone lines] over each tone's lines."""
        return np.bincount(self.line_tones, values).astype(float)

    def _bins_apart(self, first_hz: Floats, second_hz: Floats) -> Floats:
        rate_hz = self._timing.rate_hz
        apart_hz = fold(first_hz, rate_hz)[:, None] - fold(second_hz, rate_hz)
        return np.abs(apart_hz) / bin_hz(self._timing)

    def _bins_from_tones(self, frequencies_hz: Floats) -> Floats:
        return self._bins_apart(frequencies_hz, self.lines_hz)

    def _harmonics(self, tones: Sequence[Tone], errors: Floats) -> tuple[Floats, Floats]:
        """Return the harmonics that would leak most into a tone, and their expected levels."""
        rows = [
            (hz * (1 + errors[index]), level * share, index)
            for index, tone in enumerate(tones)
            for order, level in tone.harmonics().items()
            for hz, share in zip(*tone.lines(order), strict=True)
            if level * share > 0.005
        ]
        harmonics_hz, levels, sources = np.reshape(rows, (-1, 3)).T
        apart = self._bins_from_tones(harmonics_hz)
        distances, victims = apart.min(axis=1), self.line_tones[apart.argmin(axis=1)]
        is_merged = distances < SEPARABLE_BINS
        is_known = is_merged & (levels > 0.1)
        np.add.at(
            self.spill, (victims[is_known], sources[is_known].astype(int)), levels[is_known] ** 2
        )
        leakage = np.where(is_merged, 0.0, levels / (np.pi * np.maximum(distances, 1.0)))
        most = min(_MOST_HARMONIC_LINES, 25 * len(tones), self._timing.samples // 16)
        worst = np.argsort(-leakage)[:most]
        worst = worst[leakage[worst] > _LEAST_LEAKAGE]
        return harmonics_hz[worst], levels[worst]

    def _nearest_free_bins(self, centres_hz: Sequence[float], fitted_hz: Floats) -> Ints:
        """Return bins [tones, bins] whose noise the fit has left alone, the nearest first."""
        timing = self._timing
        fitted = fold(fitted_hz, timing.rate_hz) / bin_hz(timing)
        is_free = np.ones(timing.samples // 2 + 2, dtype=bool)
        for side in (-0.9, 0.0, 0.9):
            is_free[np.round(np.abs(fitted + side)).astype(int).clip(max=len(is_free) - 1)] = False
        free = np.flatnonzero(is_free[: (timing.samples + 1) // 2])
        if len(free) < 2 * _CLOSE_BINS:
            raise SetupError(f"{timing.samples} samples are too few to measure these tones' noise")
        count = min(len(free), int(np.clip(len(free) // 4, 24, 128)))
        nearest = []
        for centre in np.divide(centres_hz, bin_hz(timing)):
            at = np.searchsorted(free, centre)
            around = free[max(at - count, 0) : at + count]
            nearest.append(around[np.argsort(np.abs(around - centre), kind="stable")[:count]])
        return np.array(nearest)
