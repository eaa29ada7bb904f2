"""The port of an emulated serial instrument."""

from abc import ABC, abstractmethod
from typing import ClassVar

from drivers.sim.emulator import Session
from drivers.sim.stage import Stage

NOISE = b"\xff\x00\x55\xfe<Id\x80"
"""What a burst of interference looks like."""


class SerialDevice(ABC):
    """An instrument with one port. Of several clients, it answers the one that spoke last."""

    FAULTS: ClassVar[tuple[str, ...]]

    def __init__(self, name: str, stage: Stage) -> None:
        self.name, self.stage = name, stage
        self.sent = bytearray()
        """What has left the instrument and not yet been collected."""
        self.listener: Session | None = None

    def open(self) -> Session:
        self.catch_up()
        self.sent.clear()
        self.listener = connection = _Connection(self)
        self.opened()
        return connection

    def opened(self) -> None:  # noqa: B027
        """React to the port being opened."""

    @abstractmethod
    def receive(self, data: bytes) -> None:
        """Take bytes from the host."""

    @abstractmethod
    def catch_up(self) -> None:
        """Do whatever has fallen due."""

    def next_event_s(self) -> float | None:
        return None

    def say(self, *lines: str) -> None:
        self.sent += "".join(f"{line}\r\n" for line in lines).encode("ascii", "replace")

    def strikes(self, kind: str) -> bool:
        return self.stage.faults.strikes(self.name, kind)

    def hang_up(self) -> None:
        if self.listener:
            self.listener.is_dropped = True


class _Connection(Session):
    def __init__(self, device: SerialDevice) -> None:
        self._device = device

    def receive(self, data: bytes) -> None:
        self._device.listener = self
        self._device.catch_up()
        self._device.receive(data)

    def pending(self) -> bytes:
        device = self._device
        if device.listener not in (self, None):
            return b""
        device.listener = self
        device.catch_up()
        data = bytes(device.sent)
        device.sent.clear()
        return data

    def next_event_s(self) -> float | None:
        return self._device.next_event_s() if self._device.listener is self else None

    def close(self) -> None:
        if self._device.listener is self:
            self._device.listener = None
