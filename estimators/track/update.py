"""Correct a prediction by one reading: an iterated Kalman update that leaves out what disagrees."""

import math

from estimators.field.compiling import helper
from estimators.field.forward import Tables
from estimators.field.trials import Setting
from estimators.track import state as s
from estimators.track.habits import Habits
from estimators.track.rotations import Quaternion, product, turn
from estimators.track.sensing import linearise
from estimators.track.state import Work, sensor_of
from optics.arrays import Floats

OUTLIER, _INLIER = 4.5, 3.0
"""In sigmas: a measurement is left out beyond the first, until it is back within the second."""
_SETTLED, _REACH = 0.01, 0.2
"""In spans and radians: a step that needs no second look, and the longest that is taken."""
_MOST_STEPS = 12


@helper
def _absorb(work: Work) -> tuple[float, float, float]:
    """Apply the measurements one by one. Return the last three values of `correct`."""
    correction, step = work.vectors[s.CORRECTION], work.vectors[s.NEXT]
    spread = work.vectors[s.SPARE]
    prior, posterior, states = work.matrices[s.PRIOR], work.matrices[s.POSTERIOR], len(step)
    misfit = cost = surprise = 0.0
    for i in range(states):
        step[i] = -correction[i]
        for j in range(states):
            posterior[i, j] = prior[i, j]
    for at in range(len(work.measured)):
        innovation, variance = work.measured[at, s.RESIDUAL], work.measured[at, s.NOISE]
        if not variance:
            continue
        if work.left_out[at]:
            cost += OUTLIER**2
            surprise += (OUTLIER**2 + math.log(variance)) * (at >= s.LIGHT)
            continue
        for j in range(states):
            spread[j] = 0.0
        for i in range(states):
            slope = work.slopes[at, i]
            if slope != 0:
                innovation -= slope * step[i]
                for j in range(states):
                    spread[j] += slope * posterior[i, j]
        for i in range(states):
            variance += work.slopes[at, i] * spread[i]
        square = innovation * innovation / variance
        misfit += square
        cost += square + math.log(variance / work.measured[at, s.NOISE])
        surprise += (square + math.log(variance)) * (at >= s.LIGHT)
        for i in range(states):
            gain = spread[i] / variance
            if gain != 0:
                step[i] += gain * innovation
                for j in range(states):
                    posterior[i, j] -= gain * spread[j]
    return misfit, cost, surprise


@helper
def _score(work: Work) -> int:
    """Score each measurement against all the others. Return the worst of those in use, or -1."""
    step, posterior, worst, limit = work.vectors[s.NEXT], work.matrices[s.POSTERIOR], -1, OUTLIER
    for at in range(len(work.measured)):
        residual, noise = work.measured[at, s.RESIDUAL], work.measured[at, s.NOISE]
        explained = work.measured[at, s.SCORE] = 0.0
        if not noise:
            continue
        for i in range(len(step)):
            slope = work.slopes[at, i]
            if slope != 0:
                residual -= slope * step[i]
                for j in range(len(step)):
                    explained += slope * posterior[i, j] * work.slopes[at, j]
        variance = noise + explained if work.left_out[at] else max(noise - explained, 1e-6 * noise)
        score = work.measured[at, s.SCORE] = residual / math.sqrt(variance)
        if not work.left_out[at] and abs(score) > limit:
            worst, limit = at, abs(score)
    return worst


@helper
def correct(
    tables: Tables,
    setting: Setting,
    habits: Habits,
    memory: Floats,
    work: Work,
    row: Floats,
    predicted_q: Quaternion,
) -> tuple[Quaternion, float, float, float]:
    """Turn the prediction into the estimate, starting without what `work.left_out` marks.

    Returns the attitude, the chi-square of what was used, -2 log of the evidence for the
    prediction, and the light's surprise.
    """
    predicted, correction = work.vectors[s.PREDICTED], work.vectors[s.CORRECTION]
    estimate, step, leds = work.vectors[s.ESTIMATE], work.vectors[s.NEXT], len(work.light)
    for i in range(len(step)):
        correction[i], estimate[i] = 0.0, predicted[i]
    q, steps, may_return = predicted_q, 0, True
    misfit = cost = surprise = 0.0
    while steps < _MOST_STEPS:
        linearise(tables, setting, habits, work, row, q)
        for at in range(s.LIGHT + leds):
            if work.measured[at, s.NOISE]:
                work.measured[at, s.NOISE] += memory[s.ADDED_NOISE + sensor_of(at)]
        misfit, cost, surprise = _absorb(work)
        size = 0.0
        for i in range(3):
            size += (step[s.XYZ + i] / setting.span_m) ** 2 + step[s.TURN + i] ** 2
        size, worst, is_changed = math.sqrt(size), _score(work), False
        # Far from the answer, the linearisation itself makes outliers.
        if worst >= 0 and (size < _SETTLED or steps > 1 or not size < _REACH):
            work.left_out[worst] = 1
            continue
        for at in range(len(work.measured) if may_return and size < _SETTLED else 0):
            if work.left_out[at] and abs(work.measured[at, s.SCORE]) < _INLIER:
                work.left_out[at], is_changed, may_return = 0, True, False
        if is_changed:
            continue
        if not size < math.inf:
            return predicted_q, math.inf, math.inf, 0.0
        for i in range(len(step)):
            correction[i] += step[i] * min(1.0, _REACH / size)
            estimate[i] = predicted[i] + correction[i]
        x, y, z = correction[s.TURN], correction[s.TURN + 1], correction[s.TURN + 2]
        q, steps = product(predicted_q, turn(x, y, z)), steps + 1
        if size < _SETTLED:
            break
    return q, misfit, cost, surprise
