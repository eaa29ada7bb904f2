"""Fit one pose to one reading, by Gauss-Newton on the tables.

The unknowns are the position and three nuisances with Gaussian priors: two of the receiver's
tilt, and a gain common to all LEDs. Solving for them is the same as giving the readings the
correlated errors that a wobbling receiver causes.
"""

import math

from estimators.field import trials as t
from estimators.field.compiling import helper
from estimators.field.forward import (
    DIFFUSE,
    DIRECT,
    SHADE,
    VARIANCE,
    Tables,
    Vector,
    light_at,
)
from estimators.field.trials import Setting, Work
from optics.arrays import Floats

_MOST_STEPS = 40
_LEAST_SHADE = 0.01
_STRAINED = 0.005**2
"""A reading that needs this much noise, on top of a wrong LED, has not been explained."""
_SETTLED = 0.004
"""Of the span: after a step this short, what the linearisation missed is negligible."""


@helper
def across(normal: Vector) -> tuple[Vector, Vector]:
    """Return two unit vectors across a normal (Duff et al., JCGT 6(1), 2017)."""
    x, y, z = normal
    sign = math.copysign(1.0, z)
    bend = -1 / (sign + z)
    east = (1 + sign * x * x * bend, sign * x * y * bend, -sign * x)
    return east, (x * y * bend, sign + y * y * bend, -y)


@helper
def _linearise(work: Work, trial: Floats, errors: t.Errors, floor: float, tilts: tuple) -> None:
    """Turn the light at the trial's pose into each LED's residual, variance and slopes."""
    reading, light, (east, north) = work.reading, work.light, tilts
    trial[t.COST] = trial[t.PRIOR_COST]
    trial[t.BLOCKED] = trial[t.TELLING] = trial[t.FAR_FETCHED] = 0.0
    for led in range(len(reading)):
        rss, direct, diffuse = reading[led, t.RSS], light[led, DIRECT], light[led, DIFFUSE]
        variance = reading[led, t.NOISE] + errors.model_scale * light[led, VARIANCE]
        shade, lit = max(light[led, SHADE], trial[t.LEAST_SHADE]), 1.0
        is_used = not math.isnan(rss) and trial[t.SCORES + led] >= 0
        if shade > _LEAST_SHADE and is_used:
            # Whatever casts the shadow may also hide some of the walls.
            hidden = (0.1 * diffuse) ** 2 + (0.005 * direct) ** 2
            if rss < diffuse + direct / 2 and direct * direct > 9 * variance and floor < direct:
                lit, variance = 0.0, variance + hidden
                trial[t.BLOCKED] += 1
                trial[t.FAR_FETCHED] += light[led, SHADE] < _LEAST_SHADE
            trial[t.COST] -= 2 * math.log(1 - shade if lit else shade)
        mean = lit * direct + diffuse
        residual = rss - (1 + trial[t.GAIN]) * mean
        is_used = is_used and (rss > floor or residual < 0)
        reading[led, t.RESIDUAL] = residual
        reading[led, t.DOUBT] = variance + errors.flicker * mean * mean if is_used else 0.0
        trial[t.TELLING] += is_used and rss > floor and (lit * rss) ** 2 > 4 * variance
        by_east = by_north = 0.0
        for axis in range(3):
            slope = lit * light[led, DIRECT + 1 + axis] + light[led, DIFFUSE + 1 + axis]
            reading[led, t.SLOPES + axis] = slope
            slope = lit * light[led, DIRECT + 4 + axis] + light[led, DIFFUSE + 4 + axis]
            by_east += slope * east[axis]
            by_north += slope * north[axis]
        reading[led, t.SLOPES + t.TILT] = by_east
        reading[led, t.SLOPES + t.TILT + 1] = by_north
        reading[led, t.SLOPES + t.GAIN] = mean


@helper
def _add_ranges(anchors: Floats, reading: Floats, system: Floats, trial: Floats) -> int:
    """Add range differences, as ranges with an unknown common offset. Return how many."""
    total = mean = 0.0
    count = 0
    for axis in range(3):
        system[7, axis] = 0.0
    for led in range(len(anchors)):
        if math.isnan(reading[led, t.RANGE]):
            continue
        x, y, z = trial[0] - anchors[led, 0], trial[1] - anchors[led, 1], trial[2] - anchors[led, 2]
        distance_m = math.sqrt(x * x + y * y + z * z + 1e-12)
        # Welford's update: each range counts by how it differs from the mean of those before.
        residual = reading[led, t.RANGE] - anchors[led, 3] - distance_m - mean
        weight = 1 / anchors[led, 4]
        share = weight / (total + weight)
        for axis in range(3):
            system[6, axis] = (trial[axis] - anchors[led, axis]) / distance_m - system[7, axis]
            system[7, axis] += share * system[6, axis]
        for i in range(3):
            system[i, 6] += share * total * system[6, i] * residual
            for j in range(3):
                system[i, j] += share * total * system[6, i] * system[6, j]
        trial[t.MISFIT] += share * total * residual**2
        mean += share * residual
        total += weight
        count += 1
    return max(count - 1, 0)


