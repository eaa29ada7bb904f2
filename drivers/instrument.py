"""What every driver has, whatever its role."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from drivers.clock import Clock
from optics.settings import Table

SIMULATED_MARK = "VLPLAB-SIMULATED"
"""Every emulator puts this in the text by which it identifies itself."""


@dataclass(frozen=True)
class Identity:
    """What an instrument says it is: maker, model, serial number and firmware."""

    text: str

    @property
    def is_simulated(self) -> bool:
        return SIMULATED_MARK in self.text


class InstrumentSettings(Table):
    """An instrument's table in the rig file. A driver extends it with keys of its own."""

    driver: str
    address: str

    @property
    def has_placeholder(self) -> bool:
        """Say whether the address is still one that a preset came with."""
        return ".invalid:" in self.address or self.address.startswith(("your-", "/dev/your-"))


class Instrument(ABC):
    """A driver. Constructing one does no I/O."""

    Settings: ClassVar[type[InstrumentSettings]]

    def __init__(self, name: str, settings: InstrumentSettings, clock: Clock) -> None:
        self.name = name
        self.settings = settings
        self.clock = clock

    @abstractmethod
    def connect(self) -> Identity:
        """Open the link afresh, reach the safe state first, and identify the instrument.

        Calling it again is the way to recover from any `InstrumentError`.
        """

    @abstractmethod
    def make_safe(self) -> None:
        """Switch outputs off and stop motion, even if a call was interrupted half-way."""

    @abstractmethod
    def close(self) -> None:
        """Release the link. It is harmless when not connected."""
