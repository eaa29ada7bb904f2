"""The simulated room with generators plugged in: the waveform that a digitizer sees."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from drivers.clock import Clock
from drivers.generators.settings import GeneratorSettings, Led
from drivers.sim.carriage import Carriage
from drivers.sim.room import Room
from drivers.sim.settings import SimulationSettings
from drivers.sim.spectrum import Lines, block_length, lines_of, synthesize
from drivers.sim.stage import Output
from optics.arrays import Complexes, Floats
from optics.space import Box

_LIGHT_M_S = 299_792_458.0
_LATENCY_S = 1e-3
"""A generator restarts its waveform at some moment within this long of being told to."""
_SYNC_NOISE_V = 1e-3
_SAME_MOMENT_S = 1e-6
_FLICKER_HARMONICS = np.arange(1, 7)
_FLICKER_SHAPE = 3 / (4 * _FLICKER_HARMONICS**2 - 1)
"""The harmonics of a rectified sine."""


@dataclass(frozen=True)
class _Tone:
    """An output on its generator's own clock. Times are exact, for phases that last all night."""

    output: Output
    pace: Fraction
    origin_s: Fraction
    lines: Lines

    def at(self, time_s: Fraction) -> tuple[Floats, Complexes]:
        """Return the true frequency of the lines, and their phasors at a moment."""
        output, lines = self.output, self.lines
        elapsed_s = (time_s - self.origin_s) * self.pace
        rate_hz = output.modulation.rate_hz if output.modulation else 0.0
        carrier = 2 * math.pi * _turns(output.frequency_hz, elapsed_s) + output.phase_rad
        modulation = 2 * math.pi * _turns(rate_hz, elapsed_s)
        frequency_hz = lines.harmonic * output.frequency_hz + lines.sideband * rate_hz
        phase = lines.harmonic * carrier + lines.sideband * modulation
        return frequency_hz * float(self.pace), lines.amplitude * np.exp(1j * phase)


