"""What digitizers record of a known light, with and without faults."""

from itertools import islice

import numpy as np
import pytest

from calibration.meter import ToneMeter
from drivers.daqs import DAQS
from drivers.errors import InstrumentError, SetupError
from drivers.generators import GENERATORS
from drivers.generators.settings import Drive
from drivers.sim.daqs import EMULATORS

SCOPES = ["rigol-ds1000z", "keysight-infiniivision"]
CARDS = ["nidaqmx", "sound-card"]
RIDDEN_OUT = {"slow_arming", "self_triggered", "no_final_lf", "screen_preamble", "bare_preamble"}
TONE_HZ = 5000.0


@pytest.fixture
def lit(make_desk):
    """A configured digitizer that looks at one LED's tone."""

    def light(driver, daq=(), **tables):
        desk = make_desk(daq={"driver": driver, **dict(daq)}, **tables)
        desk.source, _ = desk.generator()
        desk.source.connect()
        desk.source.light(desk.led, TONE_HZ)
        daq, emulator = desk.daq()
        daq.connect()
        daq.configure()
        daq.set_span(-0.1, 0.5)
        return desk, daq, emulator

    return light


def fit_tone(volts, rate_hz, tone_hz=TONE_HZ):
    """Return a tone's amplitude, and the RMS of all else."""
    phase = 2 * np.pi * tone_hz / rate_hz * np.arange(len(volts))
    # The terms that grow with time take up the generator's clock error.
    terms = [np.cos(phase), np.sin(phase)]
    drift = np.linspace(-1, 1, len(volts))
    basis = np.transpose([*terms, *(drift * term for term in terms), np.ones_like(phase)])
    weights = np.linalg.lstsq(basis, volts, rcond=None)[0]
    return np.hypot(*weights[:2]), np.std(volts - basis @ weights)


def amplitude_v(capture):
    return fit_tone(capture.volts, capture.rate_hz)[0]


def true_amplitude_v(desk):
    return fit_tone(desk.world.photodiode_volts(desk.clock.now(), 1e5, 20_000), 1e5)[0]


@pytest.mark.parametrize(
    ("source", "driver"), list(zip(GENERATORS.built_in, DAQS.built_in, strict=True))
)
def test_every_family_reads_the_same_rss(make_desk, source, driver):
    def read(source, driver):
        desk = make_desk(generator={"driver": source}, daq={"driver": driver})
        (generator, _), (daq, _) = desk.generator(), desk.daq()
        generator.connect()
        daq.connect()
        meter = ToneMeter([desk.led], {"a": generator}, daq, desk.rig.readings, desk.clock)
        meter.start()
        return meter.read()

    first, other = read("siglent-sdg", "nidaqmx"), read(source, driver)
    assert first.rss[0] > 1000 * first.sigma[0] and not other.flags.any()
    assert abs(other.rss[0] - first.rss[0]) < 4 * np.hypot(first.sigma[0], other.sigma[0])


@pytest.mark.parametrize("driver", DAQS.built_in)
def test_samples_come_in_steps_and_clipping_is_flagged(lit, driver):
    _, daq, _ = lit(driver)
    capture = daq.capture()
    assert not capture.is_clipped
    assert np.diff(np.unique(capture.volts)).min() == pytest.approx(capture.span.step_v, rel=1e-3)
    _, daq, _ = lit(driver, simulation={"floor_gain": 5.0})
    assert daq.capture().is_clipped


@pytest.mark.parametrize("driver", DAQS.built_in)
def test_samples_follow_the_carriage(lit, driver):
    desk, daq, _ = lit(driver)
    near_v, now_s = amplitude_v(daq.capture()), desk.clock.now()
    desk.stage.carriage.follow(
        [now_s, now_s + 1], [(0.12, 0.12, 0.05), (0.48, 0.48, 0.05)], [(0, 0, 0)] * 2
    )
    desk.clock.sleep(1.0)
    assert amplitude_v(daq.capture()) == pytest.approx(true_amplitude_v(desk), rel=0.01)
    assert true_amplitude_v(desk) < near_v / 2


