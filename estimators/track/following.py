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
from estimators.track.sensing import has_attitude
from estimators.track.state import Belief, Output, Work
from estimators.track.update import correct
from optics.arrays import Floats, Ints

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
def _weigh_search(
    setting: Setting,
    memory: Floats,
    estimate: Floats,
    found: Floats,
    is_sound: bool,
    is_wide: bool,
    trouble: int,
) -> tuple[bool, bool]:
    """Say whether to start afresh from what a search found, and whether the track was lost.

    The search must explain more LEDs than the track, by several or for several rows. One that
    agrees with the track is of use only if it shows that the light has grown much noisier.
    """
    gap_m2 = spread_m2 = 0.0
    for i in range(3):
        gap_m2 += (found[t.XYZ + i] - estimate[s.XYZ + i]) ** 2
        spread_m2 += found[t.COVARIANCE + 4 * i]
    is_far = gap_m2 > (_FAR * setting.span_m) ** 2 + 9 * spread_m2
    gain = trouble - found[t.BLOCKED] - (found[t.SPARE] < 2)
    if not is_far:
        gain -= 2 + trouble // 2 * (found[t.ADDED_NOISE] == 0)
    memory[s.DOUBT] = memory[s.DOUBT] + gain if is_sound and gain > 0 else 0.0
    is_young = memory[s.AGE] < _ESTABLISHED
    is_start = memory[s.DOUBT] >= (1 if is_young else _ENOUGH_DOUBT)
    return is_start or (is_sound and is_far and (is_wide or is_young)), is_far and not is_young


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
    x, y, _ = rotated(q, habits.mount)
    if min(x * x + y * y, 1 - normal[2] ** 2) > 0.03:
        # Both lean, so the angle between their bearings is the error of the IMU's heading.
        heading = math.atan2(normal[0] * y - normal[1] * x, normal[0] * x + normal[1] * y)
        predicted[s.IMU_TURN + 2] = heading
        q = product(turn(0.0, 0.0, -heading), q)
    return aimed(q, habits.mount, normal)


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
    memory, prior, estimate = belief.memory, work.matrices[s.PRIOR], work.vectors[s.ESTIMATE]
    for index in range(first, len(rows)):
        row, has_search = rows[index], index - first < len(searched)
        dt = row[s.WHEN] - memory[s.TIME]
        dt = memory[s.INTERVAL] if math.isnan(dt) else dt
        is_start = not (
            memory[s.AGE] and row[s.WHICH] == memory[s.SEQUENCE] and 0 <= dt < s.PAUSE_S
        )
        is_start |= has_attitude(row) and twist_variance(habits, belief.covariance) > _UNKNOWN_TWIST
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
            used, fresh, telling, out, missing = _tally(setting, belief, work, row)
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

            is_wide = not prior[0, 0] + prior[1, 1] + prior[2, 2] < (_WIDE * setting.span_m) ** 2
            is_unfit = not misfit < misfit_limit(float(used), 6.0)
            flags = _NO_FIT * is_unfit
            is_due = out > 0 and (fresh > 0 or memory[s.UNCHECKED] >= _CHECK_EVERY)
            is_checked = is_wide or is_unfit or is_due or memory[s.DOUBT] > 0
            if not is_checked:
                break
            if not has_search:
                return index
            trouble = out + _ENOUGH_DOUBT * is_unfit
            is_sound = not searched_flags[index - first] & _FAILED
            is_start, is_lost = _weigh_search(
                setting, memory, estimate, searched[index - first], is_sound, is_wide, trouble
            )
            is_start |= not misfit < math.inf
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
        write(setting, belief, work, output, index)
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
