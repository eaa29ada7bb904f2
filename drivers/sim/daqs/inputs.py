"""What is plugged into an emulated digitizer."""

import numpy as np

from drivers.daqs.role import DaqSettings
from drivers.sim.scpi import ScpiEmulator, socket_address
from drivers.sim.stage import Stage
from optics.arrays import Floats


class DaqEmulator(ScpiEmulator):
    """The photodiode and the sync cable are where the rig file says. Other inputs are grounded."""

    def __init__(self, name: str, settings: DaqSettings, stage: Stage) -> None:
        self.settings = settings
        super().__init__(name, stage)

    def address(self, port: int) -> str:
        return socket_address(port)

    def input_volts(self, channel: int, start_s: float, rate_hz: float, samples: int) -> Floats:
        if channel == self.settings.channel:
            return self.stage.light.photodiode_volts(start_s, rate_hz, samples)
        if channel == self.settings.sync_channel:
            return self.stage.light.sync_volts(start_s, rate_hz, samples)
        return np.zeros(samples)
