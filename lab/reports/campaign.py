"""The report of a campaign or a recording."""

from collections import Counter

import numpy as np

from db import Database
from db.errors import listed
from db.provenance import origin
from lab.output import duration
from lab.reports import campaign_charts as charts
from lab.reports import provenance
from lab.reports.document import Part, Report, Section, Table
from lab.reports.stored import Stored
from lab.reports.views import thinned
from optics.arrays import Floats, Ints

_MOST_ROWS_FOR_MEDIANS = 100_000


def campaign_report(database: Database, name: str) -> Report:
    stored = Stored.read(database, name)
    campaign, about = stored.campaign, provenance.of_campaign(stored.campaign)
    if trained := [info.name for info in database.models.all() if info.campaign == name]:
        about.append(
            f"Trained on it: {listed(trained)}. For their errors, make this report again with "
            "--on and a test campaign, or with --cv."
        )
    sections = [*campaign_sections(stored), Section("Provenance", about, campaign.is_simulated)]
    return Report(kind_of(stored), name, sections, headlines(stored), notices(stored))


def campaign_sections(stored: Stored) -> list[Section]:
    rows, counts = stored.rows, charts.flag_counts(stored)
    light: list[Part] = [*charts.light_maps(stored)]
    if stored.is_moving and len(stored.usable):
        first = rows.sequence[stored.usable[0]]
        run = stored.usable[rows.sequence[stored.usable] == first]
        caption = f"The readings along the first run, {stored.path_names.get(first, first)}."
        light += charts.light_in_time(stored, rows[run], caption)
    health: list[Part] = [*charts.progress(stored), *charts.drift(stored)]
    health += [*charts.flags(stored, counts), _health(stored, counts), *events_table(stored)]
    parts: dict[str, list[Part]] = {
        "Rig and route": [*charts.rig_and_route(stored), *_paths_table(stored)],
        "Light": [*light, _leds_table(stored, counts)],
        "Flags, faults and drift": health,
    }
    return [Section(title, parts[title], stored.campaign.is_simulated) for title in parts]


def kind_of(stored: Stored) -> str:
    return "Recording" if stored.is_moving else "Campaign"


def headlines(stored: Stored) -> dict[str, str]:
    campaign, count = stored.campaign, f"{stored.counts.points:,}"
    if campaign.status != "complete" and (wanted := campaign.settings.get("points")):
        count += f" of {wanted:,}"
    shown = {
        "Data": origin(campaign),
        "Status": campaign.status,
        stored.noun.capitalize(): count,
        "LEDs": str(len(campaign.leds)),
    }
    if stored.has_rig_clock:
        worked_s = stored.rig_time_s(stored.rows.time_s[-1:])[0]
        shown["Rig time"] = duration(max(campaign.rig_time_s, worked_s))
        shown["Faults"] = f"{sum(event.kind == 'fault' for event in stored.events):,}"
    return shown


def notices(stored: Stored) -> list[str]:
    name, status = stored.campaign.name, stored.campaign.status
    if status == "running":
        return [f"{name} is still running, or was killed. This is what it had stored so far."]
    reasons = [f": {event.message}" for event in stored.events if event.kind == status]
    return [] if status == "complete" else [f"{name} {status} early{''.join(reasons[-1:])}"]


def events_table(stored: Stored, latest: int | None = None) -> list[Table]:
    """List every event, or the latest few with the newest first."""
    events = stored.events if latest is None else stored.events[: -latest - 1 : -1]
    times_s = stored.rig_time_s(np.array([event.time_s for event in events]))
    rows = [
        [duration(time_s), event.kind, _number(event.sampler_index, ",d"), event.message]
        for time_s, event in zip(times_s, events, strict=True)
    ]
    caption = "What the rig logged." if latest is None else "The latest events."
    return [Table("events", caption, ["Rig time", "Kind", "Point", "Message"], rows)] * bool(rows)


def _health(stored: Stored, counts: dict[str, Ints]) -> str:
    kinds = Counter(event.kind for event in stored.events)
    tallies = [f"{count.sum():,} {kind}" for kind, count in counts.items()]
    if not stored.rows.flags.any() and not stored.has_rig_clock:
        return f"Readings: {tallies[0]}. The data came with no flags and no log."
    return " ".join(
        [
            f"Readings: {', '.join(tallies)}.",
            f"Faults: {kinds['fault']:,}. Skipped points: {kinds['skip']:,}.",
            f"Excluded rows: {stored.counts.excluded:,}.",
            f"Visits to the reference: {stored.counts.references:,}.",
            "Drift is corrected." if stored.drift else "No drift correction is stored.",
        ]
    )


def _leds_table(stored: Stored, counts: dict[str, Ints]) -> Table:
    leds, rows = stored.campaign.leds, stored.rows
    sample = rows[stored.usable[thinned(len(stored.usable), _MOST_ROWS_FOR_MEDIANS)]]
    rss = stored.corrected_rss(sample)
    columns: dict[str, list[str | None]] = {"LED": [led.name for led in leds]}
    for axis, name in enumerate("xyz"):
        columns[f"{name} (m)"] = [led.position and f"{led.position[axis]:z.3f}" for led in leds]
    columns["Tone (Hz)"] = [_number(led.frequency_hz, ",.1f") for led in leds]
    columns[f"Median {stored.rss_label}"] = [_percentile(each, 50) for each in rss.T]
    columns["p99"] = [_percentile(each, 99) for each in rss.T]
    columns["Median sigma"] = [_percentile(each, 50) for each in sample.noise.T]
    for kind, count in counts.items():
        columns[kind.capitalize()] = [f"{each:,}" if count.any() else None for each in count]
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    caption = "The LEDs and their readings."
    if len(sample) < len(stored.usable):
        caption += f" Levels are from {len(sample):,} evenly spaced rows; counts are from all."
    return Table("leds", caption, list(columns), list(zip(*columns.values(), strict=True)))


def _paths_table(stored: Stored) -> list[Table]:
    if not stored.is_moving or not len(stored.usable):
        return []
    numbers, sizes = np.unique(stored.rows.sequence[stored.usable], return_counts=True)
    runs, samples = Counter[str](), Counter[str]()
    for number, size in zip(numbers.tolist(), sizes.tolist(), strict=True):
        runs[name := stored.path_names.get(number, str(number))] += 1
        samples[name] += size
    rows = [[name, f"{runs[name]:,}", f"{samples[name]:,}"] for name in runs]
    return [Table("paths", "The paths driven.", ["Path", "Runs", "Samples"], rows)]


def _percentile(values: Floats, per_cent: float) -> str | None:
    known = values[np.isfinite(values)]
    return f"{np.percentile(known, per_cent):.4g}" if len(known) else None


def _number(value: float | None, pattern: str) -> str | None:
    return None if value is None else format(value, pattern)
