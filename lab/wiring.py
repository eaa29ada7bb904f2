"""Turn a rig file into instruments: real, emulated at the wire, or read directly."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from calibration.bench import Bench
from drivers.clock import Clock, SystemClock
from drivers.daqs import DAQS
from drivers.generators import GENERATORS
from drivers.imus import IMUS
from drivers.positioners import POSITIONERS
from drivers.sim.clock import VirtualClock
from drivers.sim.direct import DirectImu, DirectPositioner
from drivers.sim.server import HOST, LoopbackServer
from lab.direct import DirectMeter, Seed
from lab.rigfile import Rig
from lab.simulation import Simulation
from optics.errors import InputError


@dataclass(frozen=True)
class Wired:
    bench: Bench
    """Not yet connected."""
    simulation: Simulation | None = None


@contextmanager
def wire(
    rig: Rig,
    *,
    simulate: bool = False,
    direct: bool = False,
    seed: Seed = 0,
    start_s: float | None = None,
    age_s: float = 0.0,
) -> Iterator[Wired]:
    """Build a rig's instruments. When simulating, the rig file's addresses are never used.

    `seed` varies the noise, not the room. The virtual clock starts at `start_s`, with the room
    as it is after running for `age_s`. A real clock starts no earlier than `start_s`.
    """
    if direct and not simulate:
        raise InputError("--direct reads the simulated room, so it needs --simulate")
    if not simulate:
        yield Wired(bench_of(rig, _system_clock(rig, start_s)))
    elif direct:
        simulation = Simulation.of(rig, VirtualClock(None, start_s), seed, age_s)
        yield Wired(_direct_bench(rig, simulation), simulation)
    else:
        with LoopbackServer() as server:
            clock = VirtualClock(server, start_s)
            simulation = Simulation.of(rig, clock, seed, age_s)
            bench = bench_of(simulation.emulate(rig, server), clock)
            yield Wired(replace(bench, is_private=True), simulation)


def _system_clock(rig: Rig, start_s: float | None) -> Clock:
    speed = rig.simulation.served_speed
    if speed != 1 and not all(HOST in table.address for table in rig.generators.values()):
        raise InputError(
            "[simulation] served_speed would cut every wait short on real instruments; delete it"
        )
    return SystemClock(speed, max(time.time(), start_s or 0.0))


def bench_of(rig: Rig, clock: Clock) -> Bench:
    """Build the drivers that a rig file names, connecting none."""
    from calibration.meter import ToneMeter

    generators = {
        name: GENERATORS.build(name, table, clock) for name, table in rig.generators.items()
    }
    daq = DAQS.build("daq", rig.daq, clock)
    return Bench(
        clock=clock,
        leds=rig.leds,
        generators=generators,
        daq=daq,
        meter=ToneMeter(rig.leds, generators, daq, rig.readings, clock),
        positioner=POSITIONERS.build("positioner", rig.positioner, clock),
        imu=IMUS.build("imu", rig.imu, clock) if rig.imu else None,
    )


def _direct_bench(rig: Rig, simulation: Simulation) -> Bench:
    stage = simulation.stage
    return Bench(
        clock=stage.clock,
        leds=rig.leds,
        generators={},
        daq=None,
        meter=DirectMeter(rig, simulation.world, stage),
        positioner=DirectPositioner("positioner", rig.positioner, stage),
        imu=DirectImu("imu", rig.imu, stage) if rig.imu else None,
        is_private=True,
    )
