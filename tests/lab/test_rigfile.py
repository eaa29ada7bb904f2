import re
from pathlib import Path

import pytest

from lab.direct import read_room
from lab.presets import PRESETS, load_preset, preset_text
from lab.rigfile import Rig, load_rig, parse_rig, read_text
from optics.errors import InputError
from optics.settings import Table

DESK = preset_text("desk")
NARROW_IES = "IESNA:LM-63-2002\nTILT=NONE\n1 1000 1 3 1 1 2 0 0 0\n1 1 10\n0 10 90\n0\n200 0 0\n"


@pytest.mark.parametrize(
    "content",
    [DESK.encode("utf-8-sig"), DESK.replace("\n", "\r\n").encode(), DESK.rstrip().encode()],
    ids=["bom", "crlf", "no-final-newline"],
)
def test_a_file_means_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "rig.toml").write_bytes(content)
    assert load_rig(tmp_path / "rig.toml") == load_preset("desk")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (DESK.encode("utf-16"), "save it as UTF-8"),
        (b"", "room: missing"),
        (b"#" * 1_000_001, "too large"),
    ],
    ids=["utf-16", "empty", "huge"],
)
def test_a_file_that_is_no_rig_file_is_refused(tmp_path, content, cause):
    (tmp_path / "rig.toml").write_bytes(content)
    with pytest.raises(InputError, match=f"rig.toml.*{cause}"):
        load_rig(tmp_path / "rig.toml")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[room]", "[Room]", "Room: unknown key (is it room?)"),
        ("settle_s", "Settle_S", "campaign.Settle_S: unknown key (is it settle_s?)"),
        ("mains_hz", "settle_s", "readings.settle_s: unknown key in this table"),
        ('"grbl"', '"GRBL"', "positioner: unknown driver 'GRBL'; choose from"),
        ("[0.6, 0.6, 0.5]", "[600, 600, 500]", "spans 500 m along z"),
        ("[0.48, 0.48, 0.11]", "[480, 480, 110]", "[workspace] reaches outside [room]"),
        ("[0.15, 0.45, 0.5]", "[150, 450, 500]", "'north-west' is outside [room]"),
        ("[0.15, 0.45, 0.5]", "[0.15, nan, 0.5]", "leds[2].position[2]: Input should be a finite"),
        ("[0.15, 0.45, 0.5]", "[0.15, 0.45]", "leds[2].position[3]: missing"),
        ("capture_s = 0.12", "capture_s = inf", "daq.capture_s: Input should be a finite"),
        ("speed_m_s = 0.03", "speed_m_s = 30", "positioner.speed_m_s: Input should be less"),
        ("capture_s = 0.12", "capture_s = 0,12", "is not valid TOML"),
        ("amplitude_vpp = 1.0", "amplitude_vpp = 2.0", "past the LED's limits"),
        ('"north-west"', '"South-West"', "two LEDs are named 'south-west'"),
        ("channel = 2", "channel = 1", "two LEDs are on channel 1 of generator 'a'"),
        ('generator = "b"', 'generator = "B"', "there is no [generators.B]"),
        ("generator-b", "generator-a", "two generators have the address"),
        ("seed = 0", "leds.middle.gain = 2", "names the LED 'middle'"),
    ],
)
def test_a_mistake_is_named(old, new, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        parse_rig(DESK.replace(old, new, 1))


def test_a_turning_receiver_needs_an_imu_that_knows_its_heading():
    with pytest.raises(InputError, match="no magnetometer"):
        parse_rig(preset_text("tilt").replace("# roll_deg", "yaw_deg"))


def test_photometry_is_found_beside_the_rig_file_wherever_its_text_goes(tmp_path):
    (tmp_path / "spot.ies").write_text(NARROW_IES, encoding="utf-8")
    text = preset_text("warehouse", leds={"centre": {"photometry": "spot.ies"}})
    (tmp_path / "rig.toml").write_text(text, encoding="utf-8")
    rig = parse_rig(read_text(tmp_path / "rig.toml"))
    beneath, aside = read_room(rig, [[0, 0, 0], [2, 0, 0]], is_noisy=False).rss
    assert beneath[0] > 0 == aside[0]
    assert aside[1:].all()


def test_the_reference_lists_every_key_that_is_not_a_drivers_own():
    def keys(model):
        for key, field in model.model_fields.items():
            yield key
            if isinstance(field.default, Table):
                yield from keys(type(field.default))

    page = (Path(__file__).parents[2] / "docs" / "rig-file.md").read_text(encoding="utf-8")
    desk = load_preset("desk")
    every = {*keys(Rig), *keys(type(desk.workspace)), *keys(type(desk.leds[0]))}
    assert every - set(re.findall(r"\w+", page)) == set()


@pytest.mark.parametrize("preset", PRESETS)
def test_init_writes_a_rig_that_reaches_no_real_instrument(vlplab, preset):
    vlplab("init", preset)
    rig = load_rig(Path("rig.toml"))
    assert rig == load_preset(preset)
    for table in filter(None, [*rig.generators.values(), rig.daq, rig.imu, rig.positioner]):
        assert table.has_placeholder


def test_init_replaces_a_file_only_when_told_to(vlplab):
    Path("rig.toml").write_text("mine", encoding="utf-8")
    assert "--force" in vlplab.fails("init", "desk")
    assert Path("rig.toml").read_text(encoding="utf-8") == "mine"
    vlplab("init", "desk", "--force")
    assert Path("rig.toml").read_text(encoding="utf-8") == DESK


def test_init_names_a_missing_folder_and_the_presets(vlplab):
    assert "does not exist" in vlplab.fails("init", "desk", "-o", "absent/rig.toml")
    assert "warehouse" in vlplab.fails("init", "garage")
