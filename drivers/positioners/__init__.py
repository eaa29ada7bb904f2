"""Gantries, robots and people, which carry the receiver."""

from drivers.positioners.role import Positioner
from drivers.registry import Registry

POSITIONERS: Registry[Positioner] = Registry(
    "vlplab.positioners",
    {
        "grbl": "drivers.positioners.grbl:Grbl",
        "grblhal": "drivers.positioners.grbl:GrblHal",
        "fluidnc": "drivers.positioners.grbl:FluidNc",
        "marlin": "drivers.positioners.marlin:Marlin",
        "nav2": "drivers.positioners.nav2:Nav2",
        "manual": "drivers.positioners.manual:Manual",
    },
)
