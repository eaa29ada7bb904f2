"""Choose stored points whose second reading would show whether the others can be trusted."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from calibration.ledger import Stored
from calibration.levels import Level
from calibration.samplers import Site

_DIMMEST = 0.1
"""Against the reference. In less light than this, a shift in position might go unseen."""


def too_dim(unchecked: Sequence[Stored], reference: Level) -> list[Stored]:
    """Return the latest points, for as far back as they are too dim to be a witness."""
    least = _DIMMEST * np.nansum(reference.rss)
    return list(takewhile(lambda point: np.nansum(point.level.rss) < least, reversed(unchecked)))


def of_a_restart(unchecked: Sequence[Stored], site: Site) -> list[Stored]:
    """Choose points that would show lost steps or a dead output, both of which last until mended.

    So the last point speaks for all, except about LEDs that it did not hear. For each of those,
    the best-placed point since it fell silent is added.
    """
    if not unchecked:
        return []
    is_heard = np.array([point.level.is_heard for point in unchecked])
    is_since_silence = np.cumsum(is_heard[::-1], axis=0)[::-1] == 0
    room_xyz_m = np.array([point.target.pose.room_xyz_m for point in unchecked])
    rays = np.array([led.position for led in site.leds]) - room_xyz_m[:, None]
    coupling = np.square(rays[..., 2] / (np.square(rays).sum(axis=-1) + 1e-6))
    best = np.where(is_since_silence, coupling, -1.0).argmax(axis=0)[~is_heard[-1]]
    return [unchecked[row] for row in sorted({*best.tolist(), len(unchecked) - 1})]