@pytest.mark.parametrize(
    ("driver", "kind"),
    [(driver, kind) for driver, each in EMULATORS.items() for kind in each.FAULTS],
)
def test_a_fault_never_gives_a_wrong_or_stale_capture(lit, driver, kind):
    desk, daq, _ = lit(driver)
    daq.capture()
    desk.source.light(desk.led.model_copy(update={"amplitude_vpp": 0.5}), TONE_HZ)
    desk.faults.arm("daq", kind)
    if kind not in RIDDEN_OUT:
        with pytest.raises(InstrumentError, match="daq at "):
            daq.capture()
        daq.connect()
        daq.set_span(-0.1, 0.5)
    for _ in range(2):
        assert amplitude_v(daq.capture()) == pytest.approx(true_amplitude_v(desk), rel=0.01)
    assert desk.faults.fired["daq", kind] == 1


@pytest.mark.parametrize("driver", SCOPES)
def test_a_short_record_that_the_light_triggers_between_polls_is_taken(lit, driver):
    desk, daq, _ = lit(driver, {"rate_hz": 10e6, "capture_s": 1.2e-3})
    desk.faults.arm("daq", "self_triggered", times=3)
    for _ in range(3):
        assert amplitude_v(daq.capture()) == pytest.approx(true_amplitude_v(desk), rel=0.02)


@pytest.mark.parametrize("driver", SCOPES)
def test_a_deep_record_arrives_whole(lit, driver):
    _, daq, _ = lit(driver, {"rate_hz": 5e6, "capture_s": 0.12, "sync_channel": 2})
    capture = daq.capture()
    tone_v, rest_v = fit_tone(capture.volts, capture.rate_hz)
    assert len(capture.volts) >= 600_000 and rest_v < tone_v / 4


@pytest.mark.parametrize("driver", [*SCOPES, "nidaqmx"])
def test_the_sync_input_carries_its_tone_unclipped(lit, driver):
    sync = {"channel": 2, "amplitude_vpp": 8.0, "offset_v": 4.0, "max_v": 8.0}
    desk, daq, _ = lit(driver, {"sync_channel": 2}, readings={"sync": sync | {"generator": "a"}})
    desk.source.light(Drive(**sync), 1234.0)
    capture = daq.capture()
    assert fit_tone(capture.sync_volts, capture.rate_hz, 1234.0)[0] == pytest.approx(4.0, rel=0.01)


@pytest.mark.parametrize("driver", DAQS.built_in)
def test_a_channel_that_is_not_there_is_refused(lit, driver):
    with pytest.raises(SetupError, match="channel"):
        lit(driver, {"channel": 40})


def test_the_wrong_scope_is_refused(lit):
    _, daq, emulator = lit("rigol-ds1000z")
    emulator.model = "DSO-X 2024A"
    with pytest.raises(SetupError, match="DSO-X 2024A"):
        daq.connect()


@pytest.mark.parametrize("driver", CARDS)
def test_the_rate_is_the_one_that_the_card_reports(lit, driver):
    desk, daq, emulator = lit(driver)
    emulator.lowest_rate_hz = 150e3
    assert daq.configure().rate_hz == 150e3
    capture = daq.capture()
    assert len(capture.volts) == 18_000
    assert amplitude_v(capture) == pytest.approx(true_amplitude_v(desk), rel=0.01)


@pytest.mark.parametrize("driver", CARDS)
def test_a_card_streams_with_no_gaps_until_its_reader_falls_behind(lit, driver):
    desk, daq, _ = lit(driver, {"capture_s": 0.0213})
    stream, captures = daq.stream(), []
    for capture in islice(stream, 8):
        captures.append(capture)
        desk.clock.sleep(0.037)
    tone_v, rest_v = fit_tone(np.hstack([each.volts for each in captures]), capture.rate_hz)
    assert rest_v < tone_v / 20
    steps_s = np.diff([each.started_at_s for each in captures])
    assert steps_s == pytest.approx(len(capture.volts) / capture.rate_hz, abs=1e-6)
    desk.clock.sleep(60.0)
    with pytest.raises(InstrumentError, match=r"lost samples|overwritten"):
        next(stream)


def test_too_high_a_rate_for_an_ni_card_says_so(lit):
    with pytest.raises(SetupError, match="lower rate_hz"):
        lit("nidaqmx", {"rate_hz": 50e6})