@helper
def _gather(setting: Setting, work: Work, trial: Floats, count: int) -> float:
    """Build the normal equations. Return the chi-square of being outside the trained space."""
    reading, system, space = work.reading, work.system, setting.space
    for i in range(count):
        for j in range(7):
            system[i, j] = 0.0
    trial[t.MISFIT] = overshoot = 0.0
    used = _add_ranges(setting.anchors, reading, system, trial)
    trial[t.TELLING] += used
    for led in range(len(reading)):
        if reading[led, t.DOUBT] > 0:
            weight = reading[led, t.WEIGHT] = 1 / (reading[led, t.DOUBT] + trial[t.ADDED_NOISE])
            residual = reading[led, t.RESIDUAL]
            trial[t.MISFIT] += weight * residual * residual
            used += 1
            for i in range(count):
                weighted = weight * reading[led, t.SLOPES + i]
                system[i, 6] += weighted * residual
                for j in range(i + 1):
                    system[j, i] += weighted * reading[led, t.SLOPES + j]
    trial[t.SPARE] = used - setting.dimensions - trial[t.BLOCKED]
    for i in range(3):
        for j in range(3):
            stiffness = space[t.FLAT + i, j] / trial[t.LIFT_VARIANCE]
            pull = stiffness * (space[t.CENTRE, j] - trial[j])
            system[i, j] += stiffness
            system[i, 6] += pull
            trial[t.MISFIT] += pull * (space[t.CENTRE, i] - trial[i])
        system[i, i] += 1 / setting.span_m**2
        gap_m = space[t.GAP, i]
        low_m, high_m = space[t.LOW, i] - 0.3 * gap_m, space[t.HIGH, i] + 0.3 * gap_m
        beyond_m = min(max(trial[i], low_m), high_m) - trial[i]
        if beyond_m and gap_m:
            # A heavy tail: readings that insist on a place outside get their way.
            stiffness = 1 / ((gap_m / 3) ** 2 + beyond_m**2 / 5) + 4 / setting.span_m**2
            system[i, i] += stiffness
            system[i, 6] += stiffness * beyond_m
            overshoot += stiffness * beyond_m**2
    for i in range(3, count):
        precision = 1 / (setting.errors.gain if i == t.GAIN else trial[t.TILT_VARIANCE] + 1e-14)
        system[i, i] += precision
        system[i, 6] -= precision * trial[i]
        trial[t.MISFIT] += precision * trial[i] ** 2
    return overshoot


@helper
def _solve(system: Floats, count: int) -> float:
    """Eliminate from the last unknown up, leaving the step in row 6. Return chi-square's fall."""
    fall = 0.0
    for k in range(count - 1, -1, -1):
        pivot = system[8, k] = 1 / system[k, k]
        fall += system[k, 6] ** 2 * pivot
        for i in range(k):
            factor = system[i, k] * pivot
            system[i, 6] -= factor * system[k, 6]
            for j in range(i, k):
                system[i, j] -= factor * system[j, k]
    for k in range(count):
        rest = system[k, 6]
        for i in range(k):
            rest -= system[i, k] * system[6, i]
        system[6, k] = rest * system[8, k]
    return fall


@helper
def _score(work: Work, trial: Floats, count: int) -> float:
    """Note each LED's misfit after the step. Return how fast added noise lowers their sum."""
    reading, relief = work.reading, 1e-300
    for led in range(len(reading)):
        if reading[led, t.DOUBT] > 0:
            residual = reading[led, t.RESIDUAL]
            for i in range(count):
                residual -= reading[led, t.SLOPES + i] * work.system[6, i]
            trial[t.SCORES + led] = reading[led, t.WEIGHT] * residual**2
            relief += reading[led, t.WEIGHT] * trial[t.SCORES + led]
    return relief


@helper
def misfit_limit(spare: float, sigmas: float) -> float:
    """Return about the chi-square that is as rare as a normal deviate of some sigmas."""
    return (math.sqrt(max(spare, 1.0)) + 0.7 * sigmas) ** 2


