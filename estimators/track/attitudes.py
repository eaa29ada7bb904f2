"""Turn the filter's rotations into the attitudes that it can vouch for."""

import math

from estimators.field.compiling import kernel
from estimators.fixes import FixFlag
from estimators.track import state as s
from estimators.track.habits import Habits, usual_attitude
from estimators.track.rotations import axes_of, rotated
from optics.arrays import Floats, Ints

_YAW_UNOBSERVED = int(FixFlag.YAW_UNOBSERVED)


@kernel
def write_attitudes(habits: Habits, fixes: Floats, flags: Ints, attitude_deg: Floats) -> None:
    """Where only the normal is known, go by habit; and give NaN where habit says nothing."""
    for index in range(len(fixes)):
        fix, at = fixes[index], s.FIX_QUATERNION
        q, is_blind = (fix[at], fix[at + 1], fix[at + 2], fix[at + 3]), False
        if flags[index] & _YAW_UNOBSERVED:
            q = usual_attitude(habits, rotated(q, habits.mount))
            is_blind = math.isnan(habits.bearing)
        x, y, z = axes_of(q)
        tilt = math.nan if is_blind and math.isnan(habits.yaw) else 180 / math.pi
        attitude_deg[index, 0] = tilt * math.atan2(y[2], z[2])
        attitude_deg[index, 1] = tilt * math.atan2(-x[2], math.hypot(y[2], z[2]))
        attitude_deg[index, 2] = math.nan if is_blind else math.degrees(math.atan2(x[1], x[0]))
