"""Scores as tables for people: centimetres and degrees."""

from collections.abc import Sequence
from typing import Any

_COLUMNS = {
    "mean_m": ("Mean", 100),
    "median_m": ("Median", 100),
    "p90_m": ("p90", 100),
    "p95_m": ("p95", 100),
    "rmse_m": ("RMSE", 100),
    "x_mean_m": ("x", 100),
    "y_mean_m": ("y", 100),
    "z_mean_m": ("z", 100),
    "roll_mean_deg": ("Roll °", 1),
    "pitch_mean_deg": ("Pitch °", 1),
    "yaw_mean_deg": ("Yaw °", 1),
    "flagged": ("Flagged %", 100),
}

Rows = list[list[str | None]]


def score_table(summaries: Sequence[dict[str, Any]]) -> tuple[str, list[str], Rows]:
    """Return the title, header and rows for some `Evaluation.summary` results."""
    entries = []
    for summary in summaries:
        entries.append((summary["model"], summary))
        if len(paths := summary.get("paths", ())) > 1:
            entries += [(f"  {path['path']}", path) for path in paths]
    shown = [key for key in _COLUMNS if any(key in scores for _, scores in entries)]
    rows: Rows = [
        [name, f"{scores['points']:,}", *(_cell(scores, key) for key in shown)]
        for name, scores in entries
    ]
    return _title(summaries), ["Model", "Points", *(_COLUMNS[key][0] for key in shown)], rows


def _cell(scores: dict[str, Any], key: str) -> str | None:
    return f"{scores[key] * _COLUMNS[key][1]:.2f}" if key in scores else None


def _title(summaries: Sequence[dict[str, Any]]) -> str:
    first = summaries[0]
    if not all(summary["is_test"] for summary in summaries):
        title = f"NOT A TEST: errors in cm on {first['on']}, training points included"
    elif first["kind"] == "cross-validation":
        title = "Errors in cm by cross-validation over held-out blocks"
    else:
        title = f"Errors in cm on {first['on']}"
    if first["noise"]:
        title += f", with added noise of sigma {first['noise']:g}"
    return title + (" (simulated)" if any(s["is_simulated"] for s in summaries) else "")
