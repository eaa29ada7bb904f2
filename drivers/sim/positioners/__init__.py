"""Emulated gantries, robots and people."""

from pkgutil import resolve_name
from typing import Any

from drivers.positioners.role import PositionerSettings
from drivers.sim.emulator import choose
from drivers.sim.server import HOST, LoopbackServer
from drivers.sim.stage import Stage
from optics.space import Box

_EMULATORS = {
    "grbl": "grbl:GrblEmulator",
    "grblhal": "grbl_variants:GrblHalEmulator",
    "fluidnc": "grbl_variants:FluidNcEmulator",
    "marlin": "marlin:MarlinEmulator",
    "nav2": "nav2:Nav2Emulator",
    "manual": "manual:PersonEmulator",
}


def emulate(
    name: str, settings: PositionerSettings, stage: Stage, server: LoopbackServer, workspace: Box
) -> tuple[Any, PositionerSettings]:
    """Serve a positioner that covers the workspace; return it, and settings that point at it."""
    emulator_class = resolve_name(f"{__name__}.{choose(_EMULATORS, name, settings.driver)}")
    emulator = emulator_class(name, settings, stage, workspace)
    scheme = "ws" if settings.driver == "nav2" else "socket"
    address = f"{scheme}://{HOST}:{server.serve(emulator)}"
    return emulator, settings.model_copy(update={"address": address})
