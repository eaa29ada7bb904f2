"""What the torch methods share: the device, seeding, the training loop, weights as arrays.

Importing this does not import torch.
"""

import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal

import numpy as np

from optics.arrays import Floats
from optics.errors import InputError, import_extra

Schedule = Literal["converge", "paper"]

_BOOST = 16
_WINDOW_STEPS = 100
_LEAST_GAIN = 0.02


def import_torch() -> ModuleType:
    """Import torch, or name the command that installs it."""
    return import_extra("torch", "torch")


def best_device() -> str:
    """Name the GPU if there is one, else the CPU."""
    return "cuda" if import_torch().cuda.is_available() else "cpu"


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators of torch, numpy and Python, and put them back afterwards."""
    torch = import_torch()
    python_state, numpy_state = random.getstate(), np.random.get_state()
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())), torch.enable_grad():
        torch.manual_seed(seed)
        np.random.seed(seed)
        random.seed(seed)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


def as_tensor(values: Floats) -> Any:
    """Copy an array to the best device, in single precision."""
    torch = import_torch()
    return torch.tensor(values, dtype=torch.float32, device=best_device())


def weights_of(network: Any) -> dict[str, Floats]:
    """Copy a module's parameters and buffers out as arrays."""
    weights = {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}
    if not all(np.isfinite(value).all() for value in weights.values()):
        raise InputError("training diverged; lower learning_rate")
    return weights


def load_weights(network: Any, weights: Mapping[str, Floats]) -> None:
    """Put back what `weights_of` copied."""
    network.load_state_dict({name: import_torch().tensor(value) for name, value in weights.items()})


@dataclass(frozen=True)
class Plan:
    """How to run Adam.

    `paper` takes all the steps at the given rate. `converge` starts at a multiple of that rate,
    halves it whenever the loss stalls, and stops once it stalls at the given rate or below.
    """

    schedule: Schedule
    steps: int
    batch_size: int
    learning_rate: float
    boost: float = _BOOST
    window_steps: int = _WINDOW_STEPS
    """The loss has stalled when its mean over this many steps gains under 2% on the best yet."""

    def run(self, network: Any, loss_of: Callable[[Any], Any], rows: int) -> int:
        """Minimise `loss_of(row numbers)` over shuffled batches; return the steps taken."""
        torch = import_torch()
        converges = self.schedule == "converge"
        parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        rate = self.learning_rate * (self.boost if converges else 1)
        optimiser = torch.optim.Adam(parameters, lr=rate, eps=1e-7, fused=True)
        best, total = np.inf, 0.0
        for step, batch in zip(range(1, self.steps + 1), self._batches(rows), strict=False):
            optimiser.zero_grad()
            loss = loss_of(batch)
            loss.backward()
            optimiser.step()
            total = total + loss.detach()
            if converges and step % self.window_steps == 0:
                window, total = float(total), 0.0
                if not window < best * (1 - _LEAST_GAIN):
                    if rate <= self.learning_rate:
                        return step
                    optimiser.param_groups[0]["lr"] = rate = rate / 2
                best = min(best, window)
        return self.steps

    def _batches(self, rows: int) -> Iterator[Any]:
        torch, device = import_torch(), best_device()
        while True:
            yield from torch.randperm(rows).to(device).split(self.batch_size)


def fit_squared_error(network: Any, x: Any, y: Any, plan: Plan) -> int:
    """Train a network from tensor x to tensor y; return the steps taken."""
    mse_loss = import_torch().nn.functional.mse_loss
    return plan.run(network, lambda rows: mse_loss(network(x[rows]), y[rows]), len(x))
