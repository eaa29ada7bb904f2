"""How the state moves from one reading to the next, and what is assumed at a start."""

import math

from estimators.field import trials as t
from estimators.field.compiling import helper
from estimators.field.trials import Setting
from estimators.track import state as s
from estimators.track.rotations import Quaternion, axes_of, dot, product, turn, vector_at
from estimators.track.state import Belief, Work

USUAL_VIGOUR = (1.0, 1.0, 0.3, 0.05, 0.05, 0.5)
"""Spectral densities of the jerk (m^2/s^5) and the angular acceleration (rad^2/s^3)."""
_STEADY_S = (1.0, 1.0, 1.0, 0.5, 0.5, 2.0)
"""How long an acceleration and a spin last."""
_START_SIGMAS = (1.0, 1.0, 0.5, 1.0, 1.0, 0.5, 0.3, 0.3, 1.0)
"""Of the velocity, acceleration and spin."""
_SLOW_SIGMAS = (0.007, 0.007, 0.05, 0.005, 0.005, 0.005, 0.08, 0.08, 0.08, 0.003)
_SLOW_STEADY_S = (10.0, 10.0, 600.0, 600.0, 600.0, 600.0, 600.0, 600.0, 600.0, 600.0)
"""From IMU_TURN to DRIFT, for a consumer MEMS unit and warm LEDs."""
_LAG_WALK, _EARLY_LAG_WALK, _EARLY_S = 0.001**2, 0.02**2, 1.5
"""Variance a second that the IMU's lag gains, always and just after a start."""
_START_REACH, _START_TURN = 0.05, 0.1
_ERROR_REACH, _ERROR_TURN, _ERROR_STEADY_S = 0.3, 1.0, 100.0
"""How far the receiver goes (in spans), turns, or waits before the field's error is another."""


@helper
def _clear(work: Work) -> None:
    values = work.matrices
    for which in range(len(values)):
        for i in range(values.shape[1]):
            for j in range(values.shape[2]):
                values[which, i, j] = 0.0


@helper
def _add_nuisances(setting: Setting, work: Work, strain: float) -> None:
    """Give each state from IMU_TURN on the variance that its fading has taken from it."""
    prior, transition = work.matrices[s.PRIOR], work.matrices[s.TRANSITION]
    for i in range(s.IMU_TURN, s.IMU_LAG):
        prior[i, i] += (1 - transition[i, i] ** 2) * _SLOW_SIGMAS[i - s.IMU_TURN] ** 2
    prior[s.GAIN, s.GAIN] += setting.errors.gain
    prior[s.RANGE_OFFSET, s.RANGE_OFFSET] += 0.01 * setting.span_m**2
    for i in range(s.MODEL_ERROR, len(prior)):
        prior[i, i] += (1 - transition[i, i] ** 2) * strain


@helper
def _loosen_lag(belief: Belief, work: Work, dt: float) -> None:
    """Doubt the IMU's lag anew, in a way that leaves the motion which the light sees as it is.

    While the velocity is still being found, its changes pass for evidence of the lag.
    """
    age_s, along = belief.memory[s.AGE] * belief.memory[s.INTERVAL], work.vectors[s.SPARE]
    variance = (_LAG_WALK + _EARLY_LAG_WALK * math.exp(-age_s / _EARLY_S)) * dt
    for i in range(s.IMU_LAG + 1):
        along[i] = i == s.IMU_LAG
    for i in range(3):
        along[s.XYZ + i] = -belief.mean[s.VELOCITY + i]
        along[s.VELOCITY + i] = -belief.mean[s.ACCELERATION + i]
    for i in range(s.IMU_LAG + 1):
        for j in range(s.IMU_LAG + 1):
            work.matrices[s.PRIOR, i, j] += variance * along[i] * along[j]


@helper
def _lasting_s(which: int, dt: float) -> float:
    """Return the integral over `dt` of an acceleration or spin that starts at 1 and fades."""
    return -_STEADY_S[which] * math.expm1(-dt / _STEADY_S[which])


@helper
def start(setting: Setting, work: Work) -> None:
    """Predict a receiver of which only a rough pose is known. The caller fills that in."""
    _clear(work)
    prior, predicted = work.matrices[s.PRIOR], work.vectors[s.PREDICTED]
    for i in range(len(predicted)):
        predicted[i] = 0.0
    for i in range(3):
        prior[s.TURN + i, s.TURN + i] = _START_TURN**2
        prior[s.SPIN + i, s.SPIN + i] = _START_SIGMAS[6 + i] ** 2
        for j in range(3):
            free = (i == j) - setting.space[t.FLAT + i, j]
            prior[i, j] = free * (_START_REACH * setting.span_m) ** 2
            for k in range(0, 6, 3):
                variance = _START_SIGMAS[k + i] * _START_SIGMAS[k + j]
                prior[s.VELOCITY + k + i, s.VELOCITY + k + j] = free * variance
    _add_nuisances(setting, work, 1.0)


