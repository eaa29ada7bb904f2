"""A positioner or an IMU on its emulator, with no light."""

from contextlib import ExitStack

import numpy as np
import pytest

from drivers.imus import IMUS
from drivers.positioners import POSITIONERS
from drivers.sim import imus, positioners
from drivers.sim.carriage import Carriage
from drivers.sim.clock import VirtualClock
from drivers.sim.faults import Faults
from drivers.sim.server import LoopbackServer
from drivers.sim.stage import Stage
from optics.space import Box

VOLUME = Box(min=(0.0, 0.0, 0.0), max=(1.0, 0.8, 0.3))
FLOOR = Box(min=(0.0, 0.0, 0.0), max=(4.0, 3.0, 0.0))


class Bed:
    def __init__(self, stack):
        self.server = stack.enter_context(LoopbackServer())
        self.clock = VirtualClock(self.server, start_s=1000.0)
        self.carriage, self.faults, self.quirks = Carriage((0, 0, 0)), Faults(), {}
        rng = np.random.default_rng(0)
        self.stage = Stage(self.clock, None, self.carriage, self.faults, rng, self.quirks)
        self._stack = stack

    def positioner(self, driver, workspace=None, **keys):
        """Return a driver that is not yet connected; its emulator becomes `self.emulator`."""
        self.workspace = workspace or (FLOOR if driver == "nav2" else VOLUME)
        table = POSITIONERS.parse({"driver": driver, "address": "unused", **keys})
        served = positioners.emulate("positioner", table, self.stage, self.server, self.workspace)
        return self._build(POSITIONERS, "positioner", *served)

    def homed(self, driver, workspace=None, **keys):
        positioner = self.positioner(driver, workspace, **keys)
        positioner.connect()
        positioner.home()
        return positioner

    def imu(self, driver, **keys):
        table = IMUS.parse({"driver": driver, "address": "unused", **keys})
        return self._build(IMUS, "imu", *imus.emulate("imu", table, self.stage, self.server))

    def sibling(self, instrument, **keys):
        """Return a second driver on the same emulator, as another process would make."""
        settings = instrument.settings.model_copy(update=keys)
        other = type(instrument)(instrument.name, settings, self.clock)
        self._stack.callback(other.close)
        return other

    def truth(self):
        """Return the true position and attitude."""
        return self.carriage.at(self.clock.now())

    def is_at_rest(self):
        """Say whether the carriage stays put from now on."""
        now, later = np.hstack(self.carriage.at(self.clock.now() + np.array([0, 1e4])))
        return np.allclose(now, later, atol=1e-9)

    def turn(self, attitude_deg, seconds=2.0):
        """Turn the carriage, with nobody reading, and let it settle."""
        room_xyz_m, before_deg = self.truth()
        times_s = self.clock.now() + np.array([0, seconds])
        self.carriage.follow(times_s, [room_xyz_m] * 2, [before_deg, attitude_deg])
        self.clock.sleep(seconds + 1)

    def interrupt(self, call, after_s):
        """Run a call, and press Ctrl-C in the wait that is under way after some time."""
        at_s, wait_until = self.clock.now() + after_s, self.clock.wait_until

        def interrupted(is_ready, timeout_s, poll_s=None):
            left_s = at_s - self.clock.now()
            is_met = wait_until(is_ready, min(timeout_s, left_s), poll_s)
            if not is_met and timeout_s > left_s:
                raise KeyboardInterrupt
            return is_met

        with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(self.clock, "wait_until", interrupted)
            call()

    def _build(self, registry, name, emulator, table):
        self.emulator, instrument = emulator, registry.build(name, table, self.clock)
        self._stack.callback(instrument.close)
        return instrument


@pytest.fixture
def bed():
    with ExitStack() as stack:
        yield Bed(stack)
