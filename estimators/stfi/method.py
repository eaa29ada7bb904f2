"""`stfi`, its ablations and `cnn-lstm`."""

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Interval, MinLen
from numpy.typing import ArrayLike

from estimators.base import Estimator
from estimators.fixes import Fixes, FixFlag
from estimators.intake import Intake, Mended, training_attitude_deg
from estimators.readings import MissingInputError, Readings
from estimators.regressor import Scaler
from estimators.settings import Count, Share, checked
from estimators.stfi.poses import PoseScale
from estimators.stfi.training import JointTraining
from estimators.stfi.windows import Runs, is_pause, usual_interval_s
from estimators.torch_training import (
    as_tensor,
    best_device,
    import_torch,
    in_batches,
    restored,
    seeded,
    weights_of,
)
from optics.arrays import Floats, Ints
from optics.errors import InputError
from optics.pose import normal_of

_PREDICTION_WINDOWS = 64
_LEVEL_DEG = 5.0
"""Within this of level, yaw is a turn about the photodiode's own axis, which light cannot show."""


@dataclass(eq=False, repr=False)
class Stfi(JointTraining, Estimator):
    """Locate each reading from the window that ends at it; with `smooth`, from all that hold it."""

    leds: ArrayLike | None = None
    window: Annotated[int, Interval(ge=2, le=200)] = 30
    stride: Count = 8
    spatial: bool = True
    temporal: Literal["tcn", "lstm", "none"] = "tcn"
    fusion: bool = True
    kernels: Annotated[tuple[Count, ...], MinLen(1)] = (15, 31, 31, 63)
    dropout: tuple[Share, Share, Share] = (0.2, 0.1, 0.1)
    """In the spatial, temporal and fusion stages."""
    smooth: bool = False

    intake_: Intake = field(init=False)
    inputs_: Scaler = field(init=False)
    poses_: PoseScale = field(init=False)
    interval_s_: float | None = field(init=False)
    weights_: dict[str, Floats] = field(init=False)
    _network: Any = field(init=False, default=None)
    _recent: tuple[Readings, Floats] | None = field(init=False, default=None)
    """The last reading given to `step`, and the window that ends at it."""

    def step(self, rss: ArrayLike, **inputs: Any) -> Fixes:
        """Locate the next reading of a run. A new sequence or a pause starts afresh."""
        reading = self._check(rss, inputs)
        if len(reading) != 1:
            raise InputError(f"step takes one reading, not {len(reading)}; use locate for many")
        mended = self.intake_.mend(reading)
        row = self.inputs_.apply(self._rss(mended))
        if self._recent is not None and self._follows(self._recent[0], reading):
            window = np.vstack([self._recent[1][1:], row])
        else:
            window = row.repeat(self.window, axis=0)
        self._recent = reading, window
        targets = self._run(window, np.arange(self.window)[None])[:, -1]
        return self._guard(self._fixes(mended, targets))

    def reset(self) -> None:
        """Forget the readings given to `step`."""
        self._recent = None

    def _fit(self, readings: Readings, positions: Floats) -> None:
        checked(type(self), self.get_params(deep=False))
        if readings.sequence is None:
            raise MissingInputError("this method needs sequence: it trains on moving recordings")
        self.interval_s_ = usual_interval_s(readings)
        runs = Runs.of(readings, self.interval_s_)
        if (np.arange(len(readings)) - runs.starts).max() < self.window - 1:
            raise MissingInputError(f"this method needs a sequence of {self.window} or more rows")
        self.intake_ = Intake.of_rss(readings, positions)
        rss, attitude_deg = self._rss(self.intake_.mend(readings)), training_attitude_deg(readings)
        self.inputs_, self.poses_ = Scaler.of(rss), PoseScale.of(positions, attitude_deg)
        x = as_tensor(self.inputs_.apply(rss))
        y = as_tensor(self.poses_.apply(positions, attitude_deg))
        windows = runs.windows(runs.window_ends(self.stride), self.window)
        rows = import_torch().tensor(windows, device=best_device())
        loss = self.joint_loss(self.poses_.turn)
        with seeded(self.seed):
            network = self._build().to(best_device())
            self.train(network, lambda i: loss(network(x[rows[i]]), y[rows[i]]), len(rows))
        self.weights_, self._network, self._recent = weights_of(network), None, None

    def _locate(self, readings: Readings) -> Fixes:
        runs, mended = Runs.of(readings, self.interval_s_), self.intake_.mend(readings)
        x = self.inputs_.apply(self._rss(mended))
        targets: Floats = np.empty((len(readings), 6))
        if self.smooth:
            windows = runs.windows(runs.window_ends(min(self.stride, self.window)), self.window)
            targets = self._averaged(windows, self._run(x, windows))
        else:
            for ends in np.array_split(np.arange(len(x)), 1 + len(x) // 10_000):
                targets[runs.order[ends]] = self._run(x, runs.windows(ends, self.window))[:, -1]
        return self._fixes(mended, targets)

    def _build(self) -> Any:
        from estimators.stfi import network

        stages = OrderedDict(
            spatial=network.spatial_stage(len(self.inputs_.mean), self.dropout[0], self.spatial),
            temporal=network.temporal_stage(
                self.temporal, self.kernels, self.window, self.dropout[1]
            ),
            fusion=network.fusion_stage(self.dropout[2], self.fusion),
        )
        return import_torch().nn.Sequential(stages)

    def _run(self, x: Floats, windows: Ints) -> Floats:
        if self._network is None:
            self._network = restored(self._build, self.weights_)
        return in_batches(
            lambda part: self._network(as_tensor(x[windows[part]])),
            len(windows),
            _PREDICTION_WINDOWS,
        )

    def _averaged(self, windows: Ints, targets: Floats) -> Floats:
        """Average the targets [windows, time, 6] that fall on each row, the angles on a circle."""
        radians = 2 * np.pi / self.poses_.turn
        parts = np.concatenate([targets[..., :3], np.exp(1j * radians * targets[..., 3:])], axis=2)
        totals = np.zeros((windows.max() + 1, 6), dtype=complex)
        np.add.at(totals, windows, parts)
        position = totals[:, :3].real / np.bincount(windows.ravel())[:, None]
        return np.hstack([position, np.angle(totals[:, 3:]) / radians])

    def _fixes(self, mended: Mended, targets: Floats) -> Fixes:
        span = self.intake_.span
        room_xyz_m, attitude_deg = self.poses_.undo(targets)
        fixes = self.intake_.judge(mended, span.outward(span.inward(room_xyz_m)))
        if not np.isnan(self.poses_.centre[3:]).all():
            fixes.attitude_deg = attitude_deg
            is_level = normal_of(np.nan_to_num(attitude_deg))[:, 2] > np.cos(np.radians(_LEVEL_DEG))
            fixes.flags[is_level | np.isnan(attitude_deg[:, 2])] |= int(FixFlag.YAW_UNOBSERVED)
        return fixes

    def _rss(self, mended: Mended) -> Floats:
        assert self.intake_.levels is not None
        return self.intake_.levels.rss(mended.signatures)

    def _follows(self, last: Readings, reading: Readings) -> bool:
        if not np.array_equal(np.asarray(last.sequence), np.asarray(reading.sequence)):
            return False
        if last.time_s is None or reading.time_s is None:
            return True
        return not is_pause(reading.time_s - last.time_s, self.interval_s_).any()