@helper
def descend(tables: Tables, setting: Setting, work: Work, given: Vector, trial: Floats) -> int:
    """Improve a trial from where it stands. `given` is the normal that it believes in.

    If the readings disagree by more than their sigmas allow, noise is added until they agree.
    Returns how many unknowns there were.
    """
    system, span_m = work.system, setting.span_m
    count = 6 if setting.errors.gain > 0 else 5 if trial[t.TILT_VARIANCE] > 0 else 3
    east, north = across(given)
    reach_m, last_misfit, is_stale = 0.3 * span_m, math.inf, True
    trial[t.ADDED_NOISE] = telling = 0.0
    for _ in range(_MOST_STEPS):
        if is_stale:
            a, b = trial[t.TILT], trial[t.TILT + 1]
            shrink = 1 / math.sqrt(1 + a * a + b * b)
            for i in range(3):
                trial[t.NORMAL + i] = (given[i] + a * east[i] + b * north[i]) * shrink
            x, y, z = trial[t.NORMAL], trial[t.NORMAL + 1], trial[t.NORMAL + 2]
            light_at(tables, (trial[0], trial[1], trial[2]), (x, y, z), work.light)
            a, b = a * shrink**2, b * shrink**2
            tilts = (
                (shrink * east[0] - a * x, shrink * east[1] - a * y, shrink * east[2] - a * z),
                (shrink * north[0] - b * x, shrink * north[1] - b * y, shrink * north[2] - b * z),
            )
            _linearise(work, trial, setting.errors, setting.floor, tilts)
            telling = trial[t.TELLING]
        trial[t.TELLING] = telling
        overshoot = _gather(setting, work, trial, count)
        misfit, fall = trial[t.MISFIT] + overshoot, _solve(system, count)
        step_m = math.sqrt(system[6, 0] ** 2 + system[6, 1] ** 2 + system[6, 2] ** 2)
        if count > 3:
            step_m += span_m * (abs(system[6, 3]) + abs(system[6, 4])) / 2
        if not step_m + misfit < math.inf:
            trial[t.MISFIT] = 1e30
            break
        if misfit > last_misfit:
            reach_m = min(reach_m, step_m) / 2
        share = min(reach_m / (step_m + 1e-300), 1.0)
        fall *= share * (2 - share)
        left = trial[t.MISFIT] = max(trial[t.MISFIT] - fall, 0.0)
        is_settled = share * step_m < _SETTLED * span_m or fall < 0.05
        last_misfit, is_stale = misfit, True
        if is_settled or share * step_m < 4 * _SETTLED * span_m:
            relief, spare, added = _score(work, trial, count), trial[t.SPARE], trial[t.ADDED_NOISE]
            limit = 1.5 * spare if added else misfit_limit(spare, 2.3)
            if spare > 0 and left > limit and added < trial[t.MOST_NOISE]:
                # Newton's method on 1 / chi-square, which is nearly linear in the variance.
                added += (left / spare - 1) * left / relief
                trial[t.ADDED_NOISE] = min(added, trial[t.MOST_NOISE])
                last_misfit, is_stale = math.inf, False
                continue
        for i in range(count):
            trial[i] += share * system[6, i]
        if is_settled:
            break
    trial[t.COST] += trial[t.MISFIT] + 2 * overshoot
    # What `_solve` left of the position's block is U D U', with U unit upper triangular.
    a, b, c = system[0, 1] * system[8, 1], system[0, 2] * system[8, 2], system[1, 2] * system[8, 2]
    rows = ((1.0, -a, a * c - b), (0.0, 1.0, -c))
    for i in range(3):
        for j in range(3):
            both = rows[0][i] * rows[0][j] * system[8, 0] + rows[1][i] * rows[1][j] * system[8, 1]
            trial[t.COVARIANCE + 3 * i + j] = both
    trial[t.COVARIANCE + 8] += system[8, 2]
    return count


@helper
def weigh(setting: Setting, work: Work, trial: Floats, count: int) -> None:
    """Complete the cost of a trial that has just descended, by Laplace's approximation."""
    reading, cost = work.reading, trial[t.COST]
    trial[t.FAR_FETCHED] = trial[t.FAR_FETCHED] > 1 and trial[t.SPARE] < 1
    for led in range(len(reading)):
        rss = reading[led, t.RSS]
        if trial[t.SCORES + led] < 0:
            # It might have read anything. Too much light is rarer than too little.
            mean = reading[led, t.SLOPES + t.GAIN]
            cost += 2 * math.log(max(abs(mean), abs(rss)) + 0.01) if rss > setting.floor else 0.0
            cost += (4.0 if trial[t.SPARE] > 1 else 7.0) if rss > mean else 0.0
            trial[t.BLOCKED] += 1
            if trial[t.SPARE] < (2 if rss > mean else 1) or trial[t.ADDED_NOISE] > _STRAINED:
                trial[t.FAR_FETCHED] = 1.0
        elif rss > setting.floor:
            cost += math.log(2 * math.pi / reading[led, t.WEIGHT])
    volume = trial[t.LIFT_VARIANCE] ** (3 - setting.dimensions)
    for i in range(count):
        prior = 1.0 if i < 3 else setting.errors.gain if i == t.GAIN else trial[t.TILT_VARIANCE]
        volume *= (prior + 1e-14) / work.system[8, i]
    trial[t.COST] = cost + math.log(volume) if volume > 0 else 1e30
