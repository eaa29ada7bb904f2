"""JSON messages to and from rosbridge, on a WebSocket whose waits go through the clock."""

import json
import select
import socket
from collections.abc import Callable
from typing import Any

from websockets.client import ClientProtocol
from websockets.exceptions import WebSocketException
from websockets.frames import Frame, Opcode
from websockets.protocol import State
from websockets.uri import parse_uri

from drivers.clock import Clock
from drivers.errors import LinkError, SetupError

REPLY_S = 5.0
Message = dict[str, Any]


class Rosbridge:
    """Every failure of the link is a `LinkError`."""

    def __init__(self, name: str, address: str, clock: Clock) -> None:
        self._name, self._address, self._clock = name, address, clock
        self._socket: socket.socket | None = None
        self._fragments = b""
        self.server = ""
        """What the bridge calls itself."""

    def open(self) -> None:
        """Connect afresh."""
        self.close()
        try:
            uri = parse_uri(self._address)
        except WebSocketException, ValueError:
            uri = None
        if uri is None or uri.secure:
            raise SetupError(
                f"{self._name}: cannot use {self._address}; write it as ws://HOST:9090"
            )
        try:
            self._socket = socket.create_connection((uri.host, uri.port), REPLY_S)
        except OSError as error:
            raise self._lost(error) from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._protocol, self._fragments = ClientProtocol(uri), b""
        self._protocol.send_request(self._protocol.connect())

        def is_open() -> bool:
            self.take()
            return self._protocol.state is State.OPEN

        self._flush()
        if not self._clock.wait_until(is_open, REPLY_S):
            raise self._lost("no WebSocket handshake")

    def close(self) -> None:
        connection, self._socket = self._socket, None
        if connection:
            connection.close()

    def send(self, op: str, **fields: object) -> None:
        self._opened()
        try:
            self._protocol.send_text(json.dumps({"op": op, **fields}).encode())
        except WebSocketException as error:
            raise self._lost(error) from error
        self._flush()

    def take(self) -> list[Message]:
        """Return the messages that have arrived, without waiting."""
        connection, messages = self._opened(), []
        try:
            while select.select([connection], [], [], 0)[0]:
                if not (data := connection.recv(65536)):
                    raise self._lost("it hung up")
                self._protocol.receive_data(data)
            if error := self._protocol.handshake_exc or self._protocol.parser_exc:
                raise self._lost(error)
            for event in self._protocol.events_received():
                if not isinstance(event, Frame):
                    self.server = ", ".join(event.headers.get_all("Server"))
                elif event.opcode in (Opcode.TEXT, Opcode.CONT):
                    self._fragments += event.data
                    if event.fin:
                        text, self._fragments = self._fragments, b""
                        messages.append(json.loads(text))
        except (OSError, ValueError) as error:
            raise self._lost(error) from error
        self._flush()
        return messages

    def hear_until(
        self, hear: Callable[[Message], object], timeout_s: float, poll_s: float | None = None
    ) -> bool:
        """Pass every message to `hear`, and say whether it returned true for one in time."""

        def is_heard() -> bool:
            return any([hear(message) for message in self.take()])  # noqa: C419

        return self._clock.wait_until(is_heard, timeout_s, poll_s)

    def _flush(self) -> None:
        try:
            for data in self._protocol.data_to_send():
                self._opened().sendall(data)
        except OSError as error:
            raise self._lost(error) from error

    def _opened(self) -> socket.socket:
        if self._socket is None:
            raise LinkError(f"{self._name} is not connected")
        return self._socket

    def _lost(self, why: object) -> LinkError:
        return LinkError(
            f"{self._name}: no link to rosbridge at {self._address} ({why}); "
            "check the network, and that rosbridge_websocket is running"
        )
