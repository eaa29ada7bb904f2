import socket
import struct
import threading

import pytest

from drivers.daqs import DAQS
from drivers.errors import InstrumentError, LinkError, SetupError
from drivers.sim.clock import VirtualClock
from drivers.sim.scpi import socket_address
from drivers.sim.server import HOST
from drivers.visa_link import VisaLink

IDENTITY = "RIGOL TECHNOLOGIES,DS1054Z,DS1ZA000000001,00.04.03"
SCOPE = {"driver": "rigol-ds1000z"}


def test_replies_left_from_before_are_passed_over(visa_transcript):
    stale = b"1\n\x8a\x00,\xfe\n0,2,12000,1,1e-05\n" + IDENTITY.encode() + b"\n"
    script = [("*IDN?", stale + IDENTITY.encode() + b"\n"), ("*OPC?", "1"), ("A?", "2.5")]
    with visa_transcript(DAQS, SCOPE, script) as scope:
        assert scope.link.open().text == IDENTITY
        assert scope.link.query_number("A?") == 2.5


@pytest.mark.parametrize("reply", ["nan", "1,2", "OFF"])
def test_a_reply_that_is_no_number_is_quoted(visa_transcript, reply):
    with visa_transcript(
        DAQS, SCOPE, [("*IDN?", IDENTITY), ("*OPC?", "1"), ("A?", reply)]
    ) as scope:
        scope.link.open()
        with pytest.raises(InstrumentError, match=rf"answered A\? with '{reply}'"):
            scope.link.query_number("A?")


def test_a_late_reply_never_answers_the_next_query(make_desk):
    desk = make_desk()
    link = desk.daq()[0].link
    link.open()
    desk.faults.arm("daq", "late_reply")
    with pytest.raises(LinkError, match="no answer in 5 s"):
        link.query("*OPC?")
    desk.clock.sleep(60.0)
    with pytest.raises(LinkError, match="cut short"):
        link.query("*IDN?")
    link.open()
    assert "DS1054Z" in link.query("*IDN?")


def test_small_writes_are_not_held_back(make_desk):
    link = make_desk().daq()[0].link
    link.open()
    assert link._socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_a_bad_address_and_a_closed_port_each_say_what_to_do():
    with pytest.raises(SetupError, match="not a VISA address"):
        VisaLink("daq", "my scope", VirtualClock()).open()
    with socket.socket() as unheard:
        unheard.bind((HOST, 0))
        with pytest.raises(LinkError, match="check its power, cable and address"):
            VisaLink("daq", socket_address(unheard.getsockname()[1]), VirtualClock()).open()


def serve_vxi11(listener, emulator, lock):
    """Answer one VXI-11 client's remote procedure calls, with an emulator behind them."""
    connection, _ = listener.accept()
    owed = b""
    with connection, connection.makefile("rb") as calls:
        while mark := calls.read(4):
            call = calls.read(int.from_bytes(mark) & 0x7FFFFFFF)
            procedure, body, result = int.from_bytes(call[20:24]), call[40:], bytes(4)
            if procedure == 10:
                result = struct.pack(">4I", 0, 1, 0, 1024)
            elif procedure == 11:
                size = int.from_bytes(body[16:20])
                with lock:
                    reply = emulator.execute(body[20 : 20 + size].decode().strip())
                owed += f"{reply}\n".encode() if isinstance(reply, str) else reply or b""
                result = struct.pack(">2I", 0, size)
            elif procedure == 12:
                size = int.from_bytes(body[4:8])
                data, owed = owed[:size], owed[size:]
                result = struct.pack(">3I", 0 if data else 15, 1 if owed else 4, len(data))
                result += data + bytes(-len(data) % 4)
            answer = call[:4] + struct.pack(">5I", 1, 0, 0, 0, 0) + result
            connection.sendall((0x80000000 | len(answer)).to_bytes(4) + answer)


def test_a_scope_works_over_vxi11(make_desk, monkeypatch):
    monkeypatch.setenv("PYVISA_LIBRARY", "@py")
    desk = make_desk()
    _, emulator = desk.daq()
    with socket.create_server((HOST, 0)) as listener:
        arguments = (listener, emulator, desk.server.lock)
        threading.Thread(target=serve_vxi11, args=arguments, daemon=True).start()
        # With a port in the address, no port mapper is asked.
        table = SCOPE | {"address": f"TCPIP::{HOST},{listener.getsockname()[1]}::INSTR"}
        scope = DAQS.build("daq", DAQS.parse(table), desk.clock)
        assert scope.connect().is_simulated
        scope.configure()
        scope.set_span(-0.05, 0.05)
        assert scope.capture().volts.mean() == pytest.approx(0.005, abs=1e-3)
        with pytest.raises(LinkError, match="Timeout"):
            scope.link.query(":NONE?")
        scope.close()
