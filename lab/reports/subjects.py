"""Work out what a report is of, from the names that it was given."""

from collections.abc import Callable, Sequence

from db import Database
from lab.listing import kind_of
from lab.output import duration
from lab.reports.campaign import campaign_report
from lab.reports.document import Report
from optics.errors import InputError, MissingExtraError


def make_report(
    database: Database,
    names: Sequence[str],
    on: str | None = None,
    cv: bool = False,
    *,
    has_curves: bool | None = None,
    seed: int = 0,
    tell: Callable[[str], object] = lambda message: None,
) -> Report:
    """Report on one campaign or study, or compare models: on a campaign, or by cross-validation.

    Beside other names, or with `on` or `cv`, a campaign stands for the models trained on it.
    """
    kinds = [kind_of(database, name) for name in names]
    if len(names) == 1 and on is None and not cv:
        if kinds == ["campaign"]:
            return campaign_report(database, names[0])
        if kinds == ["study"]:
            from lab.reports.study import study_report

            return study_report(database, names[0])
    if "study" in kinds:
        raise InputError(
            f"{names[kinds.index('study')]!r} is a study, which has its own methods and tests; "
            "name it alone, without --on or --cv"
        )
    return _compare(database, names, on, cv, has_curves, seed, tell)


def _compare(
    database: Database,
    names: Sequence[str],
    on: str | None,
    cv: bool,
    has_curves: bool | None,
    seed: int,
    tell: Callable[[str], object],
) -> Report:
    from estimators.validation import FOLDS
    from lab import models
    from lab.evaluation import cross_validate, evaluate
    from lab.reports.comparison import comparison_report

    known = {name for info in database.models.all() for name in (info.name, info.campaign)}
    if bare := [name for name in names if name not in known]:
        raise InputError(f"no model has been trained on {bare[0]!r}; see `vlplab train --help`")
    if on is not None:
        database.campaign(on)
    evaluations, unscored = [], []
    for name in dict.fromkeys(models.expand_names(database, names)):
        info = database.models.info(name)
        try:
            model = models.load(database, name)
            if on is None:
                tell(f"Cross-validating {name}: about {duration(FOLDS * info.training_s)}")
                evaluations.append(cross_validate(database, model, seed=seed))
            else:
                tell(f"Testing {name} on {on}")
                evaluations.append(evaluate(database, model, on))
        except (InputError, MissingExtraError) as error:
            unscored.append((info, str(error)))
    if (cv or on is not None) and not evaluations:
        raise InputError(unscored[0][1])
    for info, reason in unscored:
        tell(f"{info.name} has no score: {reason}")
    return comparison_report(
        database, evaluations, unscored=unscored, has_curves=has_curves, seed=seed, tell=tell
    )
