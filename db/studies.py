"""Studies, whose cells are stored as each finishes."""

import json
import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import func, insert, select, update

from db.errors import UnknownNameError, require_name
from db.file import DatabaseFile, to_json
from db.schema import cells, studies
from optics.errors import InputError


@dataclass(frozen=True)
class StudyInfo:
    name: str
    definition: dict[str, Any]
    created_at_s: float
    cells_done: int


class Studies:
    def __init__(self, file: DatabaseFile):
        self._file = file

    def start(self, name: str, definition: dict[str, Any]) -> None:
        """Begin a study, or take one up again. It may gain experiments, but none may change."""
        require_name("a study", name)
        row = {"name": name, "definition": {}, "created_at_s": time.time()}
        with self._file.writing() as connection:
            connection.execute(insert(studies).prefix_with("OR IGNORE").values(row))
            stored = self.info(name).definition
            for key, experiment in json.loads(to_json(definition)).items():
                if stored.setdefault(key, experiment) != experiment:
                    raise InputError(
                        f"the study {name!r} is stored with another definition of {key!r}, or "
                        "other data; give this one a new name with --as"
                    )
            connection.execute(update(studies).filter_by(name=name).values(definition=stored))

    def names(self) -> list[str]:
        return [name for (name,) in self._file.rows(select(studies.c.name).order_by(studies.c.id))]

    def all(self) -> list[StudyInfo]:
        return [self.info(name) for name in self.names()]

    def info(self, name: str) -> StudyInfo:
        done = select(func.count()).where(cells.c.study_id == studies.c.id).scalar_subquery()
        query = select(studies.c.name, studies.c.definition, studies.c.created_at_s, done)
        return StudyInfo(*self._file.rows(query.where(studies.c.id == self._id(name)))[0])

    def save_cell(self, name: str, key: str, result: dict[str, Any]) -> None:
        """Store one cell durably, replacing any with the same key."""
        row = {"study_id": self._id(name), "key": key, "result": result}
        self._file.write(insert(cells).prefix_with("OR REPLACE").values(row))

    def cells(self, name: str) -> dict[str, dict[str, Any]]:
        """Return the finished cells' results by key."""
        query = select(cells.c.key, cells.c.result).where(cells.c.study_id == self._id(name))
        return {row.key: row.result for row in self._file.rows(query)}

    def _id(self, name: str) -> int:
        rows = self._file.rows(select(studies.c.id).where(studies.c.name == name))
        if not rows:
            raise UnknownNameError("study", name, self.names())
        return rows[0].id
