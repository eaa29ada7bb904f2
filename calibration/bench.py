"""A rig's instruments, handled as one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from calibration.reading import Meter
from drivers.clock import Clock
from drivers.daqs.role import Daq
from drivers.generators.role import Generator
from drivers.generators.settings import Led
from drivers.imus.role import Imu
from drivers.positioners.role import Positioner


@dataclass
class Bench:
    """The instruments of one rig. A direct simulation has no generators and no digitizer."""

    clock: Clock
    leds: Sequence[Led]
    generators: Mapping[str, Generator]
    daq: Daq | None
    meter: Meter
    positioner: Positioner
    imu: Imu | None = None
