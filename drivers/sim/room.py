"""The simulated room: what a perfect instrument would read in it, and with what noise."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from drivers.generators.settings import Led
from drivers.sim.lamp import Lamp, divider
from drivers.sim.settings import LedTruth, SimulationSettings
from drivers.sim.spectrum import lines_of
from drivers.sim.stage import Output
from optics.arrays import Floats
from optics.channel import Channel
from optics.space import Box

_ELECTRON_C = 1.602176634e-19


class Room:
    """The LEDs as they really are. Columns follow the rig file's LEDs: a cable and its tone each.

    Times are seconds since the epoch; None stands for warm LEDs before any drift.
    """

    def __init__(
        self, box: Box, leds: Sequence[Led], settings: SimulationSettings, began_at_s: float = 0.0
    ) -> None:
        self.box = box
        self.leds = leds
        self.settings = settings
        self.began_at_s = began_at_s
        self.lamps = [Lamp(led, number, settings) for number, led in enumerate(leds)]
        """The lamp at the end of each cable."""
        self._outputs = [intended_output(led) for led in leds]
        self._changes = sorted(settings.changes, key=lambda change: change.after_s)
        self._rebuild()
        for first, second in settings.swapped_cables:
            self.swap(first, second)
        self.catch_up(began_at_s)

    def change(self, led: str, **truth: Any) -> None:
        """Dim, block, knock or move an LED from now on, by the keys of `[simulation.leds.NAME]`."""
        self.lamps[self._cable_of(led)].amend(LedTruth(**truth))
        self._rebuild()

    def swap(self, first: str, second: str) -> None:
        """Exchange two LEDs' cables."""
        a, b = self._cable_of(first), self._cable_of(second)
        self.lamps[a], self.lamps[b] = self.lamps[b], self.lamps[a]
        self._rebuild()

    def catch_up(self, time_s: float) -> None:
        """Make the rig file's timed changes that have fallen due."""
        while self._changes and self._changes[0].after_s <= time_s - self.began_at_s:
            change = self._changes.pop(0)
            self.lamps[self._cable_of(change.led)].amend(change)
            self._rebuild()

    def transfer(
        self, room_xyz_m: ArrayLike, attitude_deg: ArrayLike, time_s: ArrayLike | None
    ) -> Floats:
        """Return the volts [..., LEDs] at the digitizer per unit of `Lamp.light`."""
        transfer = self.channel.irradiance(room_xyz_m, attitude_deg)
        if time_s is not None:
            age_s = np.subtract(time_s, self.began_at_s)
            transfer = transfer * np.stack([lamp.brightness(age_s) for lamp in self.lamps], -1)
        return transfer + self.settings.crosstalk

    def rss(
        self,
        room_xyz_m: ArrayLike,
        attitude_deg: ArrayLike = (0.0, 0.0, 0.0),
        time_s: ArrayLike | None = None,
    ) -> Floats:
        """Return the noise-free RSS [..., LEDs], with every LED driven as the rig file says."""
        transfer = self.transfer(room_xyz_m, attitude_deg, time_s)
        mean_v = self.settings.ambient_v + transfer @ self._means
        transfer *= self._fundamentals
        transfer /= np.square(1 + self.settings.compression_per_v * mean_v)[..., None]
        return transfer

    def mean_v(self, rss: Floats) -> Floats:
        """Return the photodiode's steady level [...] that goes with an RSS [..., LEDs]."""
        return self.settings.ambient_v + rss @ (self._means / np.maximum(self._fundamentals, 1e-12))

    def noise_v2_hz(self, mean_v: ArrayLike) -> Floats:
        """Return the one-sided density of thermal and shot noise at a steady level."""
        shot = 2 * _ELECTRON_C * self.settings.transimpedance_ohm * np.maximum(mean_v, 0.0)
        return self.settings.noise_v_rthz**2 + shot

    def _cable_of(self, led: str) -> int:
        return [lamp.led.name for lamp in self.lamps].index(led)

    def _rebuild(self) -> None:
        settings = self.settings
        height_m = np.mean([led.position[2] for led in self.leds]) - self.box.min[2]
        intensity = settings.floor_gain * float(height_m or 1.0) ** 2
        self.channel = Channel(
            [lamp.luminaire(intensity) for lamp in self.lamps],
            self.box,
            settings.surfaces,
            settings.obstacles,
            settings.field_of_view_deg,
        )
        lines = [
            lines_of(output, lamp.light)
            for output, lamp in zip(self._outputs, self.lamps, strict=True)
        ]
        self._means = np.array([line.mean for line in lines])
        self._fundamentals = np.array([line.fundamental for line in lines])


def intended_output(led: Led) -> Output:
    """Return what a generator puts out once it has been set as the rig file says."""
    gain = 1 / divider(led)
    is_am = led.modulation and led.modulation.kind == "am"
    return Output(
        shape=led.shape,
        frequency_hz=led.frequency_hz or 0.0,
        amplitude_vpp=led.amplitude_vpp * gain * (0.5 if is_am else 1.0),
        offset_v=led.offset_v * gain,
        modulation=led.modulation,
    )
