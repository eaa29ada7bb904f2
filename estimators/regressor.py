"""What every regressor shares: standardised inputs and outputs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from optics.arrays import Floats


@dataclass
class Scaler:
    mean: Floats
    scale: Floats
    """Zero for a column that never varied, which is then ignored."""

    @classmethod
    def of(cls, values: Floats) -> Self:
        mean, scale = values.mean(axis=0), values.std(axis=0)
        return cls(mean, np.where(scale > 1e-10 * np.abs(mean), scale, 0.0))

    def apply(self, values: Floats) -> Floats:
        return (values - self.mean) / np.where(self.scale > 0, self.scale, np.inf)

    def undo(self, values: Floats) -> Floats:
        return values * self.scale + self.mean


@dataclass
class Examples:
    """Standardised features `x` [n, inputs] and targets `y` [n, outputs], with their scalers."""

    x: Floats
    y: Floats
    inputs: Scaler
    outputs: Scaler

    @classmethod
    def of(cls, features: Floats, targets: Floats) -> Self:
        inputs, outputs = Scaler.of(features), Scaler.of(targets)
        return cls(inputs.apply(features), outputs.apply(targets), inputs, outputs)

    def sample(self, rows: int, seed: int) -> tuple[Floats, Floats]:
        """Return `x` and `y`, cut down at random to at most so many rows."""
        chosen = np.sort(np.random.default_rng(seed).permutation(len(self.x))[:rows])
        return self.x[chosen], self.y[chosen]


@dataclass
class Regressor(ABC):
    """A trained function as plain arrays: it predicts without the library that trained it."""

    inputs: Scaler
    outputs: Scaler

    @abstractmethod
    def _evaluate(self, x: Floats) -> Floats: ...

    def predict(self, features: Floats) -> Floats:
        return self.outputs.undo(self._evaluate(self.inputs.apply(features)))
