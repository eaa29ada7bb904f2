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
from estimators.track.doubts import ENOUGH_DOUBT, is_search_due, tally, weigh_search
from estimators.track.habits import Habits, usual_attitude
from estimators.track.keeping import keep, twist_variance, write
from estimators.track.motion import USUAL_VIGOUR, predict, start
from estimators.track.rotations import (
    Quaternion,
    aimed,
    of_angles,
    product,
    rotated,
    turn,
    vector_at,
)
from estimators.track.state import Belief, Output, Work, has_attitude
from estimators.track.update import correct
from optics.arrays import Floats, Ints

_UNTIMED_S, _IMU_LAG_S = 0.05, 0.02
_BOOSTS, _BOOST_COST = (0.0, 30.0, 3000.0), 6.0
"""Process noises to try on a reading that does not fit, and -2 log of the odds of each step up."""
_UNKNOWN_TWIST, _ODD_ATTITUDE, _PATIENCE = 0.3**2, 0.1**2, 50
_FAILED = int(FixFlag.TOO_FEW_LEDS | FixFlag.NO_FIT)
_TOO_FEW_LEDS, _LED_LEFT_OUT = int(FixFlag.TOO_FEW_LEDS), int(FixFlag.LED_LEFT_OUT)
_LOST, _YAW_UNOBSERVED = int(FixFlag.LOST), int(FixFlag.YAW_UNOBSERVED)
_NO_FIT = int(FixFlag.NO_FIT)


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
    memory[s.STRAIN], memory[s.ADDED_NOISE + s.LIGHT_SENSOR] = 1.0, found[t.ADDED_NOISE]
    for i in range(3):
        predicted[s.XYZ + i] = found[t.XYZ + i]
    if not has_attitude(row):
        return usual_attitude(habits, normal)
    q = of_angles(vector_at(row, s.IMU))
    work.matrices[s.PRIOR, s.IMU_LAG, s.IMU_LAG] = _IMU_LAG_S**2
    x, y, _ = rotated(q, habits.mount)
    if min(x * x + y * y, 1 - normal[2] ** 2) > 0.03:
        # Both lean, so the angle between their bearings is the error of the IMU's heading.
        heading = math.atan2(normal[0] * y - normal[1] * x, normal[0] * x + normal[1] * y)
        predicted[s.IMU_TURN + 2] = heading
        q = product(turn(0.0, 0.0, -heading), q)
    return aimed(q, habits.mount, normal)


@helper
def _is_imu_unheeded(habits: Habits, belief: Belief) -> bool:
    """Say whether the IMU has been silent for long, or its heading has jumped."""
    is_at_odds = belief.memory[s.ADDED_NOISE] > _ODD_ATTITUDE and belief.memory[s.AGE] > _PATIENCE
    return is_at_odds or twist_variance(habits, belief.covariance) > _UNKNOWN_TWIST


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
    memory, estimate = belief.memory, work.vectors[s.ESTIMATE]
    for index in range(first, len(rows)):
        row, has_search = rows[index], index - first < len(searched)
        dt = row[s.WHEN] - memory[s.TIME]
        dt = memory[s.INTERVAL] if math.isnan(dt) else dt
        is_start = not (
            memory[s.AGE] and row[s.WHICH] == memory[s.SEQUENCE] and 0 <= dt < s.PAUSE_S
        )
        is_start |= has_attitude(row) and _is_imu_unheeded(habits, belief)
        flags = level = best = fresh = telling = out = missing = 0
        least, boost, surprise, is_chosen, is_checked = math.inf, 0.0, 0.0, False, is_start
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
            q, misfit, cost, surprise = correct(tables, setting, habits, memory, work, row, q)
            if is_start:
                break
            used, fresh, telling, out, missing = tally(setting, belief, work, row)
            is_poor = not misfit < misfit_limit(float(used), 3.0)
            if not is_chosen and (level or fresh or is_poor):
                # Try a brisker receiver before blaming an LED; then redo the likeliest.
                cost += level * _BOOST_COST
                if cost < least:
                    best, least = level, cost
                is_chosen = level == len(_BOOSTS) - 1
                if not is_chosen or best != level:
                    level = best if is_chosen else level + 1
                    continue

            is_unfit = not misfit < misfit_limit(float(used), 6.0)
            flags, trouble = _NO_FIT * is_unfit, out + ENOUGH_DOUBT * is_unfit
            is_checked = is_search_due(setting, memory, work, trouble, fresh + is_unfit)
            if not is_checked:
                break
            if not has_search:
                return index
            is_start, is_lost = not misfit < math.inf, True
            if not (is_start or searched_flags[index - first] & _FAILED):
                found = searched[index - first]
                is_start, is_lost = weigh_search(setting, memory, work, found, trouble)
            if not is_start:
                break
            flags = _LOST * is_lost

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
        keep(habits, belief, work, q, is_start and not has_attitude(row))
        is_timed = not math.isnan(row[s.WHEN])
        memory[s.TIME] = row[s.WHEN] if is_timed or is_start else memory[s.TIME] + dt
        memory[s.INTERVAL], memory[s.SEQUENCE] = dt, row[s.WHICH]
        memory[s.UNCHECKED] = 0.0 if is_checked else memory[s.UNCHECKED] + 1
        write(setting, work, q, output, index)
        for i in range(3 * is_start):
            # A lone reading gets the search's answer, which weighed more alternatives.
            output.fixes[index, s.FIX_XYZ + i] = searched[index - first, t.XYZ + i]
            for j in range(3 * i, 3 * i + 3):
                output.fixes[index, s.FIX_COVARIANCE + j] = searched[
                    index - first, t.COVARIANCE + j
                ]
        if twist_variance(habits, belief.covariance) > _UNKNOWN_TWIST:
            flags |= _YAW_UNOBSERVED
        output.flags[index], output.fixes[index, s.FIX_SURPRISE] = flags, surprise
    return len(rows)
