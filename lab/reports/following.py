"""What the live page shows: a campaign as it grows, or a stream of fixes."""

import time
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from db import Campaign, Database
from lab.live_feed import read_feed
from lab.output import duration, short_time
from lab.reports import campaign, curves, routes, style
from lab.reports import campaign_charts as charts
from lab.reports.curves import Curve
from lab.reports.document import Chart, Part, Report, Section, Table
from lab.reports.routes import Trace
from lab.reports.stored import Rows, Stored, scene_of
from optics.errors import VlplabError
from optics.flags import ReadingFlag

Feed = dict[str, Any]

MOST_KEPT_ROWS = 20_000

_RECENT_ROWS = 1500
_LATEST_EVENTS = 8
_MOST_MAPS = 36
_QUIET_S = 600.0


@dataclass
class Tail:
    """Reads each row of a campaign once, keeping an even sample and all of the latest."""

    guid: str = ""
    kept: Rows | None = None
    recent: Rows | None = None
    every: int = 1
    seen: tuple[int, int] = (0, 0)
    """The last id, and the count of excluded rows."""

    def read(self, database: Database, name: str) -> Stored:
        with database.snapshot():
            new = Rows.of(database.points(name, after_id=self.seen[0]))
            recent = (
                new[-_RECENT_ROWS:] if self.recent is None else self.recent + new[-_RECENT_ROWS:]
            )
            self.recent = recent[np.arange(len(recent))[-_RECENT_ROWS:]]
            kept = self._sample(new) if self.kept is None else self.kept + self._sample(new)
            while np.count_nonzero(~kept.is_reference) > MOST_KEPT_ROWS:
                self.every *= 2
                kept = self._sample(kept)
            stored = Stored.read(database, name, kept)
            if self.kept is not None and stored.counts.excluded != self.seen[1]:
                kept = replace(kept, is_excluded=np.isin(kept.ids, [*database.exclusions(name)]))
        self.kept, self.seen = (
            kept,
            (int(new.ids.max(initial=self.seen[0])), stored.counts.excluded),
        )
        last = self.recent[-1:]
        return replace(stored, rows=kept + last[~np.isin(last.ids, kept.ids[-1:])])

    def _sample(self, rows: Rows) -> Rows:
        return rows[rows.is_reference | (rows.ids % self.every == 0)]


@dataclass
class Follower:
    """Follows one campaign or model by name, or else whatever was active last."""

    db_path: Path
    name: str | None = None
    _tail: Tail = field(default_factory=Tail)

    def look(self) -> tuple[object, Report]:
        """Return the report to show, after a token that changes whenever the report does."""
        try:
            with Database.open(self.db_path, read_only=True) as database:
                return self._look(database)
        except VlplabError as error:
            return _waiting(str(error))

    def _look(self, database: Database) -> tuple[object, Report]:
        names, feed = database.campaign_names(), read_feed(self.db_path)
        if self.name in names:
            return self._campaign(database, str(self.name))
        if self.name is not None and (not feed or feed["model"] != self.name):
            return _waiting(f"`vlplab locate` has not run {self.name} live yet.")
        newest = self._last_active(database, names)
        if feed and (self.name or not newest or self._is_newer(feed, newest)):
            token = feed["written_at_s"], feed["is_running"]
            return token, _tracking(feed, database.campaign(feed["campaign"]))
        return self._campaign(database, newest.name) if newest else _waiting("Nothing has run yet.")

    def _last_active(self, database: Database, names: list[str]) -> Campaign | None:
        """Choose the campaign that stored a row last, unless a newer one has none yet."""
        if names and (newest := database.campaign(names[-1])).status == "running":
            counts = database.counts(newest.name)
            if not counts.points + counts.references:
                return newest
        name = database.last_written()
        return None if name is None else database.campaign(name)

    def _is_newer(self, feed: Feed, newest: Campaign) -> bool:
        """Compare by the files' times, since a simulated campaign's own clock is virtual."""
        if newest.status != "running" and feed["is_running"]:
            return True
        files = self.db_path, Path(f"{self.db_path}-wal")
        stats = [file.stat() for file in files if file.exists()]
        return feed["written_at_s"] >= max(stat.st_mtime for stat in stats if stat.st_size)

    def _campaign(self, database: Database, name: str) -> tuple[object, Report]:
        if (guid := database.campaign(name).guid) != self._tail.guid:
            self._tail = Tail(guid)
        stored, recent = self._tail.read(database, name), self._tail.recent
        assert recent is not None
        parts: list[Part] = [*charts.rig_and_route(stored, marks_latest=True)]
        if len(recent):
            run = recent[recent.is_usable & (recent.sequence == recent.sequence[-1])]
            parts += charts.light_in_time(stored, run, "The latest readings.")
        parts += [*charts.progress(stored, self._tail.every), *charts.drift(stored)]
        contents: dict[str, list[Part]] = {
            "Progress": parts,
            "Events": [*campaign.events_table(stored, _LATEST_EVENTS)],
            "Light": [*_latest_reading(stored, recent), *charts.light_maps(stored, _MOST_MAPS)],
        }
        sections = [Section(*item, stored.campaign.is_simulated) for item in contents.items()]
        is_running = stored.campaign.status == "running"
        notices = _silence(stored) if is_running else campaign.notices(stored)
        token = guid, self._tail.seen, len(stored.events), stored.campaign.status, notices
        headlines = campaign.headlines(stored) | (_time_left(stored) if is_running else {})
        return token, Report(campaign.kind_of(stored), name, sections, headlines, notices)


