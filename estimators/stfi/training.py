"""The joint loss, and AdamW on it."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import numpy as np

from estimators.settings import Count, NotNegative, Positive, Seed
from estimators.torch_training import as_tensor, batches, batches_per_epoch, import_torch
from optics.arrays import Floats

_ENHANCED_YAW_FACTOR = 3.0
_YAW_SMOOTHNESS = 0.1
_PEAK = 3.0
_SETTLING_SHARE = 0.3


@dataclass(eq=False, repr=False, kw_only=True)
class JointTraining:
    """`paper` runs all the epochs at a fixed rate.

    `quick` takes at most `steps` steps. Its rate rises to a multiple of the paper's and falls to
    nothing, and it ends with dropout off and batch norm frozen, as they are when it locates.
    """

    schedule: Literal["quick", "paper"] = "quick"
    epochs: Count = 150
    steps: Count = 4000
    batch_size: Count = 32
    learning_rate: Positive = 1e-3
    rotation_weight: NotNegative = 0.8
    temporal_weight: NotNegative = 0.1
    enhanced_yaw: bool = False
    seed: Seed = 0

    def joint_loss(self, turn: Floats) -> Callable[[Any, Any], Any]:
        """Return the loss a frame of poses [batch, time, 6], whose angles wrap at `turn` [3].

        A NaN target counts for nothing.
        """
        pose = np.repeat([1.0, self.rotation_weight], 3)
        temporal = np.full(6, self.temporal_weight)
        if self.enhanced_yaw:
            pose[-1] *= _ENHANCED_YAW_FACTOR
            temporal[-1] += _YAW_SMOOTHNESS
        weights = as_tensor(np.array([pose, temporal]))
        period, frequency = (as_tensor(np.append(np.zeros(3), v)) for v in (turn, 1 / turn))

        def squared(offset: Any) -> Any:
            return (offset - period * (offset * frequency).round()).square().mean((0, 1))

        def loss(predicted: Any, true: Any) -> Any:
            error = (predicted - true).where(~true.isnan(), 0.0)
            return weights[0] @ squared(error) + weights[1] @ squared(predicted.diff(dim=1))

        return loss

    def train(self, network: Any, loss_of: Callable[[Any], Any], windows: int) -> None:
        """Minimise `loss_of(window numbers)` over shuffled batches."""
        torch = import_torch()
        steps = self.epochs * batches_per_epoch(windows, self.batch_size)
        if is_quick := self.schedule == "quick":
            steps = min(steps, self.steps)
        optimiser = torch.optim.AdamW(network.parameters(), self.learning_rate, fused=True)
        for step, batch in enumerate(islice(batches(windows, self.batch_size), steps)):
            if is_quick:
                done = (step + 0.5) / steps
                share = np.interp(done, [0, 0.05, 1], [0, _PEAK, 0])
                optimiser.param_groups[0]["lr"] = float(share) * self.learning_rate
                if step == int(steps * (1 - _SETTLING_SHARE)):
                    _settle(network)
            optimiser.zero_grad()
            loss_of(batch).backward()
            if is_quick:
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()


def _settle(network: Any) -> None:
    for layer in network.modules():
        # cuDNN gives an LSTM's gradients only in training mode.
        layer.training = isinstance(layer, import_torch().nn.LSTM)
