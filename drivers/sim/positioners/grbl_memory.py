"""What an emulated GRBL keeps through a power cut, and how it prints it."""

import re

import numpy as np

from drivers.sim.positioners.gcode import RefusalError
from drivers.sim.positioners.machine import PULL_OFF_MM, Machine
from optics.arrays import Floats

_WHOLE = {0: 10, 1: 25, 2: 0, 3: 0, 4: 0, 5: 0, 6: 0, 10: 1, 13: 0}
_WHOLE |= {20: 0, 21: 0, 22: 0, 23: 0, 26: 250, 30: 1000, 31: 0, 32: 0}
_DECIMAL = {11: 0.01, 12: 0.002, 24: 25.0, 25: 500.0, 27: PULL_OFF_MM}
_PER_AXIS = {100: 250.0, 110: 500.0, 120: 10.0, 130: 200.0}
MM_PER_INCH = 25.4


class Memory:
    """The numbered settings, which govern the machine, and the G54 work offset."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self.values: dict[int, float] = {**_WHOLE, **_DECIMAL, 1: 255, 20: 1, 21: 1, 22: 1}
        self.values[25] = 60 * machine.speeds[0]
        self.values[24] = self.values[25] / 10
        travel = np.ptp(machine.limits, axis=0)
        axes = machine.steps_per_mm, 60 * machine.speeds, machine.accelerations, travel
        for first, values in zip(_PER_AXIS, axes, strict=True):
            self.values.update(enumerate(values, first))
        self.work_zero: Floats = np.zeros(len(machine.letters))
        self.work_zero[:3] = machine.work_zero_mm

    def erase(self) -> None:
        """Go back to the firmware's generic defaults."""
        self.values.update({**_WHOLE, **_DECIMAL})
        for first, value in _PER_AXIS.items():
            for axis in range(len(self._machine.letters)):
                self.store(first + axis, value)
        self.work_zero[:] = 0

    def write(self, text: str) -> int:
        """Obey `$N=value` and return N."""
        if not (match := re.fullmatch(r"\$(\d+)=(-?\d+\.?\d*)", text)):
            raise RefusalError(3 if re.fullmatch(r"\$\d+", text) else 2)
        number, value = int(match[1]), float(match[2])
        if number not in self.values:
            raise RefusalError(3)
        if value < 0 or (value == 0 and number >= 100):
            raise RefusalError(4)
        if number == 20 and value and not self.values[22]:
            raise RefusalError(10)
        self.store(number, value)
        return number

    def store(self, number: int, value: float) -> None:
        self.values[number] = value
        machine, axis = self._machine, number % 10
        match number - axis:
            case 100:
                machine.steps_per_mm[axis] = value
            case 110:
                machine.speeds[axis] = value / 60
            case 120:
                machine.accelerations[axis] = value
            case 130:
                machine.limits[0, axis] = machine.limits[1, axis] - value

    def listing(self) -> list[str]:
        return [
            f"${number}={value:.{0 if number in _WHOLE else 3}f}"
            for number, value in sorted(self.values.items())
        ]

    def offsets(self) -> list[str]:
        zero = self.coordinates(np.zeros_like(self.work_zero))
        unused = (f"[G{number}:{zero}]" for number in (55, 56, 57, 58, 59, 28, 30, 92))
        g54 = f"[G54:{self.coordinates(self.work_zero)}]"
        return [g54, *unused, f"[TLO:{zero.partition(',')[0]}]", f"[PRB:{zero}:0]"]

    def coordinates(self, position: Floats) -> str:
        """Print a position in the unit of reports."""
        return ",".join(
            f"{value / MM_PER_INCH:z.4f}" if self.values[13] and axis < 3 else f"{value:z.3f}"
            for axis, value in enumerate(position)
        )
