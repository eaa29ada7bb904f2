import os
import tomllib
from contextlib import ExitStack, contextmanager
from importlib.resources import files
from pathlib import Path

import pytest

from drivers.clock import SystemClock
from drivers.daqs import DAQS
from drivers.generators import GENERATORS
from drivers.sim import daqs, generators
from drivers.sim.clock import VirtualClock
from drivers.sim.emulator import Session
from drivers.sim.scpi import socket_address
from drivers.sim.server import LoopbackServer
from lab.rigfile import Rig, load_rig
from lab.simulation import Simulation

DESK = tomllib.loads(files("lab.presets").joinpath("desk.toml").read_text(encoding="utf-8"))


@pytest.fixture
def hardware_rig():
    """The real rig that VLPLAB_TEST_RIG names. Tests that use it are marked `hardware`."""
    if not (path := os.environ.get("VLPLAB_TEST_RIG")):
        pytest.skip("VLPLAB_TEST_RIG names no rig file")
    return load_rig(Path(path))


@pytest.fixture
def on_hardware(hardware_rig):
    """Build a real instrument from its table, and leave it safe and closed."""
    with ExitStack() as stack:

        def build(registry, name, table):
            instrument = registry.build(
                name, table, SystemClock(hardware_rig.simulation.served_speed)
            )
            stack.callback(instrument.close)
            stack.callback(instrument.make_safe)
            return instrument

        yield build


class Desk:
    """The desk preset's room with one warm LED, on generator a, and emulators on request."""

    def __init__(self, stack, led=(), daq=(), generator=(), **tables):
        self.rig = Rig.model_validate(
            DESK
            | {
                "generators": {"a": DESK["generators"]["a"] | dict(generator)},
                "leds": [DESK["leds"][0] | dict(led)],
                "daq": DESK["daq"] | dict(daq),
                "simulation": {"floor_gain": 0.2, "surfaces": {"walls": 0, "floor": 0}},
            }
            | tables
        )
        self.led = self.rig.leds[0]
        self.server = stack.enter_context(LoopbackServer())
        self.clock = VirtualClock(self.server)
        simulation = Simulation.of(self.rig, self.clock)
        self.world, self.stage, self.faults = simulation.world, simulation.stage, simulation.faults
        self._stack = stack

    def generator(self):
        """Return generator a's driver, not yet connected, and its emulator."""
        return self._serve(GENERATORS, generators, "a", self.rig.generators["a"])

    def daq(self):
        """Return the digitizer's driver, not yet connected, and its emulator."""
        return self._serve(DAQS, daqs, "daq", self.rig.daq)

    def _serve(self, registry, emulators, name, table):
        emulator, served = emulators.emulate(name, table, self.stage, self.server)
        driver = registry.build(name, served, self.clock)
        self._stack.callback(driver.close)
        return driver, emulator


@pytest.fixture
def make_desk():
    """Make a `Desk`, given changes to the keys of its `led`, `daq` and `generator`."""
    with ExitStack() as stack:
        yield lambda **changes: Desk(stack, **changes)


class Script(Session):
    """Plays an instrument from (command, reply) pairs. A bare command has no reply."""

    def __init__(self, exchanges):
        self.script = [(each, None) if isinstance(each, str) else each for each in exchanges]
        self.heard, self._partial, self._owed = [], b"", b""

    def open(self):
        return self

    def receive(self, data):
        *lines, self._partial = (self._partial + data).split(b"\n")
        for line in lines:
            self.heard.append(line.decode())
            command, reply = self.script[min(len(self.heard), len(self.script)) - 1]
            if reply is not None and command == self.heard[-1]:
                self._owed += reply if isinstance(reply, bytes) else reply.encode() + b"\n"

    def pending(self):
        owed, self._owed = self._owed, b""
        return owed


@pytest.fixture
def visa_transcript():
    """Within the block, a driver must send exactly these commands: no others, and all of them."""

    @contextmanager
    def play(registry, table, exchanges):
        script = Script(exchanges)
        with LoopbackServer() as server:
            settings = registry.parse(table | {"address": socket_address(server.serve(script))})
            driver = registry.build("a", settings, VirtualClock(server))
            try:
                yield driver
            finally:
                driver.close()
                server.pump()
                assert script.heard == [command for command, _ in script.script]

    return play
