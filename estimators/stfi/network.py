"""The network, from windows [batch, time, LEDs] to poses [batch, time, 6]."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

_WIDTH = 128


class ChannelNorm(nn.BatchNorm1d):
    """Batch norm with the channels last."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.flatten(0, 1)).view_as(x)


class AlongTime(nn.Conv1d):
    """A convolution that keeps the length, with the channels last."""

    def __init__(self, inputs: int, outputs: int, kernel: int):
        super().__init__(inputs, outputs, kernel, padding="same")

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.mT).mT.contiguous()


class Depthwise(nn.Module):
    """A dilated, zero-padded convolution of each channel along time.

    The kernels are longer than a window, so each is applied as a small banded matrix.
    """

    def __init__(self, kernel: int, dilation: int, window: int):
        super().__init__()
        self.weight = nn.Parameter(torch.empty(_WIDTH, kernel).uniform_(-1, 1) / kernel)
        lags = torch.arange(window)[:, None] - torch.arange(window)
        taps = (torch.arange(kernel) - kernel // 2) * dilation
        self.register_buffer("bands", (taps[:, None] == lags.flatten()).float(), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        matrices = (self.weight @ self.bands).view(_WIDTH, x.shape[1], -1)
        return (x.permute(2, 0, 1).contiguous() @ matrices).permute(1, 2, 0)


class Block(nn.Module):
    """A depthwise kernel and two feed-forward networks, each of them residual."""

    def __init__(self, kernel: int, dilation: int, window: int, dropout: float):
        super().__init__()
        self.depthwise = Depthwise(kernel, dilation, window)
        self.mixers = nn.ModuleList(
            nn.Sequential(
                ChannelNorm(_WIDTH),
                nn.Linear(_WIDTH, 4 * _WIDTH, bias=False),
                nn.GELU(),
                nn.Linear(4 * _WIDTH, _WIDTH, bias=False),
                nn.Dropout(dropout),
            )
            for _ in range(2)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.depthwise(x)
        for mixer in self.mixers:
            x = x + mixer(x)
        return x


class Recurrent(nn.LSTM):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x)[0]


def spatial_stage(leds: int, dropout: float, is_present: bool) -> nn.Module:
    if not is_present:
        return nn.Linear(leds, _WIDTH)
    return nn.Sequential(
        *(AlongTime(leds, 64, 5), ChannelNorm(64), nn.ReLU(), nn.Dropout(dropout)),
        *(AlongTime(64, _WIDTH, 3), ChannelNorm(_WIDTH), nn.ReLU()),
    )


def temporal_stage(kind: str, kernels: Sequence[int], window: int, dropout: float) -> nn.Module:
    if kind == "none":
        return nn.Identity()
    if kind == "lstm":
        return nn.Sequential(Recurrent(_WIDTH, _WIDTH, 2, batch_first=True), nn.Dropout(dropout))
    return nn.Sequential(*(Block(size, 2**i, window, dropout) for i, size in enumerate(kernels)))


def fusion_stage(dropout: float, is_present: bool) -> nn.Module:
    if not is_present:
        return nn.Linear(_WIDTH, 6)
    return nn.Sequential(nn.Linear(_WIDTH, 64), nn.ReLU(), nn.Dropout(dropout), nn.Linear(64, 6))
