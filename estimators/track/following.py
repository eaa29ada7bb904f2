"""Follow a receiver from reading to reading, and know when to search the whole room again."""

import math

from estimators.field import trials as t
from estimators.field.compiling import helper, kernel
from estimators.field.descent import misfit_limit
from estimators.field.forward import Tables
from estimators.field.trials import Setting
from estimators.fixes import FixFlag
from estimators.track import state as s
from estimators.track.adapting import adapt_noise, adapt_strain, adapt_vigour
from estimators.track.habits import Habits, usual_attitude
from estimators.track.motion import USUAL_VIGOUR, predict, start
from estimators.track.rotations import (
    Quaternion,
    aimed,
    dot,
    of_angles,
    product,
    rotated,
    turn,
    vector_at,
)
from estimators.track.sensing import has_attitude
from estimators.track.state import Belief, Output, Work
from estimators.track.update import OUTLIER, correct
from optics.arrays import Floats, Ints

PAUSE_S = 1.5
"""After a longer gap the last pose says nothing."""
_UNTIMED_S = 0.05
_BOOSTS, _BOOST_COST = (0.0, 30.0, 3000.0), 6.0
"""Process noises to try on a reading that does not fit, and -2 log of the odds of each step up."""
_WIDE, _FAR = 0.1, 0.05
"""Of the span: a sigma at which a track is no guide, and a jump that means it was lost."""
_CHECK_EVERY, _ENOUGH_DOUBT, _ESTABLISHED = 10, 3, 5
_UNKNOWN_TWIST = 0.3**2
_FAILED = int(FixFlag.TOO_FEW_LEDS | FixFlag.NO_FIT)
_TOO_FEW_LEDS, _LED_LEFT_OUT = int(FixFlag.TOO_FEW_LEDS), int(FixFlag.LED_LEFT_OUT)
_LOST, _YAW_UNOBSERVED = int(FixFlag.LOST), int(FixFlag.YAW_UNOBSERVED)
_NO_FIT = int(FixFlag.NO_FIT)


@helper
def _tally(setting: Setting, belief: Belief, work: Work, row: Floats) -> tuple[int, ...]:
    """Count the measurements used and newly left out, then the LEDs: telling, out and missing.

    An LED that is left out for being too bright counts twice, since no shadow explains it.
    """
    used = fresh = telling = out = missing = 0
    for at in range(len(work.measured)):
        noise, is_out = work.measured[at, s.NOISE], work.left_out[at] > 0
        used += noise > 0 and not is_out
        fresh += noise > 0 and is_out and not belief.left_out[at]
        if s.LIGHT <= at < s.LIGHT + len(work.light):
            missing += not row[s.RSS + at - s.LIGHT] < setting.ceiling
            if noise and is_out:
                out += 2 if work.measured[at, s.SCORE] > 0 else 1
            elif noise:
                telling += work.measured[at, s.SIZE] ** 2 > 4 * noise
        elif at >= s.LIGHT:
            telling += noise > 0 and not is_out
    return used, fresh, telling, out, missing


@helper
def _begin(
    setting: Setting, habits: Habits, memory: Floats, work: Work, row: Floats, found: Floats
) -> Quaternion:
    """Predict the pose that a global search found, and forget what the last track learned."""
    start(setting, work)
    predicted, normal = work.vectors[s.PREDICTED], vector_at(found, t.NORMAL)
    for i in range(s.DOUBT, s.MEMORY_SIZE):
        memory[i] = 0.0
    for i in range(6):
        memory[s.VIGOUR + i] = USUAL_VIGOUR[i]
    memory[s.STRAIN], memory[s.ADDED_NOISE + 4] = 1.0, found[t.ADDED_NOISE]
    for i in range(3):
        predicted[s.XYZ + i] = found[t.XYZ + i]
    if not has_attitude(row):
        return usual_attitude(habits, normal)
    q = of_angles(vector_at(row, s.IMU))
    x, y, _ = rotated(q, habits.mount)
    if min(x * x + y * y, 1 - normal[2] ** 2) > 0.03:
        # Both lean, so the angle between their bearings is the error of the IMU's heading.
        heading = math.atan2(normal[0] * y - normal[1] * x, normal[0] * x + normal[1] * y)
        predicted[s.IMU_TURN + 2] = heading
        q = product(turn(0.0, 0.0, -heading), q)
    return aimed(q, habits.mount, normal)


@helper
def _twist_variance(habits: Habits, covariance: Floats) -> float:
    """Return the variance of the rotation about the photodiode's own axis."""
    variance = 0.0
    for i in range(3):
        variance += habits.mount[i] * dot(vector_at(covariance[s.TURN + i], s.TURN), habits.mount)
    return variance


@helper
def _keep(habits: Habits, belief: Belief, work: Work, q: Quaternion, is_blind: bool) -> None:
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
def _write(setting: Setting, belief: Belief, work: Work, output: Output, index: int) -> None:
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


