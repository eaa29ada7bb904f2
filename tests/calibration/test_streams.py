import numpy as np
import pytest

from calibration.recording.light import on_our_clock
from calibration.recording.series import Series
from drivers.daqs.role import Capture, Span
from drivers.sim.clock import VirtualClock


def test_a_series_turns_the_short_way_and_leaves_gaps_empty():
    series = Series(short_gap_s=0.1)
    for time_s, yaw in [(0.0, 170), (0.1, -170), (0.2, -150), (0.3, -130), (1.0, 0)]:
        series.add(time_s, (0, 0, yaw))
    yaws = series.take(np.array([0.025, 0.6, 1.05, 2.0]))[:, 2]
    assert yaws == pytest.approx([175, np.nan, 0, np.nan], nan_ok=True)


@pytest.mark.parametrize("error", [-5e-5, 5e-5])
def test_a_cards_clock_does_not_drift_from_ours(error):
    clock, rng = VirtualClock(start_s=0.0), np.random.default_rng(0)

    def captures():
        for index in range(20_000):
            clock.sleep(0.1 * (index + 1) * (1 + error) + rng.exponential(0.005) - clock.now())
            yield Capture(np.zeros(100), 1000.0, 0.1 * index, Span(-1, 1, 0.1), False)

    times_s = [capture.started_at_s for capture in on_our_clock(captures(), clock)]
    assert times_s == pytest.approx(0.1 * np.arange(20_000) * (1 + error), abs=0.002)
