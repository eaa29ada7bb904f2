"""A stored study's cells, averaged over seeds."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from db import Database
from lab.output import short_time

Result = dict[str, Any]

_PLACE = ("experiment", "method", "settings", "size", "test", "noise")
_SCORES = {
    "mean_m": ("Mean", 100),
    "p95_m": ("p95", 100),
    "horizontal_mean_m": ("Mean in x, y", 100),
    "roll_mean_deg": ("Roll °", 1),
    "pitch_mean_deg": ("Pitch °", 1),
    "yaw_mean_deg": ("Yaw °", 1),
}


def results(database: Database, name: str) -> list[Result]:
    """Return one entry for each method, settings, size, test and noise, in the study's order.

    Each score is its mean over the seeds. `intervals` holds the half-width of its 95% confidence
    interval (Student's t), which one seed cannot give. Times are medians.
    """
    with database.snapshot():
        definition, cells = database.studies.info(name).definition, database.studies.cells(name)
    groups = defaultdict(list)
    for cell in sorted(cells.values(), key=lambda cell: cell["seed"]):
        groups[json.dumps([cell[axis] for axis in _PLACE], sort_keys=True)].append(cell)
    entries = [
        _averaged(group) | {"is_simulated": definition[group[0]["experiment"]]["is_simulated"]}
        for group in groups.values()
    ]
    return sorted(entries, key=lambda entry: _rank(entry, definition))


def label(result: Result) -> str:
    """Name a method with its settings."""
    settings = (f"{key}={json.dumps(value)}" for key, value in result["settings"].items())
    return " ".join([result["method"], *settings])


def tables(entries: Sequence[Result]) -> list[tuple[str, list[str], list[list[str | None]]]]:
    """Return each experiment's title, header and rows."""
    experiments = defaultdict(list)
    for entry in entries:
        if entry["status"] == "done":
            experiments[entry["experiment"]].append(entry)
    return [_table(name, done) for name, done in experiments.items()]


def _averaged(cells: list[Result]) -> Result:
    place = {axis: cells[0][axis] for axis in _PLACE}
    # Averaging the seeds that happened to work would flatter the method.
    if undone := [cell for cell in cells if cell["status"] != "done"]:
        return place | {"status": undone[0]["status"], "reason": undone[0]["reason"]}
    means, intervals = {}, {}
    for key in cells[0]:
        if key in (*_PLACE, "seed", "status", "is_test") or any(key not in c for c in cells):
            continue
        values = np.array([cell[key] for cell in cells], dtype=float)
        means[key] = (np.median if key.endswith("_s") else np.mean)(values, axis=0).tolist()
        if len(cells) > 1 and values.ndim == 1 and key.endswith(("_m", "_deg")):
            error = values.std(ddof=1) / np.sqrt(len(cells))
            intervals[key] = float(stdtrit(len(cells) - 1, 0.975) * error)
    is_test = all(cell["is_test"] for cell in cells)
    return (
        place
        | {"status": "done", "seeds": len(cells), "is_test": is_test}
        | means
        | {"intervals": intervals}
    )


def _rank(entry: Result, definition: dict[str, Any]) -> tuple[Any, ...]:
    plan = definition[entry["experiment"]]

    def place(value: Any, order: Any) -> int:
        return [*order, value].index(value)

    settings = [
        (key, (0, value) if isinstance(value, int | float) else (1, str(value)))
        for key, value in entry["settings"].items()
    ]
    return (
        place(entry["experiment"], definition),
        place(entry["test"], plan["tests"]),
        entry["noise"],
        place(entry["method"], plan["methods"]),
        settings,
        entry["size"] or 0,
    )


def _table(name: str, entries: list[Result]) -> tuple[str, list[str], list[list[str | None]]]:
    shown = [key for key in _SCORES if any(key in entry for entry in entries)]
    if "pitch_mean_deg" not in shown:
        shown.remove("horizontal_mean_m")
    columns: dict[str, list[str | None]] = {
        "Method": [label(entry) for entry in entries],
        "Points": [
            f"{entry['training_points']:,.0f}" if "training_points" in entry else None
            for entry in entries
        ],
        "Test": [
            entry["test"] + ("" if entry["is_test"] else " (with trained positions)")
            for entry in entries
        ],
        "Noise": [f"{entry['noise']:g}" for entry in entries],
        "Seeds": [str(entry["seeds"]) for entry in entries],
        **{_SCORES[key][0]: [_interval(entry, key) for entry in entries] for key in shown},
        "Training": [short_time(e["training_s"]) if "training_s" in e else None for e in entries],
        "Per fix": [short_time(e["fix_s"]) if "fix_s" in e else None for e in entries],
    }
    if not any(entry["noise"] for entry in entries):
        del columns["Noise"]
    title = f"{name}{' (simulated)' * entries[0]['is_simulated']}: errors in cm, ± 95% interval"
    return title, list(columns), [list(row) for row in zip(*columns.values(), strict=True)]


def _interval(entry: Result, key: str) -> str | None:
    if key not in entry:
        return None
    scale, half = _SCORES[key][1], entry["intervals"].get(key)
    return f"{entry[key] * scale:.2f}" + ("" if half is None else f" ± {half * scale:.2f}")
