"""The features that a regressor sees."""

from typing import Literal

import numpy as np

from estimators.levels import Levels
from optics.arrays import Floats
from optics.errors import InputError

Representation = Literal["absolute", "relative", "logd", "normalised"]

_MOST_RATIO_LEDS = 64


def features(representation: Representation, log_power: Floats, levels: Levels) -> Floats:
    """Turn complete log powers [n, live LEDs] into features [n, features]."""
    if representation == "logd":
        return log_power
    if representation == "absolute":
        return levels.rss(log_power)
    if representation == "normalised":
        # The hybrid paper's (R - mean) / R. Standardising cancels whichever constant stands for
        # the mean, and the floor keeps R from zero.
        return 1 - np.exp(levels.log_range.mean() - log_power)
    count = log_power.shape[1]
    if not 2 <= count <= _MOST_RATIO_LEDS:
        raise InputError(f"RSS ratios take 2 to {_MOST_RATIO_LEDS} LEDs, not {count}")
    first, second = np.triu_indices(count, k=1)
    return log_power[:, first] - log_power[:, second]
