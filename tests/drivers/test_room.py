import numpy as np
import pytest

from drivers.generators.settings import GeneratorSettings, Led, Modulation
from drivers.sim.carriage import Carriage
from drivers.sim.clock import VirtualClock
from drivers.sim.room import Room, intended_output
from drivers.sim.settings import SimulationSettings
from drivers.sim.world import World
from optics.space import Box

BOX = Box(min=(0, 0, 0), max=(4, 4, 3))
LEDS = [
    Led(name="west", position=(1, 2, 3), generator="a", channel=1, frequency_hz=5030),
    Led(name="east", position=(3, 2, 3), generator="b", channel=1, frequency_hz=7300),
]
IDEAL = {
    "gain_spread": 0,
    "tilt_spread_deg": 0,
    "unevenness": 0,
    "droop": 0,
    "compression_per_v": 0,
    "clock_spread_ppm": 0,
}
BENEATH_WEST = (1.0, 2.0, 0.0)
START_S = 1.8e9
RATE_HZ, SAMPLES = 100e3, 10_000


def room(**truth):
    return Room(BOX, LEDS, SimulationSettings(**IDEAL | truth))


def lit_world(leds=LEDS, carriage=None, **truth):
    world = World(
        BOX,
        leds,
        SimulationSettings(**IDEAL | truth),
        generators={name: GeneratorSettings(driver="any", address=name) for name in "ab"},
        sync=None,
        mains_hz=50.0,
        clock=VirtualClock(start_s=START_S),
        carriage=carriage or Carriage(BENEATH_WEST),
        rng=np.random.default_rng(0),
    )
    for led in leds:
        world.drive(led.generator, led.channel, intended_output(led))
    return world


def amplitudes(world, after_s=0.0):
    """Return one capture's spectrum, in bins of 10 Hz."""
    volts = world.photodiode_volts(START_S + after_s, RATE_HZ, SAMPLES)
    return 2 * np.abs(np.fft.rfft(volts)) / SAMPLES


def test_an_ideal_room_follows_lamberts_law_from_its_floor_gain():
    assert room(floor_gain=0.1).rss(BENEATH_WEST) == pytest.approx([0.05, 0.05 * (9 / 13) ** 2])


@pytest.mark.parametrize("flaw", ["gain_spread", "tilt_spread_deg", "unevenness", "survey_error_m"])
def test_each_flaw_is_drawn_from_the_seed(flaw):
    first, again, other = (room(seed=seed, **{flaw: 0.1}).rss((2, 1, 0)) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).all()
    assert first == pytest.approx(room().rss((2, 1, 0)), rel=0.4)


def test_wall_light_grows_as_the_receiver_turns_to_a_wall_and_with_bounces():
    blocked = {"west": {"is_blocked": True}}
    one, many = (room(surfaces={"walls": 0.7, "bounces": n}, leds=blocked) for n in (1, 8))
    level, towards = one.rss((0.5, 2, 1), [(0, 0, 0), (0, -60, 0)])[:, 0]
    assert 0 < 1.5 * level < towards
    assert many.rss((0.5, 2, 1))[0] > 1.1 * level


def test_a_knock_changes_one_led_when_it_falls_due():
    knocked = room(changes=[{"after_s": 60, "led": "west", "tilt_deg": (60, 0, 0)}])
    before = knocked.rss(BENEATH_WEST)
    knocked.catch_up(59)
    assert (knocked.rss(BENEATH_WEST) == before).all()
    knocked.catch_up(60)
    assert knocked.rss(BENEATH_WEST) / before == pytest.approx([0.5, 1])


def test_swapped_cables_swap_the_columns():
    swapped = room(swapped_cables=[("west", "east")])
    assert swapped.rss(BENEATH_WEST) == pytest.approx(room().rss(BENEATH_WEST)[::-1])


def test_leds_warm_up_and_drift():
    world = lit_world(warm_up=0.1, warm_up_s=100, drift_per_hour=-0.02)
    after_s = np.array([0, 100, 3600])
    ratio = world.rss([BENEATH_WEST] * 3, time_s=START_S + after_s) / world.rss(BENEATH_WEST)
    expected = (1 + 0.1 * np.exp(-after_s / 100)) * np.exp(-0.02 * after_s / 3600)
    assert ratio[:, 0] == pytest.approx(expected)


@pytest.mark.parametrize("shape", ["sine", "square"])
@pytest.mark.parametrize("load_ohm", ["high-z", 50.0])
def test_the_waveform_holds_the_rss(shape, load_ohm):
    leds = [led.model_copy(update={"shape": shape, "load_ohm": load_ohm}) for led in LEDS]
    world = lit_world(leds, droop=0.1, compression_per_v=0.05, noise_v_rthz=0)
    assert amplitudes(world)[[503, 730]] == pytest.approx(world.rss(BENEATH_WEST), rel=1e-3)
    assert world.extremes_v["west"] == pytest.approx((0, 1))


@pytest.mark.parametrize("kind", ["am", "fm"])
def test_a_modulated_tone_has_the_power_of_its_rss(kind):
    modulation = Modulation(kind=kind, rate_hz=50)
    world = lit_world([led.model_copy(update={"modulation": modulation}) for led in LEDS])
    spectrum = amplitudes(world)
    assert np.linalg.norm(spectrum[453:554:5]) == pytest.approx(world.rss(BENEATH_WEST)[0], 0.01)
    assert spectrum[508] > 0.2 * spectrum[503]


def test_the_dark_holds_ambient_light_and_flicker_alone():
    world = lit_world(ambient_v=0.3, flicker_v=0.02)
    for led in LEDS:
        world.drive(led.generator, led.channel, None)
    spectrum = amplitudes(world)
    assert not world.lit
    assert spectrum[[0, 10, 503]] == pytest.approx([0.6, 0.02, 0], abs=1e-4)


@pytest.mark.parametrize(("thermal", "ambient_v"), [(1e-5, 0.0), (0.0, 4.0)])
def test_noise_is_thermal_plus_shot(thermal, ambient_v):
    world = lit_world(noise_v_rthz=thermal, ambient_v=ambient_v)
    density = np.mean(amplitudes(world)[2000:4000] ** 2) / 2 / 10
    assert density == pytest.approx(thermal**2 + 2 * 1.6e-19 * 1e6 * ambient_v, rel=0.1)


def test_the_light_follows_a_carriage_that_moves_during_a_capture():
    carriage = Carriage(BENEATH_WEST)
    carriage.follow([START_S, START_S + 0.1], [BENEATH_WEST, (3, 2, 0)], [(0, 0, 0)] * 2)
    world = lit_world(carriage=carriage, noise_v_rthz=0)
    path = carriage.at(START_S + np.linspace(0, 0.1, 500))[0]
    assert amplitudes(world)[[503, 730]] == pytest.approx(world.rss(path).mean(axis=0), rel=0.01)


def test_captures_that_follow_each_other_join_without_a_step():
    quiet = {"noise_v_rthz": 0, "transimpedance_ohm": 0, "clock_spread_ppm": 50}
    whole = lit_world(**quiet).photodiode_volts(START_S, RATE_HZ, 2 * 777)
    world = lit_world(**quiet)
    halves = [world.photodiode_volts(START_S + n / RATE_HZ, RATE_HZ, 777) for n in (0, 777)]
    assert np.concatenate(halves) == pytest.approx(whole, abs=1e-9)