class World(Room):
    """A room that follows what the generators were told and where the carriage is.

    The digitizer's clock is the standard against which the generators' clocks err.
    """

    def __init__(
        self,
        box: Box,
        leds: Sequence[Led],
        settings: SimulationSettings,
        *,
        generators: Mapping[str, GeneratorSettings],
        sync: tuple[str, int] | None,
        mains_hz: float,
        clock: Clock,
        carriage: Carriage,
        rng: np.random.Generator,
        age_s: float = 0.0,
    ) -> None:
        self._tones: dict[int, _Tone] = {}
        self._cables = {(led.generator, led.channel): cable for cable, led in enumerate(leds)}
        self._sync_connector = sync
        self._sync: _Tone | None = None
        self._clock = clock
        self._carriage = carriage
        self._rng = rng
        self._mains_hz = mains_hz
        errors = np.random.default_rng([settings.seed]).standard_normal(len(generators))
        paces = (Fraction(1 + 1e-6 * settings.clock_spread_ppm * error) for error in errors)
        self._paces = dict(zip(generators, paces, strict=True))
        # The first generator that runs on its own crystal lends it to those on the reference.
        leaders = [name for name, table in generators.items() if table.reference == "internal"]
        self._shared_pace = self._paces[(leaders or list(generators))[0]]
        self._latencies_s: dict[tuple[str, float], float] = {}
        self._last_capture = (math.nan, Fraction(0), Fraction(0))
        super().__init__(box, leds, settings, clock.now() - age_s)

    @property
    def lit(self) -> set[str]:
        """The LEDs whose generator output is on."""
        return {lamp.led.name for lamp in self.lamps if lamp.is_lit}

    @property
    def extremes_v(self) -> dict[str, tuple[float, float]]:
        """The lowest and highest volts that each LED has ever had across it."""
        return {lamp.led.name: lamp.extremes_v for lamp in self.lamps}

    def swap(self, first: str, second: str) -> None:
        super().swap(first, second)
        for cable, led in enumerate(self.leds):
            tone = self._tones.get(cable)
            self.drive(led.generator, led.channel, tone.output if tone else None)

    def drive(self, generator: str, channel: int, output: Output | None) -> None:
        if (generator, channel) == self._sync_connector:
            self._sync = self._tone(generator, output, np.asarray) if output else None
        cable = self._cables.get((generator, channel))
        if cable is None:
            return
        lamp = self.lamps[cable]
        lamp.drive(output, self._clock.now() - self.began_at_s)
        if output:
            self._tones[cable] = self._tone(generator, output, lamp.light)
        else:
            self._tones.pop(cable, None)

    def photodiode_volts(self, start_s: float, rate_hz: float, samples: int) -> Floats:
        self.catch_up(start_s)
        start = self._exact_start(start_s, rate_hz, samples)
        length = block_length(samples)
        edges_s = start_s + np.arange(math.ceil(samples / length) + 1) * (length / rate_hz)
        room_xyz_m, attitude_deg = self._carriage.at(edges_s)
        if (room_xyz_m == room_xyz_m[0]).all() and (attitude_deg == attitude_deg[0]).all():
            room_xyz_m, attitude_deg = room_xyz_m[:1], attitude_deg[:1]
        transfer = self.transfer(room_xyz_m, attitude_deg, start_s + samples / rate_hz / 2)
        flight_s = self.channel.distances_m(room_xyz_m) / _LIGHT_M_S

        mains_hz, flicker = self._flicker(start)
        frequencies_hz, amplitudes = [mains_hz], [np.tile(flicker, (len(transfer), 1))]
        for cable, tone in self._tones.items():
            frequency_hz, phasors = tone.at(start)
            delay_s = flight_s[:, cable, None] + (self.lamps[cable].truth.delay_s or 0.0)
            path = transfer[:, cable, None] * np.exp(-2j * np.pi * frequency_hz * delay_s)
            frequencies_hz.append(frequency_hz)
            amplitudes.append(phasors * path)
        volts = synthesize(np.hstack(frequencies_hz) / rate_hz, np.hstack(amplitudes), samples)
        volts += self.settings.ambient_v
        sigma_v = np.sqrt(self.noise_v2_hz(volts.mean()) * rate_hz / 2)
        volts /= 1 + self.settings.compression_per_v * volts
        return volts + sigma_v * self._rng.standard_normal(samples)

    def sync_volts(self, start_s: float, rate_hz: float, samples: int) -> Floats:
        volts = _SYNC_NOISE_V * self._rng.standard_normal(samples)
        if self._sync:
            frequency_hz, phasors = self._sync.at(self._exact_start(start_s, rate_hz, samples))
            volts += synthesize(frequency_hz / rate_hz, phasors[None], samples)
        return volts

    def _tone(self, generator: str, output: Output, response: Callable[[Floats], Floats]) -> _Tone:
        restart = (generator, output.started_at_s)
        if restart not in self._latencies_s:
            self._latencies_s[restart] = _LATENCY_S * self._rng.random()
        return _Tone(
            output,
            self._shared_pace if output.is_on_shared_reference else self._paces[generator],
            Fraction(output.started_at_s) + Fraction(self._latencies_s[restart]),
            lines_of(output, response),
        )

    def _flicker(self, time_s: Fraction) -> tuple[Floats, Complexes]:
        phase = 2 * np.pi * _turns(2 * self._mains_hz, time_s) * _FLICKER_HARMONICS
        amplitude_v = self.settings.flicker_v * _FLICKER_SHAPE
        return 2.0 * self._mains_hz * _FLICKER_HARMONICS, np.multiply(
            amplitude_v, np.exp(1j * phase), dtype=complex
        )

    def _exact_start(self, start_s: float, rate_hz: float, samples: int) -> Fraction:
        """Undo the rounding of epoch seconds, which would break the phase of a gapless stream."""
        last_start_s, last_start, last_end = self._last_capture
        if start_s == last_start_s:
            start = last_start
        else:
            is_next = abs(start_s - float(last_end)) < _SAME_MOMENT_S
            start = last_end if is_next else Fraction(start_s)
        self._last_capture = (start_s, start, start + samples / Fraction(rate_hz))
        return start


def _turns(frequency_hz: float, elapsed_s: Fraction) -> float:
    """Return the fraction of a cycle that a tone has reached."""
    cycles, per_s = frequency_hz.as_integer_ratio()
    whole = per_s * elapsed_s.denominator
    return cycles * elapsed_s.numerator % whole / whole
