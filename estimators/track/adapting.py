"""Learn, while tracking, how briskly the receiver moves and how noisy each sensor is."""

import math

from estimators.field.compiling import helper
from estimators.track import state as s
from estimators.track.motion import USUAL_VIGOUR
from estimators.track.state import Work, sensor_of
from estimators.track.update import OUTLIER
from optics.arrays import Floats

_VIGOUR_RATE, _TREND_KEPT, _LEAST_VIGOUR, _MOST_VIGOUR = 0.1, 0.7, 0.03, 1e6
_NOISE_RATE, _STRAIN_RATE, _TOLERANCE = 0.03, 0.02, 1.15
_MOST_LIGHT_NOISE, _MOST_STRAIN = 0.04**2, 1e4


@helper
def adapt_vigour(memory: Floats, work: Work, boost: float) -> None:
    """Raise the process noise while corrections keep one sign; lower it while they alternate."""
    prior, posterior = work.matrices[s.PRIOR], work.matrices[s.POSTERIOR]
    for i in range(6):
        at = s.ACCELERATION + i
        expected = prior[at, at] - posterior[at, at]
        size = work.vectors[s.CORRECTION, at] / math.sqrt(expected) if expected > 1e-30 else 0.0
        size, trend = min(max(size, -3.0), 3.0), memory[s.TREND + i]
        change = size * trend + (size * size - 1) * expected / (prior[at, at] + 1e-30)
        vigour = memory[s.VIGOUR + i] + boost * USUAL_VIGOUR[i] * min(size * size / 20, 1.0)
        vigour *= math.exp(_VIGOUR_RATE * change) / USUAL_VIGOUR[i]
        memory[s.VIGOUR + i] = min(max(vigour, _LEAST_VIGOUR), _MOST_VIGOUR) * USUAL_VIGOUR[i]
        memory[s.TREND + i] = _TREND_KEPT * trend + math.sqrt(1 - _TREND_KEPT**2) * size


@helper
def adapt_noise(memory: Floats, work: Work) -> None:
    """Add to each sensor's noise until its scores are as large as they should be.

    An LED that is left out is blocked, not noisy; any other sensor that is left out is noisy.
    """
    leds = len(work.light)
    for sensor in range(s.LIGHT_SENSOR + 1):
        excess = precision = 0.0
        for at in range(s.LIGHT + leds):
            noise = work.measured[at, s.NOISE]
            if sensor_of(at) == sensor and noise and not (at >= s.LIGHT and work.left_out[at]):
                most = OUTLIER**2 if at >= s.LIGHT else 100.0
                excess += (min(work.measured[at, s.SCORE] ** 2, most) - _TOLERANCE) / noise
                precision += 1 / noise**2
        if precision:
            added = memory[s.ADDED_NOISE + sensor] + _NOISE_RATE * excess / precision
            memory[s.ADDED_NOISE + sensor] = max(added, 0.0)
    at = s.ADDED_NOISE + s.LIGHT_SENSOR
    memory[at] = min(memory[at], _MOST_LIGHT_NOISE)


@helper
def adapt_strain(memory: Floats, work: Work) -> None:
    """Doubt the field more while its estimated errors are larger than it allows."""
    found = allowed = 0.0
    for at in range(s.MODEL_ERROR, work.vectors.shape[1]):
        found += work.vectors[s.ESTIMATE, at] ** 2
        allowed += max(memory[s.STRAIN] - work.matrices[s.POSTERIOR, at, at], 0.0)
    ratio = min((found + 0.1) / (allowed + 0.1), 10.0)
    strain = memory[s.STRAIN] * (1 + _STRAIN_RATE * (ratio - 1))
    memory[s.STRAIN] = min(max(strain, 1.0), _MOST_STRAIN)
