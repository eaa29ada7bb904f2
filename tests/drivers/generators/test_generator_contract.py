"""What every generator driver does. On hardware, it lights the LEDs at their own drive."""

import pytest

from drivers.errors import SetupError
from drivers.generators import GENERATORS


@pytest.fixture(params=[*GENERATORS.built_in, pytest.param(None, marks=pytest.mark.hardware)])
def wired(request, make_desk):
    """Each LED, with its connected generator."""
    if request.param:
        desk = make_desk(generator={"driver": request.param})
        leds, generators = [desk.led], {"a": desk.generator()[0]}
    else:
        rig, build = map(request.getfixturevalue, ("hardware_rig", "on_hardware"))
        leds = rig.leds
        generators = {name: build(GENERATORS, name, each) for name, each in rig.generators.items()}
    for generator in generators.values():
        assert generator.connect().is_simulated or not request.param
    return [(led, generators[led.generator]) for led in leds]


def test_it_keeps_its_identity_through_a_reconnect(wired):
    for _, generator in wired:
        assert generator.connect() == generator.connect()


@pytest.mark.parametrize("shape", ["sine", "square"])
def test_it_lights_at_the_tone_asked_for_and_darkens(wired, shape):
    for led, generator in wired:
        drive = led.model_copy(update={"shape": shape})
        assert generator.light(drive, 12_345.678) == pytest.approx(12_345.678, abs=1e-3)
        generator.darken(led.channel)
        assert generator.light(drive, 2000.0) == 2000.0


def test_it_refuses_a_drive_past_the_limits(wired):
    for led, generator in wired:
        # The limit is lowered, so a driver that fails this test still burns nothing.
        with pytest.raises(SetupError, match="limits"):
            generator.light(led.model_copy(update={"max_v": led.offset_v}), 2000.0)


def test_it_refuses_a_channel_that_it_lacks(wired):
    for led, generator in wired:
        with pytest.raises(SetupError, match="channel 99"):
            generator.light(led.model_copy(update={"channel": 99}), 2000.0)


def test_making_safe_and_closing_may_be_repeated(wired):
    for led, generator in wired:
        identity = generator.connect()
        generator.light(led.model_copy(update={"modulation": None}), 2000.0)
        for step in (generator.make_safe, generator.make_safe, generator.close, generator.close):
            step()
        assert generator.connect() == identity
