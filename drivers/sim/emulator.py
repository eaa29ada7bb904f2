"""What an emulator offers the loopback server."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Protocol

from drivers.errors import SetupError


class Session(ABC):
    """One client's connection: a state machine that never blocks and never sleeps."""

    is_dropped = False
    """Set it to have the server hang up."""

    @abstractmethod
    def receive(self, data: bytes) -> None:
        """Take bytes from the client, in pieces of any size."""

    @abstractmethod
    def pending(self) -> bytes:
        """Hand over the bytes that are due by now. It is called often, so keep it cheap."""

    def next_event_s(self) -> float | None:
        """Return when a reply that is owed falls due. An unasked stream owes nothing."""
        return None

    def close(self) -> None:  # noqa: B027
        """Learn that the client has gone."""


class Emulator(Protocol):
    """An instrument, whose state outlives its connections as hardware's does."""

    def open(self) -> Session: ...


def choose[Entry](emulators: Mapping[str, Entry], name: str, driver: str) -> Entry:
    """Look up the emulator for an instrument's driver."""
    if driver not in emulators:
        raise SetupError(f"{name}: the {driver} driver has no emulator; use --simulate --direct")
    return emulators[driver]
