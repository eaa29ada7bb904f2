"""Hand one step's result to the next step, and to the caller."""

from estimators.field import trials as t
from estimators.field.compiling import helper
from estimators.field.trials import Setting
from estimators.track import state as s
from estimators.track.habits import Habits
from estimators.track.rotations import Quaternion, dot, vector_at
from estimators.track.state import Belief, Output, Work
from optics.arrays import Floats


@helper
def twist_variance(habits: Habits, covariance: Floats) -> float:
    """Return the variance of the rotation about the photodiode's own axis."""
    variance = 0.0
    for i in range(3):
        variance += habits.mount[i] * dot(vector_at(covariance[s.TURN + i], s.TURN), habits.mount)
    return variance


@helper
def keep(habits: Habits, belief: Belief, work: Work, q: Quaternion, is_blind: bool) -> None:
    """Make the estimate the belief. A blind one has never been told its twist."""
    posterior = work.matrices[s.POSTERIOR]
    for i in range(3 if is_blind else 0):
        for j in range(3):
            posterior[s.TURN + i, s.TURN + j] += habits.mount[i] * habits.mount[j]
    for i in range(len(posterior)):
        belief.mean[i] = work.vectors[s.ESTIMATE, i]
        for j in range(len(posterior)):
            belief.covariance[i, j] = (posterior[i, j] + posterior[j, i]) / 2
    for i in range(3):
        belief.mean[s.TURN + i] = 0.0
    for i in range(4):
        belief.memory[s.QUATERNION + i] = q[i]
    for at in range(len(work.left_out)):
        belief.left_out[at] = work.left_out[at]


@helper
def write(setting: Setting, belief: Belief, work: Work, output: Output, index: int) -> None:
    fix, mean, states = output.fixes[index], belief.mean, len(belief.mean)
    for i in range(3):
        fix[s.FIX_XYZ + i] = mean[s.XYZ + i]
        for j in range(3):
            jitter_m2 = setting.errors.jitter_m2 * ((i == j) - setting.space[t.FLAT + i, j])
            fix[s.FIX_COVARIANCE + 3 * i + j] = belief.covariance[i, j] + jitter_m2
    for i in range(4):
        fix[s.FIX_QUATERNION + i] = belief.memory[s.QUATERNION + i]
    for i in range(states if len(output.corrections) else 0):
        output.corrections[index, i] = work.vectors[s.CORRECTION, i]
        if i < 3:
            output.corrections[index, states + i] = mean[s.XYZ + i]
        for which in range(3):
            for j in range(states):
                output.matrices[index, which, i, j] = work.matrices[which, i, j]
