"""Serve emulators on loopback sockets."""

import selectors
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from drivers.sim.emulator import Emulator, Session

HOST = "127.0.0.1"


@dataclass
class _Client:
    connection: socket.socket
    session: Session
    unsent: bytearray = field(default_factory=bytearray)


class LoopbackServer:
    """Move bytes between clients and emulators.

    A virtual clock calls `pump` before it moves, so commands take effect when they were sent.
    A background thread pumps too, every `period_s`, for clients that block or live elsewhere.
    """

    def __init__(self, period_s: float = 0.002) -> None:
        self.lock = threading.RLock()
        """Held while emulators run; hold it to look at them from another thread."""
        self._period_s = period_s
        self._selector = selectors.DefaultSelector()
        self._clients: dict[socket.socket, _Client] = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="emulators", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        self.pump()
        for client in list(self._clients.values()):
            self._drop(client)
        for key in self._selector.get_map().values():
            socket.close(key.fileobj.detach())  # type: ignore[union-attr]
        self._selector.close()

    def serve(self, emulator: Emulator) -> int:
        """Listen for an emulator on a free port, and return the port."""
        listener = socket.create_server((HOST, 0))
        listener.setblocking(False)
        with self.lock:
            self._selector.register(listener, selectors.EVENT_READ, emulator)
        return listener.getsockname()[1]

    def pump(self) -> None:
        """Deliver everything that clients have sent, then every reply that is due."""
        with self.lock:
            while self._selector.get_map() and (ready := self._selector.select(0)):
                for key, _ in ready:
                    if isinstance(key.data, _Client):
                        self._read(key.data)
                    else:
                        self._accept(key.fileobj, key.data)  # type: ignore[arg-type]
            for client in list(self._clients.values()):
                self._write(client)

    def next_event_s(self) -> float | None:
        """Return when the first reply that any emulator owes falls due."""
        with self.lock:
            times = (client.session.next_event_s() for client in self._clients.values())
            return min((time_s for time_s in times if time_s is not None), default=None)

    def _run(self) -> None:
        while not self._stopping.wait(self._period_s):
            self.pump()

    def _accept(self, listener: socket.socket, emulator: Emulator) -> None:
        with suppress(BlockingIOError, ConnectionError):
            connection, _ = listener.accept()
            connection.setblocking(False)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._clients[connection] = client = _Client(connection, emulator.open())
            self._selector.register(connection, selectors.EVENT_READ, client)

    def _read(self, client: _Client) -> None:
        try:
            data = client.connection.recv(65536)
        except BlockingIOError:
            return
        except ConnectionError:
            data = b""
        if data:
            client.session.receive(data)
        else:
            self._drop(client)

    def _write(self, client: _Client) -> None:
        client.unsent += client.session.pending()
        # A client that has gone is dropped by `_read`, once all that it sent has been heard.
        with suppress(BlockingIOError, ConnectionError):
            if client.unsent:
                del client.unsent[: client.connection.send(client.unsent)]
        if client.session.is_dropped:
            self._drop(client)

    def _drop(self, client: _Client) -> None:
        self._selector.unregister(client.connection)
        del self._clients[client.connection]
        client.connection.close()
        client.session.close()
