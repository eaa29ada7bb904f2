"""The six radio sets: the dual CNN, its baselines, and the pick of cross-validation.

The networks train six times on each set, which takes a GPU or some hours of a core.
"""

from collections.abc import Iterator

import numpy as np

import estimators
from benchmarks import public
from benchmarks.figure import Figure
from estimators.validation import held_out_folds

METHODS = ("1nn", "w3nn", "gp-absolute", "field", "dnn", "cnn", "dual-cnn")
_PUBLISHED_DUAL_CNN_M = dict(
    zip(public.RADIO_SETS, (1.76, 3.61, 1.91, 3.84, 4.13, 6.82), strict=True)
)


def mean_error_m(method: str, data: public.Split) -> float:
    return data.errors_m(estimators.make(method).fit(data.rss, data.room_xyz_m)).mean()


def folds(data: public.Split) -> Iterator[public.Split]:
    """Split the training rows by position. The test rows play no part."""
    rss, xyz = data.rss, data.room_xyz_m
    for held in held_out_folds(xyz):
        yield public.Split(None, rss[~held], xyz[~held], rss[held], xyz[held])


def run() -> Iterator[Figure]:
    gains = []
    for name in public.RADIO_SETS:
        data = public.radio(name)
        tested_m, validated_m = {}, {}
        for method in METHODS:
            tested_m[method] = mean_error_m(method, data)
            validated_m[method] = np.mean([mean_error_m(method, fold) for fold in folds(data)])
            beside = f"cross-validated {validated_m[method]:.2f}"
            if method == "dual-cnn":
                beside += f"; published {_PUBLISHED_DUAL_CNN_M[name]}, on the paper's split"
            yield Figure(f"{name}, {method}", tested_m[method], "m", beside=beside)
        pick = min(validated_m, key=validated_m.__getitem__)
        gains.append(100 * (1 - tested_m[pick] / tested_m["w3nn"]))
        yield Figure(f"{name}, the pick's gain over w3nn", gains[-1], "%", beside=pick)
    yield Figure("the picks' mean gain over w3nn", np.mean(gains), "%", at_least=15)
