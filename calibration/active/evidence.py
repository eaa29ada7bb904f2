"""What held-out points show of a method's 95th percentile error."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import bdtr

import estimators
from db.fingerprints import Fingerprints
from estimators.metrics import errors_m
from optics.arrays import Floats, Ints

_TAIL = 0.05
_RISK = 0.05
_FOLDS = 4
FEWEST_WITNESSES = math.ceil(math.log(_RISK) / math.log(1 - _TAIL))
"""With fewer, even the worst error is too often under the true p95."""


@dataclass(frozen=True)
class Evidence:
    errors_m: Floats
    """At points that stand for the workspace, each located by a model that never saw it."""

    @classmethod
    def of(cls, method: str, leds_m: Floats, rows: Fingerprints, witnesses: Ints) -> Self:
        """Locate some of the rows, a share at a time, with the method trained on all the rest."""
        errors = []
        # Shuffled, because every fourth Halton point lies in the same quarter of the workspace.
        for fold in np.array_split(np.random.default_rng(0).permutation(witnesses), _FOLDS):
            seen, unseen = rows.take(np.setdiff1d(range(len(rows)), fold)), rows.take(fold)
            model = estimators.make(method, leds=leds_m).fit(
                seen.rss,
                seen.room_xyz_m,
                reference_attitude_deg=seen.reference_attitude_deg,
                **seen.inputs(),
            )
            errors.append(errors_m(model.locate(unseen.rss, **unseen.inputs()), unseen.room_xyz_m))
        return cls(np.concatenate(errors))

    @property
    def bound_m(self) -> float:
        """The p95's upper 95% confidence limit: an order statistic, so it assumes no shape."""
        count = len(self.errors_m)
        rank = np.count_nonzero(bdtr(np.arange(count), count, _TAIL) <= _RISK)
        return float(np.sort(self.errors_m)[-rank]) if rank else math.inf

    def __str__(self) -> str:
        p95_m = np.percentile(self.errors_m, 95)
        text = f"{len(self.errors_m)} held-out points give a p95 of {p95_m:.3g} m"
        if math.isinf(self.bound_m):
            return f"{text}, but it takes {FEWEST_WITNESSES} to be sure"
        return f"{text} (at most {self.bound_m:.3g} m, with 95% confidence)"
