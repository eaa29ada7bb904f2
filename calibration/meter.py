"""Read the LEDs through generators and a digitizer."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from calibration import ranges, spans
from calibration.demodulation import Demodulator, Levels, average
from calibration.reading import Reading
from calibration.reading_settings import ReadingSettings
from calibration.spectrum import Tone
from calibration.tones import Plan, nominal_timing, plan_tones
from drivers.clock import Clock
from drivers.daqs.role import Capture, Daq, DaqSettings, Timing
from drivers.errors import InstrumentError, SetupError
from drivers.generators.role import Generator
from drivers.generators.settings import Led
from optics.arrays import Bools, Floats
from optics.flags import ReadingFlag
from optics.settings import Vector3
from optics.space import Box

_log = logging.getLogger(__name__)

_ARMING_S = 0.3
_CAPTURES_PER_RANGED_CAPTURE = 1.15
_ZEROING_CAPTURES = 16
"""An offset's noise is in every later reading, so it is averaged well below a reading's."""
_ZEROING_PAUSE_S = 0.07
_STEADY_RAD = 0.3
_LEAST_SYNC_SNR = 30.0
_NO_PHASE = int(ReadingFlag.CLIPPED | ReadingFlag.UNDER_NOISE | ReadingFlag.INTERFERENCE)


@dataclass(frozen=True)
class Cost:
    seconds: float
    waveform_samples: int


def reading_cost(settings: ReadingSettings, daq: DaqSettings) -> Cost:
    """Estimate the rig time of one reading and the size of its kept waveform."""
    captures = settings.captures - 1 + _CAPTURES_PER_RANGED_CAPTURE
    channels = 1 if daq.sync_channel is None else 2
    return Cost(captures * (daq.capture_s + _ARMING_S), channels * nominal_timing(daq).samples)


class ToneMeter:
    """Gives each LED a tone and measures it. Constructing one does no I/O."""

    def __init__(
        self,
        leds: Sequence[Led],
        generators: Mapping[str, Generator],
        daq: Daq,
        settings: ReadingSettings,
        clock: Clock,
    ) -> None:
        self.leds, self.generators, self.daq = leds, generators, daq
        self.settings, self.clock = settings, clock
        self.needs_reference = False
        self._plan: Plan | None = None
        self._tones: tuple[Tone, ...] = ()
        self._demodulators: dict[tuple[Tone, ...], Demodulator] = {}
        self._scale: ranges.RangeScale | None = None

    def rehearse(self, workspace: Box) -> None:
        """Raise `SetupError` for all that the rig file alone shows will fail. It does no I/O."""
        self._require_drives()
        plan = plan_tones(self.leds, self.settings, nominal_timing(self.daq.settings))
        if self.settings.range_differences:
            ranges.middle_distances_m(self.leds, plan.frequencies_hz, workspace)

    def prepare(self) -> Plan:
        """Set up the digitizer and return the tones, lighting nothing.

        They are planned once, so a reconnect never changes them.
        """
        self._require_drives()
        timing = self.daq.configure()
        if self._plan is None:
            self._plan = plan_tones(self.leds, self.settings, timing)
            self._tones = self._plan.tones
        return self._plan

    def start(self) -> list[float]:
        is_first = self._plan is None
        plan = self.prepare()
        for line in plan.warnings() if is_first else ():
            _log.warning("Tone plan: %s", line)
        self._scale, self.needs_reference = None, plan.base_hz is not None
        self._tones = tuple(
            replace(tone, frequency_hz=self.generators[led.generator].light(led, tone.frequency_hz))
            for led, tone in zip(self.leds, plan.tones, strict=True)
        )
        if plan.base_hz and (sync := self.settings.sync):
            self.generators[sync.generator].light(sync, plan.base_hz)
        return [tone.frequency_hz for tone in self._tones]

    def read(self) -> Reading:
        captures = range(self.settings.captures)
        return self.merge([spans.capture_in_range(self.daq, self.measure) for _ in captures])

    def merge(self, taken: Sequence[tuple[Capture, Levels]]) -> Reading:
        """Make one reading of consecutive captures."""
        first, last = taken[0][0], taken[-1][0]
        ended_at_s = last.started_at_s + len(last.volts) / last.rate_hz
        levels = average([levels for _, levels in taken])
        range_diff_m = None
        if self.settings.range_differences:
            range_diff_m = np.full(len(self.leds), np.nan)
        if self._scale:
            phase_rad = ranges.mean_phase_rad([self._synced_phase_rad(*one) for one in taken])
            phase_rad[levels.flags & _NO_PHASE > 0] = np.nan
            range_diff_m = self._scale.range_diff_m(phase_rad)
        time_s = (first.started_at_s + ended_at_s) / 2
        return Reading(time_s, levels.rss, levels.sigma, levels.flags, range_diff_m, last)

    def measure(self, capture: Capture) -> Levels:
        """Demodulate one capture of this rig's tones."""
        demodulator = self._demodulator(self._tones, capture)
        return demodulator.demodulate(capture.volts, capture.span.step_v, capture.is_clipped)

    def zero_ranges(self, room_xyz_m: Vector3, workspace: Box) -> None:
        if not self.settings.range_differences:
            return
        phases_rad = []
        for index in range(_ZEROING_CAPTURES):
            capture, levels = spans.capture_in_range(self.daq, self.measure)
            if unusable := self._names(levels.flags & _NO_PHASE > 0):
                raise SetupError(
                    f"at the reference pose, the light of {unusable} is too dim, clipped or "
                    "disturbed to give a phase; choose a pose that sees every LED well"
                )
            phases_rad.append(self._synced_phase_rad(capture, levels))
            # Uneven pauses, so that a slipping phase cannot come round to the same value.
            self.clock.sleep(_ZEROING_PAUSE_S * index**0.5)
        mean_rad = ranges.mean_phase_rad(phases_rad)
        steadiness = np.cos(np.array(phases_rad) - mean_rad).mean(axis=0)
        if slipping := self._names(steadiness < np.cos(_STEADY_RAD)):
            raise SetupError(
                f"the phase of {slipping} slips against the sync tone; check that every "
                "generator is locked to the shared 10 MHz reference"
            )
        tones_hz = [tone.frequency_hz for tone in self._tones]
        self._scale = ranges.RangeScale.zeroed(self.leds, tones_hz, workspace, room_xyz_m, mean_rad)
        self.needs_reference = False

    def _require_drives(self) -> None:
        for led in self.leds:
            self.generators[led.generator].require_drive(led)
        if self.settings.range_differences and (sync := self.settings.sync):
            tables = {name: generator.settings for name, generator in self.generators.items()}
            ranges.require_wiring(self.leds, tables, self.daq.settings, self.settings)
            self.generators[sync.generator].require_drive(sync)

    def _names(self, is_named: Bools) -> str:
        return ", ".join(repr(self.leds[index].name) for index in np.flatnonzero(is_named).tolist())

    def _demodulator(self, tones: tuple[Tone, ...], capture: Capture) -> Demodulator:
        """Return the demodulator that knows these tones' clock errors, through reconnects too."""
        timing = Timing(capture.rate_hz, len(capture.volts))
        known = self._demodulators.get(tones)
        if known is None or known.timing != timing:
            known = self._demodulators[tones] = Demodulator(tones, timing, self.settings.mains_hz)
        return known

    def _synced_phase_rad(self, capture: Capture, levels: Levels) -> Floats:
        assert self._plan is not None and self._plan.base_hz and self.settings.sync
        base_hz = self._plan.base_hz
        if capture.sync_volts is None:
            raise SetupError("this digitizer records no sync channel, so it cannot measure ranges")
        tone = Tone("sync", base_hz, self.settings.sync.shape)
        sync = self._demodulator((tone,), capture).demodulate(capture.sync_volts)
        if sync.rss[0] < _LEAST_SYNC_SNR * sync.sigma[0]:
            raise InstrumentError(
                f"the {base_hz:g} Hz sync tone is missing from the digitizer's sync_channel; "
                "check the cable from the output named in [readings.sync]"
            )
        multiples = np.round([tone.frequency_hz / base_hz for tone in self._tones])
        return np.asarray(levels.phase_rad - multiples * sync.phase_rad[0])
