"""A free-running converter on loopback, and the line by which a library's stand-in reaches it.

A card has no wire protocol, so this one is made up. It lets a card's emulator outlive its client
and serve another process, as the other emulators do.
"""

import math
from collections.abc import Sequence

import numpy as np

from drivers.clock import Clock, SystemClock
from drivers.daqs.card import STAND_IN_SCHEME
from drivers.errors import SetupError
from drivers.sim.daqs.inputs import DaqEmulator
from drivers.sim.scpi import Reply, block, socket_address
from drivers.sim.server import HOST
from drivers.visa_link import VisaLink
from optics.arrays import Floats

_TIME_BASE_HZ = 96e6


class ConverterEmulator(DaqEmulator):
    FAULTS = ("overflow", "stall", "busy", "dropped_link")
    MAKER = "vlplab"
    model = "converter"
    lowest_rate_hz = 0.0
    """It raises any lower rate to this one, without complaint."""

    def address(self, port: int) -> str:
        return f"{STAND_IN_SCHEME}{HOST}:{port}"

    def reset(self) -> None:
        self._rate_hz, self._started_at_s, self._taken = 1.0, 0.0, 0
        self._is_stalled = False

    def handle(self, key: str, channel: int, argument: str) -> Reply:
        match key:
            case "RATE?":
                rate_hz = max(float(argument), self.lowest_rate_hz)
                return repr(_TIME_BASE_HZ / max(math.floor(_TIME_BASE_HZ / rate_hz), 1))
            case "STAR?":
                self._rate_hz, self._started_at_s = float(argument), self.stage.clock.now()
                self._taken, self._is_stalled = 0, False
                return str(int(not self.strikes("busy")))
            case "COUN?":
                self._is_stalled = self._is_stalled or self.strikes("stall")
                made = int((self.stage.clock.now() - self._started_at_s + 1e-6) * self._rate_hz)
                return str(0 if self._is_stalled else made - self._taken)
            case "LOST?":
                return str(int(self.strikes("overflow")))
            case "DATA?":
                samples, *channels = map(int, argument.split(","))
                start_s = self._started_at_s + self._taken / self._rate_hz
                self._taken += samples
                volts = [self.input_volts(n, start_s, self._rate_hz, samples) for n in channels]
                return block(np.array(volts, "<f8").tobytes(), 9)
        raise LookupError(key)


class Converter:
    """The client's end."""

    def __init__(self, address: str, clock: Clock) -> None:
        port = address.removeprefix(f"{STAND_IN_SCHEME}{HOST}:")
        if not port.isdecimal():
            raise SetupError(f"{address} is not an address that `vlplab simulate` wrote")
        self.clock = clock
        self.link = VisaLink("daq", socket_address(int(port)), clock)
        self.link.open()

    def real_rate_hz(self, rate_hz: float) -> float:
        return self.link.query_number(f"RATE? {float(rate_hz)!r}")

    def start(self, rate_hz: float) -> bool:
        """Say whether it was free to start."""
        return bool(self.link.query_number(f"STAR? {rate_hz!r}"))

    def available(self) -> int:
        return int(self.link.query_number("COUN?"))

    def has_lost_samples(self, buffer_samples: float) -> bool:
        # The computer itself is no faster when time is sped up, so buffers grow to match.
        speed = self.clock.speed if isinstance(self.clock, SystemClock) else 1.0
        is_full = self.available() > buffer_samples * max(speed, 1.0)
        return bool(self.link.query_number("LOST?")) or is_full

    def read(self, channels: Sequence[int], samples: int) -> Floats:
        """Return the next analogue volts, [channels, samples]."""
        data = self.link.query_block(f"DATA? {samples},{','.join(map(str, channels))}")
        return np.frombuffer(data, "<f8").reshape(len(channels), samples)