def _waiting(reason: str) -> tuple[object, Report]:
    return reason, Report("Live", "Waiting", notices=[reason])


def _silence(stored: Stored) -> list[str]:
    """Warn of a running campaign that has gone quiet. A killed one never changes its status."""
    noted_s = [*stored.rows.time_s[-1:], *(event.time_s for event in stored.events[-1:])]
    quiet_s = time.time() - np.nanmax([stored.campaign.created_at_s, *noted_s])
    if quiet_s < _QUIET_S:
        return []
    quiet = duration(quiet_s // 60 * 60)
    return [f"Nothing has been stored for {quiet}. Unless the LEDs are warming up, check the rig."]


def _time_left(stored: Stored) -> dict[str, str]:
    """Carry the pace since the first point forward."""
    done, wanted = stored.counts.points, stored.campaign.settings.get("points") or 0
    if not (stored.has_rig_clock and len(stored.usable) > 1 and wanted > done):
        return {}
    first_s, last_s = stored.rig_time_s(stored.rows.time_s[stored.usable[[0, -1]]])
    return {"Left, about": duration((wanted - done) * (last_s - first_s) / (done - 1))}


def _latest_reading(stored: Stored, recent: Rows) -> list[Table]:
    if not len(recent):
        return []
    leds = stored.campaign.led_names, recent.rss[-1], recent.noise[-1], recent.flags[-1].tolist()
    rows = [
        [
            name,
            *(None if np.isnan(value) else f"{value:.4g}" for value in (rss, sigma)),
            ", ".join(str(flag.name).lower().replace("_", " ") for flag in ReadingFlag(bits)),
        ]
        for name, rss, sigma, bits in zip(*leds, strict=True)
    ]
    header = ["LED", stored.rss_label, "Sigma", "Flags"]
    return [Table("latest-reading", "The latest reading.", header, rows)]


def _tracking(feed: Feed, trained_on: Campaign) -> Report:
    fixes = feed["fixes"]
    headlines = {
        "Source": str(feed["source"]),
        "Status": "running" if feed["is_running"] else "ended",
        "Fixes": f"{feed['count']:,}",
    }
    parts: list[Part] = []
    if fixes:
        xyz_m = np.array([[fix[axis] for axis in "xyz"] for fix in fixes], dtype=float)
        sequence = np.array([fix.get("sequence") or 0 for fix in fixes])
        truth_m = np.array([fix.get("true_xyz_m") or [None] * 3 for fix in fixes], dtype=float)
        traces = [Trace("fixes", xyz_m, style.pen(0), sequence)]
        if np.isfinite(truth_m).any():
            traces.append(Trace("truth", truth_m, {"color": style.INK, "lw": 0.6}, sequence))
        traces.append(routes.marks("flagged", xyz_m[[bool(fix["flags"]) for fix in fixes]]))
        traces.append(routes.marks("latest", xyz_m[-1:]))
        draw = partial(routes.rig_plan, scene_of(trained_on), traces)
        parts.append(Chart("tracking", f"The latest {len(fixes):,} fixes.", draw))
        parts += _uncertainty(fixes)
        headlines["Position (m)"] = ", ".join(f"{metres:z.3f}" for metres in xyz_m[-1])
        headlines["Computing a fix"] = short_time(np.median([fix["compute_s"] for fix in fixes]))
    is_simulated = trained_on.is_simulated or any(f.get("origin") == "simulated" for f in fixes)
    section = Section("Tracking", parts, is_simulated)
    return Report("Live tracking", feed["model"], [section], headlines)


def _uncertainty(fixes: list[dict[str, Any]]) -> list[Chart]:
    def column(key: str) -> Any:
        return 100 * np.array([fix.get(key) for fix in fixes], dtype=float)

    sigma_cm = np.linalg.norm([column(f"{axis}_sigma_m") for axis in "xyz"], axis=0)
    age = np.arange(1.0 - len(fixes), 1)
    lines = [Curve("error", age, column("error_m"), 0), Curve("model's sigma", age, sigma_cm, 1)]
    lines = [line for line in lines if np.isfinite(line.y).any()]
    draw = partial(curves.errors_in_time, lines, "Fixes before the latest")
    return [Chart("tracking-error", "How far off the fixes may be.", draw)] * bool(lines)
