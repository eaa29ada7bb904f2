"""The meter through the real drivers and the emulated 8-bit scope."""

from contextlib import contextmanager

import numpy as np
import pytest

from drivers.errors import InstrumentError, SetupError
from lab.presets import load_preset
from lab.wiring import wire
from optics.flags import ReadingFlag
from optics.pose import Pose


@contextmanager
def lit(rig):
    with wire(rig, simulate=True) as wired, wired.bench.session():
        wired.bench.positioner.home()
        wired.bench.meter.start()
        yield wired.bench, wired.simulation.world


def driven(rig, **drive):
    leds = tuple(type(led)(**led.model_dump() | drive) for led in rig.leds)
    return rig.model_copy(update={"leds": leds})


def spots(rig, count):
    return np.random.default_rng(0).uniform(rig.workspace.min, rig.workspace.max, (count, 3))


def read_at(bench, xyz):
    bench.positioner.move_to(Pose(tuple(np.asarray(xyz).tolist())))
    return bench.meter.read()


def scores(rig, count):
    """Return errors over the reported sigma, and the readings."""
    with lit(rig) as (bench, world):
        found, readings = [], []
        for xyz in spots(rig, count):
            readings.append(reading := read_at(bench, xyz))
            truth = world.rss(bench.positioner.pose().room_xyz_m, time_s=reading.time_s)
            found.append((reading.rss - truth) / reading.sigma)
    return np.array(found), readings


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def test_errors_match_the_reported_sigma_with_a_clock_error():
    found, readings = scores(load_preset("warehouse", clock_spread_ppm=100), 100)
    assert rms(found) == pytest.approx(1, abs=0.1)
    assert not any((reading.flags & ~ReadingFlag.UNDER_NOISE).any() for reading in readings)


@pytest.mark.parametrize(
    "drive",
    [
        {"shape": "square"},
        {"modulation": {"kind": "fm", "rate_hz": 50, "deviation_hz": 100}},
        {"modulation": {"kind": "am", "rate_hz": 50, "depth": 0.8}, "amplitude_vpp": 0.5},
    ],
    ids=["square", "fm", "am"],
)
def test_square_and_modulated_tones_read_the_light_that_is_there(drive):
    found, _ = scores(driven(load_preset("warehouse"), **drive), 30)
    assert rms(found) == pytest.approx(1, abs=0.2)


def test_the_range_follows_the_light_over_four_decades():
    rig = load_preset("desk", noise_v_rthz=2e-7, transimpedance_ohm=1e3, flicker_v=0, warm_up=0)
    with lit(rig) as (bench, world):
        read_at(bench, here := (0.3, 0.3, 0.1))
        for transmission in (1, 0.002, 20, 0.05, 1):
            for led in rig.leds:
                world.change(led.name, transmission=transmission)
            reading = bench.meter.read()
            assert not reading.flags.any()
            assert reading.rss == pytest.approx(
                world.rss(here), rel=1e-3, abs=4 * max(reading.sigma)
            )
            assert (reading.sigma < 0.005 * reading.rss).all()
            assert np.ptp(reading.capture.volts) > 15 * reading.capture.span.step_v


def test_light_that_no_range_holds_is_flagged_as_clipped():
    with lit(load_preset("desk", floor_gain=100, compression_per_v=0)) as (bench, _):
        assert (read_at(bench, (0.3, 0.3, 0.1)).flags & ReadingFlag.CLIPPED).all()


def test_averaging_captures_lowers_the_sigma():
    rig = load_preset("warehouse")
    averaged = rig.model_copy(update={"readings": rig.readings.model_copy(update={"captures": 4})})
    (found, many), (_, one) = scores(averaged, 20), scores(rig, 20)
    assert rms(found) == pytest.approx(1, abs=0.25)
    assert np.mean([a.sigma / b.sigma for a, b in zip(many, one, strict=True)]) == pytest.approx(
        0.5, rel=0.1
    )


def range_scores(bench, rig, points, tones_hz):
    """Return errors over the least that the noise on two tones' phases allows."""
    distances_m = np.linalg.norm(points[:, None] - [led.position for led in rig.leds], axis=2)
    readings = [read_at(bench, xyz) for xyz in points]
    errors_m = [each.range_diff_m for each in readings] - distances_m + distances_m[:, :1]
    limits_m = np.array([each.sigma / each.rss for each in readings]) * 3e8 / (2 * np.pi) / tones_hz
    assert rms(errors_m) < 0.03
    return (errors_m / np.hypot(limits_m, limits_m[:, :1]))[:, 1:]


def zero(bench, rig, xyz=(1.0, -0.5, 0.8)):
    read_at(bench, xyz)
    bench.meter.zero_ranges(xyz, rig.workspace)


def test_range_differences_need_their_offsets_again_after_every_reconnect():
    rig = load_preset("hybrid")
    with lit(rig) as (bench, _):
        for _ in range(2):
            bench.connect(["generators.b"])
            tones_hz = bench.meter.start()
            assert bench.meter.needs_reference
            assert np.isnan(bench.meter.read().range_diff_m).all()
            zero(bench, rig)
            assert not bench.meter.needs_reference
            assert rms(range_scores(bench, rig, spots(rig, 15), tones_hz)) < 1.35


def test_a_blocked_led_has_no_range_difference():
    rig = load_preset("hybrid")
    with lit(rig) as (bench, world):
        zero(bench, rig)
        world.change("south-east", transmission=0)
        assert np.isnan(bench.meter.read().range_diff_m).tolist() == [False, False, True, False]
        with pytest.raises(SetupError, match="'south-east' is too dim"):
            zero(bench, rig)


def test_a_missing_sync_tone_is_named():
    rig = load_preset("hybrid")
    with lit(rig) as (bench, _):
        bench.generators["c"].darken(1)
        with pytest.raises(InstrumentError, match="sync tone is missing"):
            zero(bench, rig)


def test_generators_on_their_own_clocks_are_refused():
    rig = load_preset("hybrid")
    free = rig.generators | {"b": rig.generators["b"].model_copy(update={"reference": "internal"})}
    with (
        pytest.raises(SetupError, match="one 10 MHz clock"),
        lit(rig.model_copy(update={"generators": free})),
    ):
        pass


def test_a_generator_that_has_lost_the_shared_reference_is_named():
    rig = load_preset("hybrid")
    with wire(rig, simulate=True) as wired, wired.bench.session():
        wired.bench.positioner.home()
        wired.bench.meter.start()
        with wired.simulation.server.lock:
            wired.simulation.emulators["b"].execute("ROSC:SOUR INT")
        with pytest.raises(SetupError, match="'south-east', 'north-east' slips"):
            zero(wired.bench, rig)


def test_a_workspace_deeper_than_a_wavelength_is_refused():
    rig = load_preset("hybrid")
    hall = rig.workspace.model_copy(update={"max": (30.0, 30.0, 0.8)})
    with lit(rig) as (bench, _), pytest.raises(SetupError, match="ambiguous"):
        zero(bench, rig.model_copy(update={"workspace": hall}))
