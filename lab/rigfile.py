"""The rig file: every package's tables, composed and checked together."""

import tomllib
from collections import Counter
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationError, model_validator

from calibration.campaign_settings import CampaignSettings
from calibration.reading_settings import ReadingSettings
from calibration.workspace import Workspace
from drivers.daqs import DAQS
from drivers.daqs.role import DaqSettings
from drivers.generators import GENERATORS
from drivers.generators.settings import GeneratorSettings, Led
from drivers.imus import IMUS
from drivers.imus.role import ImuSettings
from drivers.positioners import POSITIONERS
from drivers.positioners.kinematics import GantrySettings
from drivers.positioners.role import PositionerSettings
from drivers.sim.settings import SimulationSettings
from lab.rig_paths import anchor_paths
from optics.errors import InputError
from optics.settings import Name, Table
from optics.space import Box

MAX_LEDS = 200
MAX_BYTES = 1_000_000
MAX_ROOM_M = (2000.0, 2000.0, 50.0)
"""A room this large was measured in another unit."""


class Rig(Table):
    room: Box
    workspace: Workspace
    generators: dict[
        Name, Annotated[SerializeAsAny[GeneratorSettings], BeforeValidator(GENERATORS.parse)]
    ]
    leds: tuple[Led, ...] = Field(min_length=1, max_length=MAX_LEDS)
    daq: Annotated[SerializeAsAny[DaqSettings], BeforeValidator(DAQS.parse)]
    imu: Annotated[SerializeAsAny[ImuSettings], BeforeValidator(IMUS.parse)] | None = None
    positioner: Annotated[SerializeAsAny[PositionerSettings], BeforeValidator(POSITIONERS.parse)]
    readings: ReadingSettings = ReadingSettings()
    campaign: CampaignSettings = CampaignSettings()
    simulation: SimulationSettings = SimulationSettings()

    @model_validator(mode="after")
    def _check_tables_agree(self) -> Self:
        for axis, size_m, limit_m in zip("xyz", self.room.size_m, MAX_ROOM_M, strict=True):
            if size_m >= limit_m:
                raise ValueError(
                    f"[room] spans {size_m:g} m along {axis}, and must be under {limit_m:g} m; "
                    "lengths are in metres"
                )
        if not self.room.contains([self.workspace.min, self.workspace.max]).all():
            raise ValueError("[workspace] reaches outside [room]; lengths are in metres")
        for led in self.leds:
            if led.generator not in self.generators:
                raise ValueError(
                    f"LED {led.name!r} is on generator {led.generator!r}, "
                    f"but there is no [generators.{led.generator}]"
                )
            if not self.room.contains(led.position):
                raise ValueError(f"LED {led.name!r} is outside [room]; positions are in metres")
        if name := _repeated([led.name.casefold() for led in self.leds]):
            raise ValueError(f"two LEDs are named {name!r}")
        if output := _repeated([(led.generator, led.channel) for led in self.leds]):
            raise ValueError(f"two LEDs are on channel {output[1]} of generator {output[0]!r}")
        if address := _repeated([table.address for table in self.generators.values()]):
            raise ValueError(f"two generators have the address {address!r}")
        positioner, workspace = self.positioner, self.workspace
        is_robot = positioner.driver == "nav2"
        if is_robot and workspace.keep_out and workspace.clearance_m < positioner.tolerance_m:
            raise ValueError(
                f"the robot may stray {positioner.tolerance_m:g} m from its route, so with "
                "keep-out boxes, clearance_m in [workspace] must be at least that"
            )
        head = positioner.head if isinstance(positioner, GantrySettings) else None
        turns = len(set(workspace.yaw_deg)) > 1 or is_robot or (head and head.yaw_axis)
        if turns and self.imu and not self.imu.knows_heading:
            raise ValueError(
                "the receiver turns, but [imu] has no magnetometer, so it cannot know the yaw; "
                "add mx, my and mz to its columns"
            )
        self.simulation.require_known_leds([led.name for led in self.leds])
        return self


def read_text(path: Path) -> str:
    """Return the text of a TOML file that a user wrote, with the paths in it made absolute."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 1_000_000} MB: too large for settings")
    try:
        return anchor_paths(path.read_text(encoding="utf-8-sig"), path.parent)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def parse_toml[Settings: Table](
    model: type[Settings], text: str, source: str, context: Any = None
) -> Settings:
    """Check TOML text against a model, or refuse with one message that names each bad key."""
    try:
        return model.model_validate(tomllib.loads(text), context=context)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source} is not valid TOML: {error}") from None
    except ValidationError as error:
        raise InputError(f"{source}: {_explain(error)}") from None


def parse_rig(text: str, source: str = "the rig file") -> Rig:
    return parse_toml(Rig, text, source)


def load_rig(path: Path) -> Rig:
    return parse_rig(read_text(path), str(path))


def _repeated(values: list[Any]) -> Any:
    return next((value for value, count in Counter(values).items() if count > 1), None)


def _explain(error: ValidationError) -> str:
    problems = [problem for problem in error.errors() if problem["type"] != "too_short"]
    lines = []
    for problem in (problems or error.errors())[:5]:
        parts = (
            f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]
        )
        key = "".join(parts).lstrip(".")
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            message = _unknown(str(problem["loc"][-1]))
        elif problem["type"] == "missing":
            message = "missing"
        lines.append(f"{key}: {message}" if key else message)
    return "; ".join(lines)


def _unknown(key: str) -> str:
    known = _keys(Table)
    if key in known:
        return "unknown key in this table"
    near = get_close_matches(key.lower(), known, n=1)
    return f"unknown key (is it {near[0]}?)" if near else "unknown key"


def _keys(table: type[Table]) -> set[str]:
    return set(table.model_fields).union(*map(_keys, table.__subclasses__()))
