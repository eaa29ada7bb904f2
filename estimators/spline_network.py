"""A Kolmogorov-Arnold network, trained on pykan."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import expit

from estimators.regressor import Examples, Regressor
from estimators.torch_training import (
    Plan,
    as_tensor,
    best_device,
    import_torch,
    seeded,
    weights_of,
)
from optics.arrays import Floats
from optics.errors import import_extra

_GRID_UPDATE_STEPS = range(0, 50, 5)
"""When the knots move to the data in each stage, as in pykan's own `fit`."""
_GRID_ROWS = 2000


@dataclass
class SplineLayer:
    """Each edge is a multiple of SiLU plus a B-spline that is zero beyond its knots."""

    knots: Floats
    """[inputs, knots]"""
    coefficients: Floats
    """[inputs, splines, outputs]"""
    silu_weights: Floats
    """[inputs, outputs]"""

    @classmethod
    def of(cls, layer: Any) -> Self:
        """Copy a pykan `KANLayer`."""
        state = {name: value.astype(float) for name, value in weights_of(layer).items()}
        coefficients = state["coef"] * state["scale_sp"][:, :, None]
        return cls(state["grid"], coefficients.swapaxes(1, 2), state["scale_base"])

    def evaluate(self, x: Floats) -> Floats:
        from scipy.interpolate import BSpline

        y = (x * expit(x)) @ self.silu_weights
        degree = self.knots.shape[1] - self.coefficients.shape[1] - 1
        for column, knots, coefficients in zip(x.T, self.knots, self.coefficients, strict=True):
            # SciPy leaves out the first and last `degree` intervals, so pad them back in.
            spline = BSpline.construct_fast(
                np.pad(np.sort(knots), degree, mode="edge"),
                np.pad(np.ascontiguousarray(coefficients), ((degree, degree), (0, 0))),
                degree,
            )
            is_inside = (column >= knots[0]) & (column < knots[-1])
            y[is_inside] += spline(column[is_inside])
        return y


@dataclass
class SplineNetwork(Regressor):
    layers: list[SplineLayer]
    steps: int
    """How many optimiser steps training took."""

    @classmethod
    def of(
        cls,
        examples: Examples,
        hidden: Sequence[int],
        grids: Sequence[int],
        degree: int,
        plan: Plan,
        seed: int,
    ) -> Self:
        """Train on each grid in turn, refining the splines in between."""
        with seeded(seed), _repeatable_lstsq():
            network, steps = train_kan(examples, hidden, grids, degree, plan, seed)
        layers = [SplineLayer.of(layer) for layer in network.act_fun]
        return cls(examples.inputs, examples.outputs, layers, steps)

    def _evaluate(self, x: Floats) -> Floats:
        for layer in self.layers:
            x = layer.evaluate(x)
        return x


def train_kan(
    examples: Examples,
    hidden: Sequence[int],
    grids: Sequence[int],
    degree: int,
    plan: Plan,
    seed: int,
) -> tuple[Any, int]:
    """Return pykan's trained network and the steps taken. pykan reseeds the global generators."""
    import_torch()
    kan = import_extra("kan", "torch")
    sample = as_tensor(examples.sample(_GRID_ROWS, seed)[0]).cpu()
    x, y = as_tensor(examples.x), as_tensor(examples.y)
    network, steps = None, 0
    for grid in grids:
        # pykan's own `refine` does the same, but turns its checkpoint files back on.
        finer = kan.KAN(
            [x.shape[1], *hidden, y.shape[1]],
            grid,
            degree,
            seed=seed,
            auto_save=False,
            symbolic_enabled=False,
        )
        network = finer.initialize_from_another_model(network, sample) if network else finer
        steps += _train_stage(network, x, y, sample, plan)
    return network, steps


def _repeatable_lstsq() -> AbstractContextManager[Any]:
    """Make pykan fit its splines by SVD: torch's default driver differs from run to run."""
    from unittest.mock import patch

    linalg = import_torch().linalg
    return patch.object(linalg, "lstsq", partial(linalg.lstsq, driver="gelsd"))


def _train_stage(network: Any, x: Any, y: Any, sample: Any, plan: Plan) -> int:
    step = 0

    def loss_of(rows: Any) -> Any:
        nonlocal step
        if step in _GRID_UPDATE_STEPS:
            # On a GPU torch's lstsq needs full rank, which splines over empty intervals lack.
            network.to("cpu").update_grid(sample)
            _place(network)
        step += 1
        values = x[rows]
        # The network's own forward pass adds only plotting statistics and frozen identities.
        for layer in network.act_fun:
            values = layer(values)[0]
        return (values - y[rows]).square().mean()

    steps = plan.run(_place(network), loss_of, len(x))
    network.to("cpu")
    return steps


def _place(network: Any) -> Any:
    """Move to the best device. pykan leaves arrays transposed, which fused Adam would scramble."""
    for parameter in network.to(best_device()).parameters():
        parameter.data = parameter.data.contiguous()
    return network
