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

from estimators.blocks import blocks
from optics.arrays import Floats
from optics.errors import InputError, import_extra

Schedule = Literal["converge", "paper"]

_BOOST = 16
_BETAS = (0.95, 0.99)
_WINDOWS = 200
_LEAST_WINDOW_STEPS = 50
_LEAST_GAIN = 0.02
_COOLING = 4
_SHORT_STEPS = 2000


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
    with (
        torch.random.fork_rng(devices=range(torch.cuda.device_count())),
        torch.backends.cudnn.flags(enabled=True, deterministic=True),
        torch.enable_grad(),
    ):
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


def restored(build: Callable[[], Any], weights: Mapping[str, Floats]) -> Any:
    """Build a network that holds what `weights_of` copied, ready to predict on the best device."""
    torch = import_torch()
    with torch.random.fork_rng(devices=[]):
        network = build()
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return network.to(best_device()).eval()


def in_batches(function: Callable[[slice], Any], rows: int, batch_size: int) -> Floats:
    """Join the tensors that a function gives for slices of the rows, without gradients."""
    torch = import_torch()
    # A GPU's reduced precision would make a fix depend on the rows beside it.
    with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        parts = [function(block).cpu().numpy() for block in blocks(rows, 1, batch_size)]
    return np.concatenate(parts).astype(float)


def batches(rows: int, size: int) -> Iterator[Any]:
    """Yield shuffled row numbers for ever, each epoch in batches of nearly equal size."""
    torch, device = import_torch(), best_device()
    while True:
        yield from torch.randperm(rows).to(device).tensor_split(batches_per_epoch(rows, size))


def batches_per_epoch(rows: int, size: int) -> int:
    return -(-rows // size)


@dataclass(frozen=True)
class Plan:
    """How to run Adam.

    `paper` takes all the steps at the given rate. `converge` holds a multiple of that rate until
    the loss stalls, then lowers it to nothing over a few times as many steps again, and stops.
    """

    schedule: Schedule
    steps: int
    batch_size: int
    learning_rate: float
    share: float = 1 / 6
    """The most of a long schedule's steps that `converge` may take."""

    def run(self, network: Any, loss_of: Callable[[Any], Any], rows: int) -> int:
        """Minimise `loss_of(row numbers)` over shuffled batches; return the steps taken."""
        torch = import_torch()
        parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        optimiser = torch.optim.Adam(parameters, self.learning_rate, eps=1e-7, fused=True)
        settings, stream = optimiser.param_groups[0], batches(rows, self.batch_size)

        def step(rate: float) -> Any:
            settings["lr"] = rate
            optimiser.zero_grad()
            loss = loss_of(next(stream))
            loss.backward()
            optimiser.step()
            return loss.detach()

        if self.schedule == "paper":
            for _ in range(self.steps):
                step(self.learning_rate)
            return self.steps
        settings["betas"] = _BETAS
        return self._converge(step)

    def _converge(self, step: Callable[[float], Any]) -> int:
        rate = _BOOST * self.learning_rate
        window = max(self.steps // _WINDOWS, _LEAST_WINDOW_STEPS)
        most = max(int(self.share * self.steps), min(self.steps, _SHORT_STEPS))
        taken, last = 0, np.inf
        while (taken + window) * (1 + _COOLING) <= most:
            loss = float(sum(step(rate) for _ in range(window)))
            taken += window
            if not loss < last * (1 - _LEAST_GAIN):
                break
            last = loss
        cooling = _COOLING * taken or most
        for share in np.linspace(1, 0, cooling, endpoint=False):
            step(rate * float(share))
        return taken + cooling


def fit_squared_error(network: Any, x: Any, y: Any, plan: Plan) -> int:
    """Train a network from tensor x to tensor y; return the steps taken."""
    mse_loss = import_torch().nn.functional.mse_loss
    return plan.run(network, lambda rows: mse_loss(network(x[rows]), y[rows]), len(x))
