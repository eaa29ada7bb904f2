"""When to search the whole room, and whether to believe the search or the track."""

import math

from estimators.field import trials as t
from estimators.field.compiling import helper
from estimators.field.trials import Setting
from estimators.track import state as s
from estimators.track.state import Belief, Work
from optics.arrays import Floats

_WIDE, _FAR = 0.1, 0.05
"""Of the span: a sigma at which a track is no guide, and a jump that means it was lost."""
_CHECK_EVERY, _ESTABLISHED = 10, 5
"""In rows."""
ENOUGH_DOUBT = 3
"""How many more LEDs a search must explain than the track, summed over consecutive rows."""
_LED_WORTH = 10.0
"""In -2 log likelihood: what turns a difference in noise into one in LEDs."""
_HIGH_STRAIN = 4.0


@helper
def tally(setting: Setting, belief: Belief, work: Work, row: Floats) -> tuple[int, ...]:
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
def _is_wide(setting: Setting, work: Work) -> bool:
    prior = work.matrices[s.PRIOR]
    return not prior[0, 0] + prior[1, 1] + prior[2, 2] < (_WIDE * setting.span_m) ** 2


@helper
def is_search_due(setting: Setting, memory: Floats, work: Work, trouble: int, fresh: int) -> bool:
    """Search at new trouble, and now and then while the track rests on excuses."""
    is_excused = memory[s.ADDED_NOISE + s.LIGHT_SENSOR] > 0 or memory[s.STRAIN] > _HIGH_STRAIN
    if memory[s.UNCHECKED] >= _CHECK_EVERY and (trouble > 0 or is_excused):
        return True
    return _is_wide(setting, work) or memory[s.DOUBT] > 0 or (trouble > 0 and fresh > 0)


@helper
def weigh_search(
    setting: Setting, memory: Floats, work: Work, found: Floats, trouble: int
) -> tuple[bool, bool]:
    """Say whether to start afresh from what a search found, and whether the track was lost.

    `trouble` counts the LEDs that the track cannot explain. A search that agrees with the track
    is of use only if it shows that the light has grown much noisier.
    """
    gap_m2 = spread_m2 = 0.0
    for i in range(3):
        gap_m2 += (found[t.XYZ + i] - work.vectors[s.ESTIMATE, s.XYZ + i]) ** 2
        spread_m2 += found[t.COVARIANCE + 4 * i]
    is_far = gap_m2 > (_FAR * setting.span_m) ** 2 + 9 * spread_m2
    gain, used = trouble - found[t.BLOCKED] - (found[t.SPARE] < 2), 0
    more_noise = found[t.ADDED_NOISE] - memory[s.ADDED_NOISE + s.LIGHT_SENSOR]
    for at in range(s.LIGHT, s.LIGHT + len(work.light)):
        noise = work.measured[at, s.NOISE]
        if noise > 0 and not work.left_out[at]:
            gain -= math.log(max(1 + more_noise / noise, 1e-3)) / _LED_WORTH
            used += 1
    # A track that many LEDs agree on is seldom wrong, however many others are hidden.
    gain -= max(used - setting.dimensions - 3, 0) / 3
    if not is_far:
        gain -= 2 + trouble // 2 * (more_noise <= 0)
    memory[s.DOUBT] = memory[s.DOUBT] + gain if gain >= 1 else 0.0
    is_young = memory[s.AGE] < _ESTABLISHED
    is_start = memory[s.DOUBT] >= (1 if is_young else ENOUGH_DOUBT)
    is_guide = not (is_young or _is_wide(setting, work))
    return is_start or (is_far and not is_guide), is_far and not is_young
