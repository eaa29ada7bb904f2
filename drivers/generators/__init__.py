"""Function generators, which modulate the LEDs."""

from drivers.generators.role import Generator
from drivers.registry import Registry

GENERATORS: Registry[Generator] = Registry(
    "vlplab.generators",
    {
        "keysight-33500": "drivers.generators.keysight:Keysight33500",
        "rigol-dg1000z": "drivers.generators.rigol:RigolDg1000z",
        "siglent-sdg": "drivers.generators.siglent:SiglentSdg",
        "tektronix-afg": "drivers.generators.tektronix:TektronixAfg",
    },
)
