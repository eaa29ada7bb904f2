"""A lab's database: campaigns, models and studies, by name."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Self

import numpy as np
from sqlalchemy import func, insert, select

from db import schema
from db.errors import UnknownNameError, require_name
from db.file import DatabaseFile
from db.fingerprints import Fingerprints
from db.models import Models
from db.points import Points, select_points
from db.records import Campaign, Counts, Drift, Event, Led
from db.studies import Studies
from db.waveforms import Waveform, unpack
from db.writer import CampaignWriter
from optics.errors import InputError


class Database:
    """Use it from one thread at a time. Other processes may read and write meanwhile."""

    def __init__(self, file: DatabaseFile):
        self._file = file
        self.path = file.path
        self.models = Models(file)
        self.studies = Studies(file)

    @classmethod
    def open(cls, path: Path | str, *, create: bool = False, read_only: bool = False) -> Self:
        """Open a database. One that is newer, damaged or not ours is refused untouched."""
        return cls(DatabaseFile(Path(path), create, read_only))

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def transaction(self) -> AbstractContextManager[Any]:
        """Make all the writes in a block one durable transaction."""
        return self._file.writing()

    def snapshot(self) -> AbstractContextManager[Any]:
        """Make all the reads in a block see the same moment."""
        return self._file.reading()

    def require_unused(self, name: str) -> None:
        """Refuse a name that a new campaign could not take."""
        require_name("a campaign", name)
        if name in self.campaign_names():
            raise InputError(f"{self.path} already has a campaign named {name!r}; choose another")

    def create_campaign(self, campaign: Campaign) -> CampaignWriter:
        if not campaign.leds or len(set(campaign.led_names)) < len(campaign.leds):
            raise InputError(f"a campaign needs LEDs with distinct names, not {campaign.led_names}")
        row = {name: value for name, value in vars(campaign).items() if name != "leds"}
        with self._file.writing() as connection:
            self.require_unused(campaign.name)
            connection.execute(insert(schema.campaigns), row)
            keys = {"campaign_id": self._id(campaign.name)}
            leds = [keys | {"number": n} | _led_row(led) for n, led in enumerate(campaign.leds)]
            connection.execute(insert(schema.leds), leds)
        return self.writer(campaign.name)

    def writer(self, name: str) -> CampaignWriter:
        return CampaignWriter(self._file, self._id(name), self.campaign(name).led_names)

    def campaign_names(self) -> list[str]:
        """Return the names, oldest first."""
        query = select(schema.campaigns.c.name).order_by(schema.campaigns.c.id)
        return [name for (name,) in self._file.rows(query)]

    def last_written(self) -> str | None:
        """Return the name of the campaign that holds the newest row."""
        query = select(schema.campaigns.c.name).join(schema.points)
        rows = self._file.rows(query.order_by(schema.points.c.id.desc()).limit(1))
        return rows[0].name if rows else None

    def campaign(self, name: str) -> Campaign:
        query = select(schema.campaigns).where(schema.campaigns.c.id == self._id(name))
        row = self._file.rows(query)[0]._asdict()
        del row["id"]
        leds = tuple(_led(led) for led in self._rows_of(name, schema.leds, "number"))
        return Campaign(leds=leds, **row)

    def fingerprints(self, name: str) -> Fingerprints:
        """Return the points to train on: drift-corrected, no reference visits, none excluded."""
        with self.snapshot():
            return self.points(name).usable(self.drift(name)).raw

    def points(self, name: str, after_id: int = 0) -> Points:
        """Return every row as measured. To follow a campaign, pass the last id seen."""
        with self.snapshot(), self._file.cursor() as cursor:
            led_names = self.campaign(name).led_names
            return select_points(cursor, self._id(name), led_names, int(after_id))

    def counts(self, name: str) -> Counts:
        points = schema.points
        query = select(func.count(), func.total(points.c.is_reference))
        query = query.where(points.c.campaign_id == self._id(name))
        with self.snapshot():
            rows, references = self._file.rows(query)[0]
            excluded, excluded_references = self._file.rows(
                query.where(points.c.id.in_(select(schema.exclusions.c.point_id)))
            )[0]
            waveforms, _ = self._file.rows(
                query.where(points.c.id.in_(select(schema.waveforms.c.point_id)))
            )[0]
        references = int(references - excluded_references)
        return Counts(rows - references - excluded, references, excluded, waveforms)

    def sequence_names(self, name: str) -> dict[int, str]:
        return {row.number: row.name for row in self._rows_of(name, schema.sequences, "number")}

    def events(self, name: str) -> list[Event]:
        rows = self._rows_of(name, schema.events, "id")
        return [Event(r.time_s, r.kind, r.message, r.sampler_index, r.details) for r in rows]

    def drift(self, name: str) -> Drift | None:
        rows = self._rows_of(name, schema.drift, "time_s")
        if not rows:
            return None
        return Drift(np.array([row.time_s for row in rows]), np.array([row.gain for row in rows]))

    def exclusions(self, name: str) -> dict[int, str]:
        """Return the reason for each excluded point, by id."""
        query = select(schema.exclusions).join(schema.points)
        rows = self._file.rows(query.where(schema.points.c.campaign_id == self._id(name)))
        return {row.point_id: row.reason for row in rows}

    def captures(self, name: str) -> list[dict[str, Any]]:
        """Return each stored waveform's `point_id`, rate, start and range, without its samples."""
        table, points = schema.waveforms, schema.points
        columns = [c for c in table.c if c.name not in ("photodiode", "volts", "sync_volts")]
        query = select(*columns).join(points).order_by(points.c.id)
        query = query.where(points.c.campaign_id == self._id(name), table.c.photodiode == 0)
        return [row._asdict() for row in self._file.rows(query)]

    def waveforms(self, name: str) -> Iterator[tuple[int, Waveform]]:
        """Yield each stored waveform with its point's id, loading one at a time."""
        query = select(*schema.waveforms.c["volts", "sync_volts"])
        for capture in self.captures(name):
            point_id = capture.pop("point_id")
            volts, sync = self._file.rows(query.filter_by(point_id=point_id, photodiode=0))[0]
            yield point_id, Waveform(unpack(volts), sync_volts=sync and unpack(sync), **capture)

    def _id(self, name: str) -> int:
        rows = self._file.rows(select(schema.campaigns.c.id).filter_by(name=name))
        if not rows:
            raise UnknownNameError("campaign", name, self.campaign_names())
        return rows[0].id

    def _rows_of(self, name: str, table: Any, order: str) -> list[Any]:
        return self._file.rows(select(table).filter_by(campaign_id=self._id(name)).order_by(order))


def require_free_name(path: Path | str, name: str) -> None:
    """Refuse a name that a new campaign could not take, making no database."""
    require_name("a campaign", name)
    if Path(path).is_file() and Path(path).stat().st_size:
        with Database.open(path, read_only=True) as database:
            database.require_unused(name)


def _led_row(led: Led) -> dict[str, Any]:
    row = dict(vars(led))
    position = row.pop("position")
    return row | dict(zip("xyz", [None] * 3 if position is None else position, strict=True))


def _led(row: Any) -> Led:
    position = None if row.x is None else (row.x, row.y, row.z)
    return Led(row.name, position, row.frequency_hz, row.drive, row.extras)
