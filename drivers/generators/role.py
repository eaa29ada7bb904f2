"""What a function generator does for a rig."""

from abc import abstractmethod

from drivers.generators.settings import Drive, GeneratorSettings
from drivers.instrument import Instrument


class Generator(Instrument):
    Settings = GeneratorSettings
    settings: GeneratorSettings

    def require_drive(self, drive: Drive) -> None:
        """Raise `SetupError` for levels that `light` would refuse. It does no I/O."""

    @abstractmethod
    def light(self, drive: Drive, frequency_hz: float) -> float:
        """Set a channel, read every setting back, switch it on, and return its real frequency."""

    @abstractmethod
    def darken(self, channel: int) -> None:
        """Switch one output off and confirm it."""
