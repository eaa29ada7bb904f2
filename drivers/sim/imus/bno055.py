"""A Bosch BNO055, as heard on its UART."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from drivers.imus import bno055
from drivers.imus.bno055 import DATA, DATA_LAYOUT, DATA_REPLY, MODE, STATUS_REPLY, UNITS
from drivers.imus.role import GRAVITY_M_S2, ImuSettings
from drivers.sim.imus.sensor import feel
from drivers.sim.serial_device import NOISE, SerialDevice
from drivers.sim.stage import Stage

_WRONG_START_BYTE = 0x06
_SILENT_S = 10.0


class Bno055Emulator(SerialDevice):
    """Its Euler registers stay at zero, so that a driver cannot lean on them."""

    FAULTS = ("dropped_link", "garbage", "silence", "overrun", "restart")

    def __init__(self, name: str, settings: ImuSettings, stage: Stage) -> None:
        super().__init__(name, stage)
        self.settings = settings
        self.calibration = 0xFF
        self.is_quaternion_inverted = False
        self._unread = b""
        self._silent_until_s = -math.inf
        self.power_up()

    def power_up(self) -> None:
        self.registers = bytearray(256)
        self.registers[bno055.CHIP_ID] = bno055.BNO055_ID
        firmware = bno055.SIMULATED_FIRMWARE.to_bytes(2, "little")
        self.registers[bno055.FIRMWARE : bno055.FIRMWARE + 2] = firmware
        self.registers[UNITS] = 0x80
        self._is_waking = True

    def opened(self) -> None:
        self._unread, self._silent_until_s = b"", -math.inf

    def catch_up(self) -> None:
        """Do nothing: it speaks only when asked."""

    def receive(self, data: bytes) -> None:
        self._unread += data
        while len(self._unread) >= 4:
            start, kind, register, count = self._unread[:4]
            if start != bno055.START:
                self._unread = b""
                self.sent += bytes([STATUS_REPLY, _WRONG_START_BYTE])
                return
            size = 4 + count * (kind == bno055.WRITE)
            if len(self._unread) < size:
                return
            payload, self._unread = self._unread[4:size], self._unread[size:]
            was_waking, self._is_waking = self._is_waking, False
            if not was_waking and self.stage.clock.now() >= self._silent_until_s:
                self.sent += self._write(register, payload) or self._read(register, count)

    def _write(self, register: int, payload: bytes) -> bytes:
        if not payload:
            return b""
        if register == MODE or self.registers[MODE] == bno055.CONFIGURATION_MODE:
            self.registers[register : register + len(payload)] = payload
        return bytes([STATUS_REPLY, bno055.WRITTEN])

    def _read(self, register: int, count: int) -> bytes:
        if register == DATA:
            if self.strikes("overrun"):
                return bytes([STATUS_REPLY, bno055.OVERRUN])
            if self.strikes("garbage"):
                return NOISE
            if self.strikes("silence"):
                self._silent_until_s = self.stage.clock.now() + _SILENT_S
                return b""
            if self.strikes("dropped_link"):
                self.hang_up()
                return b""
            if self.strikes("restart"):
                self.power_up()
            if self.registers[MODE] == bno055.FUSION_MODE:
                self._fuse()
        return bytes([DATA_REPLY, count]) + self.registers[register : register + count]

    def _fuse(self) -> None:
        felt = feel(self.stage, self.settings, np.array([self.stage.clock.now()]))
        to_world = felt.to_world[0]
        turn = Rotation.from_matrix(to_world.T if self.is_quaternion_inverted else to_world)
        quaternion, gravity = turn.as_quat(scalar_first=True), GRAVITY_M_S2 * to_world[2]
        values = np.hstack([felt.accel_m_s2[0], felt.gyro_deg_s[0], quaternion, gravity])
        counts = np.clip(np.round(values * bno055.SCALES), -32768, 32767).astype(int)
        DATA_LAYOUT.pack_into(self.registers, DATA, *counts, self.calibration)
