"""Emulated inertial sensors."""

from pkgutil import resolve_name
from typing import Any

from drivers.imus.role import ImuSettings
from drivers.sim.emulator import choose
from drivers.sim.server import HOST, LoopbackServer
from drivers.sim.stage import Stage

_EMULATORS = {
    "witmotion": "witmotion:WitMotionEmulator",
    "bno055": "bno055:Bno055Emulator",
    "arduino-text": "arduino:ArduinoEmulator",
}


def emulate(
    name: str, settings: ImuSettings, stage: Stage, server: LoopbackServer
) -> tuple[Any, ImuSettings]:
    """Serve a sensor that rides on the carriage; return it, and settings that point at it."""
    emulator = resolve_name(f"{__name__}.{choose(_EMULATORS, name, settings.driver)}")(
        name, settings, stage
    )
    address = f"socket://{HOST}:{server.serve(emulator)}"
    return emulator, settings.model_copy(update={"address": address})
