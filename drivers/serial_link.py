"""A serial port, or a socket that stands in for one, whose waits go through the clock."""

import socket
from collections.abc import Callable
from contextlib import suppress

import serial
from pydantic import PositiveInt

from drivers.clock import Clock
from drivers.errors import LinkError, SetupError
from drivers.instrument import InstrumentSettings

_CHUNK_BYTES = 65536
_WRITE_TIMEOUT_S = 2.0
_LONGEST_LINE_BYTES = 4096


class SerialSettings(InstrumentSettings):
    baud: PositiveInt = 115200
    dtr: bool = True
    """The level of the DTR line. Some boards wire it to reset and need it off."""


class SerialLink:
    """Bytes to and from a pyserial port name or URL. Every failure is a `LinkError`."""

    def __init__(self, name: str, settings: SerialSettings, clock: Clock) -> None:
        self._name, self._settings, self._clock = name, settings, clock
        self._port: serial.SerialBase | None = None
        self._received = bytearray()
        self._was_heard = self._is_heard = False
        """Whether any bytes have come since the port was opened, and since the last request."""

    @property
    def is_open(self) -> bool:
        return self._port is not None

    def open(self) -> None:
        """Open the port afresh."""
        self.close()
        address = self._settings.address
        try:
            port = serial.serial_for_url(
                address,
                baudrate=self._settings.baud,
                timeout=0,
                write_timeout=_WRITE_TIMEOUT_S,
                do_not_open=True,
            )
            port.dtr = self._settings.dtr
            port.open()
        except (ValueError, NotImplementedError) as error:
            raise SetupError(f"{self._name}: cannot use {address}: {error}") from error
        except OSError as error:
            raise LinkError(
                f"{self._name}: cannot open {address} ({error.strerror or error}); "
                "check the cable, the address, and that no other program has the port"
            ) from error
        self._port, self._was_heard, self._is_heard = port, False, False
        if connection := _socket_of(port):
            # Otherwise the second of two short writes waits 40 ms for an acknowledgement.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def close(self) -> None:
        port, self._port = self._port, None
        self._received.clear()
        if port is None:
            return
        with suppress(OSError):
            if connection := _socket_of(port):
                # pyserial's own close would sleep for 0.3 s, past the clock.
                port.is_open = False
                connection.close()
            port.close()

    def write(self, data: bytes) -> None:
        self._is_heard = False
        try:
            self._opened().write(data)
        except OSError as error:
            raise self._dropped(error) from error

    def take(self) -> bytes:
        """Return all that has arrived, without waiting."""
        self._fill()
        data = bytes(self._received)
        self._received.clear()
        return data

    def discard(self) -> None:
        """Drop all that has arrived."""
        self.take()
        self._is_heard = False

    def read(self, count: int, timeout_s: float) -> bytes:
        """Return so many bytes, or fewer once the time is up."""
        if len(self._received) < count:
            self._clock.wait_until(lambda: len(self._fill()) >= count, timeout_s)
        data = bytes(self._received[:count])
        del self._received[:count]
        return data

    def read_line(self) -> str | None:
        """Return the next complete line, stripped, without waiting."""
        if b"\n" not in self._received:
            self._fill()
        end = self._received.find(b"\n")
        if end < 0:
            del self._received[:-_LONGEST_LINE_BYTES]
            return None
        line = self._received[:end].decode("ascii", "replace").strip()
        del self._received[: end + 1]
        return line

    def hear_until(self, hear: Callable[[str], object], timeout_s: float) -> bool:
        """Pass each line to `hear` until it returns true, and say whether it did in time."""

        def is_heard() -> bool:
            return any(hear(line) for line in iter(self.read_line, None))

        return self._clock.wait_until(is_heard, timeout_s)

    def unanswered(self, what: str) -> LinkError:
        """Describe a timeout, telling a silent line from one that carries something else."""
        if self._is_heard:
            hint = f"bytes do arrive, so check the driver and baud = {self._settings.baud}"
        elif self._was_heard:
            hint = "it has fallen silent; check its power and cable"
        else:
            hint = (
                "no bytes arrive; check power and wiring, and try "
                f"dtr = {str(not self._settings.dtr).lower()} in case DTR holds the board in reset"
            )
        return LinkError(f"{self._name}: no {what} from {self._settings.address}: {hint}")

    def _fill(self) -> bytearray:
        try:
            while data := self._opened().read(_CHUNK_BYTES):
                self._received += data
                self._was_heard = self._is_heard = True
        except OSError as error:
            raise self._dropped(error) from error
        return self._received

    def _opened(self) -> serial.SerialBase:
        if self._port is None:
            raise LinkError(f"{self._name} is not connected")
        return self._port

    def _dropped(self, error: OSError) -> LinkError:
        return LinkError(f"{self._name}: the link to {self._settings.address} dropped ({error})")


def _socket_of(port: serial.SerialBase) -> socket.socket | None:
    return port._socket if port.port.lower().startswith("socket://") else None
