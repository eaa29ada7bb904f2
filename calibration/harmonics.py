"""Take the harmonics of square tones out of a gapless recording, even where they lie on a tone.

Harmonic n of a tone A cos(p) is Re[r A exp(i n p)], and the ratio r belongs to the LED and the
receiver, not to the moment. So it is measured over a long stretch. For a harmonic that hides
under another tone it is taken from the orders on either side, since n r changes slowly with n.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.signal import oaconvolve

from calibration.clashes import bin_hz
from calibration.spectrum import Tone, fold
from drivers.daqs.role import Timing
from optics.arrays import Complexes, Floats

_PASSES = 3
"""A tone under a harmonic has a true phase, and so true harmonics, only once that is gone."""
_WINDOWS_IN_A_STRETCH = 200
_WINDOWS_FOR_A_PHASE = 4
_HIDDEN_BINS = 0.75


def without_harmonics(samples: Floats, tones: Sequence[Tone], timing: Timing) -> Floats:
    """Return the samples less the odd harmonics of the square tones. `timing` is one window's."""
    count = max(1, round(len(samples) / (_WINDOWS_IN_A_STRETCH * timing.samples)))
    return np.concatenate([_clean(each, tones, timing) for each in np.array_split(samples, count)])


def _clean(samples: Floats, tones: Sequence[Tone], timing: Timing) -> Floats:
    level = _smooth(samples, timing.samples).real
    clean = samples - level
    squares = [tone for tone in tones if tone.shape == "square"]
    removed = np.zeros((len(squares), len(samples)), dtype=np.float32)
    for _ in range(_PASSES):
        for tone, its_harmonics in zip(squares, removed, strict=True):
            amplitude, turn = _follow(clean, tone, timing)
            clean += its_harmonics
            its_harmonics[:] = _harmonics(clean, amplitude, turn, _hidden(tone, tones, timing))
            clean -= its_harmonics
    return np.asarray(clean + level)


def _follow(samples: Floats, tone: Tone, timing: Timing) -> tuple[Floats, Complexes]:
    """Return a tone's amplitude, and exp(i phase), at every sample."""
    carrier = np.exp(2j * np.pi * tone.frequency_hz / timing.rate_hz * np.arange(len(samples)))
    baseband = 2 * samples * carrier.conj()
    turn = np.exp(1j * np.angle(_smooth(baseband, _WINDOWS_FOR_A_PHASE * timing.samples)))
    return _smooth((baseband * turn.conj()).real, timing.samples).real, turn * carrier


def _smooth(values: Floats | Complexes, half_length: int) -> Complexes:
    window = np.hanning(2 * half_length + 1)
    at = np.arange(len(values))
    covered = np.concatenate([[0.0], window.cumsum()])
    ends = np.minimum(at + half_length + 1, len(window)), (at + half_length + 1 - len(values))
    weight = covered[ends[0]] - covered[ends[1].clip(0)]
    return np.asarray(oaconvolve(values, window, mode="same") / weight)


def _hidden(tone: Tone, tones: Sequence[Tone], timing: Timing) -> dict[int, bool]:
    """Say, for each odd order, whether the harmonic lies on one of the tones."""
    orders = np.array([order for order in tone.harmonics() if order % 2])
    seen_hz = fold(orders * tone.frequency_hz, timing.rate_hz)
    apart_hz = np.abs(seen_hz[:, None] - [other.frequency_hz for other in tones]).min(axis=1)
    return dict(zip(orders.tolist(), apart_hz < _HIDDEN_BINS * bin_hz(timing), strict=True))


def _harmonics(
    samples: Floats, amplitude: Floats, turn: Complexes, is_hidden: dict[int, bool]
) -> Floats:
    def ideals() -> Iterator[tuple[int, Complexes]]:
        """Yield each order with n times the harmonic of a perfect square."""
        wave, step = (amplitude * turn).astype(np.complex64), (-(turn**2)).astype(np.complex64)
        for order in is_hidden:
            wave *= step
            yield order, wave

    signal, energy = samples.astype(np.complex64), max(float(amplitude @ amplitude), 1e-300)
    responses = {1: 1.0 + 0j} | {
        order: 2 * order * complex(np.vdot(wave, signal)) / energy
        for order, wave in ideals()
        if not is_hidden[order]
    }
    total = np.zeros_like(signal)
    for order, wave in ideals():
        total += wave * np.complex64(_response(order, responses) / order)
    return total.real


def _response(order: int, responses: dict[int, complex]) -> complex:
    if order in responses:
        return responses[order]
    below, above = ([r for n, r in responses.items() if side * (n - order) > 0] for side in (-1, 1))
    # A median, in case one of them coincides with another tone's harmonic.
    reach = max(1, min(2, len(below), len(above)))
    near = np.array(below[-reach:] + above[:reach])
    return complex(np.median(near.real), np.median(near.imag))
