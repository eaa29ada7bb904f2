"""Emulated digitizers."""

from drivers.daqs.role import DaqSettings
from drivers.sim.daqs.converter import ConverterEmulator
from drivers.sim.daqs.inputs import DaqEmulator
from drivers.sim.daqs.keysight import InfiniiVisionEmulator
from drivers.sim.daqs.rigol import Ds1000zEmulator
from drivers.sim.emulator import choose
from drivers.sim.server import LoopbackServer
from drivers.sim.stage import Stage

EMULATORS: dict[str, type[DaqEmulator]] = {
    "rigol-ds1000z": Ds1000zEmulator,
    "keysight-infiniivision": InfiniiVisionEmulator,
    "nidaqmx": ConverterEmulator,
    "sound-card": ConverterEmulator,
}


def emulate(
    name: str, settings: DaqSettings, stage: Stage, server: LoopbackServer
) -> tuple[DaqEmulator, DaqSettings]:
    """Serve a digitizer wired to the photodiode; return it, and settings that point at it."""
    emulator = choose(EMULATORS, name, settings.driver)(name, settings, stage)
    address = emulator.address(server.serve(emulator))
    return emulator, settings.model_copy(update={"address": address})
