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


@dataclass
class Perceptron(Regressor):
    weights: list[Floats]
    """[outputs, inputs] for each layer."""
    biases: list[Floats]
    steps: int
    """How many optimiser steps training took."""

    @classmethod
    def of(cls, examples: Examples, hidden: Sequence[int], plan: Plan, seed: int) -> Self:
        """Train from Keras's initial state: Glorot-uniform weights and zero biases."""
        nn = import_torch().nn
        with seeded(seed):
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

    def _evaluate(self, x: Floats) -> Floats:
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            x = np.maximum(x @ weight.T + bias, 0.0)
        return x @ self.weights[-1].T + self.biases[-1]
