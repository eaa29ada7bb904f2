"""Inertial sensors, which measure the receiver's attitude."""

from drivers.imus.role import Imu
from drivers.registry import Registry

IMUS: Registry[Imu] = Registry(
    "vlplab.imus",
    {
        "witmotion": "drivers.imus.witmotion:WitMotion",
        "bno055": "drivers.imus.bno055:Bno055",
        "arduino-text": "drivers.imus.arduino:ArduinoText",
    },
)
