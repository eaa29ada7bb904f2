"""Learn a Gaussian process's hyperparameters on gpflow. Nothing else touches TensorFlow."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from estimators.extras import require_installed
from estimators.gp import LEAST_NOISE, Kernel
from optics.arrays import Floats
from optics.errors import InputError, import_extra

_SPARSE_ITERATIONS = 60


def learn_exact(x: Floats, y: Floats, start: Kernel) -> Kernel:
    """Maximise `GPR`'s marginal likelihood with SciPy's default L-BFGS-B, as the paper does."""
    with quiet_gpflow() as gpflow:
        return _learn(gpflow, gpflow.models.GPR((x, y), **_parts(gpflow, start)))


def learn_sparse(x: Floats, y: Floats, start: Kernel, centres: Floats) -> Kernel:
    """Maximise `SGPR`'s variational bound, with the inducing points held at `centres`."""
    with quiet_gpflow() as gpflow:
        model = gpflow.models.SGPR((x, y), inducing_variable=centres, **_parts(gpflow, start))
        gpflow.set_trainable(model.inducing_variable, False)
        return _learn(gpflow, model, maxiter=_SPARSE_ITERATIONS)


@contextmanager
def quiet_gpflow() -> Iterator[ModuleType]:
    """Import gpflow, and drop what TensorFlow logs while it is in use."""
    require_installed("gpflow")
    with _native_stderr_dropped(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        gpflow = import_extra("gpflow", "gpflow")
        tensorflow = import_extra("tensorflow", "gpflow")
        tensorflow.get_logger().setLevel("ERROR")
        try:
            yield gpflow
        except tensorflow.errors.InvalidArgumentError as error:
            raise InputError("gpflow's search failed on these data; use a gp-* method") from error


def _parts(gpflow: ModuleType, start: Kernel) -> dict[str, Any]:
    return {
        "kernel": gpflow.kernels.SquaredExponential(start.variance, start.lengthscales),
        "noise_variance": max(start.noise_variance, 2 * LEAST_NOISE),
    }


def _learn(gpflow: ModuleType, model: Any, **options: int) -> Kernel:
    gpflow.optimizers.Scipy().minimize(
        model.training_loss, model.trainable_variables, options=options
    )
    kernel = Kernel(
        model.kernel.lengthscales.numpy(),
        float(model.kernel.variance.numpy()),
        float(model.likelihood.variance.numpy()),
    )
    if not np.isfinite([*kernel.lengthscales, kernel.variance, kernel.noise_variance]).all():
        raise InputError("gpflow's search diverged on these data; use a gp-* method")
    return kernel


@contextmanager
def _native_stderr_dropped() -> Iterator[None]:
    # TensorFlow's C++ writes its start-up notes to descriptor 2, whatever its log level.
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as sink:
            os.dup2(sink.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
