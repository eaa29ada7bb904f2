"""One simulated LED: where it really is, how it shines, and how warm it has become."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from drivers.generators.settings import Led
from drivers.sim.settings import LedTruth, SimulationSettings
from drivers.sim.stage import Output
from optics.arrays import Floats
from optics.channel import Luminaire
from optics.patterns import Beam, Pattern
from optics.photometry import read_photometry
from optics.pose import vector3

_SOURCE_OHM = 50.0
_SECONDS_PER_HOUR = 3600.0


def divider(led: Led) -> float:
    """Return the share of a generator's open-circuit volts that falls across an LED."""
    return 1.0 if led.load_ohm == "high-z" else led.load_ohm / (led.load_ohm + _SOURCE_OHM)


@dataclass
class Lamp:
    """The hidden truth about an LED of the rig file. Times are since the world began."""

    led: Led
    number: int
    settings: SimulationSettings
    truth: LedTruth = field(init=False)
    is_lit: bool = False
    extremes_v: tuple[float, float] = (0.0, 0.0)
    _switched_at_s: float = 0.0
    _coldness_then: float = 1.0

    def __post_init__(self) -> None:
        settings, rng = self.settings, self._rng(0)
        self.truth = LedTruth(
            gain=math.exp(settings.gain_spread * rng.standard_normal()),
            tilt_deg=vector3([*settings.tilt_spread_deg * rng.standard_normal(2), 0.0]),
            offset_m=vector3(settings.survey_error_m * rng.standard_normal(3)),
            order=settings.order,
            photometry=settings.photometry,
            delay_s=settings.delay_spread_s * rng.random(),
            drift_per_hour=settings.drift_per_hour,
        )
        self.amend(settings.leds.get(self.led.name, LedTruth()))

    def amend(self, truth: LedTruth) -> None:
        """Take on the keys that were given."""
        given = truth.model_fields_set & LedTruth.model_fields.keys()
        self.truth = self.truth.model_copy(update={key: getattr(truth, key) for key in given})

    def luminaire(self, typical_intensity: float) -> Luminaire:
        truth = self.truth
        return Luminaire(
            room_xyz_m=vector3(np.add(self.led.position, truth.offset_m or 0.0)),
            intensity=typical_intensity * (truth.gain or 0.0) * truth.transmission,
            tilt_deg=truth.tilt_deg or (0.0, 0.0, 0.0),
            pattern=self._pattern(),
            is_blocked=truth.is_blocked,
        )

    def light(self, open_circuit_v: ArrayLike) -> Floats:
        """Return the light that a voltage makes, in the volts that an ideal LED would need."""
        volts = np.maximum(np.multiply(open_circuit_v, divider(self.led)), 0.0)
        return volts / (1 + self.settings.droop * volts / max(self.led.max_v, 1e-9))

    def drive(self, output: Output | None, time_s: float) -> None:
        self._coldness_then = float(self._coldness(time_s))
        self._switched_at_s = time_s
        self.is_lit = output is not None
        if output:
            modulation = output.modulation
            swing_v = 0.0 if output.shape == "dc" else output.amplitude_vpp / 2
            swing_v *= 1 + modulation.depth if modulation and modulation.kind == "am" else 1
            self.extremes_v = (
                min(self.extremes_v[0], (output.offset_v - swing_v) * divider(self.led)),
                max(self.extremes_v[1], (output.offset_v + swing_v) * divider(self.led)),
            )

    def brightness(self, time_s: Floats) -> Floats:
        """Return the light over that of the LED when warm and before any drift."""
        drift = np.exp((self.truth.drift_per_hour or 0.0) / _SECONDS_PER_HOUR * time_s)
        return drift * (1 + self.settings.warm_up * self._coldness(time_s))

    def _coldness(self, time_s: float | Floats) -> Floats:
        since_s = np.maximum(time_s - self._switched_at_s, 0.0)
        goal = 0.0 if self.is_lit else 1.0
        return goal + (self._coldness_then - goal) * np.exp(-since_s / self.settings.warm_up_s)

    def _pattern(self) -> Pattern:
        if self.truth.photometry:
            return read_photometry(self.truth.photometry)
        settings, order = self.settings, self.truth.order or 0.0
        return Beam.uneven(self._rng(1), settings.unevenness, order, settings.cutoff_deg)

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, self.number, purpose])
