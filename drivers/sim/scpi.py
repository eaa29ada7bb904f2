"""What emulated VISA instruments share: lines, headers, the error queue and link faults."""

import re
from abc import ABC, abstractmethod
from collections import deque
from functools import lru_cache
from typing import ClassVar

from drivers.instrument import SIMULATED_MARK
from drivers.sim.emulator import Session
from drivers.sim.server import HOST
from drivers.sim.stage import Stage

LINK_FAULTS = ("timeout", "late_reply", "garbled_reply", "dropped_link", "restart")
UNDEFINED_HEADER = '-113,"Undefined header"'
SETTINGS_CONFLICT = '-221,"Settings conflict"'
OUT_OF_RANGE = '-222,"Data out of range"'
_ILLEGAL_VALUE = '-224,"Illegal parameter value"'
_QUEUE_DEPTH = 20
_LATE_S = 30.0
_KEYWORD = re.compile(r"([A-Z*]+)(\d*)")

Reply = str | bytes | None
"""Text goes out with a line feed, and bytes as they are."""


def socket_address(port: int) -> str:
    return f"TCPIP::{HOST}::{port}::SOCKET"


def short(keyword: str) -> str:
    """Return SCPI's short form: four letters, or three if the fourth is a vowel."""
    keyword = keyword.upper()
    return keyword if len(keyword) <= 4 else keyword[: 3 if keyword[3] in "AEIOU" else 4]


def switch(word: str) -> bool:
    return {"ON": True, "1": True, "OFF": False, "0": False}[word.upper()]


def block(data: bytes, digits: int) -> bytes:
    return b"#%d%0*d%b\n" % (digits, digits, len(data), data)


@lru_cache(maxsize=1024)
def _parse(header: str) -> tuple[str, int]:
    """Return a header in short form without its channel number, and that number."""
    keywords = _KEYWORD.findall(header.upper())
    channel = next((int(number) for _, number in keywords if number), 1)
    return ":".join(short(word) for word, _ in keywords) + "?" * header.endswith("?"), channel


class ScpiEmulator(ABC):
    """An instrument that takes one command a line."""

    FAULTS: ClassVar[tuple[str, ...]] = LINK_FAULTS
    MAKER: ClassVar[str]
    NO_ERROR: ClassVar[str] = '0,"No error"'
    RESET_S: ClassVar[float] = 0.0
    model: str

    def __init__(self, name: str, stage: Stage) -> None:
        self.name, self.stage = name, stage
        self.errors: list[str] = []
        self.heard: deque[str] = deque(maxlen=1000)
        """The latest commands."""
        self.busy_until_s = 0.0
        """No reply leaves before then."""
        self.reset()

    def open(self) -> Session:
        return _Session(self)

    def strikes(self, kind: str) -> bool:
        return self.stage.faults.strikes(self.name, kind)

    def execute(self, line: str) -> Reply:
        """Act on one command, as if it had come over the wire or from the front panel."""
        self.heard.append(line)
        header, _, argument = line.partition(" ")
        key, channel = _parse(header)
        match key:
            case "*IDN?":
                return f"{self.MAKER},{self.model},{SIMULATED_MARK},1.0"
            case "*OPC?":
                return "1"
            case "SYST:ERR?":
                return self.errors.pop(0) if self.errors else self.NO_ERROR
            case "*CLS":
                self.errors.clear()
            case "*RST":
                self.reset()
                self.busy_until_s = self.stage.clock.now() + self.RESET_S
            case _:
                try:
                    return self.handle(key, channel, argument.strip())
                except LookupError:
                    self.complain(UNDEFINED_HEADER)
                except ValueError:
                    self.complain(_ILLEGAL_VALUE)
        return None

    def complain(self, error: str) -> None:
        if len(self.errors) < _QUEUE_DEPTH:
            self.errors.append(error)

    @abstractmethod
    def reset(self) -> None:
        """Take on the factory settings."""

    @abstractmethod
    def handle(self, key: str, channel: int, argument: str) -> Reply:
        """Act on a header in short form; raise `LookupError` if there is no such thing."""


class _Session(Session):
    def __init__(self, instrument: ScpiEmulator) -> None:
        self._instrument = instrument
        self._clock = instrument.stage.clock
        self._partial = b""
        self._replies: deque[tuple[float, bytes]] = deque()

    def receive(self, data: bytes) -> None:
        *lines, self._partial = (self._partial + data).split(b"\n")
        for line in lines:
            if not self.is_dropped and (text := line.decode("ascii", "replace").strip()):
                self._hear(text)

    def pending(self) -> bytes:
        due = b""
        while self._replies and self._replies[0][0] <= self._clock.now():
            due += self._replies.popleft()[1]
        return due

    def next_event_s(self) -> float | None:
        return self._replies[0][0] if self._replies else None

    def _hear(self, line: str) -> None:
        instrument = self._instrument
        if instrument.strikes("restart"):
            instrument.reset()
            self.is_dropped = True
        self.is_dropped = self.is_dropped or instrument.strikes("dropped_link")
        if self.is_dropped:
            return
        reply = instrument.execute(line)
        if reply is None or instrument.strikes("timeout"):
            return
        if instrument.strikes("garbled_reply"):
            reply = b"\xfe~\x00\xfd\n"
        due_s = instrument.busy_until_s
        if instrument.strikes("late_reply"):
            due_s = self._clock.now() + _LATE_S
        self._replies.append((due_s, f"{reply}\n".encode() if isinstance(reply, str) else reply))
