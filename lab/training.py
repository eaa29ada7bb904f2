"""Train every method that a campaign allows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import estimators
from db import Database
from lab import models
from optics.errors import InputError, VlplabError


@dataclass(frozen=True)
class Outcome:
    method: str
    status: Literal["trained", "skipped", "failed"]
    reason: str = ""
    model: models.Model | None = None


def train_all(
    database: Database,
    campaign: str,
    settings: Mapping[str, Any],
    prefix: str | None = None,
    points: int | None = None,
) -> Iterator[Outcome]:
    """Store each model as it is trained. A setting goes to the methods that have it."""
    models.labelled(database, campaign, points)
    own_settings = {method: _own(method, settings) for method in estimators.METHODS}
    if unused := set(settings).difference(*own_settings.values()):
        raise InputError(f"no method has the setting {min(unused)!r}")
    for method, own in own_settings.items():
        name = f"{prefix or campaign}/{method}"
        try:
            model = models.train(database, campaign, method, own, name, points)
        except Exception as error:
            yield Outcome(method, *explain(error))
        else:
            yield Outcome(method, "trained", model=model)


def explain(error: Exception) -> tuple[Literal["skipped", "failed"], str]:
    """Tell a method that cannot work with these data or this install from one that broke."""
    if isinstance(error, VlplabError) and isinstance(error, InputError | ImportError):
        return "skipped", str(error)
    return "failed", f"{type(error).__name__}: {error}"


def _own(method: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    if not settings:
        return {}
    known = estimators.make(method).get_params(deep=False).keys() - estimators.METHODS[method].fixed
    return {key: value for key, value in settings.items() if key in known}
