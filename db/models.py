"""Trained models. Their contents mean nothing here: `estimators.storage` makes and reads them."""

import time
from dataclasses import dataclass, field, fields
from typing import Any

from sqlalchemy import insert, select

from db.errors import UnknownNameError, require_name
from db.file import DatabaseFile
from db.schema import models


@dataclass(frozen=True)
class ModelInfo:
    name: str
    method: str
    campaign: str
    format_version: int
    led_names: tuple[str, ...]
    rss_unit: str
    is_simulated: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    training_s: float = 0.0
    provenance: dict[str, Any] = field(default_factory=dict)
    created_at_s: float = field(default_factory=time.time)


class Models:
    def __init__(self, file: DatabaseFile):
        self._file = file

    def save(self, info: ModelInfo, description: str, archive: bytes) -> None:
        """Store a model's JSON description and NPZ archive, replacing any of the same name."""
        require_name("a model", info.name)
        row = vars(info) | {"description": description, "archive": archive}
        self._file.write(insert(models).prefix_with("OR REPLACE").values(row))

    def names(self) -> list[str]:
        return [name for (name,) in self._file.rows(select(models.c.name).order_by("name"))]

    def all(self) -> list[ModelInfo]:
        return [self.info(name) for name in self.names()]

    def info(self, name: str) -> ModelInfo:
        row = self._row(name, *(column.name for column in fields(ModelInfo)))
        return ModelInfo(led_names=tuple(row.pop("led_names")), **row)

    def contents(self, name: str) -> tuple[str, bytes]:
        """Return the description and the archive."""
        row = self._row(name, "description", "archive")
        return row["description"], row["archive"]

    def _row(self, name: str, *columns: str) -> dict[str, Any]:
        rows = self._file.rows(select(*models.c[columns]).where(models.c.name == name))
        if not rows:
            raise UnknownNameError("model", name, self.names())
        return rows[0]._asdict()
