"""Turn the volts wanted across an LED into the figures that a generator must be given."""

import math
from dataclasses import dataclass
from typing import Self

from drivers.errors import SetupError
from drivers.generators.settings import Drive

SOURCE_OHM = 50.0
OPEN_CIRCUIT_LIMIT_V = 10.0
_ROUNDING_V = 1e-9


def divider(load_ohm: float) -> float:
    """Return the share of the open-circuit volts that falls across a load, which may be inf."""
    return 1 / (1 + SOURCE_OHM / load_ohm)


@dataclass(frozen=True)
class Levels:
    """Figures as the generator shows them once its load setting is `load_ohm`.

    That setting switches nothing: it only says what load the figures assume. It is 50 for a
    50 ohm load and high-Z (inf) for any other, whose divider is then allowed for here.
    """

    load_ohm: float
    amplitude_vpp: float
    offset_v: float
    min_v: float
    max_v: float
    peak_gain: float
    """The most by which modulation may multiply the amplitude."""

    @classmethod
    def of(cls, drive: Drive, output: str, *, is_am_within_amplitude: bool) -> Self:
        """Raise `SetupError`, naming the output, if a limit would be passed."""
        real_ohm = math.inf if drive.load_ohm == "high-z" else drive.load_ohm
        load_ohm = SOURCE_OHM if real_ohm == SOURCE_OHM else math.inf
        scale = divider(load_ohm) / divider(real_ohm)
        peak_gain = 1.0
        if drive.modulation and drive.modulation.kind == "am" and not is_am_within_amplitude:
            peak_gain += drive.modulation.depth

        room_vpp = 2 * min(drive.max_v - drive.offset_v, drive.offset_v - drive.min_v) / peak_gain
        if not drive.amplitude_vpp <= room_vpp + 2 * _ROUNDING_V:
            cause = "AM peaks on this generator" if peak_gain > 1 else "the drive"
            raise SetupError(
                f"{output}: {cause} could pass the limits of {drive.min_v:g} to {drive.max_v:g} V; "
                f"lower amplitude_vpp to {_floor(max(room_vpp, 0.0), 3):g}"
            )
        reach_v = OPEN_CIRCUIT_LIMIT_V * divider(real_ohm)
        if abs(drive.offset_v) + drive.amplitude_vpp / 2 > reach_v + _ROUNDING_V:
            raise SetupError(
                f"{output}: the generator reaches only {reach_v:.3g} V across this load; "
                "lower amplitude_vpp or offset_v"
            )

        # Generators keep four digits. Rounding here, inwards, leaves them nothing to round up.
        min_v, max_v = (scale * min(max(v, -reach_v), reach_v) for v in (drive.min_v, drive.max_v))
        offset_v = round(drive.offset_v * scale, 3)
        room_vpp = 2 * min(max_v - offset_v, offset_v - min_v) / peak_gain
        amplitude_vpp = min(drive.amplitude_vpp * scale, room_vpp)
        amplitude_vpp = _floor(amplitude_vpp, 4 - (amplitude_vpp >= 1) - (amplitude_vpp >= 10))
        return cls(load_ohm, amplitude_vpp, offset_v, min_v, max_v, peak_gain)

    @property
    def window_v(self) -> float:
        """The furthest from zero that the generator goes."""
        return OPEN_CIRCUIT_LIMIT_V * divider(self.load_ohm)

    @property
    def backstop_v(self) -> tuple[float, float]:
        """The limits to the millivolt, for a generator that can enforce them itself."""
        return _floor(self.min_v, 3), 0.0 - _floor(-self.max_v, 3)

    def allow(self, amplitude_vpp: float, offset_v: float) -> bool:
        """Say whether figures that were read back keep the LED within its limits."""
        swing_v = self.peak_gain * amplitude_vpp / 2 - _ROUNDING_V
        return self.min_v <= offset_v - swing_v and offset_v + swing_v <= self.max_v


def _floor(volts: float, places: int) -> float:
    return math.floor((volts + _ROUNDING_V / 10) * 10**places) / 10**places
