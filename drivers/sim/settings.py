"""The rig file's `[simulation]` table: the hidden truth. docs/rig-file.md explains each key."""

from collections.abc import Collection
from pathlib import Path

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from optics.channel import Surfaces
from optics.settings import Table, Vector3
from optics.space import Box

MAX_OBSTACLES = 50


class LedTruth(Table):
    """What is so of one LED, in place of what the seed would draw."""

    gain: NonNegativeFloat | None = None
    tilt_deg: Vector3 | None = None
    offset_m: Vector3 | None = None
    """The true position less the surveyed one."""
    order: NonNegativeFloat | None = None
    photometry: Path | None = None
    delay_s: NonNegativeFloat | None = None
    drift_per_hour: float | None = Field(None, ge=-10, le=10)
    transmission: NonNegativeFloat = 1.0
    """What dust and age have left of its light; 0 is dead."""
    is_blocked: bool = False


class Change(LedTruth):
    """Something that befalls an LED while the rig runs."""

    after_s: NonNegativeFloat
    led: str


class Sway(Table):
    """How a moving receiver is held: Laplace-distributed angles, with yaw from the heading."""

    mean_deg: Vector3 = (0.0, 0.0, 0.0)
    sigma_deg: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] = (0.0, 0.0, 0.0)


class Quirks(Table):
    """Hidden properties of the emulated instruments. Each has its emulator's default if unset."""

    gantry_restarts_on_open: bool | None = None


class SimulationSettings(Table):
    seed: NonNegativeInt = 0

    floor_gain: PositiveFloat = 0.027
    """Volts at the digitizer per volt of drive, on the floor beneath a typical LED."""
    gain_spread: float = Field(0.05, ge=0, le=1)
    tilt_spread_deg: NonNegativeFloat = 1.0
    survey_error_m: NonNegativeFloat = 0.0
    order: NonNegativeFloat = 1.0
    unevenness: float = Field(0.03, ge=0, le=1)
    cutoff_deg: float = Field(90.0, gt=0, le=90)
    photometry: Path | None = None
    droop: float = Field(0.02, ge=0, le=0.5)
    """The light that an LED loses to nonlinearity at its `max_v`."""
    delay_spread_s: NonNegativeFloat = 20e-9
    warm_up: float = Field(0.0, gt=-1)
    """How much brighter a cold LED is."""
    warm_up_s: PositiveFloat = 120.0
    drift_per_hour: float = Field(0.0, ge=-10, le=10)

    surfaces: Surfaces = Surfaces()
    obstacles: tuple[Box, ...] = Field((), max_length=MAX_OBSTACLES)
    ambient_v: NonNegativeFloat = 0.005
    flicker_v: NonNegativeFloat = 0.001

    field_of_view_deg: float = Field(85.0, gt=0, le=90)
    noise_v_rthz: NonNegativeFloat = 6.5e-6
    transimpedance_ohm: NonNegativeFloat = 1e6
    compression_per_v: float = Field(0.001, ge=0, le=0.1)
    crosstalk: NonNegativeFloat = 0.0
    """Volts that the photodiode's cable picks up per volt on an LED's."""
    clock_spread_ppm: float = Field(10.0, ge=0, le=10_000)
    range_noise_m: NonNegativeFloat = 0.01
    imu_noise_deg: NonNegativeFloat = 0.02
    sway: Sway = Sway()

    leds: dict[str, LedTruth] = Field(default_factory=dict)
    changes: tuple[Change, ...] = ()
    swapped_cables: tuple[tuple[str, str], ...] = ()
    instruments: Quirks = Quirks()
    served_speed: PositiveFloat = 1.0
    """Written by `vlplab simulate`, so that clients keep pace with its clock."""

    def require_known_leds(self, names: Collection[str]) -> None:
        """Raise `ValueError` if these settings name an LED that the rig lacks."""
        swapped = (name for pair in self.swapped_cables for name in pair)
        for name in (*self.leds, *(change.led for change in self.changes), *swapped):
            if name not in names:
                raise ValueError(f"[simulation] names the LED {name!r}, which is not in [[leds]]")
