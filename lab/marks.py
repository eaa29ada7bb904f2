"""Marks: points whose place is known both to the gantry and, by measurement, in the room."""

from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from db.tables import read_table
from drivers.positioners.kinematics import MM_PER_M, GantrySettings
from drivers.positioners.transform import TransformFit
from lab.rigfile import parse_rig, read_text
from optics.arrays import Floats, Ints
from optics.errors import InputError
from optics.files import replacing

_MACHINE = ("machine_x", "machine_y", "machine_z")
_ROOM = ("x", "y", "z")
_HEADER = "machine_x_mm,machine_y_mm,machine_z_mm,x_m,y_m,z_m\n"


def read_marks(path: Path) -> tuple[Floats, Floats, Ints]:
    """Return machine millimetres [n, 3], room metres [n, 3], and each row's line in the file."""
    table = read_table(path)
    machine_m = np.zeros((len(table), 3))
    for axis, name in enumerate(_MACHINE):
        if axis < 2 or table.has(name):
            machine_m[:, axis] = table.metres(name, unit=table.unit(name) or "mm")
    room_xyz_m = np.column_stack([table.metres(table.find(f"room_{n}") or n) for n in _ROOM])
    return machine_m * MM_PER_M, room_xyz_m, table.lines


def append_mark(path: Path, machine_mm: Floats, room_xyz_m: Floats) -> None:
    """Add a row to a file of marks, starting the file if need be."""
    text = path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else _HEADER
    if not text.startswith(_HEADER):
        raise InputError(f"{path} exists, and `jog` did not write it; choose another with --marks")
    cells = [*(f"{value:z.3f}" for value in machine_mm), *(f"{x:z.5f}" for x in room_xyz_m)]
    with replacing(path) as scratch:
        scratch.write_text(f"{text.rstrip()}\n{','.join(cells)}\n", encoding="utf-8")


def rig_keys(fit: TransformFit) -> dict[str, list[float]]:
    """Return a fit as keys of `[positioner]`."""
    digits = {"origin_m": 5, "rotation_deg": 4, "scale": 6}
    return {key: (getattr(fit, key).round(count) + 0.0).tolist() for key, count in digits.items()}


def update_rig(path: Path, fit: TransformFit) -> None:
    """Put a fit into a rig file, keeping its comments."""
    rig = parse_rig(read_text(path), str(path))
    if not isinstance(rig.positioner, GantrySettings):
        raise InputError(f"{path}: the {rig.positioner.driver} positioner is no G-code gantry")
    if fit.is_flat and rig.positioner.scale[2] < 0:
        raise InputError(f"{path} reverses Z, which marks at one height cannot show; add one")
    document: Any = tomlkit.parse(path.read_bytes().decode("utf-8-sig"))
    document["positioner"].update(rig_keys(fit))
    with replacing(path.resolve()) as scratch:
        scratch.write_bytes(tomlkit.dumps(document).encode())
