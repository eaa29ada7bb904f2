"""The arrays that the compiled solver works in.

A trial is one attempt to explain a reading: a start, a belief about what may be wrong with the
reading, and the pose and the evidence that came of them.
"""

from typing import NamedTuple, Self

import numpy as np

from optics.arrays import Floats, Ints

XYZ, TILT, GAIN, NORMAL, COVARIANCE = 0, 3, 5, 6, 9
"""Columns of a trial: the six unknowns, the normal that they give, and the position's 3 x 3."""
MISFIT, SPARE, TELLING, COST, ADDED_NOISE, BLOCKED, FAR_FETCHED, MARGIN = range(18, 26)
"""Its chi-square, degrees of freedom, readings that bear on the position, -2 log evidence, the
variance of the noise that it had to assume, how many LEDs it did without, 1 if the rest do not
bear that out and, once the trials are pooled, the extra cost of the best one elsewhere."""
START, TILT_VARIANCE, LIFT_VARIANCE, MOST_NOISE, LEAST_SHADE, PRIOR_COST, SCORES = range(26, 33)
"""What it believes. From SCORES on stands each LED's misfit, or -1 for an LED to leave out."""
STAY, NEXT_NODE, SCAN, SCAN_FOR_SHADOWS = range(4)
"""Values of START."""

RSS, NOISE, RANGE, RESIDUAL, DOUBT, WEIGHT, SLOPES = range(7)
"""Columns of `Work.reading`. DOUBT is a variance, and six SLOPES follow the unknowns."""

LOW, HIGH, GAP, CENTRE, FLAT = range(5)
"""Rows of `Setting.space`; the last starts the three of the projector."""

MOST_TRIALS = 64


class Errors(NamedTuple):
    """How readings stray from the tables. All but the first are variances."""

    model_scale: float
    """Multiplies the tables' own variance."""
    noise: float
    """Beyond the sigma that each reading carries."""
    flicker: float
    """Relative, and independent from LED to LED."""
    gain: float
    """Relative, and common to all LEDs."""
    wobble: float
    """Of each of the receiver's two tilts, in square radians."""
    jitter_m2: float
    """Of the position, which no reading shows."""


class Setting(NamedTuple):
    """What holds for every reading."""

    space: Floats
    """[7, 3]: see `space.Space`."""
    anchors: Floats
    """[LEDs, 5]: for range differences, each LED's position, offset and variance."""
    usual_noise: Floats
    """[LEDs]: the variance of a reading that comes with no sigma."""
    is_metered: bool
    """Whether the training rows had sigmas. If not, the learned noise includes the meter's."""
    dimensions: int
    span_m: float
    floor: float
    ceiling: float
    errors: Errors


class Work(NamedTuple):
    reading: Floats
    light: Floats
    system: Floats
    """[9, 7]: the normal equations with their right side, then three rows to work in."""
    trials: Floats
    scores: Floats
    """[nodes]: how unlike the reading each starting node is."""
    score_bits: Ints
    """The same memory. Floats that are not negative sort as their bits do."""

    @classmethod
    def of(cls, leds: int, nodes: int, light_columns: int) -> Self:
        scores = np.empty(nodes, dtype=np.float32)
        return cls(
            np.empty((leds, SLOPES + 6)),
            np.empty((leds, light_columns)),
            np.empty((9, 7)),
            np.empty((MOST_TRIALS, SCORES + leds)),
            scores,
            scores.view(np.int32),
        )
