"""`dual-cnn`, `cnn` and `dnn`."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, get_args

import numpy as np
from annotated_types import MinLen
from numpy.typing import ArrayLike

from estimators.fingerprinting import Fingerprinting
from estimators.images.pictures import Shades, doubled, spectra, squares
from estimators.images.training import PREDICTION_ROWS, EarlyStopping
from estimators.intake import Intake, Mended
from estimators.readings import Readings
from estimators.settings import Count, Share
from estimators.torch_training import as_tensor, in_batches, restored, seeded
from optics.arrays import Floats

Head = Literal["spatial", "frequency", "fused"]


@dataclass(eq=False, repr=False)
class ImageMethod(EarlyStopping, Fingerprinting):
    """Square the normalised log powers, lay them out as an image, and regress position on it."""

    leds: ArrayLike | None = None
    dropout: Share = 0.3
    range_differences: bool = False
    """Whether they follow the RSS as further pixels, as in the hybrid paper's deep baseline."""

    shades_: Shades = field(init=False)
    ranges_: Intake | None = field(init=False)
    range_shades_: Shades | None = field(init=False)
    scale_m_: float = field(init=False)
    weights_: dict[str, Floats] = field(init=False)
    _network: Any = field(init=False, default=None)

    @abstractmethod
    def _build(self, side: int, outputs: int) -> Any: ...

    def _develop(self, images: Floats) -> Floats:
        """Turn images [n, side, side] into the network's input [n, modalities, side, side]."""
        return images[:, None]

    def _choose(self, answers: Floats) -> Floats:
        return answers[:, 0]

    def _learn(self, mended: Mended, readings: Readings, room_xyz_m: Floats) -> None:
        self.shades_ = Shades.of(mended.signatures)
        self.ranges_ = self.range_shades_ = self._network = None
        if self.range_differences:
            self.ranges_ = Intake.of_range_differences(readings, room_xyz_m)
            self.range_shades_ = Shades.of(self.ranges_.atlas.signatures)
        images = self._develop(squares(self._pixels(mended, readings)))
        targets = self.intake_.span.inward(room_xyz_m)
        self.scale_m_ = float(targets.std()) or 1.0
        with seeded(self.seed):
            network = self._build(images.shape[-1], targets.shape[1])
            self.weights_ = self.train(network, images, targets / self.scale_m_)

    def _solve(self, mended: Mended, readings: Readings) -> Floats:
        images, span = self._develop(squares(self._pixels(mended, readings))), self.intake_.span
        if self._network is None:
            side = images.shape[-1]
            self._network = restored(lambda: self._build(side, span.dimensions), self.weights_)
        answers = in_batches(
            lambda rows: self._network(as_tensor(images[rows])), len(images), PREDICTION_ROWS
        )
        return span.outward(self._choose(answers) * self.scale_m_)

    def _pixels(self, mended: Mended, readings: Readings) -> Floats:
        pixels = self.shades_.apply(mended.signatures) ** 2
        if self.ranges_ is None or self.range_shades_ is None:
            return pixels
        ranges = self.ranges_.mend(readings)
        mended.flags[:] |= ranges.flags
        return np.hstack([pixels, self.range_shades_.apply(ranges.signatures)])


@dataclass(eq=False, repr=False, kw_only=True)
class Dnn(ImageMethod):
    hidden: Annotated[tuple[Count, ...], MinLen(1)] = (128, 128, 128)

    def _build(self, side: int, outputs: int) -> Any:
        from estimators.images.networks import plain_dnn

        return plain_dnn(side, outputs, self.dropout, self.hidden)


@dataclass(eq=False, repr=False, kw_only=True)
class Cnn(ImageMethod):
    bicubic: bool = True

    def _build(self, side: int, outputs: int) -> Any:
        from estimators.images.networks import plain_cnn

        return plain_cnn(side, outputs, self.dropout)

    def _develop(self, images: Floats) -> Floats:
        return super()._develop(doubled(images) if self.bicubic else images)


@dataclass(eq=False, repr=False, kw_only=True)
class DualCnn(Cnn):
    attention: bool = True
    head: Head | None = None
    """One head to answer alone. By default all three do: see `select`."""

    def _build(self, side: int, outputs: int) -> Any:
        from estimators.images.networks import DualNetwork

        return DualNetwork(side, outputs, self.dropout, self.attention)

    def _develop(self, images: Floats) -> Floats:
        spatial = super()._develop(images)
        return np.concatenate([spatial, spectra(spatial)], axis=1)

    def _choose(self, answers: Floats) -> Floats:
        return answers[:, get_args(Head).index(self.head)] if self.head else select(answers)


def select(answers: Floats) -> Floats:
    """Average, on each axis, the median of three answers [n, 3, axes] and the one nearer to it."""
    low, median, high = np.sort(answers, axis=1).swapaxes(0, 1)
    return (median + np.where(median - low <= high - median, low, high)) / 2
