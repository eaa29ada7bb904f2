"""Turn raw readings into complete, finite signatures, and say what had to be mended."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from estimators.atlas import Atlas
from estimators.fixes import Fixes, FixFlag
from estimators.levels import Levels
from estimators.readings import MissingInputError, Readings
from estimators.span import Span
from optics.arrays import Bools, Floats


@dataclass
class Mended:
    signatures: Floats
    """[n, channels]: log power of the live LEDs, or range differences; never NaN."""
    is_filled: Bools
    """[n, channels]: which of them are guesses."""
    flags: NDArray[np.int64]
    """[n]: `FixFlag` bits."""


@dataclass
class Intake:
    """The first and last stage of a fingerprinting method."""

    levels: Levels | None
    """None where the signatures are range differences."""
    span: Span
    atlas: Atlas

    @classmethod
    def of_rss(cls, readings: Readings, room_xyz_m: Floats, *, is_scale_free: bool = False) -> Self:
        levels = Levels.of(readings, room_xyz_m)
        log_power, is_suspect = levels.screen(readings)
        if not is_suspect.all(axis=0).any():
            log_power[is_suspect] = np.nan
        return cls(levels, Span.of(room_xyz_m), _atlas(log_power, room_xyz_m, is_scale_free))

    @classmethod
    def of_range_differences(cls, readings: Readings, room_xyz_m: Floats) -> Self:
        differences_m = readings.require("range_diff_m")[:, 1:]
        if not differences_m.size or np.isnan(differences_m).all(axis=0).any():
            raise MissingInputError("this method needs range_diff_m for each of two or more LEDs")
        return cls(None, Span.of(room_xyz_m), _atlas(differences_m, room_xyz_m, False))

    def mend(self, readings: Readings) -> Mended:
        """Fill in what is missing, and what is suspect if enough other LEDs remain."""
        needed = self.span.dimensions + self.atlas.is_scale_free
        if self.levels is None:
            signatures = readings.require("range_diff_m")[:, 1:].clip(-1e6, 1e6)
            is_suspect, is_telling = np.zeros(signatures.shape, bool), ~np.isnan(signatures)
        else:
            signatures, is_suspect = self.levels.screen(readings)
            is_telling = (signatures > self.levels.log_floor + 1e-9) & ~is_suspect
        flags = np.zeros(len(signatures), dtype=np.int64)
        if needed > is_telling.shape[1] or not is_telling.all():
            is_enough = is_telling.sum(axis=1) >= needed
            signatures[is_suspect & is_enough[:, None]] = np.nan
            flags[~is_enough] = FixFlag.TOO_FEW_LEDS
        is_filled = np.isnan(signatures)
        if is_filled.any():
            flags[is_filled.any(axis=1)] |= int(FixFlag.LED_LEFT_OUT)
            signatures = self.atlas.fill(signatures)
        return Mended(signatures, is_filled, flags)

    def training_rows(self, readings: Readings) -> Bools:
        """Say which rows to learn from: the whole ones, if they are most of them."""
        if self.levels is None:
            is_sound = ~np.isnan(readings.require("range_diff_m")[:, 1:])
        else:
            log_power, is_suspect = self.levels.screen(readings)
            is_sound = ~np.isnan(log_power) & ~(is_suspect & ~is_suspect.all(axis=0))
        return _fullest(is_sound)

    def judge(self, mended: Mended, room_xyz_m: Floats) -> Fixes:
        """Flag the positions that the training fingerprints contradict."""
        is_doubted = self.atlas.doubts(mended.signatures, room_xyz_m)
        return Fixes(room_xyz_m, mended.flags | is_doubted * int(FixFlag.NO_FIT))


def training_attitude_deg(readings: Readings) -> Floats:
    """Return the positioner's attitudes [n, 3], else the IMU's, else NaN."""
    for attitude_deg in (readings.reference_attitude_deg, readings.attitude_deg):
        if attitude_deg is not None and not np.isnan(attitude_deg).all():
            return attitude_deg
    return np.full((len(readings), 3), np.nan)


def _fullest(is_sound: Bools) -> Bools:
    """Pick the rows with fewest gaps: four in five of all rows, or more on a tie."""
    sound = is_sound.sum(axis=1)
    return sound >= max(1, np.quantile(sound, 0.2, method="higher"))


def _atlas(signatures: Floats, room_xyz_m: Floats, is_scale_free: bool) -> Atlas:
    is_whole = ~np.isnan(signatures).any(axis=1)
    if is_whole.all():
        return Atlas.of(signatures, room_xyz_m, is_scale_free=is_scale_free)
    # In training the position is known, so each channel's gaps can be filled from that.
    filled = signatures.copy()
    for column in filled.T:
        if (is_gap := np.isnan(column)).all():
            raise MissingInputError("this method needs a sound reading of each LED; one has none")
        if is_gap.any():
            table = np.column_stack([room_xyz_m, column])
            known = Atlas.of(table[~is_gap], room_xyz_m[~is_gap], is_scale_free=False)
            column[is_gap] = known.fill(table[is_gap])[:, -1]
    return Atlas.of(filled, room_xyz_m, is_scale_free=is_scale_free)
