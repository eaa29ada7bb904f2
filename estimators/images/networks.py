"""The dual-modality CNN and its baselines. Each maps images to [n, heads, outputs]."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

_CHANNELS = (64, 128, 256)
_ATTENTION_GROUPS = 8


class MultiScaleAttention(nn.Module):
    """Efficient multi-scale attention (EMA): weigh each pixel, in each group of channels."""

    def __init__(self, channels: int):
        super().__init__()
        width = channels // _ATTENTION_GROUPS
        self.strips = nn.Conv1d(width, width, 1)
        self.norm = nn.GroupNorm(width, width)
        self.local = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, maps: Tensor) -> Tensor:
        groups = maps.reshape(len(maps) * _ATTENTION_GROUPS, -1, *maps.shape[2:])
        by_row, by_column = (self.strips(groups.mean(axis)).sigmoid() for axis in (3, 2))
        gated = self.norm(groups * by_row[..., None] * by_column[:, :, None])
        local = self.local(groups)
        weights = _attend(gated, local) + _attend(local, gated)
        return (groups * weights.sigmoid()).reshape(maps.shape)


class Branch(nn.Module):
    """Three pairs of 3 x 3 convolutions, each pair pooled: images to 256 features."""

    def __init__(self, side: int, *, is_plain: bool = False, attention: bool = False):
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, channels in pairwise((1, *_CHANNELS)):
            if layers and side > 1:
                layers.append(nn.MaxPool2d(2))
                side //= 2
            for width in (inputs, channels):
                layers.append(nn.Conv2d(width, channels, 3, padding=1))
                layers += [nn.ReLU()] if is_plain else [nn.BatchNorm2d(channels), nn.LeakyReLU()]
        if attention:
            layers.append(MultiScaleAttention(_CHANNELS[-1]))
        self.layers = nn.Sequential(*layers)

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images).amax((2, 3))


class DualNetwork(nn.Module):
    """Images [n, 2, side, side] to the answers of the spatial, frequency and fused heads."""

    def __init__(self, side: int, outputs: int, dropout: float, attention: bool):
        super().__init__()
        self.branches = nn.ModuleList(Branch(side, attention=attention) for _ in range(2))
        self.heads = nn.ModuleList(
            _dense((256, 128, 64, outputs), nn.LeakyReLU, dropout) for _ in range(2)
        )
        # On the pooled maps, which have one pixel, the 1 x 1 convolution is a dense layer.
        self.fused = nn.Sequential(
            nn.Linear(512, 512),
            nn.BatchNorm1d(512),
            nn.LeakyReLU(),
            _dense((512, outputs), nn.LeakyReLU, dropout),
        )

    def forward(self, images: Tensor) -> Tensor:
        features = [branch(x) for branch, x in zip(self.branches, images.split(1, 1), strict=True)]
        answers = [head(x) for head, x in zip(self.heads, features, strict=True)]
        return torch.stack([*answers, self.fused(torch.cat(features, 1))], 1)


def plain_cnn(side: int, outputs: int, dropout: float) -> nn.Module:
    return _one_head(Branch(side, is_plain=True), _dense((256, 128, outputs), nn.ReLU, dropout))


def plain_dnn(side: int, outputs: int, dropout: float, hidden: Sequence[int]) -> nn.Module:
    layers = _dense((side**2, *hidden), nn.ReLU, 0.0)
    return _one_head(
        nn.Flatten(), layers, nn.ReLU(), _dense((hidden[-1], outputs), nn.ReLU, dropout)
    )


def _one_head(*layers: nn.Module) -> nn.Module:
    network = nn.Sequential(*layers, nn.Unflatten(1, (1, -1)))
    for layer in network.modules():
        # With no batch norm, torch's own start shrinks the signal at every layer.
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    return network


def _dense(widths: Sequence[int], activation: type[nn.Module], dropout: float) -> nn.Module:
    layers: list[nn.Module] = [nn.Dropout(dropout)]
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), activation()]
    return nn.Sequential(*layers[:-1])


def _attend(query: Tensor, maps: Tensor) -> Tensor:
    """Mix the channels of one set of maps by the softmax of the other's means."""
    return (query.mean((2, 3), keepdim=True).softmax(1) * maps).sum(1, keepdim=True)
