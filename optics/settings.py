"""The base of every table in a rig file."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

Vector3 = tuple[float, float, float]
Name = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00-\x1f]{1,100}$")]


class Table(BaseModel):
    """Checked, immutable settings that refuse unknown keys and non-finite numbers."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
