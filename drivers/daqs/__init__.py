"""Digitizers, which record the photodiode."""

from drivers.daqs.role import Daq
from drivers.registry import Registry

DAQS: Registry[Daq] = Registry(
    "vlplab.daqs",
    {
        "rigol-ds1000z": "drivers.daqs.rigol:RigolDs1000z",
        "keysight-infiniivision": "drivers.daqs.keysight:KeysightInfiniiVision",
        "nidaqmx": "drivers.daqs.ni:NiDaqmx",
        "sound-card": "drivers.daqs.sound_card:SoundCard",
    },
)
