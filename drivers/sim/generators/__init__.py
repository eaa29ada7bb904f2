"""Emulated function generators."""

from drivers.generators.settings import GeneratorSettings
from drivers.sim.emulator import choose
from drivers.sim.generators.dialects import KeysightEmulator, RigolEmulator, TektronixEmulator
from drivers.sim.generators.hardware import GeneratorEmulator
from drivers.sim.generators.siglent import SiglentEmulator
from drivers.sim.scpi import socket_address
from drivers.sim.server import LoopbackServer
from drivers.sim.stage import Stage

EMULATORS: dict[str, type[GeneratorEmulator]] = {
    "keysight-33500": KeysightEmulator,
    "rigol-dg1000z": RigolEmulator,
    "siglent-sdg": SiglentEmulator,
    "tektronix-afg": TektronixEmulator,
}


def emulate(
    name: str, settings: GeneratorSettings, stage: Stage, server: LoopbackServer
) -> tuple[GeneratorEmulator, GeneratorSettings]:
    """Serve a generator that drives the room's LEDs; return it, and settings that point at it."""
    emulator = choose(EMULATORS, f"generator {name}", settings.driver)(name, stage)
    address = socket_address(server.serve(emulator))
    return emulator, settings.model_copy(update={"address": address})
