"""The methods that are a representation, a regressor and a solver."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from annotated_types import MinLen
from numpy.typing import ArrayLike

from estimators import gpflow_training
from estimators.fingerprinting import Fingerprinting
from estimators.fixes import FixFlag
from estimators.gp import GaussianProcess, Kernel, inducing_rows, learn_kernel
from estimators.intake import Mended
from estimators.multilateration import Multilateration, distances_m
from estimators.perceptron import Perceptron
from estimators.readings import Readings
from estimators.regressor import Examples, Regressor
from estimators.representations import Representation, features
from estimators.settings import Count, Positive, Seed
from estimators.spline_network import SplineNetwork
from estimators.torch_training import Plan, Schedule, batches_per_epoch
from optics.arrays import Floats


@dataclass(eq=False, repr=False)
class Pipeline(Fingerprinting):
    """Regress position on features; for `logd`, regress log distances and multilaterate."""

    leds: ArrayLike | None = None
    representation: Representation = "logd"

    regressor_: Regressor = field(init=False)
    solver_: Multilateration | None = field(init=False)

    @abstractmethod
    def _train(self, examples: Examples) -> Regressor: ...

    @property
    def _is_scale_free(self) -> bool:
        return self.representation == "relative"

    def _learn(self, mended: Mended, readings: Readings, room_xyz_m: Floats) -> None:
        if self.representation == "logd":
            leds = self._led_positions()
            self.solver_ = Multilateration.of(leds, room_xyz_m)
            targets = np.log(np.maximum(distances_m(room_xyz_m, leds), 1e-3))
        else:
            self.solver_, targets = None, self.intake_.span.inward(room_xyz_m)
        self.regressor_ = self._train(Examples.of(self._features(mended), targets))

    def _solve(self, mended: Mended, readings: Readings) -> Floats:
        outputs = self.regressor_.predict(self._features(mended))
        if self.solver_ is None:
            return self.intake_.span.outward(outputs)
        if self.solver_.is_ambiguous:
            mended.flags[:] |= int(FixFlag.AMBIGUOUS)
        return self.solver_.solve(np.exp(outputs.clip(-10.0, 10.0)))

    def _features(self, mended: Mended) -> Floats:
        return features(self.representation, mended.signatures, self._levels)


@dataclass(eq=False, repr=False, kw_only=True)
class GpSettings:
    """Where the search for hyperparameters starts, and how many random rows it uses."""

    lengthscale: Positive | None = None
    noise_variance: Positive = 1e-4
    kernel_rows: Count = 1000
    seed: Seed = 0

    def search_start(self, examples: Examples) -> tuple[Floats, Floats, Kernel]:
        x, y = examples.sample(self.kernel_rows, self.seed)
        return x, y, Kernel.start(x, self.lengthscale, self.noise_variance)

    def train_gp(self, examples: Examples) -> GaussianProcess:
        return GaussianProcess.exact(examples, learn_kernel(*self.search_start(examples)))


@dataclass(eq=False, repr=False)
class GpPipeline(GpSettings, Pipeline):
    regressor_: GaussianProcess = field(init=False)

    def _train(self, examples: Examples) -> GaussianProcess:
        return self.train_gp(examples)


@dataclass(eq=False, repr=False)
class GpflowPipeline(GpPipeline):
    def _train(self, examples: Examples) -> GaussianProcess:
        kernel = gpflow_training.learn_exact(*self.search_start(examples))
        return GaussianProcess.exact(examples, kernel)


@dataclass(eq=False, repr=False, kw_only=True)
class SvgpPipeline(GpPipeline):
    kernel_rows: Count = 2000
    inducing_points: Count = 500

    def _train(self, examples: Examples) -> GaussianProcess:
        x, y, start = self.search_start(examples)
        centres = inducing_rows(examples, start, self.inducing_points)
        kernel = gpflow_training.learn_sparse(x, y, start, centres)
        return GaussianProcess.sparse(examples, kernel, centres)


@dataclass(eq=False, repr=False, kw_only=True)
class NnPipeline(Pipeline):
    hidden: tuple[Count, ...] = (15, 15)
    schedule: Schedule = "converge"
    epochs: Count = 20_000
    batch_size: Count = 250
    learning_rate: Positive = 1e-3
    seed: Seed = 0

    regressor_: Perceptron = field(init=False)

    def _train(self, examples: Examples) -> Perceptron:
        steps = self.epochs * batches_per_epoch(len(examples.x), self.batch_size)
        plan = Plan(self.schedule, steps, self.batch_size, self.learning_rate)
        return Perceptron.of(examples, self.hidden, plan, self.seed)


@dataclass(eq=False, repr=False, kw_only=True)
class KanPipeline(Pipeline):
    hidden: tuple[Count, ...] = (3,)
    grids: Annotated[tuple[Count, ...], MinLen(1)] = (3, 10)
    spline_degree: Count = 3
    schedule: Schedule = "converge"
    steps: Count = 30_000
    batch_size: Count = 128
    learning_rate: Positive = 1e-3
    seed: Seed = 0

    regressor_: SplineNetwork = field(init=False)

    def _train(self, examples: Examples) -> SplineNetwork:
        plan = Plan(self.schedule, self.steps, self.batch_size, self.learning_rate, share=1 / 5)
        return SplineNetwork.of(
            examples, self.hidden, self.grids, self.spline_degree, plan, self.seed
        )
