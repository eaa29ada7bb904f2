"""Turn captures into each tone's amplitude, its sigma and its flags."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from calibration import noise
from calibration.spectrum import CLOCK_TOLERANCE, Tone, amplitude_spectrum
from calibration.tone_fit import Fitted, ToneFit
from drivers.daqs.role import Timing
from optics.arrays import Floats, Ints
from optics.flags import ReadingFlag

_CLOCK_VARIANCE = (2 * CLOCK_TOLERANCE) ** 2
_CLOCK_WANDER = 5e-8**2
"""The variance that a clock's error gains from one capture to the next."""
_SEARCHED_ERROR = 3 * CLOCK_TOLERANCE
_HARMLESS_CYCLES = 0.002
"""A frequency error, in cycles over a capture, that the slopes take up with no bias."""
_LARGEST_STEP_CYCLES = 0.4
_MOST_REFITS = 8
_TRUSTED_SNR = 4.0


@dataclass(frozen=True)
class Levels:
    """Arrays are [tones]. Amplitudes are in the unit of the samples."""

    rss: Floats
    """The fundamental's amplitude; for AM and FM, that of a sine with the band's power."""
    sigma: Floats
    flags: Ints
    phase_rad: Floats
    """Of the carrier's cosine, at the middle of the capture."""
    residual_rms: float
    """What the fit leaves of the samples."""


