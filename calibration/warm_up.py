"""Wait until the LEDs' light has stopped changing."""

from collections.abc import Sequence

import numpy as np

from calibration.levels import Level, relative_series
from calibration.station import Station
from optics.arrays import Floats

SHORTEST_S = 20.0
_LONG_WINDOW_S = 120.0
"""A slope that noise hides for this long is smaller than the readings can show."""
_READINGS_PER_WINDOW = 10
_SIGMAS = 2.5


def warm_up(station: Station) -> bool:
    """Watch the light where the receiver stands, and say whether it settled in time.

    The window is the later half of the wait so far, so a long warm-up is judged more finely.
    """
    settings, clock = station.settings, station.bench.clock
    limit = settings.warm_up_percent_per_min / 100
    started_s, levels = clock.now(), []
    while (waited_s := clock.now() - started_s) < settings.longest_warm_up_s:
        window_s = max(SHORTEST_S, waited_s / 2)
        levels.append(Level.of(station.read()))
        recent = sum(level.time_s >= clock.now() - window_s for level in levels)
        if waited_s >= SHORTEST_S and len(levels) > 2:
            slope, sigma = _slopes_per_min(levels[-max(recent, 3) :])
            is_clear = sigma[-1] <= limit or window_s >= _LONG_WINDOW_S
            if is_clear and (np.abs(slope) <= np.fmax(limit, _SIGMAS * sigma)).all():
                return True
        station.wait(window_s / _READINGS_PER_WINDOW)
    return not levels


def _slopes_per_min(levels: Sequence[Level]) -> tuple[Floats, Floats]:
    """Return each LED's rate of change as a share, then that of all together; and the sigmas."""
    time_s, shares, weights = relative_series(levels)
    minutes = (time_s - time_s.mean())[:, None] / 60
    trend, precision = (weights * minutes * shares).sum(axis=0), (weights * minutes**2).sum(axis=0)
    trend, precision = np.append(trend, trend.sum()), np.append(precision, precision.sum()) + 1e-12
    return trend / precision, precision**-0.5
