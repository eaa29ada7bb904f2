"""Range differences from the phases of tones that are whole multiples of one base frequency.

A tone's phase, less that multiple of the wired sync tone's, depends only on the distance to its
LED and on a constant that changes whenever a generator restarts. The constant is measured at a
known pose. The sync tone's own noise is common to all LEDs, so it cancels in their differences.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from calibration.reading_settings import ReadingSettings
from drivers.daqs.role import DaqSettings
from drivers.errors import SetupError
from drivers.generators.settings import GeneratorSettings, Led
from optics.arrays import Floats
from optics.settings import Vector3
from optics.space import Box

SPEED_OF_LIGHT_M_S = 299_792_458.0

_AMBIGUITY_MARGIN = 1.2


def require_wiring(
    leds: Sequence[Led],
    generators: Mapping[str, GeneratorSettings],
    daq: DaqSettings,
    settings: ReadingSettings,
) -> None:
    """Raise `SetupError` unless the rig file describes a rig whose phases hold still."""
    sync = settings.sync
    assert sync is not None
    if daq.sync_channel in (None, daq.channel):
        raise SetupError("range differences need [daq] sync_channel: an input of its own")
    if sync.generator not in generators:
        raise SetupError(f"[readings.sync] names generator {sync.generator!r}, which is not listed")
    for led in leds:
        if (led.generator, led.channel) == (sync.generator, sync.channel):
            raise SetupError(f"[readings.sync] and LED {led.name!r} are on the same output")
    used = sorted({sync.generator, *(led.generator for led in leds)})
    free = [name for name in used if generators[name].reference != "external"]
    if free and len(used) > 1:
        raise SetupError(
            "range differences need all generators on one 10 MHz clock: connect it and set "
            f'reference = "external" for {", ".join(map(repr, free))}'
        )


def middle_distances_m(leds: Sequence[Led], tones_hz: Sequence[float], workspace: Box) -> Floats:
    """Return the middle of each LED's distances to a workspace.

    A phase gives a distance only up to whole wavelengths, so this raises `SetupError` unless the
    workspace holds just one such distance.
    """
    led_xyz_m = np.array([led.position for led in leds])
    to_corners_m = np.abs(led_xyz_m - np.array([workspace.min, workspace.max])[:, None])
    farthest_m = np.linalg.norm(to_corners_m.max(axis=0), axis=1)
    nearest_m = np.linalg.norm(led_xyz_m - led_xyz_m.clip(workspace.min, workspace.max), axis=1)
    for led, tone_hz, spread_m in zip(leds, tones_hz, farthest_m - nearest_m, strict=True):
        if spread_m * _AMBIGUITY_MARGIN * tone_hz > SPEED_OF_LIGHT_M_S:
            highest_hz = SPEED_OF_LIGHT_M_S / (spread_m * _AMBIGUITY_MARGIN)
            raise SetupError(
                f"the distance to LED {led.name!r} varies by {spread_m:.2f} m over the workspace, "
                f"which makes the phase of its {tone_hz / 1e6:g} MHz tone ambiguous; keep the tone "
                f"under {highest_hz / 1e6:.1f} MHz with [readings] band_hz"
            )
    return np.asarray((farthest_m + nearest_m) / 2)


@dataclass(frozen=True)
class RangeScale:
    """Turns phases into distances. Arrays are [LEDs]."""

    rad_per_m: Floats
    middle_m: Floats
    middle_rad: Floats
    """The phase that each tone would have at its middle distance."""

    @classmethod
    def zeroed(
        cls,
        leds: Sequence[Led],
        tones_hz: Sequence[float],
        workspace: Box,
        room_xyz_m: Vector3,
        phase_rad: Floats,
    ) -> RangeScale:
        """Make the scale from the phases at a known position."""
        rad_per_m = 2 * np.pi * np.array(tones_hz) / SPEED_OF_LIGHT_M_S
        middle_m = middle_distances_m(leds, tones_hz, workspace)
        here_m = np.linalg.norm(np.subtract([led.position for led in leds], room_xyz_m), axis=1)
        return cls(rad_per_m, middle_m, phase_rad - rad_per_m * (middle_m - here_m))

    def range_diff_m(self, phase_rad: Floats) -> Floats:
        lag_rad = np.angle(np.exp(1j * (self.middle_rad - phase_rad)))
        distance_m = self.middle_m + lag_rad / self.rad_per_m
        return np.asarray(distance_m - distance_m[0])


def mean_phase_rad(phases_rad: Sequence[Floats]) -> Floats:
    return np.angle(np.exp(1j * np.array(phases_rad)).sum(axis=0))
