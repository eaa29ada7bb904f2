import select
import socket

from drivers.sim.clock import VirtualClock
from drivers.sim.emulator import Session
from drivers.sim.server import HOST, LoopbackServer


class SlowEcho(Session):
    def __init__(self, clock):
        self.clock, self.heard, self.due_s = clock, b"", None

    def open(self):
        return self

    def receive(self, data):
        self.heard, self.due_s = data, self.clock.now() + 3600

    def pending(self):
        if self.due_s is None or self.clock.now() < self.due_s:
            return b""
        self.due_s = None
        return self.heard

    def next_event_s(self):
        return self.due_s


def test_virtual_time_jumps_to_a_reply_or_to_the_deadline():
    with LoopbackServer() as server:
        clock = VirtualClock(server, start_s=0.0)
        with socket.create_connection((HOST, server.serve(SlowEcho(clock)))) as client:

            def has_reply():
                return select.select([client], [], [], 0)[0]

            client.sendall(b"hello")
            assert not clock.wait_until(has_reply, 600)
            assert clock.now() == 600
            assert clock.wait_until(has_reply, 7200)
            assert (clock.now(), client.recv(9)) == (3600, b"hello")