@kernel
def follow(
    tables: Tables,
    setting: Setting,
    habits: Habits,
    belief: Belief,
    work: Work,
    rows: Floats,
    first: int,
    searched: Floats,
    searched_flags: Ints,
    output: Output,
) -> int:
    """Follow from row `first` on. Return the first row that needs a global search it lacks.

    `searched` holds `Locator.solve`'s answers for some rows from `first` on, perhaps none.
    """
    memory, span_m, posterior = belief.memory, setting.span_m, work.matrices[s.POSTERIOR]
    estimate = work.vectors[s.ESTIMATE]
    for index in range(first, len(rows)):
        row, has_search = rows[index], index - first < len(searched)
        dt = row[s.WHEN] - memory[s.TIME]
        dt = memory[s.INTERVAL] if math.isnan(dt) else dt
        is_start = not (memory[s.AGE] and row[s.WHICH] == memory[s.SEQUENCE] and 0 <= dt < PAUSE_S)
        is_start |= (
            has_attitude(row) and _twist_variance(habits, belief.covariance) > _UNKNOWN_TWIST
        )
        flags = level = best = fresh = telling = out = missing = 0
        least, boost, is_chosen, is_checked = math.inf, 0.0, False, is_start
        q = (0.0, 0.0, 0.0, 1.0)
        while True:
            if is_start and not has_search:
                return index
            for at in range(len(work.left_out)):
                work.left_out[at] = 0 if is_start else belief.left_out[at]
            if is_start:
                q = _begin(setting, habits, memory, work, row, searched[index - first])
            else:
                boost = _BOOSTS[level]
                q = predict(setting, belief, work, dt, boost)
            q, misfit, volume = correct(tables, setting, habits, memory, work, row, q)
            if is_start:
                break
            used, fresh, telling, out, missing = _tally(setting, belief, work, row)
            is_poor = not misfit < misfit_limit(float(used), 3.0)
            if not is_chosen and (level or fresh or is_poor):
                # Try a brisker receiver before blaming an LED; then redo the likeliest.
                cost = misfit + volume + level * _BOOST_COST
                for at in range(len(work.left_out)):
                    cost += OUTLIER**2 * (work.left_out[at] and work.measured[at, s.NOISE] > 0)
                if cost < least:
                    best, least = level, cost
                is_chosen = level == len(_BOOSTS) - 1
                if not is_chosen or best != level:
                    level = best if is_chosen else level + 1
                    continue

            is_wide = (
                not posterior[0, 0] + posterior[1, 1] + posterior[2, 2] < (_WIDE * span_m) ** 2
            )
            prior = work.matrices[s.PRIOR]
            is_wide |= prior[0, 0] + prior[1, 1] + prior[2, 2] > (_WIDE * span_m) ** 2
            is_unfit = not misfit < misfit_limit(float(used), 6.0)
            flags = _NO_FIT * is_unfit
            is_due = out > 0 and (fresh > 0 or memory[s.UNCHECKED] >= _CHECK_EVERY)
            is_checked = is_wide or is_unfit or is_due or memory[s.DOUBT] > 0
            if not is_checked:
                break
            if not has_search:
                return index
            found, gap_m2 = searched[index - first], 0.0
            for i in range(3):
                gap_m2 += (found[i] - estimate[i]) ** 2
            spread_m2 = found[t.COVARIANCE] + found[t.COVARIANCE + 4] + found[t.COVARIANCE + 8]
            is_far = gap_m2 > (_FAR * span_m) ** 2 + 9 * spread_m2
            gain = out + _ENOUGH_DOUBT * is_unfit - found[t.BLOCKED] - (found[t.SPARE] < 2)
            gain -= 0 if is_far else 2 + out // 2 * (found[t.ADDED_NOISE] == 0)
            is_sound = not searched_flags[index - first] & _FAILED
            memory[s.DOUBT] = memory[s.DOUBT] + gain if is_sound and gain > 0 else 0.0
            is_young = memory[s.AGE] < _ESTABLISHED
            is_start = memory[s.DOUBT] >= (1 if is_young else _ENOUGH_DOUBT)
            is_start |= not misfit < math.inf or (is_sound and is_far and (is_wide or is_young))
            if not is_start:
                break
            flags = _LOST if is_far and not is_young else 0

        if is_start:
            flags |= searched_flags[index - first]
            memory[s.AGE], dt = not flags & _FAILED and misfit < math.inf, _UNTIMED_S
        else:
            adapt_vigour(memory, work, boost)
            adapt_noise(memory, work)
            adapt_strain(memory, work)
            memory[s.AGE] += 1
            flags |= _TOO_FEW_LEDS * (telling < setting.dimensions)
            flags |= _LED_LEFT_OUT * (out + missing > 0)
            for i in range(3 if telling < setting.dimensions else 0):
                margin_m = setting.space[t.GAP, i]
                low_m, high_m = setting.space[t.LOW, i], setting.space[t.HIGH, i]
                estimate[i] = min(max(estimate[i], low_m - margin_m), high_m + margin_m)
        _keep(habits, belief, work, q, is_start and not has_attitude(row))
        is_timed = not math.isnan(row[s.WHEN])
        memory[s.TIME] = row[s.WHEN] if is_timed or is_start else memory[s.TIME] + dt
        memory[s.INTERVAL], memory[s.SEQUENCE] = dt, row[s.WHICH]
        memory[s.UNCHECKED] = 0.0 if is_checked else memory[s.UNCHECKED] + 1
        _write(setting, belief, work, output, index)
        for i in range(3 * is_start):
            # A lone reading gets the search's answer, which weighed more alternatives.
            output.fixes[index, s.FIX_XYZ + i] = searched[index - first, t.XYZ + i]
            for j in range(3 * i, 3 * i + 3):
                output.fixes[index, s.FIX_COVARIANCE + j] = searched[
                    index - first, t.COVARIANCE + j
                ]
        if _twist_variance(habits, belief.covariance) > _UNKNOWN_TWIST:
            flags |= _YAW_UNOBSERVED
        output.flags[index] = flags
    return len(rows)