@helper
def predict(setting: Setting, belief: Belief, work: Work, dt: float, boost: float) -> Quaternion:
    """Move the belief on by `dt`, with `boost` more than its own process noise, in usual ones."""
    _clear(work)
    mean, memory, predicted = belief.mean, belief.memory, work.vectors[s.PREDICTED]
    prior, cross = work.matrices[s.PRIOR], work.matrices[s.CROSS]
    transition, states = work.matrices[s.TRANSITION], len(mean)
    velocity, spin = vector_at(mean, s.VELOCITY), vector_at(mean, s.SPIN)
    before = memory[0], memory[1], memory[2], memory[3]
    x, y, z = _lasting_s(3, dt), _lasting_s(4, dt), _lasting_s(5, dt)
    after = product(turn(spin[0] * x, spin[1] * y, spin[2] * z), before)
    axes = axes_of(after)

    for i in range(3):
        p, v, a, w = s.XYZ + i, s.VELOCITY + i, s.ACCELERATION + i, s.SPIN + i
        transition[p, p] = transition[v, v] = transition[s.TURN + i, s.TURN + i] = 1.0
        transition[p, v], transition[v, a] = dt, _lasting_s(i, dt)
        transition[p, a] = _STEADY_S[i] * (dt - transition[v, a])
        transition[a, a] = math.exp(-dt / _STEADY_S[i])
        transition[w, w] = math.exp(-dt / _STEADY_S[3 + i])
        twist = (memory[s.VIGOUR + 3 + i] + boost * USUAL_VIGOUR[3 + i]) * dt
        jerk = (memory[s.VIGOUR + i] + boost * USUAL_VIGOUR[i]) * dt
        prior[w, w] = twist
        for j in range(3):
            transition[s.TURN + j, w] = axes[j][i] * _lasting_s(3 + i, dt)
            prior[s.TURN + j, w] = prior[w, s.TURN + j] = twist * axes[j][i] * dt / 2
            for k in range(3):
                prior[s.TURN + j, s.TURN + k] += twist * axes[j][i] * axes[k][i] * dt * dt / 3
                # White jerk along axis i, less any part that would leave the plane.
                free = jerk * ((i == j) - setting.space[t.FLAT + i, j])
                free *= (i == k) - setting.space[t.FLAT + i, k]
                chain, sizes = (s.ACCELERATION, s.VELOCITY, s.XYZ), (1.0, dt, dt * dt / 2)
                for m in range(3):
                    for n in range(3):
                        prior[chain[m] + j, chain[n] + k] += (
                            free * sizes[m] * sizes[n] / (m + n + 1)
                        )
    for i in range(s.IMU_TURN, s.IMU_LAG):
        transition[i, i] = math.exp(-dt / _SLOW_STEADY_S[i - s.IMU_TURN])
    transition[s.IMU_LAG, s.IMU_LAG] = 1.0
    if belief.covariance[s.IMU_LAG, s.IMU_LAG]:
        _loosen_lag(belief, work, dt)
    pace = math.sqrt(dot(velocity, velocity)) / (_ERROR_REACH * setting.span_m)
    pace += math.sqrt(dot(spin, spin)) / _ERROR_TURN + 1 / _ERROR_STEADY_S
    for i in range(s.MODEL_ERROR, states):
        transition[i, i] = math.exp(-dt * pace)
    _add_nuisances(setting, work, memory[s.STRAIN])

    for i in range(states):
        predicted[i] = 0.0
        for k in range(states):
            factor = transition[i, k]
            if factor != 0:
                predicted[i] += factor * mean[k]
                for j in range(states):
                    cross[i, j] += factor * belief.covariance[k, j]
    for i in range(states):
        for k in range(states):
            factor = transition[i, k]
            if factor != 0:
                for j in range(states):
                    prior[i, j] += factor * cross[j, k]
    for i in range(3):
        predicted[s.TURN + i] = 0.0
    # An IMU's heading wanders: it is not drawn back to the room's.
    predicted[s.IMU_TURN + 2] = mean[s.IMU_TURN + 2]
    return after
