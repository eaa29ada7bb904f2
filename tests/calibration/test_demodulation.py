import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.demodulation import Demodulator, average
from calibration.line_fit import LineFit
from calibration.reading_settings import ReadingSettings
from calibration.spectrum import Tone
from calibration.tones import plan_tones
from drivers.daqs.role import Timing
from drivers.generators.settings import Led
from optics.flags import ReadingFlag

TIMING = Timing(100e3, 12_000)
T = np.arange(TIMING.samples) / TIMING.rate_hz
LIMIT = (2 / TIMING.samples) ** 0.5


def planned(count, timing=TIMING, **drive):
    leds = [
        Led(name=f"L{n}", position=(0, 0, 1), generator=f"g{n}", channel=1, **drive)
        for n in range(count)
    ]
    return plan_tones(leds, ReadingSettings(), timing).tones


def light(tones, amplitudes, rng, ppm=0.0, t=T):
    """Tones at random phases, their clocks fast and slow in turn, over ambient and flicker."""
    volts = 0.7 + 0.05 * np.sin(2 * np.pi * 100.1 * t + rng.uniform(0, 7))
    for n, (tone, amplitude) in enumerate(zip(tones, amplitudes, strict=True)):
        own_t = t * (1 + (-1) ** n * ppm * 1e-6) + rng.uniform(0, 1)
        phase = 2 * np.pi * tone.frequency_hz * own_t
        if modulation := tone.modulation:
            wave = np.sin(2 * np.pi * modulation.rate_hz * own_t)
            if modulation.kind == "fm":
                phase += modulation.deviation_hz / modulation.rate_hz * wave
            else:
                amplitude *= (1 + modulation.depth * wave) / np.sqrt(1 + modulation.depth**2 / 2)
        orders = range(1, 20, 2) if tone.shape == "square" else [1]
        volts = volts + amplitude * sum(np.sin(order * phase) / order for order in orders)
    return volts


def stacked(levels, name):
    return np.array([getattr(each, name) for each in levels])


@given(st.integers(64, 500), st.integers(0, 1000))
def test_the_fast_fit_is_plain_least_squares(samples, seed):
    rng = np.random.default_rng(seed)
    cycles = np.array([0.1, 0.23, 0.61]) + rng.uniform(0, 0.01, 3) + [0, 0, 0.03]
    signal, n = rng.standard_normal(samples), np.arange(samples) - (samples - 1) / 2
    waves = np.exp(2j * np.pi * np.outer(n, cycles))
    waves = np.hstack([waves, waves[:, :2] * (2 * n / samples)[:, None]])
    design = np.hstack([waves.real, -waves.imag])
    plain = np.linalg.lstsq(design, signal, rcond=None)[0]
    fast = LineFit(cycles, np.zeros(5), samples).solve(signal)
    assert np.hstack([fast.phasors, fast.slopes]) == pytest.approx(plain[:5] + 1j * plain[5:])
    assert fast.residual == pytest.approx(signal - design @ plain, abs=1e-9)


@pytest.mark.parametrize(
    ("count", "drive"),
    [
        (5, {}),
        (36, {}),
        (5, {"shape": "square"}),
        (4, {"modulation": {"kind": "am", "rate_hz": 50, "depth": 0.8}}),
        (4, {"modulation": {"kind": "fm", "rate_hz": 50, "deviation_hz": 100}}),
    ],
)
@pytest.mark.parametrize("ppm", [100, -100])
def test_bias_is_under_a_thousandth_with_a_clock_error_and_neighbours_40_db_apart(
    count, drive, ppm
):
    tones, rng = planned(count, **drive), np.random.default_rng(0)
    amplitudes = np.where(np.argsort(np.argsort([t.frequency_hz for t in tones])) % 2, 0.01, 1.0)
    demodulator = Demodulator(tones, TIMING)
    for _ in range(2):
        levels = demodulator.demodulate(light(tones, amplitudes, rng, ppm))
        assert levels.rss == pytest.approx(amplitudes, rel=1e-3)
        assert not levels.flags.any()


def test_a_clock_that_is_many_bins_off_is_found():
    timing, rng = Timing(1e6, 200_000), np.random.default_rng(0)
    tones, t = [Tone("a", 210_035.0), Tone("b", 333_555.0)], np.arange(200_000) / 1e6
    volts = light(tones, [1.0, 0.01], rng, 100, t) + 1e-4 * rng.standard_normal(len(t))
    assert Demodulator(tones, timing).demodulate(volts).rss == pytest.approx([1, 0.01], rel=1e-3)