class Demodulator:
    """Fits all tones jointly, following each clock's error from capture to capture.

    A dim tone could not find its own frequency without fitting the noise. It uses what brighter
    captures, and brighter tones on the same clock, have shown.
    """

    def __init__(self, tones: Sequence[Tone], timing: Timing, mains_hz: float = 50.0) -> None:
        self.tones, self.timing, self._mains_hz = tuple(tones), timing, mains_hz
        names = [tone.clock or index for index, tone in enumerate(tones)]
        self._clocks = np.array([list(dict.fromkeys(names)).index(name) for name in names])
        self._capture_s = timing.samples / timing.rate_hz
        self._cycles = np.zeros(self._clocks.max() + 1)
        np.maximum.at(self._cycles, self._clocks, [t.frequency_hz * self._capture_s for t in tones])
        self._errors: Floats = np.zeros(len(self._cycles))
        self._variances = np.full(len(self._cycles), _CLOCK_VARIANCE)
        self._tune(self._errors)
        self._carriers = np.cumsum(self._fit.line_counts) - (self._fit.line_counts + 1) // 2

    def demodulate(self, volts: Floats, step_v: float = 0.0, is_clipped: bool = False) -> Levels:
        """Measure one capture [samples]. `step_v` is the ADC's step, where it is known."""
        least_variance = float(noise.white_sigma(0.0, step_v, len(volts))) ** 2 + 1e-200
        self._search(volts)
        for _ in range(_MOST_REFITS):
            fit = self._fit
            fitted = fit.solve(volts, least_variance)
            errors, variances = self._weigh_clocks(fitted)
            change = np.abs(errors - self._tuned)
            is_off = (change * self._cycles > _HARMLESS_CYCLES) & (change**2 > variances)
            if not is_off.any():
                break
            self._tune(errors)
        self._errors, self._variances = errors, variances + _CLOCK_WANDER
        return self._levels(fit, fitted, step_v, is_clipped)

    def _tune(self, errors: Floats) -> None:
        self._tuned = errors
        self._fit = ToneFit(self.tones, errors[self._clocks], self.timing, self._mains_hz)

    def _search(self, volts: Floats) -> None:
        """Find, by spectral peaks, the clocks that are too uncertain for slopes to pull in."""
        is_lost = np.sqrt(self._variances) * self._cycles > _LARGEST_STEP_CYCLES
        if not is_lost.any():
            return
        frequencies_hz, amplitudes = amplitude_spectrum(volts, self.timing.rate_hz, padding=2)
        errors, tallest = self._tuned.copy(), np.zeros(len(is_lost))
        for tone, clock in zip(self.tones, self._clocks, strict=True):
            lines_hz, shares = tone.lines()
            line_hz = lines_hz[shares.argmax()]
            reach_hz = _SEARCHED_ERROR * line_hz + frequencies_hz[1]
            low, high = np.searchsorted(frequencies_hz, [line_hz - reach_hz, line_hz + reach_hz])
            peak = low + amplitudes[low:high].argmax()
            floor = noise.floor_power(amplitudes[max(low - 200, 0) : high + 200] ** 2)
            is_summit = amplitudes[peak] >= amplitudes[peak - 1 : peak + 2].max()
            is_best = amplitudes[peak] > max(tallest[clock], _TRUSTED_SNR * np.sqrt(floor))
            if is_lost[clock] and is_summit and is_best:
                errors[clock], tallest[clock] = frequencies_hz[peak] / line_hz - 1, amplitudes[peak]
        if tallest.any():
            self._errors = np.where(tallest > 0, errors, self._errors)
            self._tune(errors)

    def _weigh_clocks(self, fitted: Fitted) -> tuple[Floats, Floats]:
        """Combine what the slopes say of each clock with what was known: a Kalman update."""
        fit, count = self._fit, len(self._cycles)
        clocks = self._clocks[fit.line_tones]
        power = np.abs(fitted.phasors) ** 2
        # A relative frequency error e turns a line by pi e f T from the middle to the end.
        turn = np.pi * fit.lines_hz * self._capture_s
        is_trusted = power > _TRUSTED_SNR**2 * fitted.phasor_variance
        # A harmonic that lies on a tone turns it just as a clock error would.
        foreign = (fit.spill @ fit.by_tone(power))[fit.line_tones]
        weight = is_trusted / np.maximum(fitted.slope_variance + foreign, 1e-24 * power + 1e-200)
        pull = np.bincount(
            clocks, weight * turn * (fitted.slopes * fitted.phasors.conj()).imag, count
        )
        information = np.maximum(np.bincount(clocks, weight * turn**2 * power, count), 1e-30)
        largest = _LARGEST_STEP_CYCLES / self._cycles
        surprise = self._tuned + np.clip(pull / information, -largest, largest) - self._errors
        has_jumped = surprise**2 > 25 * (self._variances + 1 / information)
        prior = np.where(has_jumped, np.maximum(_CLOCK_VARIANCE, surprise**2), self._variances)
        variances = 1 / (1 / prior + information)
        return self._errors + surprise * information * variances, variances

    def _levels(self, fit: ToneFit, fitted: Fitted, step_v: float, is_clipped: bool) -> Levels:
        power = fit.by_tone(np.abs(fitted.phasors) ** 2)
        line_sigma = np.sqrt(fit.by_tone(fitted.phasor_variance) / fit.line_counts)
        rss, sigma = noise.debias(power, line_sigma, fit.line_counts)
        variance = sigma**2
        if step_v:
            variance += noise.staircase_variance(np.sqrt(power), fitted.residual_rms, step_v)
        # A stray line that is nearly on a tone leaves its skirts in the bins on either side.
        is_skirted = fitted.close_variance > 10 * fitted.floor_variance
        foreign = fit.spill @ power / 2 + 4 * fitted.close_variance * is_skirted
        is_spoilt = foreign > np.maximum(9 * variance, 0.05**2 * power)
        sigma = np.sqrt(variance + foreign)
        flags = noise.flag_readings(rss, sigma) | is_spoilt * int(ReadingFlag.INTERFERENCE)
        flags |= is_clipped * int(ReadingFlag.CLIPPED)
        phase_rad = np.angle(fitted.phasors[self._carriers])
        return Levels(rss, sigma, flags, phase_rad, fitted.residual_rms)


def average(several: Sequence[Levels]) -> Levels:
    """Merge the levels of captures taken at one pose. The phases are the last capture's."""
    if len(several) == 1:
        return several[0]
    rss = np.mean([levels.rss for levels in several], axis=0)
    sigma = np.linalg.norm([levels.sigma for levels in several], axis=0) / len(several)
    raised = np.bitwise_or.reduce([levels.flags for levels in several])
    flags = raised & ~int(ReadingFlag.UNDER_NOISE) | noise.flag_readings(rss, sigma)
    return replace(several[-1], rss=rss, sigma=sigma, flags=flags)
