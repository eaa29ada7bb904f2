"""The whole job on the simulated warehouse."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from db import Database
from db.export import export
from lab import models
from lab.campaigns import Recipe, collect
from lab.evaluation import Evaluation, evaluate
from lab.output import duration
from lab.presets import preset_text
from lab.reports.comparison import comparison_report
from lab.reports.pages import save

TRAIN, TEST = "train", "test"
METHODS = ("field", "gp-logd", "lambertian", "w3nn")

_RECIPES = {
    TRAIN: Recipe(points=50, seed=0, has_corners=True, simulate=True),
    TEST: Recipe(points=100, seed=1, simulate=True),
}


@dataclass(frozen=True)
class Demo:
    evaluations: list[Evaluation]
    files: list[Path]


def run_demo(out: Path, db_path: Path | None, tell: Callable[[str], object]) -> Demo:
    """Collect two campaigns over the wire, train, compare and report, leaving files in `out`."""
    if db_path is not None:
        with Database.open(db_path, create=True) as database:
            for name in _RECIPES:
                database.require_unused(name)
    folder = _fresh_folder(out)
    db_path = db_path or folder / "lab.db"
    rig_path, export_path, rig_text = (
        folder / "rig.toml",
        folder / "train.csv",
        preset_text("warehouse"),
    )
    rig_path.write_text(rig_text, encoding="utf-8")
    for name, recipe in _RECIPES.items():
        tell(f"Collecting {name}: {recipe.points} points from emulated instruments")
        outcome = collect(db_path, rig_text, name, recipe)
        if outcome.was_interrupted:
            raise KeyboardInterrupt
        tell(f"  A real rig would have taken {duration(outcome.rig_time_s)}")
    with Database.open(db_path) as database:
        evaluations = []
        for method in METHODS:
            tell(f"Training {method}")
            evaluations.append(evaluate(database, models.train(database, TRAIN, method), TEST))
        export(database, TRAIN, export_path)
        tell("Drawing the report")
        report = comparison_report(database, evaluations, has_curves=True)
    page, figures = folder / "report.html", folder / "figures"
    save(report, page, figures)
    return Demo(evaluations, [rig_path, db_path, export_path, figures / "error-cdf.png", page])


def _fresh_folder(out: Path) -> Path:
    """Return `out` if it is empty, or else a new folder inside it."""
    out.mkdir(parents=True, exist_ok=True)
    if not any(out.iterdir()):
        return out
    folder = next(path for run in count(2) if not (path := out / f"run-{run}").exists())
    folder.mkdir()
    return folder
