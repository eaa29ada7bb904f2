"""A small ReLU network, trained on torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from estimators.regressor import Examples, Regressor
from estimators.torch_training import (
    Plan,
    as_tensor,
    best_device,
    fit_squared_error,
    import_torch,
    seeded,
    weights_of,
)
from optics.arrays import Floats

_MOST_STARTS = 5


@dataclass
class Perceptron(Regressor):
    weights: list[Floats]
    """[outputs, inputs] for each layer."""
    biases: list[Floats]
    steps: int
    """How many optimiser steps training took."""

    @classmethod
    def of(cls, examples: Examples, hidden: Sequence[int], plan: Plan, seed: int) -> Self:
        """Train, and start again if so many units die that a layer cannot carry a position."""
        needed = min(3, examples.x.shape[1], examples.y.shape[1], *hidden)
        tried = []
        with seeded(seed):
            for _ in range(_MOST_STARTS):
                tried.append(cls._trained(examples, hidden, plan))
                if tried[-1]._fewest_live_units(examples.x) >= needed:
                    break
        return min(tried, key=lambda each: np.square(each._evaluate(examples.x) - examples.y).sum())

    @classmethod
    def _trained(cls, examples: Examples, hidden: Sequence[int], plan: Plan) -> Self:
        """Train from Keras's initial state: Glorot-uniform weights and zero biases."""
        nn = import_torch().nn
        layers = []
        for inputs, outputs in pairwise([examples.x.shape[1], *hidden, examples.y.shape[1]]):
            linear = nn.Linear(inputs, outputs)
            nn.init.xavier_uniform_(linear.weight)
            nn.init.zeros_(linear.bias)
            layers += [linear, nn.ReLU()]
        network = nn.Sequential(*layers[:-1]).to(best_device())
        steps = fit_squared_error(network, as_tensor(examples.x), as_tensor(examples.y), plan)
        arrays = list(weights_of(network).values())
        return cls(examples.inputs, examples.outputs, arrays[::2], arrays[1::2], steps)

    def _layers(self, x: Floats) -> list[Floats]:
        """Return the inputs, then each hidden layer's values."""
        values = [x]
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            values.append(np.maximum(values[-1] @ weight.T + bias, 0.0))
        return values

    def _fewest_live_units(self, x: Floats) -> float:
        counts = (int(layer.any(axis=0).sum()) for layer in self._layers(x)[1:])
        return min(counts, default=np.inf)

    def _evaluate(self, x: Floats) -> Floats:
        return self._layers(x)[-1] @ self.weights[-1].T + self.biases[-1]
