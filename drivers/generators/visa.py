"""The order of work that keeps an LED safe, whatever the generator's dialect."""

import math
import re
from abc import abstractmethod
from contextlib import suppress
from typing import ClassVar

from drivers.clock import Clock
from drivers.errors import InstrumentError, SetupError
from drivers.generators.levels import Levels
from drivers.generators.role import Generator
from drivers.generators.settings import Drive, GeneratorSettings
from drivers.instrument import Identity
from drivers.visa_link import VisaLink

Value = float | str

_HIGH_Z_OHM = 1e30
"""High impedance reads back as 9.9E+37."""
_READ_BACK_DIGITS = 1e-6


class VisaGenerator(Generator):
    """An output is off while its settings change, and goes on only once all have read back."""

    MODEL: ClassVar[str]
    """Matches the model field of `*IDN?`. The group is the digit that is even on two channels."""
    OUTPUT: ClassVar[str]
    """Switches channel `{n}` when followed by ON or OFF."""
    IS_AM_WITHIN_AMPLITUDE: ClassVar[bool] = False
    """Whether the family's AM is known never to swing past the set amplitude."""

    def __init__(self, name: str, settings: GeneratorSettings, clock: Clock) -> None:
        super().__init__(name, settings, clock)
        self.link = VisaLink(f"generator {name}", settings.address, clock)
        self.channels: tuple[int, ...] = (1, 2)
        self._is_reset = False

    def connect(self) -> Identity:
        identity = self._open()
        self.make_safe()
        return identity

    def make_safe(self) -> None:
        with suppress(InstrumentError):
            return self._switch_off(*self.channels)
        self._open()
        return self._switch_off(*self.channels)

    def close(self) -> None:
        self.link.close()

    def require_drive(self, drive: Drive) -> None:
        self._levels(drive)

    def light(self, drive: Drive, frequency_hz: float) -> float:
        n, modulation = drive.channel, drive.modulation
        output = f"{self.link.label}, channel {n}"
        self._require_channel(n)
        levels = self._levels(drive)
        lowest_hz = modulation.deviation_hz if modulation and modulation.kind == "fm" else 0.0
        if not lowest_hz < frequency_hz < math.inf:
            raise SetupError(f"{output}: the tone must be above {lowest_hz:g} Hz")
        # Every family tunes in microhertz, though some read back only seven digits.
        frequency_hz = round(float(frequency_hz), 6)

        if not self._is_reset:
            # Coupling, sweeps, bursts and the like would outlast the settings made below.
            self.link.reset()
            self._switch_off(*self.channels)
            self._choose_reference(self.settings.reference == "external")
            self._is_reset = True
        self._switch_off(n)
        amplitude_vpp, offset_v = self._program(drive, frequency_hz, levels)
        if not levels.allow(amplitude_vpp, offset_v):
            raise SetupError(
                f"{output} rounded its levels to {amplitude_vpp:g} Vpp about {offset_v:g} V, past "
                "the LED's limits; lower amplitude_vpp a little"
            )
        self.link.write(f"{self.OUTPUT.format(n=n)} ON")
        if not self._is_on(n):
            raise InstrumentError(f"{output} did not switch on; check it for an overload")
        return frequency_hz

    def darken(self, channel: int) -> None:
        self._require_channel(channel)
        self._switch_off(channel)

    @abstractmethod
    def _choose_reference(self, is_external: bool) -> None:
        """Choose the 10 MHz clock, just after a reset."""

    @abstractmethod
    def _program(self, drive: Drive, frequency_hz: float, levels: Levels) -> tuple[float, float]:
        """Set a dark channel, read it all back, and return the amplitude and offset that it has."""

    @abstractmethod
    def _is_on(self, n: int) -> bool:
        """Ask whether an output is on."""

    def _levels(self, drive: Drive) -> Levels:
        output = f"{self.link.label}, channel {drive.channel}"
        return Levels.of(drive, output, is_am_within_amplitude=self.IS_AM_WITHIN_AMPLITUDE)

    def _require(self, setting: str, wanted: Value, reply: str) -> None:
        if not _agree(wanted, reply):
            raise InstrumentError(
                f"{self.link.label}: {setting} was set to {spell(wanted)} but reads "
                f"{reply[:40]!r}, so the output stays off; check that the model can do this"
            )

    def _open(self) -> Identity:
        self._is_reset = False
        identity = self.link.open(*self._off_commands(1, 2))
        model = re.match(self.MODEL, identity.text.split(",")[1].strip().upper())
        if not model:
            raise SetupError(
                f"{self.link.label} says it is {identity.text!r}, which the "
                f"{self.settings.driver} driver does not know; its outputs may still be on, "
                "so check them, and the address and driver in the rig file"
            )
        self.channels = (1,) if int(model[1]) % 2 else (1, 2)
        return identity

    def _off_commands(self, *channels: int) -> list[str]:
        return [f"{self.OUTPUT.format(n=n)} OFF" for n in channels]

    def _switch_off(self, *channels: int) -> None:
        self.link.write(*self._off_commands(*channels))
        if live := [str(n) for n in channels if self._is_on(n)]:
            raise InstrumentError(
                f"{self.link.label}: channel {' and '.join(live)} will not switch off"
            )

    def _require_channel(self, channel: int) -> None:
        if channel not in self.channels:
            raise SetupError(
                f"{self.link.label} has no channel {channel}; it has {len(self.channels)}"
            )


def spell(value: Value) -> str:
    if isinstance(value, str):
        return value
    return "INF" if value == math.inf else f"{value:.15g}"


def _agree(wanted: Value, reply: str) -> bool:
    reply = reply.strip('"').upper()
    if isinstance(wanted, str):
        return {"1": "ON", "0": "OFF"}.get(reply, reply).startswith(wanted)
    try:
        number = float(reply)
    except ValueError:
        return False
    if wanted == math.inf:
        return number > _HIGH_Z_OHM
    return math.isclose(number, wanted, rel_tol=_READ_BACK_DIGITS, abs_tol=1e-9)
