"""Explain each reading: by one descent if that fits, and otherwise by weighing alternatives.

The alternatives are another place, a tilted or lifted receiver, shadows, and LEDs that read
anything at all. Each has a prior cost, -2 log of its odds against a reading with nothing wrong.
"""

import math
from typing import NamedTuple

from estimators.field import trials as t
from estimators.field.compiling import helper, kernel
from estimators.field.descent import across, descend, misfit_limit, weigh
from estimators.field.forward import Tables, Vector
from estimators.field.pooling import cheapest, pool
from estimators.field.starts import Starts, best_node, rule_out, scan
from estimators.field.trials import Setting, Work
from estimators.fixes import FixFlag
from optics.arrays import Floats, Ints

WIDE_TILT = 0.15**2
"""A tilt variance so large that one start will not do."""
_LED_LEFT_OUT = int(FixFlag.LED_LEFT_OUT)
_ON_PLANE, _LIFT = 1e-6, 0.03
"""Of the span."""
_MOST_NOISE, _MOST_NOISE_IF_TOLD, _SLIGHT_NOISE = 0.02**2, 0.008**2, 0.008**2
"""In the model's unit, which is a typical reading of the brightest LED."""
_TILTS = (math.radians(1.0) ** 2, math.radians(3.0) ** 2, math.radians(8.0) ** 2)
_LEANING = math.cos(math.radians(10.0))
_SHADE = 0.02
_NOISE_COST, _NOISE_COST_IF_TOLD, _TILT_COST, _LIFT_COST, _WRONG_LED_COST = 4.0, 6.0, 5.0, 6.0, 11.0
_OTHER_STARTS, _SUSPECTS, _LAST_STAGE = 4, 6, 8


class Asked(NamedTuple):
    """Readings in the model's unit. An optional input that is absent has no rows."""

    rss: Floats
    """[n, LEDs]"""
    noise: Floats
    range_diff_m: Floats
    normals: Floats
    """[n or 1, 5]: the receiver's normal, the variance of its tilts, and 1 if an IMU gave it."""


@helper
def _load(
    setting: Setting, asked: Asked, row: int, reading: Floats
) -> tuple[int, int, bool, float]:
    """Copy in one reading. Return its missing LEDs, its ranges, if it has sigmas, its noise."""
    missing, ranges, is_told, noise = 0, 0, False, 0.0
    for led in range(len(reading)):
        rss = asked.rss[row, led]
        sigma = asked.noise[row, led] if len(asked.noise) else math.nan
        range_m = asked.range_diff_m[row, led] if len(asked.range_diff_m) else math.nan
        is_told |= sigma >= 0
        variance = sigma * sigma if sigma >= 0 else setting.usual_noise[led]
        reading[led, t.RSS] = max(rss, setting.floor) if rss < setting.ceiling else math.nan
        learned = setting.errors.noise
        reading[led, t.NOISE] = variance + learned if setting.is_metered else max(variance, learned)
        reading[led, t.RANGE] = range_m
        missing += not rss < setting.ceiling
        ranges += not math.isnan(range_m)
        noise = max(noise, variance)
    return missing, ranges, is_told, noise


@helper
def _branch(trials: Floats, count: int, parent: int, start: int, prior_cost: float) -> None:
    """Plan trial number `count` as a copy of another."""
    for column in range(trials.shape[1]):
        trials[count, column] = trials[parent, column]
    trials[count, t.START] = start
    trials[count, t.PRIOR_COST] += prior_cost


@helper
def _plan_normals(trials: Floats, normals: Floats, given: Vector) -> int:
    """Plan a start for each way in which the receiver was held in training."""
    east, north = across(given)
    for index in range(len(normals)):
        _branch(trials, index, 0, t.SCAN, 0.0)
        trial = trials[index]
        by_east = by_north = ahead = 0.0
        for axis in range(3):
            part = trial[t.NORMAL + axis] = normals[index, axis]
            by_east, by_north = by_east + part * east[axis], by_north + part * north[axis]
            ahead += part * given[axis]
        trial[t.TILT], trial[t.TILT + 1] = by_east / max(ahead, 0.2), by_north / max(ahead, 0.2)
    return len(normals)


@helper
def _plan_without(trials: Floats, count: int, parent: int, suspects: int) -> int:
    """Plan trials that each leave out one more of the LEDs that fit worst."""
    ceiling = math.inf
    for _ in range(suspects):
        worst, score = -1, 0.0
        for column in range(t.SCORES, trials.shape[1]):
            if score < trials[parent, column] < ceiling:
                worst, score = column, trials[parent, column]
        if worst >= 0:
            _branch(trials, count, parent, t.SCAN, _WRONG_LED_COST)
            trials[count, worst] = -1.0
            if trials[parent, t.SPARE] < 5:  # With so few left, added noise would explain anything.
                trials[count, t.MOST_NOISE] = _SLIGHT_NOISE / 4
            count, ceiling = count + 1, score
    return count


@helper
def _plan_poses(trials: Floats, count: int, best: int, lift_m2: float, cost: float) -> int:
    """Plan trials in which the receiver is tilted more than believed, or is off its plane."""
    for variance in _TILTS:
        _branch(trials, count, best, t.STAY, cost)
        trials[count, t.TILT_VARIANCE] += variance
        count, cost = count + 1, cost + 1
        if lift_m2:
            _branch(trials, count, count - 1, t.STAY, _LIFT_COST)
            trials[count, t.LIFT_VARIANCE] = lift_m2
            count += 1
    return count


@helper
def _plan_starts(trials: Floats, count: int, best: int, more: int, first_start: int) -> int:
    """Plan trials like the best from other nodes."""
    for index in range(more):
        _branch(trials, count + index, best, t.NEXT_NODE if index else first_start, 0.0)
    return count + more


