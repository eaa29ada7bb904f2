"""Hand one step's result to the next step, and to the caller."""

from estimators.field import trials as t
from estimators.field.compiling import helper
from estimators.field.trials import Setting
from estimators.track import state as s
from estimators.track.habits import Habits
from estimators.track.rotations import Quaternion, dot, vector_at
from estimators.track.sensing import seen_pose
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
def write(setting: Setting, work: Work, q: Quaternion, output: Output, index: int) -> None:
    """Write the estimate as a fix, with what smoothing needs if that is wanted."""
    fix, estimate = output.fixes[index], work.vectors[s.ESTIMATE]
    xyz_m, q = seen_pose(estimate, q)
    is_kept, states = len(output.corrections) > 0, len(estimate)
    for i in range(3):
        fix[s.FIX_XYZ + i] = xyz_m[i]
        own = (s.XYZ + i, s.VELOCITY + i, s.IMU_LAG)
        slopes = (1.0, estimate[s.IMU_LAG], estimate[s.VELOCITY + i])
        for j in range(3):
            other = (s.XYZ + j, s.VELOCITY + j, s.IMU_LAG)
            its_slopes = (1.0, estimate[s.IMU_LAG], estimate[s.VELOCITY + j])
            total = setting.errors.jitter_m2 * ((i == j) - setting.space[t.FLAT + i, j])
            for m in range(3):
                for n in range(3):
                    part = work.matrices[s.POSTERIOR, own[m], other[n]]
                    total += slopes[m] * part * its_slopes[n]
            fix[s.FIX_COVARIANCE + 3 * i + j] = total
            if is_kept:
                output.slopes[index, i, own[j]] = slopes[j]
    for i in range(4):
        fix[s.FIX_QUATERNION + i] = q[i]
    for i in range(s.FIX_QUATERNION):
        fix[s.FIX_FILTERED + i] = fix[i]
    for i in range(states * is_kept):
        output.corrections[index, i] = work.vectors[s.CORRECTION, i]
        for which in range(3):
            for j in range(states):
                output.matrices[index, which, i, j] = work.matrices[which, i, j]
