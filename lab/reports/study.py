"""The report of a study: a section for each experiment."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from calibration.campaign_settings import Recipe
from calibration.dry_run import forecast
from db import Database
from db.records import software_versions
from lab.campaigns import site_of
from lab.paths import sample_period_s
from lab.reports import curves, provenance
from lab.reports.curves import Curve
from lab.reports.document import Chart, Listing, Part, Report, Section, Table
from lab.rigfile import Rig
from lab.studies.jobs import CDF_PERCENTILES
from lab.studies.results import Result, label, results, tables
from lab.studies.runner import BOUND

Plan = dict[str, Any]

_MOST_FORECAST_POINTS = 2000
_PER_SERIES = ("settings", "intervals", "cdf_m", "status", "is_simulated")


def study_report(database: Database, name: str) -> Report:
    with database.snapshot():
        info, entries = database.studies.info(name), results(database, name)
    sections = []
    for experiment, plan in info.definition.items():
        own = [entry for entry in entries if entry["experiment"] == experiment]
        parts = _experiment(database, experiment, plan, own)
        sections.append(Section(f"Experiment: {experiment}", parts, plan["is_simulated"]))
    facts = [
        ["Study", name],
        ["Created", provenance.timestamp(info.created_at_s)],
        ["Software that drew this report", provenance.pairs(software_versions())],
    ]
    about: list[Part] = [
        Table("provenance", "How the study was made.", ["Item", "Value"], facts),
        Listing("Its definition", json.dumps(info.definition, indent=2, ensure_ascii=False)),
    ]
    sections.append(Section("Provenance", about, any(each.is_simulated for each in sections)))
    for source in dict.fromkeys(c for plan in info.definition.values() for c in plan["campaigns"]):
        campaign = database.campaign(source)
        parts = provenance.of_campaign(campaign)
        sections.append(Section(f"Provenance: {source}", parts, campaign.is_simulated))
    statuses = Counter(entry["status"] for entry in entries)
    headlines = {
        "Experiments": str(len(info.definition)),
        "Methods": str(len({entry["method"] for entry in entries} - {BOUND})),
        "Results": f"{statuses.pop('done', 0):,}",
        **{status.capitalize(): f"{count:,}" for status, count in statuses.items()},
    }
    return Report("Study", name, sections, headlines)


def _experiment(database: Database, name: str, plan: Plan, entries: list[Result]) -> list[Part]:
    parts: list[Part] = [] if entries else ["Nothing has finished yet."]
    if done := [entry for entry in entries if entry["status"] == "done"]:
        ((title, header, rows),) = tables(done)
        caption = title.replace(" (simulated):", ":") + "."
        parts += _charts(name, done, _rig_hours(database, plan))
        parts.append(Table(f"errors-{name}", caption, header, rows, [*map(_record, done)]))
        if short := sum(entry["seeds"] < len(plan["seeds"]) for entry in done):
            parts.append(f"Unfinished: {short:,} of these results still lack some of their seeds.")
    reasons = {(label(e), e["status"], e["reason"]): None for e in entries if "reason" in e}
    if reasons:
        header = ["Method", "Status", "Reason"]
        parts.append(Table(f"not-run-{name}", "What gave no result.", header, [*reasons]))
    return parts


def _record(entry: Result) -> dict[str, Any]:
    scores = {key: value for key, value in entry.items() if key not in _PER_SERIES}
    intervals = {f"interval_{key}": half for key, half in entry["intervals"].items()}
    return scores | {"method": label(entry)} | intervals


def _charts(name: str, done: list[Result], hours: Callable[[int], float] | None) -> list[Chart]:
    """Vary one thing in each figure, at the largest size and the least noise."""
    size, noise = max(e["size"] or 0 for e in done), min(e["noise"] for e in done)
    largest = [entry for entry in done if entry["size"] in (None, size)]
    quiet = [entry for entry in done if entry["noise"] == noise]
    labels, tests = [*{label(e): None for e in done}], [*{e["test"]: None for e in done}]
    numbers = {text: number for number, text in enumerate(labels[: curves.MOST_CURVES])}
    cut = f" The first {len(numbers)} methods are drawn." * (len(numbers) < len(labels))
    cut += f" The first {curves.MOST_PANELS} tests are drawn." * (len(tests) > curves.MOST_PANELS)
    cut += " Trained positions are included." * (not all(entry["is_test"] for entry in done))
    at_size = f", with {size:,} training points" * bool(size)
    at_noise = f", with added noise of sigma {noise:g}" * bool(noise)

    def panels(entries: list[Result], draw: Callable[..., Curve], least: int) -> curves.Panels:
        groups = defaultdict(list)
        for entry in entries:
            groups[entry["test"], label(entry)].append(entry)
        lines = {
            test: [draw(groups[test, text], n) for text, n in numbers.items() if groups[test, text]]
            for test in tests[: curves.MOST_PANELS]
        }
        return {t: each for t, each in lines.items() if any(len(c.x) >= least for c in each)}

    charts = []
    if cdfs := panels([entry for entry in largest if entry["noise"] == noise], _cdf, 1):
        caption = f"Errors at each percentile, averaged over seeds{at_size}{at_noise}.{cut}"
        charts.append(Chart(f"error-cdf-{name}", caption, partial(curves.error_cdfs, cdfs)))
    sized = [entry for entry in quiet if entry["size"]]
    sweeps: list[tuple[str, list[Result], Callable[[Result], float], str, str]] = [
        ("learning-by-points", sized, lambda e: e["size"], "Training points", at_noise),
        ("noise", largest, lambda e: e["noise"], "Added noise, sigma", at_size),
    ]
    if hours and len({entry["size"] for entry in sized}) > 1:
        x_label = "Estimated rig time (h)"
        sweeps.insert(
            1, ("learning-by-hours", sized, lambda e: hours(e["size"]), x_label, at_noise)
        )
    for stem, entries, x_of, x_label, held in sweeps:
        if lines := panels(entries, partial(_trend, x_of), 2):
            caption = f"The mean error{held}. Bands are 95% intervals over seeds.{cut}"
            draw = partial(curves.trends, lines, x_label, "Mean error (cm)")
            charts.append(Chart(f"{stem}-{name}", caption, draw))
    return charts


def _cdf(entries: Sequence[Result], number: int) -> Curve:
    (entry,) = entries
    errors_cm, is_bound = 100 * np.array(entry["cdf_m"]), entry["method"] == BOUND
    return Curve(label(entry), errors_cm, 1.0 * CDF_PERCENTILES, number, is_bound=is_bound)


def _trend(x_of: Callable[[Result], float], entries: Sequence[Result], number: int) -> Curve:
    x, mean_m, half_m = np.transpose(
        sorted((x_of(e), e["mean_m"], e["intervals"].get("mean_m", 0.0)) for e in entries)
    )
    is_bound = entries[0]["method"] == BOUND
    return Curve(label(entries[0]), x, 100 * mean_m, number, 100 * half_m, is_bound)


def _rig_hours(database: Database, plan: Plan) -> Callable[[int], float] | None:
    """Estimate the hours for some points: at a campaign's own pace, or as `--dry-run` does."""
    train = plan["train"]
    if (name := train["campaign"]) is not None:
        each_h = database.campaign(name).rig_time_s / 3600 / database.counts(name).points
        return (lambda size: size * each_h) if each_h else None
    rig = Rig.model_validate(plan["rig"])
    if train["paths"]:
        return lambda size: size * sample_period_s(rig) / 3600

    @cache
    def hours(size: int) -> float:
        points = min(size, _MOST_FORECAST_POINTS)
        planned = forecast(site_of(rig), rig.campaign, Recipe(points=points), 0)
        return planned.rig_time_s / 3600 * size / points

    return hours
