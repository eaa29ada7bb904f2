"""Lines and IEEE 488.2 blocks to and from a VISA instrument, with every wait on the clock."""

import math
import re
import select
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from drivers.clock import Clock
from drivers.errors import InstrumentError, LinkError, SetupError
from drivers.instrument import Identity

_TIMEOUT_S = 5.0
_RESET_S = 20.0
_CHUNK_BYTES = 1 << 16
_LONGEST_LINE = 1 << 20
_MOST_STALE_LINES = 2000
"""The rest of an abandoned block holds a line feed every few hundred bytes."""
_DONE = re.compile(r"\+?1")
_IDENTITY = re.compile(r"[A-Za-z*][ -~]*(,[ -~]*){3}")


class VisaLink:
    """A link that is either in step with its instrument or refuses to be used.

    After a timeout or an interrupt, a late reply would pass for the answer to the next query,
    so every call raises `LinkError` until `open` has been called again.
    """

    def __init__(self, name: str, address: str, clock: Clock) -> None:
        self.label = f"{name} at {address}"
        self._address = address
        self._clock = clock
        self._resource: Any = None
        self._socket: socket.socket | None = None
        self._unread = bytearray()
        self._is_in_step = False

    def open(self, *first: str) -> Identity:
        """Connect afresh, send `first` before anything else, and identify the instrument."""
        self.close()
        self._connect()
        self._is_in_step = True
        self.write(*first)
        with self._exchange("*IDN?"):
            text = self._ask_past_stale("*IDN?", _IDENTITY)
            self._ask_past_stale("*OPC?", _DONE)
        return Identity(text)

    def close(self) -> None:
        resource, self._resource, self._socket = self._resource, None, None
        self._is_in_step = False
        self._unread.clear()
        if resource is not None:
            with suppress(Exception):
                resource.close()

    def write(self, *commands: str) -> None:
        for command in commands:
            with self._exchange(command):
                self._send(command)

    def query(self, command: str, timeout_s: float = _TIMEOUT_S) -> str:
        with self._exchange(command):
            self._send(command)
            return self._line(timeout_s)

    def query_number(self, command: str) -> float:
        reply = self.query(command)
        with suppress(ValueError):
            if math.isfinite(number := float(reply)):
                return number
        raise self.nonsense(command, reply)

    def query_block(self, command: str) -> bytes:
        """Read a block by its stated length, since its data may hold line feeds."""
        with self._exchange(command):
            self._send(command)
            while (mark := self._take(1)) in b"\r\n":
                pass
            digits = self._take(1)
            if mark + digits == b"#0":
                raise ValueError("it sent a block of unstated length (#0)")
            if mark != b"#" or not digits.isdigit():
                raise ValueError(f"it sent {mark + digits!r} where a block should start")
            return self._take(int(self._take(int(digits))))

    def reset(self) -> None:
        """Return the instrument to its factory settings, whatever its last user left."""
        self.write("*RST", "*CLS")
        self.await_done(_RESET_S)

    def await_done(self, timeout_s: float = _TIMEOUT_S) -> None:
        """Wait until every command sent so far has been carried out."""
        if not _DONE.fullmatch(reply := self.query("*OPC?", timeout_s)):
            raise self.nonsense("*OPC?", reply)

    def require_no_error(self, doing: str) -> None:
        """Raise the oldest entry of the SCPI error queue, and empty the queue."""
        reply = self.query("SYST:ERR?")
        if not re.match(r"\+?0\b", reply):
            self.write("*CLS")
            raise InstrumentError(f"{self.label} reported {reply} while {doing}")

    def nonsense(self, command: str, reply: str) -> InstrumentError:
        return InstrumentError(f"{self.label} answered {command} with {reply[:80]!r}")

    def _connect(self) -> None:
        import pyvisa

        try:
            is_socket = pyvisa.rname.parse_resource_name(self._address).resource_class == "SOCKET"
        except pyvisa.rname.InvalidResourceName:
            raise SetupError(
                f"{self.label}: that is not a VISA address; "
                "write one such as TCPIP::192.168.1.20::INSTR"
            ) from None
        timeout_ms = round(1000 * self._clock.blocking_s(_TIMEOUT_S))
        try:
            # Other links use the maker's VISA library if there is one, as USB on Windows needs.
            manager = pyvisa.ResourceManager("@py" if is_socket else "")
            self._resource = manager.open_resource(self._address, open_timeout=timeout_ms)
            if is_socket:
                session = self._resource.visalib.sessions[self._resource.session]
                session.max_recv_size = _CHUNK_BYTES
                self._socket = session.interface
                # A write followed by a query would stall for 40 ms, and pyvisa-py raises when
                # asked for this option through its VISA attribute.
                session.interface.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            else:
                self._resource.timeout = timeout_ms
                # Such a link keeps an unread reply across connections. Not all can be cleared.
                with suppress(pyvisa.VisaIOError, NotImplementedError):
                    self._resource.clear()
        except Exception as error:  # pyvisa-py raises bare `Exception`s
            self.close()
            raise LinkError(
                f"cannot reach {self.label} ({error}); check its power, cable and address"
            ) from error

    @contextmanager
    def _exchange(self, command: str) -> Iterator[None]:
        if not self._is_in_step:
            raise LinkError(f"{self.label} is not connected, or its last exchange was cut short")
        self._is_in_step = False
        try:
            yield
        except Exception as error:
            raise LinkError(
                f"{self.label} failed at {command}: {error}; check its power, cable and address"
            ) from error
        self._is_in_step = True

    def _ask_past_stale(self, command: str, answer: re.Pattern[str]) -> str:
        self._send(command)
        for _ in range(_MOST_STALE_LINES):
            if answer.fullmatch(line := self._line(_TIMEOUT_S)):
                return line
        raise ValueError("it keeps sending other things")

    def _send(self, command: str) -> None:
        self._resource.write_raw(command.encode("ascii") + b"\n")

    def _line(self, timeout_s: float) -> str:
        """Return the next line with text in it. The line feed that ends a block has none."""
        while True:
            while (end := self._unread.find(b"\n")) < 0:
                if len(self._unread) > _LONGEST_LINE:
                    raise ValueError("its reply has no end")
                self._receive(timeout_s)
            if line := self._take(end + 1).decode("ascii", "replace").strip():
                return line

    def _take(self, count: int) -> bytes:
        while len(self._unread) < count:
            self._receive(_TIMEOUT_S)
        taken = bytes(self._unread[:count])
        del self._unread[:count]
        return taken

    def _receive(self, timeout_s: float) -> None:
        resource, connection = self._resource, self._socket
        if connection is None:
            resource.timeout = 1000 * self._clock.blocking_s(timeout_s)
            if not (message := resource.read_raw()):
                raise ValueError("it sent an empty message")
            self._unread += message
            return
        if not self._clock.wait_until(lambda: select.select([connection], [], [], 0)[0], timeout_s):
            raise TimeoutError(f"no answer in {timeout_s:g} s")
        # Asking pyvisa for no more than has arrived keeps it from waiting behind the clock's back.
        if not (count := len(connection.recv(_CHUNK_BYTES, socket.MSG_PEEK))):
            raise ConnectionError("it hung up")
        self._unread += resource.read_bytes(count, chunk_size=count)
