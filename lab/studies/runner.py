"""Run what is left of a study, storing each cell as it finishes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, product
from pathlib import Path

import numpy as np

from db import Database, UnknownNameError
from lab.studies.data import Data, Supply
from lab.studies.definition import Experiment, Study
from lab.studies.jobs import Cell, Job, key_of, run_job, scores_of
from lab.studies.simulated import fixes_at_bound
from lab.studies.workers import workers

BOUND = "Cramér-Rao bound"


def run_study(
    database: Database,
    name: str,
    study: Study,
    folder: Path = Path(),
    *,
    only: Sequence[str] = (),
    worker_count: int | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Cells that are done stay as they are; those that were skipped or failed are tried again."""
    if unknown := [key for key in only if key not in study.experiments]:
        raise UnknownNameError("experiment", unknown[0], study.experiments)
    plans = {key: plan for key, plan in study.experiments.items() if not only or key in only}
    supplies = {key: Supply(database, plan, folder) for key, plan in plans.items()}
    database.studies.start(name, {key: supply.describe() for key, supply in supplies.items()})
    jobs = [job for key, plan in plans.items() for job in _jobs(key, plan)]
    done = {key for key, cell in database.studies.cells(name).items() if cell["status"] == "done"}
    left = [job for job in jobs if not done.issuperset(map(key_of, job.cells()))]
    finished = len(jobs) - len(left)
    on_progress(finished, len(jobs))

    def store(cells: list[Cell]) -> None:
        nonlocal finished
        with database.transaction():
            for cell in cells:
                database.studies.save_cell(name, key_of(cell), cell)
        finished += 1
        on_progress(finished, len(jobs))

    for job, data in _with_data([job for job in left if job.method == BOUND], supplies):
        store([_bound(supplies[job.experiment], job, data, cell) for cell in job.cells()])
    if trainings := [job for job in left if job.method != BOUND]:
        with workers(worker_count, scheduler) as pool:
            for cells in pool.results(run_job, _with_data(trainings, supplies)):
                store(cells)


def _jobs(name: str, plan: Experiment) -> Iterator[Job]:
    tests = tuple(plan.test_names)
    simulated = tuple(test for test, source in plan.tests.items() if source.campaign is None)
    for seed in plan.seeds:
        job = Job(name, BOUND, {}, None, seed, tests, plan.noise, plan.include_trained)
        for size, method in product(plan.sizes or [None], plan.methods):
            for settings in plan.variants(method):
                yield replace(job, method=method, settings=settings, size=size)
        if plan.bound and simulated:
            yield replace(job, tests=simulated)


def _with_data(jobs: list[Job], supplies: Mapping[str, Supply]) -> Iterator[tuple[Job, Data]]:
    for (name, size, seed), alike in groupby(jobs, lambda j: (j.experiment, j.size, j.seed)):
        data = supplies[name].data(size, seed)
        yield from ((job, data) for job in alike)


def _bound(supply: Supply, job: Job, data: Data, cell: Cell) -> Cell:
    assert supply.rig is not None
    rows = job.noisy(data.tests[cell["test"]], cell["noise"])
    if rows.noise is None:
        return cell | {"status": "skipped", "reason": "readings with no noise have no bound"}
    fixes = fixes_at_bound(supply.rig, supply.experiment.tests[cell["test"]], rows, job.seed)
    return cell | scores_of(fixes, rows, np.ones(len(rows), dtype=bool)) | {"is_test": True}
