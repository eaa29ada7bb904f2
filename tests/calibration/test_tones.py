from itertools import combinations

import numpy as np
import pytest

from calibration.reading_settings import ReadingSettings
from calibration.tones import plan_tones
from drivers.daqs.role import Timing
from drivers.errors import SetupError
from drivers.generators.settings import Led

SCOPE = Timing(100e3, 12_000)
SYNCED = {"range_differences": True, "sync": {"generator": "sync", "channel": 1}}


def leds(tones, **drive):
    return [
        Led(
            name=f"L{n}", position=(0, 0, 1), generator=f"g{n}", channel=1, frequency_hz=hz, **drive
        )
        for n, hz in enumerate(tones, 1)
    ]


def plan(tones, timing=SCOPE, settings=None, **drive):
    return plan_tones(leds(tones, **drive), ReadingSettings(**settings or {}), timing)


def nearest_bins(lines_hz, tones_hz, timing):
    seen_hz = np.abs(
        np.ravel(lines_hz) - timing.rate_hz * np.round(np.ravel(lines_hz) / timing.rate_hz)
    )
    return np.abs(seen_hz[:, None] - tones_hz).min() * timing.samples / timing.rate_hz


@pytest.mark.parametrize(
    ("count", "shape", "timing"),
    [
        (4, "sine", SCOPE),
        (36, "sine", SCOPE),
        (36, "square", SCOPE),
        (64, "sine", SCOPE),
        (16, "sine", Timing(200e3, 4000)),
        (8, "square", Timing(48e3, 4800)),
        (6, "square", Timing(2000, 2000)),
    ],
)
def test_planned_tones_are_clear_of_harmonics_aliases_products_and_flicker(count, shape, timing):
    hz = np.array(plan([None] * count, timing, shape=shape).frequencies_hz)
    orders = [2, 3, 5, 7, 9] if shape == "square" else [2, 3]
    assert np.diff(np.sort(hz)).min() * timing.samples / timing.rate_hz >= 4
    assert hz.max() < timing.rate_hz / 2
    assert nearest_bins(np.outer(orders, hz), hz, timing) >= 2
    assert nearest_bins([(a + b, a - b) for a, b in combinations(hz, 2)], hz, timing) >= 0.99
    assert nearest_bins([50, *range(100, 700, 100)], hz, timing) >= 2


def test_a_few_tones_are_clear_of_third_order_products_too():
    hz = np.array(plan([None] * 8).frequencies_hz)
    products = [a + b - c for a in hz for b in hz for c in hz if c not in (a, b)]
    assert nearest_bins(products, hz, SCOPE) >= 0.99


def test_given_tones_are_kept_and_the_rest_planned_round_them():
    planned = plan([None, 10_050.0, None])
    assert planned.frequencies_hz[1] == 10_050.0
    assert not planned.clashes
    assert planned == plan([None, 10_050.0, None])


@pytest.mark.parametrize(
    ("tones", "drive", "message"),
    [
        ([5050, 5050], {}, r"L1 \(5050 Hz\) and L2 \(5050 Hz\) are too close"),
        ([5050, 10_100], {}, r"harmonic 2 of L1 \(5050 Hz\), at 10100 Hz, lands on L2"),
        ([30_010, 9970], {}, r"harmonic 3 of L1 .*aliased to 9970 Hz, lands on L2"),
        ([1010, 7070], {"shape": "square"}, "harmonic 7 of L1"),
        ([300], {}, "mains flicker, at 300 Hz, lands on L1"),
        ([60_000], {}, "is outside"),
        ([5050, 5150], {"modulation": {"kind": "fm", "rate_hz": 50}}, "too close"),
        ([None], {"modulation": {"kind": "am", "rate_hz": 2}}, "less than one period"),
    ],
)
def test_tones_that_would_read_wrong_are_refused_by_name(tones, drive, message):
    with pytest.raises(SetupError, match=message):
        plan(tones, **drive)


def test_lesser_clashes_are_named():
    assert (
        "harmonic 2 of L1 (5050 Hz), at 10100 Hz, lands 10 Hz from L2"
        in plan([5050, 10_110]).warnings()[0]
    )
    assert "L2 + L1, at 11180 Hz, lands on L3" in " ".join(plan([5050, 6130, 11_180]).warnings())


def test_flicker_follows_the_mains():
    assert not plan([360]).clashes
    with pytest.raises(SetupError, match="flicker"):
        plan([360], settings={"mains_hz": 60})


def test_tones_that_cannot_fit_are_refused_with_the_remedy():
    with pytest.raises(SetupError, match=r"36 tones do not fit .* widen"):
        plan([None] * 36, settings={"band_hz": (5000, 5500)})


def test_ranging_tones_are_whole_multiples_of_the_sync_tone():
    timing = Timing(100e6, 60_000)
    planned = plan([None] * 4, timing, SYNCED | {"band_hz": (10e6, 20e6)})
    assert all(hz % planned.base_hz == 0 and 10e6 <= hz <= 20e6 for hz in planned.frequencies_hz)
    assert plan([11e6, 13e6, 17e6], timing, SYNCED).base_hz == 1e6
    with pytest.raises(SetupError, match="common base frequency"):
        plan([11e6, 13_000_001], timing, SYNCED)
