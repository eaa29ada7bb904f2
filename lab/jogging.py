"""Move the receiver by typed commands, and look at the light where it stands."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from calibration.bench import Bench
from calibration.reading import Reading
from calibration.station import Station
from drivers.errors import InstrumentError
from drivers.positioners.gantry import Gantry
from drivers.positioners.role import describe
from lab.campaigns import site_of
from lab.rigfile import Rig
from optics.arrays import Floats
from optics.errors import InputError
from optics.pose import Pose, vector3
from optics.settings import Vector3

HELP = """\
x+  x-  y+  y-  z+  z-   one step, or a given one: x+ 25mm
roll+  pitch-  yaw+      5 degrees, or a given angle: yaw- 30
step LENGTH              set the step; lengths are metres, or end in cm or mm
to X Y [Z]               go to a place in the room
aim ROLL PITCH YAW       turn to an attitude
mark X Y Z               note where you measured the photodiode to be, for fit-transform
home, look, help, quit"""

_AXES = ("x", "y", "z", "roll", "pitch", "yaw")
_NUDGE = re.compile(rf"({'|'.join(_AXES)}) ?([-+])(.*)")
_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+))([a-z]*)")
_LENGTHS = {"": 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001}
_ANGLES = {"": 1.0, "deg": 1.0}
_STEP_M, _STEP_DEG = 0.01, 5.0


@dataclass(frozen=True)
class Look:
    pose: Pose
    machine_mm: Floats | None
    imu_attitude_deg: Vector3 | None
    reading: Reading


class Jog:
    """Works a bench whose session is open. Every move goes round the keep-out boxes."""

    def __init__(self, rig: Rig, bench: Bench, marks_path: Path) -> None:
        self._bench, self._workspace, self._marks_path = bench, rig.workspace, marks_path
        self._station = Station(bench, site_of(rig), rig.campaign, math.inf)
        self._gantry = bench.positioner if isinstance(bench.positioner, Gantry) else None
        self._step_m = _STEP_M
        self._has_lost_sight = False
        """The positioner or the IMU has failed outside a move."""
        self.is_simulated = any(each.is_simulated for each in bench.identities.values())
        self.tones_hz: list[float] = []
        self.home()

    def home(self) -> None:
        """Mend whatever has failed, find the origin, and light the LEDs."""
        if self._has_lost_sight:
            self._station.homed_at_s = None
            self._bench.connect(["positioner", *["imu"] * bool(self._bench.imu)])
            self._has_lost_sight = False
        self._station.reconnect()
        self._station.home()
        if not self._station.is_lit:
            self.tones_hz = self._station.light()

    def finish(self) -> None:
        self._station.park()

    def look(self) -> Look:
        try:
            imu, pose = self._bench.imu, self._bench.positioner.pose()
            attitude_deg = imu.read().attitude_deg if imu else None
        except InstrumentError:
            self._has_lost_sight = True
            raise
        machine_mm = _machine_mm(self._gantry, pose) if self._gantry else None
        return Look(pose, machine_mm, attitude_deg, self._station.read())

    def obey(self, line: str) -> str:
        """Carry out one command, and return what there is to say about it."""
        text = re.sub(r"(?<=\d) (?=[a-z])", "", " ".join(line.lower().split()))
        if nudge := _NUDGE.fullmatch(text):
            self._nudge(_AXES.index(nudge[1]), nudge[2], nudge[3].strip())
            return ""
        match re.split(r",? ", text):
            case ["" | "look"]:
                pass
            case ["help" | "?"]:
                return HELP
            case ["home"]:
                self.home()
            case ["step", length]:
                self._step_m = abs(_value(length, _LENGTHS))
                return f"The step is {1000 * self._step_m:g} mm."
            case ["to", *lengths] if len(lengths) in (2, 3):
                self._go({axis: _value(word, _LENGTHS) for axis, word in enumerate(lengths)})
            case ["aim", *angles] if len(angles) == 3:
                self._go({axis: _value(word, _ANGLES) for axis, word in enumerate(angles, 3)})
            case ["mark", *lengths] if len(lengths) == 3:
                return self._mark(np.array([_value(word, _LENGTHS) for word in lengths]))
            case _:
                raise InputError(f"{line.strip()!r:.60} is not a command; `help` lists them")
        return ""

    def _start(self) -> Floats:
        """Return the last target [6], brought into the workspace, which home may lie outside."""
        pose, workspace = self._station.pose, self._workspace
        room_xyz_m = np.clip(pose.room_xyz_m, workspace.min, workspace.max)
        return np.hstack([room_xyz_m, pose.attitude_deg or (0.0, 0.0, 0.0)])

    def _nudge(self, axis: int, sign: str, amount: str) -> None:
        step, units = (self._step_m, _LENGTHS) if axis < 3 else (_STEP_DEG, _ANGLES)
        step = _value(amount, units) if amount else step
        self._go({axis: self._start()[axis] + (step if sign == "+" else -step)})

    def _go(self, changes: dict[int, float]) -> None:
        row = self._start()
        row[list(changes)] = list(changes.values())
        target = Pose(vector3(row[:3]), vector3(row[3:]) if row[3:].any() else None)
        if not self._workspace.is_free(row[:3]):
            is_inside = self._workspace.contains(row[:3])
            where = "in or too near a keep-out box" if is_inside else "outside [workspace]"
            raise InputError(f"{describe(target)} is {where}; nothing was moved")
        self._station.require_route([target])
        self._station.go(target)

    def _mark(self, room_xyz_m: Floats) -> str:
        from lab.marks import append_mark

        if self._gantry is None:
            raise InputError("marks are for G-code gantries; this positioner has no such axes")
        pose, head = self._gantry.pose(), self._gantry.settings.head
        swing_m = head.swing_m(np.array(pose.attitude_deg)) if head else 0.0
        append_mark(self._marks_path, _machine_mm(self._gantry, pose), room_xyz_m - swing_m)
        return f"Added a mark to {self._marks_path}."


def _machine_mm(gantry: Gantry, pose: Pose) -> Floats:
    return gantry.kinematics.joints([pose])[0, :3]


def _value(word: str, units: dict[str, float]) -> float:
    match = _QUANTITY.fullmatch(word)
    if not match or match[2] not in units or not math.isfinite(float(match[1])):
        raise InputError(f"{word!r:.40} is not a number in {', '.join(filter(None, units))}")
    return float(match[1]) * units[match[2]]
