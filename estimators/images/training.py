"""Adam on the heads' summed squared errors, stopped early by held-out rows."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from estimators.settings import Count, Positive, Seed, Share
from estimators.torch_training import (
    as_tensor,
    batches,
    batches_per_epoch,
    best_device,
    import_torch,
    in_batches,
    weights_of,
)
from optics.arrays import Floats
from optics.errors import InputError

PREDICTION_ROWS = 256
_LEAST_BATCH = 3
"""Batch norm needs two rows, and an epoch's batches may be one row short."""


@dataclass(eq=False, repr=False, kw_only=True)
class EarlyStopping:
    """The paper's schedule. With `validation` at 0 it runs all the epochs on all the rows."""

    epochs: Count = 600
    patience: Count = 10
    validation: Share = 0.2
    epoch_rows: Count = 4000
    """An epoch ends after this many rows, so that a large set is judged as often as a small."""
    batch_size: Count = 16
    learning_rate: Positive = 1e-3
    gradient_limit: Positive | None = None
    seed: Seed = 0

    def train(self, network: Any, images: Floats, targets: Floats) -> dict[str, Floats]:
        """Return the weights of the best epoch."""
        torch = import_torch()
        order = np.random.permutation(len(images))
        held, used = np.split(order, [min(int(self.validation * len(order)), self.epoch_rows)])
        if min(len(used), self.batch_size) < _LEAST_BATCH:
            raise InputError(f"this method needs batches of {_LEAST_BATCH} or more training rows")
        x, y, held_x = as_tensor(images[used]), as_tensor(targets[used]), as_tensor(images[held])
        network.to(best_device())
        optimiser = torch.optim.Adam(network.parameters(), self.learning_rate, fused=True)
        stream = batches(len(x), self.batch_size)
        steps = batches_per_epoch(min(len(x), self.epoch_rows), self.batch_size)
        best, best_loss, best_epoch = None, np.inf, 0
        for epoch in range(self.epochs):
            network.train()
            for rows in islice(stream, steps):
                optimiser.zero_grad()
                (network(x[rows]) - y[rows, None]).square().mean((0, 2)).sum().backward()
                if self.gradient_limit:
                    torch.nn.utils.clip_grad_norm_(network.parameters(), self.gradient_limit)
                optimiser.step()
            if len(held):
                network.eval()
                answers = in_batches(lambda rows: network(held_x[rows]), len(held), PREDICTION_ROWS)
                if (loss := np.mean((answers - targets[held, None]) ** 2)) < best_loss:
                    best, best_loss, best_epoch = weights_of(network), loss, epoch
                elif epoch - best_epoch >= self.patience:
                    break
        return best or weights_of(network)
