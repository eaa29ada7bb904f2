"""A rig file's simulated room, and the emulators that stand in it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from calibration.workspace import Workspace
from drivers.clock import Clock
from drivers.sim.carriage import Carriage
from drivers.sim.faults import Faults
from drivers.sim.server import LoopbackServer
from drivers.sim.stage import Stage
from drivers.sim.world import World
from lab.direct import Seed
from lab.rigfile import Rig
from optics.arrays import Floats
from optics.space import corners


@dataclass
class Simulation:
    """The hidden side of a simulated rig: look at its truth, or do something to it."""

    world: World
    stage: Stage
    server: LoopbackServer | None = None
    emulators: dict[str, Any] = field(default_factory=dict)
    """By instrument name: a generator's key in the rig file, "daq", "imu" or "positioner"."""

    @classmethod
    def of(cls, rig: Rig, clock: Clock, seed: Seed = 0, age_s: float = 0.0) -> Self:
        # Apart, so that how often an emulator is polled cannot change the light's noise.
        light_rng, stage_rng = np.random.default_rng(seed).spawn(2)
        truth, carriage = rig.simulation, Carriage(_free_corner(rig.workspace))
        sync = rig.readings.sync
        world = World(
            rig.room,
            rig.leds,
            truth,
            generators=rig.generators,
            sync=(sync.generator, sync.channel) if sync else None,
            mains_hz=rig.readings.mains_hz,
            clock=clock,
            carriage=carriage,
            rng=light_rng,
            age_s=age_s,
        )
        quirks = {
            "imu_tilt_noise_deg": truth.imu_noise_deg,
            **truth.instruments.model_dump(exclude_none=True),
        }
        return cls(world, Stage(clock, world, carriage, Faults(), stage_rng, quirks))

    @property
    def faults(self) -> Faults:
        return self.stage.faults

    def emulate(self, rig: Rig, server: LoopbackServer) -> Rig:
        """Serve an emulator for each instrument, and return the rig with their addresses."""
        from drivers.sim import daqs, generators, imus, positioners

        self.server = server

        def serve(emulate: Callable[..., Any], name: str, table: object, *more: object) -> object:
            self.emulators[name], served = emulate(name, table, self.stage, server, *more)
            return served

        tables = {
            "generators": {
                name: serve(generators.emulate, name, table)
                for name, table in rig.generators.items()
            },
            "positioner": serve(positioners.emulate, "positioner", rig.positioner, rig.workspace),
            "daq": serve(daqs.emulate, "daq", rig.daq),
            "imu": serve(imus.emulate, "imu", rig.imu) if rig.imu else None,
        }
        return rig.model_copy(update=tables)


def _free_corner(workspace: Workspace) -> Floats:
    """Return where the receiver starts, which is also a direct positioner's home."""
    places = corners([workspace.min, workspace.max])
    return places[workspace.is_free(places).argmax()]