@helper
def _plan(
    trials: Floats,
    count: int,
    stage: int,
    is_open: bool,
    is_wide: bool,
    may_tilt: bool,
    tilt_cost: float,
    lift_m2: float,
) -> int:
    """Plan a stage's trials from the best so far, and return how many there now are.

    First come other places; then tilts, shadows and a wrong LED; then more wrong LEDs; and last,
    other places for a reading that has lost some.
    """
    best = cheapest(trials, count)
    spare, added, blocked = (
        trials[best, t.SPARE],
        trials[best, t.ADDED_NOISE],
        trials[best, t.BLOCKED],
    )
    is_poor = added > 0 or trials[best, t.MISFIT] > misfit_limit(spare, 2.3)
    if stage == 0:
        more = _OTHER_STARTS if is_open or added > _SLIGHT_NOISE else 0
        return _plan_starts(trials, count, best, more, t.SCAN if is_wide else t.NEXT_NODE)
    if stage == _LAST_STAGE:
        start = t.SCAN_FOR_SHADOWS if trials[best, t.LEAST_SHADE] else t.SCAN
        return _plan_starts(trials, count, best, _OTHER_STARTS if blocked else 0, start)
    if stage > 1:
        # Several wrong LEDs fit badly until the last is out, so go on from the latest trials.
        first = max(count - (_SUSPECTS if stage == 2 else 2), 0)
        latest = first + cheapest(trials[first:], count - first)
        best = latest if spare > 5 else best
        return _plan_without(trials, count, best, 2 if is_poor and spare > 2 else 0)
    if (tilt_cost < _TILT_COST or (is_poor and may_tilt)) and not is_wide:
        # Two tilts can explain any two spare readings.
        cost = tilt_cost if spare > 2 or tilt_cost < _TILT_COST else 2.5 * tilt_cost
        count = _plan_poses(trials, count, best, lift_m2, cost)
    shaded = _plan_starts(trials, count, best, 3 if is_poor or blocked else 0, t.SCAN_FOR_SHADOWS)
    for index in range(count, shaded):
        trials[index, t.LEAST_SHADE] = _SHADE
    return _plan_without(trials, shaded, best, _SUSPECTS if is_poor and spare > 1 else 0)


@kernel
def locate_each(
    tables: Tables,
    setting: Setting,
    starts: Starts,
    asked: Asked,
    work: Work,
    answers: Floats,
    flags: Ints,
) -> None:
    """Write each reading's pooled trial into `answers` [n, START], and its `FixFlag` bits."""
    trials, span_m = work.trials, setting.span_m
    for row in range(len(answers)):
        missing, ranges, is_told, noise = _load(setting, asked, row, work.reading)
        held = asked.normals[min(row, len(asked.normals) - 1)]
        given, is_wide = (held[0], held[1], held[2]), held[3] > WIDE_TILT
        first = trials[0]
        for column in range(len(first)):
            first[column] = 0.0
        first[t.NORMAL], first[t.NORMAL + 1], first[t.NORMAL + 2] = given
        first[t.START], first[t.TILT_VARIANCE] = t.SCAN, held[3]
        first[t.LIFT_VARIANCE] = (_ON_PLANE * span_m) ** 2
        first[t.MOST_NOISE] = _MOST_NOISE_IF_TOLD if is_told else _MOST_NOISE
        planned = _plan_normals(trials, starts.normals, given) if is_wide else 1
        # Where these are common and spare readings can show them, a tilt is always tried:
        # range differences with no IMU, and a leaning IMU, whose heading drifts.
        is_leaning = held[4] > 0 and abs(held[2]) < _LEANING
        is_tilt_usual = (ranges > 0 and not held[4]) or (
            is_leaning and len(work.reading) - missing > 6
        )
        tilt_cost = (1.0 if is_leaning else -1.0) if is_tilt_usual else _TILT_COST
        lift_m2 = (_LIFT * span_m) ** 2 if ranges and setting.dimensions < 3 else 0.0
        done = stage = node = 0
        while done < planned:
            trial = trials[done]
            if trial[t.START] != t.STAY:
                if trial[t.START] == t.NEXT_NODE:
                    x, y, z = starts.xyz_m[0, node], starts.xyz_m[1, node], starts.xyz_m[2, node]
                    rule_out(starts, work, float(x), float(y), float(z))
                else:
                    scan(starts, work, trial, tables.rest)
                node = best_node(work)
                for axis in range(3):
                    trial[axis] = starts.xyz_m[axis, node]
            unknowns = descend(tables, setting, work, given, trial)
            done += 1

            added, spare = trial[t.ADDED_NOISE], trial[t.SPARE]
            may_tilt = is_told or held[4] > 0 or spare > 2
            is_odd = added > _SLIGHT_NOISE or (added > 0 and may_tilt) or trial[t.BLOCKED] > 0
            is_alone = not missing and spare > 0 and noise + added < starts.safe_noise[node]
            is_alone &= trial[t.COST] < trial[t.MISFIT] + trial[t.PRIOR_COST] + 1.0
            if planned == 1 and is_alone and not is_odd and not is_tilt_usual:
                break
            weigh(setting, work, trial, unknowns)
            if added:
                trial[t.COST] += _NOISE_COST_IF_TOLD if is_told else _NOISE_COST
                trial[t.COST] += 1.5 * math.log(1 + added / _SLIGHT_NOISE)

            while done == planned and stage <= _LAST_STAGE:
                is_open = not is_alone or is_wide
                planned = _plan(trials, done, stage, is_open, is_wide, may_tilt, tilt_cost, lift_m2)
                stage += 1
        flags[row] = pool(setting, trials, done, answers[row]) | (_LED_LEFT_OUT if missing else 0)
