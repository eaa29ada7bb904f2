"""A stored campaign in the shape that its figures need, whatever it lacks."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from db import Campaign, Database, Drift, Event, Points
from db.records import Counts
from lab.reports.routes import Scene
from optics.arrays import Bools, Floats, Ints
from optics.space import Box


@dataclass(frozen=True)
class Rows:
    """Every row as measured. What was never recorded is NaN, or zero in the whole numbers."""

    ids: Ints
    is_reference: Bools
    is_excluded: Bools
    room_xyz_m: Floats
    rss: Floats
    noise: Floats
    flags: Ints
    time_s: Floats
    sequence: Ints

    @classmethod
    def of(cls, points: Points) -> Self:
        raw = points.raw

        def filled(values: Any, blank: float, shape: tuple[int, ...]) -> Any:
            return np.broadcast_to(blank, shape) if values is None else values

        return cls(
            points.ids,
            points.is_reference,
            points.is_excluded,
            raw.room_xyz_m,
            raw.rss,
            filled(raw.noise, np.nan, raw.rss.shape),
            filled(raw.flags, 0, raw.rss.shape),
            filled(raw.time_s, np.nan, points.ids.shape),
            filled(raw.sequence, 0, points.ids.shape),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice | Ints | Bools) -> Self:
        return type(self)(**{name: values[rows] for name, values in vars(self).items()})

    def __add__(self, later: Self) -> Self:
        pairs = zip(vars(self).values(), vars(later).values(), strict=True)
        return type(self)(*map(np.concatenate, pairs))

    @property
    def is_usable(self) -> Bools:
        return ~(self.is_reference | self.is_excluded)


@dataclass(frozen=True)
class Stored:
    campaign: Campaign
    rows: Rows
    counts: Counts
    events: Sequence[Event]
    drift: Drift | None
    path_names: dict[int, str]

    @classmethod
    def read(cls, database: Database, name: str, rows: Rows | None = None) -> Self:
        """Read one moment of a campaign. Its rows are loaded unless they are given."""
        with database.snapshot():
            return cls(
                database.campaign(name),
                Rows.of(database.points(name)) if rows is None else rows,
                database.counts(name),
                database.events(name),
                database.drift(name),
                database.sequence_names(name),
            )

    @property
    def is_moving(self) -> bool:
        return self.campaign.kind == "recording"

    @property
    def noun(self) -> str:
        return "samples" if self.is_moving else "points"

    @property
    def rss_label(self) -> str:
        return f"RSS ({self.campaign.rss_unit})" if self.campaign.rss_unit else "RSS"

    @cached_property
    def usable(self) -> Ints:
        """The numbers of the rows that are fit to train on."""
        return np.flatnonzero(self.rows.is_usable)

    @cached_property
    def placed(self) -> Ints:
        """Those of the usable rows whose positions are known."""
        return self.usable[np.isfinite(self.rows.room_xyz_m[self.usable]).all(axis=1)]

    @property
    def has_rig_clock(self) -> bool:
        """Whether a rig ran here. An imported file's times need not follow any rig's work."""
        is_timed = len(self.rows) > 0 and bool(np.isfinite(self.rows.time_s).all())
        return is_timed and bool(self.events or self.campaign.status == "running")

    def corrected_rss(self, rows: Rows) -> Floats:
        return rows.rss if self.drift is None else rows.rss / self.drift.at(rows.time_s)

    def rig_time_s(self, time_s: Floats) -> Floats:
        """Turn times of day into the rig's working time, without the waits before each resume."""
        resumed_s = np.sort([event.time_s for event in self.events if event.kind == "resume"])
        noted_s = np.sort([self.campaign.created_at_s, *(event.time_s for event in self.events)])
        noted_s = np.union1d(noted_s, self.rows.time_s[np.isfinite(self.rows.time_s)])
        waits_s = resumed_s - noted_s[np.maximum(np.searchsorted(noted_s, resumed_s) - 1, 0)]
        waited_s = np.cumsum([0.0, *waits_s])[np.searchsorted(resumed_s, time_s, side="right")]
        return time_s - noted_s[0] - waited_s


def scene_of(campaign: Campaign) -> Scene:
    """Return the LEDs, and the boxes of the stored rig file if there is one that can be read."""
    leds = {led.name: np.array(led.position) for led in campaign.leds if led.position}
    try:
        rig = tomllib.loads(campaign.rig_text)
        tables = [("workspace", rig["workspace"]), ("room", rig["room"])]
        tables += [("keep-out", box) for box in rig["workspace"].get("keep_out", ())]
        return Scene(leds, [(kind, Box(min=box["min"], max=box["max"])) for kind, box in tables])
    except ValueError, KeyError:
        return Scene(leds)
