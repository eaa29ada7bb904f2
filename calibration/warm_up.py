"""Wait until the LEDs' light has stopped changing."""

from collections.abc import Sequence

import numpy as np

from calibration.levels import Level, relative_series
from calibration.station import Station

SHORTEST_S = 20.0
_READINGS_PER_WINDOW = 10
_SIGMAS = 2.5


def warm_up(station: Station) -> bool:
    """Watch the light where the receiver stands, and say whether it settled in time.

    The window is the later half of the wait so far, so a long warm-up is judged more finely.
    """
    settings, clock = station.settings, station.bench.clock
    started_s, levels = clock.now(), []
    while (waited_s := clock.now() - started_s) < settings.longest_warm_up_s:
        window_s = max(SHORTEST_S, waited_s / 2)
        levels.append(Level.of(station.read()))
        recent = [level for level in levels if level.time_s >= clock.now() - window_s]
        is_judged = waited_s >= SHORTEST_S and len(levels) > 2
        if is_judged and is_steady(
            levels[-max(len(recent), 3) :], settings.warm_up_percent_per_min
        ):
            return True
        station.wait(window_s / _READINGS_PER_WINDOW)
    return not levels


def is_steady(levels: Sequence[Level], percent_per_min: float) -> bool:
    """Say whether no LED, nor all of them together, is plainly changing faster than a limit."""
    time_s, shares, weights = relative_series(levels)
    minutes = (time_s - time_s.mean())[:, None] / 60
    trend, precision = (weights * minutes * shares).sum(axis=0), (weights * minutes**2).sum(axis=0)
    trend, precision = np.append(trend, trend.sum()), np.append(precision, precision.sum())
    allowed = precision * percent_per_min / 100 + _SIGMAS * np.sqrt(precision)
    return bool((np.abs(trend) <= allowed).all())
