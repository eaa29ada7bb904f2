"""The report that compares models on points that they have not seen."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from db import Database, ModelInfo
from estimators import metrics
from lab.evaluation import Evaluation
from lab.output import short_time
from lab.reports import campaign, curves, learning, maps, provenance, routes, style
from lab.reports.curves import Curve
from lab.reports.document import Chart, Part, Report, Section, Table
from lab.reports.maps import Map
from lab.reports.routes import Trace
from lab.reports.stored import Stored
from lab.reports.views import Places, View, is_volume, main_axes, thinned
from lab.score_tables import score_table
from optics.arrays import Floats

Tell = Callable[[str], object]

_LEVEL_CM = 1e-3
_MOST_TRACKED_MODELS = 4
_MOST_LINE_POINTS = 2000


def comparison_report(
    database: Database,
    evaluations: Sequence[Evaluation],
    *,
    unscored: Sequence[tuple[ModelInfo, str]] = (),
    has_curves: bool | None = None,
    seed: int = 0,
    tell: Tell = lambda message: None,
) -> Report:
    """Compare models, best first. `unscored` are further ones, each with the reason.

    Learning curves are drawn for the methods that train quickly, unless `has_curves` decides.
    """
    ranked = sorted(evaluations, key=lambda evaluation: evaluation.errors_m.mean())
    infos = [*(evaluation.model.info for evaluation in ranked), *(info for info, _ in unscored)]
    trained_on = [source["campaign"] for info in infos for source in info.provenance["trained_on"]]
    names = dict.fromkeys([*trained_on, *(evaluation.on for evaluation in ranked)])
    stored = {name: Stored.read(database, name) for name in dict.fromkeys(trained_on)}
    sources = [database.campaign(name) for name in names]
    is_simulated = any(source.is_simulated for source in sources)
    sections = []
    if ranked:
        drawn = ranked[: curves.MOST_CURVES]
        summaries = [evaluation.summary() for evaluation in ranked]
        overall = _scores("errors", [summary | {"paths": []} for summary in summaries])
        by_path = [summary for summary in summaries if len(summary.get("paths", ())) > 1]
        parts: dict[str, list[Part]] = {
            "Errors": [overall, *_remarks(ranked), *_cdfs(drawn), *_error_maps(drawn)],
            "Trajectories": _trajectories(drawn)
            + ([_scores("errors-by-path", by_path)] if by_path else []),
            "Learning curves": _learning(database, drawn, stored, has_curves, seed, tell),
        }
        sections += [Section(title, parts[title], is_simulated) for title in parts]
    if len(stored) == 1:
        sections += campaign.campaign_sections(*stored.values())
    sections.append(Section("Models", [provenance.of_models(infos)], is_simulated))
    for source in sources:
        parts_of_source = provenance.of_campaign(source)
        sections.append(Section(f"Provenance: {source.name}", parts_of_source, source.is_simulated))
    notices = [f"{info.name} has no score: {reason}" for info, reason in unscored]
    notices += [notice for each in stored.values() for notice in campaign.notices(each)]
    return Report("Comparison", _title(infos, ranked), sections, _headlines(ranked), notices)


def _title(infos: Sequence[ModelInfo], ranked: Sequence[Evaluation]) -> str:
    subject = infos[0].name if len(infos) == 1 else f"{len(infos)} models"
    return f"{subject}, {_how(ranked)}" if ranked else subject


def _how(ranked: Sequence[Evaluation]) -> str:
    if ranked[0].kind == "cross-validation":
        return "cross-validated on " + ", ".join(dict.fromkeys(f"“{each.on}”" for each in ranked))
    return f"tested on “{ranked[0].on}”"


def _headlines(ranked: Sequence[Evaluation]) -> dict[str, str]:
    if not ranked:
        return {}
    best, errors_cm = ranked[0], 100 * ranked[0].errors_m
    points = sum(source["points"] for source in best.model.info.provenance["trained_on"])
    return {
        "Lowest mean error" if len(ranked) > 1 else "Model": best.model.info.name,
        "Mean": f"{errors_cm.mean():,.2f} cm",
        "95th percentile": f"{np.percentile(errors_cm, 95):,.2f} cm",
        "Training points": f"{points:,}",
        "Test points": f"{len(errors_cm):,}",
        "Per fix": short_time(best.locating_s / len(best.rows)),
    }


def _labels(ranked: Sequence[Evaluation]) -> list[str]:
    """Drop the campaign's name from the models' if they all begin with it."""
    names = [evaluation.model.info.name for evaluation in ranked]
    prefix = f"{ranked[0].model.info.campaign}/"
    is_shared = all(name.startswith(prefix) and name != prefix for name in names)
    return [name.removeprefix(prefix) for name in names] if is_shared else names


def _scores(name: str, summaries: Sequence[dict[str, Any]]) -> Table:
    title, header, rows = score_table(summaries)
    records = [
        {key: value for key, value in (summary | path).items() if key != "paths"}
        for summary in summaries
        for path in [summary, *summary.get("paths", ())]
    ]
    caption = title.removesuffix(" (simulated)")
    caption += ". The columns x, y and z hold mean absolute errors. Flagged fixes count."
    return Table(name, caption, header, rows, records)


def _remarks(ranked: Sequence[Evaluation]) -> list[str]:
    remarks = [
        f"{each.model.info.name}: {each.trained_points:,} points of {each.on} are left out, since "
        "it was trained at their positions."
        for each in ranked
        if each.trained_points and each.kind == "test"
    ]
    if len(ranked) > curves.MOST_CURVES:
        remarks.append(f"The figures show the best {curves.MOST_CURVES} models.")
    return remarks


def _cdfs(ranked: Sequence[Evaluation]) -> list[Chart]:
    """Draw the whole error, and its horizontal part if the fixes also err in height."""
    offsets_cm = [100 * (e.fixes.position - e.rows.room_xyz_m)[e.is_scored] for e in ranked]
    kinds = [("error-cdf", "Position", 3)]
    if any(np.abs(each[:, 2]).max() > _LEVEL_CM for each in offsets_cm):
        kinds.append(("error-cdf-horizontal", "Horizontal", 2))
    width_in = style.COLUMN_IN if len(ranked) <= 8 else style.PAGE_IN
    charts = []
    for name, kind, axes in kinds:
        lines = [
            Curve(label, *_steps(np.linalg.norm(each[:, :axes], axis=1)), number)
            for number, (label, each) in enumerate(zip(_labels(ranked), offsets_cm, strict=True))
        ]
        caption = f"{kind} errors, {_how(ranked)}. The dashed line is at 95%."
        charts.append(Chart(name, caption, partial(curves.error_cdfs, {"": lines}, width_in, kind)))
    return charts


def _steps(errors: Floats) -> tuple[Floats, Floats]:
    """Return the corners of an empirical CDF, in per cent."""
    ranks = np.unique(np.linspace(0, len(errors) - 1, _MOST_LINE_POINTS).round().astype(int))
    per_cent = np.column_stack([ranks, ranks + 1]).ravel() * 100 / len(errors)
    return np.repeat(np.sort(errors)[ranks], 2), per_cent


def _error_maps(ranked: Sequence[Evaluation]) -> list[Chart]:
    truths = [each.rows.room_xyz_m[each.is_scored] for each in ranked]
    corners = np.vstack([pick(truth, axis=0) for truth in truths for pick in (np.min, np.max)])
    sides = [main_axes(corners), *[(0, 2)] * is_volume(corners)]
    layers: list[list[Map]] = []
    for view in (View.around(corners, axes) for axes in sides):
        layers.append([])
        for label, evaluation, truth in zip(_labels(ranked), ranked, truths, strict=True):
            places = Places(view, truth, np.arange(len(truth)))
            title = label * (len(layers) == 1)
            layers[-1].append(Map(title, places, places.mean(100 * evaluation.errors_m)))
    scale = maps.Scale.of([each for layer in layers for each in layer], "Error (cm)", "plasma")
    caption = "The mean error at each true position"
    caption += ", from above and from the side." if len(layers) > 1 else "."
    if len(layers) == 1:
        return [
            Chart("error-maps", caption, partial(maps.map_grid, maps.in_rows(layers[0]), scale))
        ]
    pairs = zip(*map(maps.in_rows, layers), strict=True)
    return [Chart("error-maps", caption, partial(maps.map_grid, pair, scale)) for pair in pairs]


def _trajectories(ranked: Sequence[Evaluation]) -> list[Part]:
    best = ranked[0]
    truth, sequence, time_s = best.rows.room_xyz_m, best.rows.sequence, best.rows.time_s
    if sequence is None:
        return []
    runs: dict[str, int] = {}
    for number in np.unique(sequence[best.is_scored]).tolist():
        runs.setdefault(best.path_names.get(number, str(number)), number)
    shown = {name: np.flatnonzero(sequence == runs[name]) for name in [*runs][: curves.MOST_PANELS]}
    tracked = [
        (number, label, each)
        for number, (label, each) in enumerate(zip(_labels(ranked), ranked, strict=True))
        if each.on == best.on and len(each.rows) == len(best.rows)
    ][:_MOST_TRACKED_MODELS]
    panels = {
        name: [
            Trace("truth", truth[rows], {"color": style.INK, "lw": 0.7, "zorder": 3.5}),
            *(
                Trace(label, each.fixes.position[rows], _track_look(number))
                for number, label, each in tracked
            ),
        ]
        for name, rows in shown.items()
    }
    caption = "The first run of each path, with the fixes of "
    caption += f"the best {len(tracked)} models." if len(tracked) < len(ranked) else "each model."
    caption += f" These are {len(shown)} of {len(runs):,} paths." * (len(shown) < len(runs))
    parts: list[Part] = [Chart("trajectories", caption, partial(routes.trajectories, panels))]
    if time_s is not None:
        name, rows = next(iter(shown.items()))
        rows, lines = rows[thinned(len(rows), _MOST_LINE_POINTS)], []
        for number, label, each in reversed(tracked):
            errors_cm = 100 * metrics.errors_m(each.fixes, truth)[rows]
            lines.append(Curve(label, time_s[rows] - time_s[rows[0]], errors_cm, number))
        draw = partial(curves.errors_in_time, lines, "Time (s)")
        parts.append(Chart("error-in-time", f"The error along the first run, {name}.", draw))
    return parts


def _track_look(number: int) -> dict[str, object]:
    """Draw better models on top."""
    return style.pen(number) | {"lw": 0.7 if number else 1.8, "zorder": 3 - number / 100}


def _learning(
    database: Database,
    ranked: Sequence[Evaluation],
    stored: dict[str, Stored],
    has_curves: bool | None,
    seed: int,
    tell: Tell,
) -> list[Part]:
    if has_curves is False:
        return []
    by_points, by_hours, slow, rows = [], [], [], []
    for number, (label, evaluation) in enumerate(zip(_labels(ranked), ranked, strict=True)):
        info = evaluation.model.info
        if not (has_curves or learning.is_quick(evaluation)):
            slow.append(info.name)
            continue
        tell(f"Training {info.name} on fewer points, for its learning curve")
        source = stored[info.provenance["trained_on"][0]["campaign"]]
        if curve := learning.learning_curve(database, evaluation, source, seed):
            by_points.append(Curve(label, curve.points, 100 * curve.mean_m, number))
            if curve.rig_hours is not None:
                by_hours.append(Curve(label, curve.rig_hours, 100 * curve.mean_m, number))
            for step, points in enumerate(curve.points):
                hours = None if curve.rig_hours is None else f"{curve.rig_hours[step]:.3f}"
                rows.append([info.name, f"{points:,}", hours, f"{100 * curve.mean_m[step]:.2f}"])
    how = _how(ranked)
    if any(each.is_scored.sum() > learning.MOST_TEST_ROWS for each in ranked):
        how += f" ({learning.MOST_TEST_ROWS:,} of its rows)"
    parts: list[Part] = []
    for name, lines, x_label, caption in (
        ("points", by_points, "Campaign points", "Each method trained again on fewer points"),
        ("hours", by_hours, "Rig time (h)", "The same against the time that the rig had worked"),
    ):
        if lines:
            draw = partial(curves.trends, {"": lines}, x_label, "Mean error (cm)")
            parts.append(Chart(f"learning-by-{name}", f"{caption}, {how}.", draw))
    if rows:
        header = ["Model", "Points", "Rig hours", "Mean error (cm)"]
        parts.append(Table("learning", f"The learning curves, {how}.", header, rows))
    if slow:
        parts.append(f"Slow to train, so drawn only with --curves: {', '.join(slow)}.")
    return parts
