"""The Bosch BNO055 on its UART: datasheet BST-BNO055-DS000, sections 3.6 and 4.7."""

import logging
import math
import struct

import numpy as np

from drivers.clock import Clock
from drivers.errors import InstrumentError, SetupError
from drivers.imus.fusion import rotation_of
from drivers.imus.role import Imu, ImuSample
from drivers.imus.stream import SerialImuSettings
from drivers.instrument import SIMULATED_MARK, Identity
from drivers.serial_link import SerialLink

logger = logging.getLogger(__name__)

START, WRITE, READ, DATA_REPLY, STATUS_REPLY = 0xAA, 0x00, 0x01, 0xBB, 0xEE
WRITTEN, OVERRUN = 0x01, 0x07
CHIP_ID, FIRMWARE, PAGE, DATA, UNITS, MODE, POWER = 0x00, 0x04, 0x07, 0x08, 0x3B, 0x3D, 0x3E
BNO055_ID, CONFIGURATION_MODE, FUSION_MODE = 0xA0, 0x00, 0x0C
DATA_LAYOUT = struct.Struct("<3h6x3h6x4h6x3hxB")
"""Acceleration, rates, the quaternion, gravity and the calibration byte."""
SCALES = np.repeat([100.0, 16.0, 16384.0, 100.0], [3, 3, 4, 3])
SIMULATED_FIRMWARE = 0xFFFF
"""The registers have no room for text, so the emulator is known by this firmware version."""
_FULLY_CALIBRATED = 0x3F
_ATTEMPTS = 5
_REPLY_S = 0.3
_MODE_CHANGE_S = 0.03
_FUSION_STEP_S = 0.02
_START_UP_S = 1.0
_GRAVITY_SLACK = math.radians(2.0)


class Bno055(Imu):
    """Uses the quaternion, since the chip's Euler angles distort when it is tilted.

    Replies carry no checksum, so each quaternion is held against the gravity vector beside it.
    """

    Settings = SerialImuSettings
    settings: SerialImuSettings

    def __init__(self, name: str, settings: SerialImuSettings, clock: Clock) -> None:
        super().__init__(name, settings, clock)
        self.link = SerialLink(name, settings, clock)
        self._sampled_s = -math.inf
        self._has_warned = False

    def connect(self) -> Identity:
        self.link.open()
        self._write(PAGE, 0)
        header = self._read(CHIP_ID, FIRMWARE + 2)
        if header[CHIP_ID] != BNO055_ID:
            raise SetupError(f"{self.name} has the chip id {header[CHIP_ID]:#x}: it is no BNO055")
        # A chip that is already fusing is left alone, so that it keeps its calibration.
        if not self._is_set_up():
            steps = (MODE, CONFIGURATION_MODE), (POWER, 0), (UNITS, 0), (MODE, FUSION_MODE)
            for register, value in steps:
                self._write(register, value)
                self.clock.sleep(_MODE_CHANGE_S)
            if not self._is_set_up():
                raise InstrumentError(f"{self.name} did not accept its units and fusion mode")
            self.clock.sleep(_START_UP_S)
        version = int.from_bytes(header[FIRMWARE:], "little")
        firmware = SIMULATED_MARK if version == SIMULATED_FIRMWARE else f"{version:04x}"
        return Identity(f"BNO055, firmware {firmware}")

    def close(self) -> None:
        self.link.close()

    def read(self) -> ImuSample:
        self.clock.sleep(_FUSION_STEP_S)
        return self._sample()

    def drain(self) -> list[ImuSample]:
        """Return one sample at most: the chip keeps none, and must be asked for each."""
        return [self._sample()] if self.clock.now() - self._sampled_s >= _FUSION_STEP_S / 2 else []

    def _sample(self) -> ImuSample:
        for _ in range(_ATTEMPTS):
            self._sampled_s = self.clock.now()
            *counts, calibration = DATA_LAYOUT.unpack(self._read(DATA, DATA_LAYOUT.size))
            accel, gyro, quaternion, gravity = np.split(counts / SCALES, [3, 6, 10])
            problem = "gives no attitude, as after a loss of power"
            if abs(np.linalg.norm(quaternion) - 1) < 0.02 and gravity.any():
                to_world = rotation_of(quaternion)
                if math.dist(to_world[2], gravity / np.linalg.norm(gravity)) < _GRAVITY_SLACK:
                    self._note(calibration)
                    rows = np.array([self._sampled_s]), to_world[None], gyro[None], accel[None]
                    return self._samples(*rows)[0]
                problem = "gives a quaternion that disagrees with its gravity vector"
            self.clock.sleep(_FUSION_STEP_S)
        raise InstrumentError(f"{self.name} {problem}")

    def _note(self, calibration: int) -> None:
        if ~calibration & _FULLY_CALIBRATED and not self._has_warned:
            self._has_warned = True
            logger.warning(
                "%s is not fully calibrated (gyroscope %d, accelerometer %d, magnetometer %d, "
                "of 3); rest it on each face in turn, then wave it in a figure of eight",
                self.name,
                *(calibration >> shift & 3 for shift in (4, 2, 0)),
            )

    def _is_set_up(self) -> bool:
        units, _, mode, power = self._read(UNITS, 4)
        return (units & 0x07, mode & 0x0F, power & 0x03) == (0, FUSION_MODE, 0)

    def _read(self, register: int, count: int) -> bytes:
        return self._exchange([READ, register, count], bytes([DATA_REPLY, count]), count)

    def _write(self, register: int, value: int) -> None:
        self._exchange([WRITE, register, 1, value], bytes([STATUS_REPLY, WRITTEN]), 0)

    def _exchange(self, request: list[int], success: bytes, count: int) -> bytes:
        """Repeat a request until it is answered: overruns turn up in ordinary use."""
        for _ in range(_ATTEMPTS):
            self.link.discard()
            self.link.write(bytes([START, *request]))
            head = self.link.read(2, _REPLY_S)
            if head == success and len(data := self.link.read(count, _REPLY_S)) == count:
                return data
            # Let the rest of a bad reply arrive, so that it cannot pass for the next one.
            self.clock.sleep(_FUSION_STEP_S)
        if len(head) == 2 and head[0] == STATUS_REPLY:
            raise InstrumentError(
                f"{self.name} answered with status {head[1]:#04x} {_ATTEMPTS} times in a row"
            )
        raise self.link.unanswered("BNO055 reply")
