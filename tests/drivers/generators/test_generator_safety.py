"""What really reaches an LED, as the emulated room records it."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivers.errors import InstrumentError, LinkError, SetupError
from drivers.generators import GENERATORS
from drivers.generators.levels import Levels, divider
from drivers.generators.settings import Drive, Modulation
from drivers.sim.generators.hardware import GeneratorEmulator
from drivers.sim.scpi import LINK_FAULTS

AM = {"kind": "am", "rate_hz": 40.0, "depth": 0.8}
FM = {"kind": "fm", "rate_hz": 50.0, "deviation_hz": 125.0}


@pytest.fixture(params=GENERATORS.built_in)
def connected(request, make_desk):
    def connect(reference="internal", **led):
        desk = make_desk(led=led, generator={"driver": request.param, "reference": reference})
        generator, emulator = desk.generator()
        generator.connect()
        return desk, generator, emulator

    return connect


def extremes_v(desk):
    return desk.world.extremes_v[desk.led.name]


def light_both(desk, generator):
    for channel in (1, 2):
        generator.light(desk.led.model_copy(update={"channel": channel}), 1000.0 * channel)


@pytest.mark.parametrize("load_ohm", ["high-z", 50.0, 20.0, 1e6])
def test_the_led_gets_the_volts_asked_for_whatever_the_load(connected, load_ohm):
    desk, generator, _ = connected(load_ohm=load_ohm, amplitude_vpp=2.0, offset_v=1.5, max_v=2.5)
    generator.light(desk.led, 5000.0)
    assert 2.498 < extremes_v(desk)[1] <= 2.5 + 1e-9


@given(
    load_ohm=st.sampled_from(["high-z", 50.0]) | st.floats(40, 1e5),
    min_v=st.floats(-2, 2),
    width_v=st.floats(0.05, 2),
)
def test_rounding_never_passes_a_limit_and_costs_little(load_ohm, min_v, width_v):
    drive = Drive(
        channel=1,
        load_ohm=load_ohm,
        amplitude_vpp=width_v,
        offset_v=min_v + width_v / 2,
        min_v=min_v,
        max_v=min_v + width_v,
    )
    levels = Levels.of(drive, "a", is_am_within_amplitude=False)
    real = divider(math.inf if load_ohm == "high-z" else load_ohm) / divider(levels.load_ohm)
    assert (levels.offset_v - levels.amplitude_vpp / 2) * real >= drive.min_v - 1e-9
    assert (levels.offset_v + levels.amplitude_vpp / 2) * real <= drive.max_v + 1e-9
    assert levels.amplitude_vpp * real > width_v - 0.0021
    assert levels.amplitude_vpp == float(f"{levels.amplitude_vpp:.4g}")


def test_a_drive_beyond_the_generator_is_refused_before_anything_is_sent(connected):
    desk, generator, emulator = connected(load_ohm=50.0, offset_v=5.0, max_v=9.0)
    emulator.heard.clear()
    with pytest.raises(SetupError, match="only 5 V"):
        generator.light(desk.led, 5000.0)
    assert not emulator.heard


def test_a_change_of_drive_shows_the_led_nothing_in_between(connected):
    desk, generator, emulator = connected(amplitude_vpp=8.0, offset_v=4.0, max_v=8.0)
    for amplitude_vpp, offset_v in ((8.0, 4.0), (0.2, 7.9), (8.0, 4.0), (0.2, 0.1)):
        drive = desk.led.model_copy(update={"amplitude_vpp": amplitude_vpp, "offset_v": offset_v})
        generator.light(drive, 5000.0)
        assert emulator.outputs[1].offset_v == pytest.approx(offset_v)
    assert extremes_v(desk) == pytest.approx((0.0, 8.0))


def test_what_the_last_user_left_does_not_reach_the_led(connected):
    desk, generator, emulator = connected(shape="square")
    desk.faults.arm("a", "leftover_state")
    generator.connect()
    assert emulator.channels[1].unit == "VRMS"
    light_both(desk, generator)
    output = emulator.outputs[1]
    assert (output.frequency_hz, output.duty, output.phase_rad) == (1000.0, 0.5, 0.0)
    assert output.modulation is None
    assert extremes_v(desk) == pytest.approx((0.0, 1.0))


def test_the_panel_is_overruled_even_after_the_reset(connected):
    desk, generator, emulator = connected()
    generator.light(desk.led, 5000.0)
    generator.darken(1)
    emulator.channels[1].unit, emulator.channels[1].load_ohm = "VRMS", 50.0
    generator.light(desk.led, 5000.0)
    assert extremes_v(desk) == pytest.approx((0.0, 1.0))


def test_connecting_first_switches_off_what_a_dead_process_left_on(connected):
    desk, generator, emulator = connected()
    light_both(desk, generator)
    generator.close()
    desk.server.pump()
    assert emulator.lit == {1, 2}
    emulator.heard.clear()
    generator.connect()
    assert [line.endswith(" OFF") for line in emulator.heard][:3] == [True, True, False]
    assert not emulator.lit


@pytest.mark.parametrize("halves_am", [True, False])
def test_am_peaks_stay_within_the_limits_whichever_way_the_family_does_am(connected, halves_am):
    desk, generator, emulator = connected(modulation=AM)
    if not generator.IS_AM_WITHIN_AMPLITUDE:
        emulator.halves_am = halves_am
        with pytest.raises(SetupError, match=r"AM peaks.*lower amplitude_vpp to 0\.555"):
            generator.light(desk.led, 5000.0)
        generator.light(desk.led.model_copy(update={"amplitude_vpp": 0.555}), 5000.0)
    else:
        generator.light(desk.led, 5000.0)
    modulation = emulator.outputs[1].modulation
    assert (modulation.kind, modulation.rate_hz, modulation.depth) == ("am", 40.0, 0.8)
    assert extremes_v(desk)[0] >= 0.0 and 0.7 < extremes_v(desk)[1] <= 1.0


def test_fm_is_set_and_ends_with_the_next_plain_tone(connected):
    desk, generator, emulator = connected(modulation=FM)
    generator.light(desk.led, 5000.0)
    assert emulator.outputs[1].modulation == Modulation(**FM)
    with pytest.raises(SetupError, match="above 125 Hz"):
        generator.light(desk.led, 100.0)
    generator.light(desk.led.model_copy(update={"modulation": None}), 5000.0)
    assert emulator.outputs[1].modulation is None


def test_a_clamped_frequency_leaves_the_output_off(connected):
    desk, generator, emulator = connected()
    with pytest.raises(InstrumentError, match=r"FR.* was set to 500000000 but reads"):
        generator.light(desk.led, 500e6)
    assert not emulator.lit


def test_whichever_setting_is_ignored_the_led_is_right_or_dark(connected):
    desk, generator, emulator = connected(shape="square", modulation=FM, load_ohm=50.0)
    generator.light(desk.led, 5000.0)
    right, refusals = emulator.outputs[1], 0
    for ignored in range(16):
        chances = iter(range(100))
        emulator.strikes = lambda kind, i=ignored, c=chances: (
            kind == "ignored_setting" and next(c) == i
        )
        generator.connect()
        try:
            generator.light(desk.led, 5000.0)
        except InstrumentError:
            refusals += 1
            assert not emulator.lit
        else:
            output = emulator.outputs[1]
            assert vars(output) | {"started_at_s": 0} == vars(right) | {"started_at_s": 0}
    assert refusals >= 6
    assert extremes_v(desk) == pytest.approx((0.0, 1.0))


@pytest.mark.parametrize("kind", LINK_FAULTS)
def test_a_fault_is_raised_and_a_reconnect_cures_it(connected, kind):
    desk, generator, emulator = connected(reference="external")
    generator.light(desk.led, 4000.0)
    desk.faults.arm("a", kind)
    with pytest.raises(InstrumentError, match=r"generator a at TCPIP::127\.0\.0\.1"):
        generator.light(desk.led, 5000.0)
    generator.connect()
    generator.light(desk.led, 5000.0)
    assert emulator.outputs[1].frequency_hz == 5000.0
    assert emulator.outputs[1].is_on_shared_reference
    assert extremes_v(desk) == pytest.approx((0.0, 1.0))


@pytest.mark.parametrize("kind", [*LINK_FAULTS, "stuck_output"])
def test_making_safe_rides_out_a_fault(connected, kind):
    desk, generator, emulator = connected()
    light_both(desk, generator)
    desk.faults.arm("a", kind)
    generator.make_safe()
    assert desk.faults.fired["a", kind] == 1 and not emulator.lit


def test_every_fault_is_tried_above():
    tried = {*LINK_FAULTS, "ignored_setting", "stuck_output", "leftover_state"}
    assert tried == set(GeneratorEmulator.FAULTS)


def test_a_stuck_channel_is_named_and_the_other_goes_off(connected):
    desk, generator, emulator = connected()
    light_both(desk, generator)
    change = emulator.set
    emulator.set = lambda n, *setting: None if n == 1 else change(n, *setting)
    with pytest.raises(InstrumentError, match="channel 1 will not switch off"):
        generator.make_safe()
    assert emulator.lit == {1}


def test_making_safe_works_after_ctrl_c_in_mid_query(connected, monkeypatch):
    desk, generator, emulator = connected()
    light_both(desk, generator)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(desk.clock, "wait_until", interrupt)
        generator.darken(2)
    with pytest.raises(LinkError, match="cut short"):
        generator.darken(1)
    generator.make_safe()
    assert not emulator.lit


def test_another_kind_of_instrument_is_refused(connected):
    _, generator, emulator = connected()
    emulator.model = "34461A"
    with pytest.raises(SetupError, match=r"34461A.*outputs may still be on"):
        generator.connect()


@pytest.mark.parametrize(
    ("driver", "model", "channels"),
    [
        ("keysight-33500", "33511B", 1),
        ("keysight-33500", "33510B", 2),
        ("keysight-33500", "33621A", 1),
        ("tektronix-afg", "AFG3051C", 1),
        ("tektronix-afg", "AFG3102", 2),
        ("tektronix-afg", "AFG31021", 1),
        ("siglent-sdg", " SDG1062X Plus", 2),
    ],
)
def test_the_model_gives_the_number_of_channels(make_desk, driver, model, channels):
    desk = make_desk(generator={"driver": driver})
    generator, emulator = desk.generator()
    emulator.model, emulator.channel_count = model, channels
    emulator.reset()
    generator.connect()
    generator.light(desk.led, 5000.0)
    assert (len(generator.channels), emulator.lit, emulator.errors) == (channels, {1}, [])


def test_a_rigol_needs_its_reference_command_only_on_a_shared_clock(make_desk):
    def light(reference):
        desk = make_desk(generator={"driver": "rigol-dg1000z", "reference": reference})
        generator, emulator = desk.generator()
        emulator.reference_header = None
        generator.connect()
        return generator.light(desk.led, 5000.0)

    assert light("internal") == 5000.0
    with pytest.raises(LinkError, match="did not confirm its external reference"):
        light("external")


def test_the_emulator_doubles_and_clamps_as_the_manual_says(make_desk):
    _, emulator = make_desk().generator()
    for line in ("SOURce1:VOLTage 10", "sour1:volt:offset 3", "SOUR1:VOLT 2", "OUTP1 ON"):
        emulator.execute(line)
    assert (emulator.outputs[1].amplitude_vpp, emulator.outputs[1].offset_v) == (4.0, 0.0)
    assert emulator.execute("SYST:ERR?").startswith("-221")
    emulator.execute("OUTP1:LOAD INF")
    assert float(emulator.execute("SOUR1:VOLT?")) == emulator.outputs[1].amplitude_vpp == 4.0