@pytest.mark.parametrize("drive", [{}, {"modulation": {"kind": "fm", "rate_hz": 50}}])
def test_noise_is_within_a_tenth_of_the_limit_and_sigma_says_so(drive):
    tones, rng = planned(4, **drive), np.random.default_rng(1)
    amplitudes, demodulator = np.array([1, 0.01, 1, 0.01]), Demodulator(tones, TIMING)
    clean = [light(tones, amplitudes, rng, 100) for _ in range(10)]
    levels = [
        demodulator.demodulate(clean[n % 10] + 0.005 * rng.standard_normal(len(T)))
        for n in range(600)
    ]
    errors = stacked(levels, "rss") - amplitudes
    assert np.sqrt(np.mean(errors**2, axis=0)) == pytest.approx(0.005 * LIMIT, rel=0.1)
    assert stacked(levels, "sigma").mean(axis=0) == pytest.approx(0.005 * LIMIT, rel=0.05)


@pytest.mark.parametrize("noise_steps", [0.05, 0.3, 2.0])
def test_errors_match_sigma_through_eight_bits(noise_steps):
    tones, rng, step_v = planned(4), np.random.default_rng(2), 4 / 256
    demodulator, scores = Demodulator(tones, TIMING), []
    for _ in range(100):
        amplitudes = np.array([1, 0.01, 0.3, 0.01]) * rng.uniform(0.5, 1, 4)
        volts = light(tones, amplitudes, rng, 100) + noise_steps * step_v * rng.standard_normal(
            len(T)
        )
        levels = demodulator.demodulate(np.round(volts / step_v) * step_v, step_v)
        scores.append((levels.rss - amplitudes) / levels.sigma)
    assert np.sqrt(np.mean(np.square(scores))) == pytest.approx(1, abs=0.15)


def test_a_dark_led_reads_near_zero_and_is_flagged():
    tones, rng = planned(2), np.random.default_rng(3)
    demodulator, clean = Demodulator(tones, TIMING), light(tones, [1, 0], rng)
    levels = [
        demodulator.demodulate(clean + 0.01 * rng.standard_normal(len(T))) for _ in range(300)
    ]
    assert abs(stacked(levels, "rss")[:, 1].mean()) < 0.45 * 0.01 * LIMIT
    assert (stacked(levels, "flags") == [0, ReadingFlag.UNDER_NOISE]).mean() > 0.99
    merged = average(levels[:16])
    assert merged.sigma == pytest.approx(0.01 * LIMIT / 4, rel=0.1)
    assert merged.flags.tolist() == [0, ReadingFlag.UNDER_NOISE]


def test_a_flat_line_reads_as_no_light_and_clipping_flags_every_led():
    demodulator = Demodulator(planned(2), TIMING)
    for level_v in (0.0, 2.5):
        flat = demodulator.demodulate(np.full(len(T), level_v), 0.01, is_clipped=True)
        assert flat.flags.tolist() == [ReadingFlag.CLIPPED | ReadingFlag.UNDER_NOISE] * 2


def test_a_stray_line_beside_a_tone_is_flagged():
    tones, rng = planned(2), np.random.default_rng(4)
    stray = 0.05 * np.sin(2 * np.pi * (tones[1].frequency_hz + 12) * T)
    volts = light(tones, [1, 0.02], rng) + stray + 0.001 * rng.standard_normal(len(T))
    flags = Demodulator(tones, TIMING).demodulate(volts).flags
    assert (flags & ReadingFlag.INTERFERENCE).tolist() == [0, ReadingFlag.INTERFERENCE]


def test_a_harmonic_on_a_tone_is_flagged_and_does_not_drag_its_clock():
    timing, t = Timing(2000, 2000), np.arange(2000) / 2000
    demodulator = Demodulator([Tone("a", 71.0, "square"), Tone("b", 213.0)], timing)
    rng = np.random.default_rng(5)

    def read(start_s, a):
        at = 2 * np.pi * (t + start_s)
        volts = a * (np.sin(71 * at) + np.sin(213 * at) / 3) + np.sin(213.02 * at)
        return demodulator.demodulate(volts + 0.01 * rng.standard_normal(len(t)))

    assert all(read(start_s, 2.5).flags[1] & ReadingFlag.INTERFERENCE for start_s in range(50))
    assert read(50, 0.0).rss[1] == pytest.approx(1, rel=0.005)


def test_a_moving_receiver_reads_the_level_at_the_middle_of_the_capture():
    tones, rng = planned(2), np.random.default_rng(6)
    volts = light(tones, [1 + 3 * (T - T.mean()), 0.01], rng)
    assert Demodulator(tones, TIMING).demodulate(volts).rss == pytest.approx([1, 0.01], rel=1e-3)
