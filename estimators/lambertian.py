"""The classical model: Lambertian LEDs facing down, and a level receiver."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from estimators.atlas import nearest
from estimators.fingerprinting import Fingerprinting
from estimators.intake import Mended
from estimators.least_squares import minimise
from estimators.multilateration import distances_m, ranges
from estimators.readings import MissingInputError, Readings
from estimators.settings import NotNegative
from optics.arrays import Floats, Ints

_STARTS = 1000
_LEAST_HEIGHT_M = 1e-3


@dataclass(eq=False, repr=False)
class Lambertian(Fingerprinting):
    """Fit rss = gain h^(order + 1) / d^(order + 3) to each LED, h being its height above.

    A reading gives a range only once h is known, so position and ranges are solved together.
    """

    leds: ArrayLike | None = None
    order: NotNegative | None = None

    log_gain_: Floats = field(init=False)
    order_: Floats = field(init=False)
    starts_: Floats = field(init=False)
    """[starts, 3]: a lattice over the training positions."""

    @property
    def _live_leds(self) -> Floats:
        return self._led_positions()[self._levels.is_live]

    def _learn(self, mended: Mended, readings: Readings, room_xyz_m: Floats) -> None:
        if (self._live_leds[:, 2] <= np.median(room_xyz_m[:, 2])).any():
            raise MissingInputError("this method needs every LED to be above the receiver")
        span = self.intake_.span
        inside = span.inward(room_xyz_m)
        steps = round(_STARTS ** (1 / span.dimensions))
        axes = np.linspace(inside.min(axis=0), inside.max(axis=0), steps).T
        self.starts_ = span.outward(np.stack(np.meshgrid(*axes), -1).reshape(-1, span.dimensions))
        log_cosine, log_loss = self._geometry(room_xyz_m)
        weight = self._weight(mended) ** 2
        weight /= weight.sum(axis=0)
        emitted = mended.signatures - log_loss
        if self.order is None:
            centred = log_cosine - (weight * log_cosine).sum(axis=0)
            # The small prior keeps the order at 1 where the positions say nothing about it.
            slope = (weight * centred * emitted).sum(axis=0) + 1e-9
            self.order_ = np.maximum(slope / ((weight * centred**2).sum(axis=0) + 1e-9), 0.0)
        else:
            self.order_ = np.full(len(self._live_leds), float(self.order))
        self.log_gain_ = (weight * (emitted - self.order_ * log_cosine)).sum(axis=0)

    def _solve(self, mended: Mended, readings: Readings) -> Floats:
        span, leds = self.intake_.span, self._live_leds
        anchors = span.inward(leds)
        offset_m2 = ((leds - span.outward(anchors)) ** 2).sum(axis=1)
        order, up = self.order_[:, None], span.basis[:, 2]
        excess, weight = (mended.signatures - self.log_gain_).T, self._weight(mended).T

        def residuals(point: Floats, rows: Ints) -> tuple[Floats, Floats]:
            range_m, direction = ranges(point, anchors, offset_m2)
            height_m = np.maximum(leds[:, 2:] - span.origin[2] - up @ point, _LEAST_HEIGHT_M)
            model = (order + 1) * np.log(height_m) - (order + 3) * np.log(range_m)
            slope = -(order + 1) / height_m * up[:, None, None] - (order + 3) / range_m * direction
            return (model - excess[:, rows]) * weight[:, rows], slope * weight[:, rows]

        log_cosine, log_loss = self._geometry(self.starts_)
        expected = self.log_gain_ + self.order_ * log_cosine + log_loss
        best = nearest(np.maximum(expected, self._levels.log_floor), mended.signatures)[:, 0]
        return span.outward(minimise(residuals, span.inward(self.starts_[best]).T).T)

    def _geometry(self, room_xyz_m: Floats) -> tuple[Floats, Floats]:
        """Return the logs [n, LEDs] of cos and of cos / d²."""
        leds = self._live_leds
        height_m = np.maximum(leds[:, 2] - room_xyz_m[:, 2:], _LEAST_HEIGHT_M)
        range_m = np.maximum(distances_m(room_xyz_m, leds), height_m)
        return np.log(height_m / range_m), np.log(height_m / range_m**3)

    def _weight(self, mended: Mended) -> Floats:
        """Trust log power in proportion to amplitude, and next to nothing at the floor."""
        log_power = mended.signatures
        is_telling = (log_power > self._levels.log_floor + 1e-9) & ~mended.is_filled
        weight = np.exp((log_power - log_power.max(axis=1, keepdims=True)) / 2)
        return weight * np.where(is_telling, 1.0, 1e-3)
