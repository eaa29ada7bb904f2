import json
from pathlib import Path

import pytest

from lab.checking import check_rig
from lab.presets import load_preset, preset_text
from lab.wiring import wire


def check(vlplab, *flags, preset="desk", edit=("", ""), **simulation):
    """Return the findings that are not ok, by check and subject."""
    Path("rig.toml").write_text(preset_text(preset, **simulation).replace(*edit), encoding="utf-8")
    result = vlplab.run("check", "rig.toml", "--simulate", "--json", *flags)
    report = json.loads(result.stdout)
    troubles = {(f["check"], f["subject"]): f for f in report["findings"] if f["status"] != "ok"}
    has_failed = any(finding["status"] == "failed" for finding in troubles.values())
    assert report["is_simulated"]
    assert all(finding["advice"] for finding in troubles.values())
    assert (result.exit_code, report["is_passed"]) == (int(has_failed), not has_failed)
    return troubles


@pytest.mark.parametrize("preset", ["desk", "warehouse", "hybrid", "tilt", "agv"])
def test_a_sound_rig_passes(vlplab, preset):
    assert check(vlplab, preset=preset) == {}


@pytest.mark.parametrize("preset", ["desk", "warehouse", "agv"])
def test_swapped_cables_are_named(vlplab, preset):
    first, second = (led.name for led in load_preset(preset).leds[1:3])
    found = check(vlplab, preset=preset, swapped_cables=[[first, second]], gain_spread=0.3)
    assert {key: finding["values"] for key, finding in found.items()} == {
        ("cables", first): {"lights": second},
        ("cables", second): {"lights": first},
    }


def test_a_dead_led_is_named_with_its_output(vlplab):
    found = check(vlplab, leds={"south-east": {"transmission": 0}})
    assert list(found) == [("light", "south-east")]
    assert "channel 1 of generator 'b'" in found["light", "south-east"]["advice"]


def test_pickup_does_not_pass_for_a_dead_leds_light(vlplab):
    found = check(vlplab, leds={"south-east": {"transmission": 0}}, crosstalk=0.01)
    assert "pickup" in found["cables", "south-east"]["text"]


def test_a_covered_photodiode_shows_pickup_or_no_light(vlplab):
    covered = {led.name: {"transmission": 0} for led in load_preset("desk").leds}
    assert list(check(vlplab, leds=covered)) == [("light", "every LED")]
    assert check(vlplab, "--covered", leds=covered) == {}
    assert set(check(vlplab, "--covered", leds=covered, crosstalk=0.002)) == {
        ("pickup", name) for name in covered
    }


def test_flicker_on_a_tone_is_found_in_the_dark(vlplab):
    mistaken = ("# frequency_hz = 6150.0", "frequency_hz = 605.0")
    found = check(vlplab, "--no-move", edit=mistaken, flicker_v=0.05)
    assert "mains flicker, at 600 Hz, lands 5 Hz from south-west" in found["tones", "plan"]["text"]


def test_too_much_light_fails_the_headroom(vlplab):
    assert check(vlplab, floor_gain=30)["headroom", "digitizer"]["status"] == "failed"
    assert (
        check(vlplab, floor_gain=2, compression_per_v=0.1)["headroom", "amplifier"]["status"]
        == "failed"
    )


def test_without_moving_it_says_that_cables_were_not_checked(vlplab):
    assert check(vlplab, "--no-move")["cables", "every LED"]["status"] == "warning"


def test_the_table_says_what_to_do(vlplab):
    Path("rig.toml").write_text(
        preset_text("desk", leds={"north-east": {"transmission": 0}}), encoding="utf-8"
    )
    result = vlplab.run("check", "rig.toml", "--simulate")
    assert result.exit_code == 1
    assert "(simulated)" in result.stdout
    assert "33522B" in result.stdout
    assert "FAILED light, north-east: Check the cable" in result.stdout


def test_a_silent_instrument_is_named_and_the_others_are_identified():
    rig = load_preset("desk")
    with wire(rig, simulate=True) as wired:
        wired.simulation.faults.arm("daq", "dropped_link", 10)
        checked = check_rig(rig, wired.bench)
    assert [finding.subject for finding in checked.failures] == ["daq"]
    assert len(checked.findings) == len(wired.bench.instruments)


@pytest.mark.parametrize("trouble", [None, "fault", KeyboardInterrupt])
def test_outputs_go_off_however_the_check_ends(trouble):
    rig = load_preset("desk")
    with wire(rig, simulate=True) as wired:
        world = wired.simulation.world

        def tell(message):
            if message.endswith("alone") and trouble == "fault":
                wired.simulation.faults.arm("daq", "empty_record", 10)
            elif message == "Lighting every LED" and trouble is KeyboardInterrupt:
                wired.bench.meter.start()
                raise trouble

        if trouble is KeyboardInterrupt:
            with pytest.raises(KeyboardInterrupt):
                check_rig(rig, wired.bench, tell=tell)
        else:
            assert bool(check_rig(rig, wired.bench, tell=tell).failures) == bool(trouble)
        assert max(high_v for _, high_v in world.extremes_v.values()) == pytest.approx(1.0)
        assert not world.lit
