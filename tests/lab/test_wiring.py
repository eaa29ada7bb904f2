from contextlib import contextmanager

import numpy as np
import pytest

from drivers.errors import SetupError
from lab.direct import read_room
from lab.presets import PRESETS, load_preset, preset_text
from lab.rigfile import parse_rig
from lab.wiring import wire
from optics.errors import InputError
from optics.flags import ReadingFlag
from optics.pose import Pose, vector3

BOTH_WAYS = pytest.mark.parametrize("direct", [False, True], ids=["wire", "direct"])
MINIMAL = """
room = { min = [-4.0, -4.0, 0.0], max = [4.0, 4.0, 5.0] }
workspace = { min = [-4.0, -4.0, 0.0], max = [4.0, 4.0, 3.5] }
generators.a = { driver = "keysight-33500", address = "TCPIP::a.invalid::5025::SOCKET" }
leds = [{ name = "centre", position = [0.0, 0.0, 5.0], generator = "a", channel = 1 }]
daq = { driver = "rigol-ds1000z", address = "TCPIP::scope.invalid::INSTR" }
imu = { driver = "witmotion", address = "/dev/your-imu-port" }
positioner = { driver = "grbl", address = "/dev/your-gantry-port" }
"""


@contextmanager
def lit_bench(rig, direct, seed=0):
    with wire(rig, simulate=True, direct=direct, seed=seed) as wired, wired.bench.session():
        wired.bench.positioner.home()
        wired.bench.meter.start()
        yield wired.bench


def pose_in(rig, share):
    low, high = rig.workspace.bounds
    return rig.workspace.poses((low + (high - low) * share)[None])[0]


@BOTH_WAYS
@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_reads_its_room_with_the_same_mean_and_sigma(preset, direct):
    rig = load_preset(preset, warm_up=0)
    with lit_bench(rig, direct) as bench:
        for share in (0.15, 0.7):
            pose = bench.positioner.move_to(pose_in(rig, share))
            readings = [bench.meter.read() for _ in range(25)]
            truth = read_room(rig, pose.room_xyz_m, pose.attitude_deg, is_noisy=False)
            misses = (np.array([reading.rss for reading in readings]) - truth.rss) / truth.noise
            assert np.abs(misses.mean(axis=0)).max() < 0.8
            assert misses.std() == pytest.approx(1, abs=0.25)
            sigma = np.mean([reading.sigma for reading in readings], axis=0)
            assert sigma == pytest.approx(truth.noise[0], rel=0.1)


@BOTH_WAYS
def test_range_differences_are_zeroed_on_the_survey(direct):
    rig = load_preset("hybrid", leds={"north-east": {"offset_m": [0, 0, -0.2]}})
    surveyed = np.array([led.position for led in rig.leds])
    reference, far = (0.5, -0.5, 0.8), (-2.5, 3.0, 0.8)
    with lit_bench(rig, direct) as bench:
        bench.positioner.move_to(Pose(reference))
        assert bench.meter.needs_reference
        assert np.isnan(bench.meter.read().range_diff_m).all()
        bench.meter.zero_ranges(reference, rig.workspace)
        bench.positioner.move_to(Pose(far))
        measured = np.mean([bench.meter.read().range_diff_m for _ in range(20)], axis=0)
    at_reference, at_far = read_room(rig, [reference, far], is_noisy=False).range_diff_m
    distances_m = np.linalg.norm(surveyed - reference, axis=1)
    expected = distances_m - distances_m[0] + at_far - at_reference
    assert measured == pytest.approx(expected, abs=0.025)


@BOTH_WAYS
def test_range_differences_without_a_sync_input_are_refused(direct):
    rig = parse_rig(preset_text("hybrid").replace("sync_channel = 2", ""))
    with pytest.raises(SetupError, match="sync_channel"), lit_bench(rig, direct):
        pass


@BOTH_WAYS
def test_four_captures_halve_the_noise(direct):
    sigmas = []
    for captures in (1, 4):
        with lit_bench(parse_rig(f"{MINIMAL}readings.captures = {captures}"), direct) as bench:
            sigmas.append(np.mean([bench.meter.read().sigma for _ in range(8)]))
    assert sigmas[1] / sigmas[0] == pytest.approx(0.5, rel=0.1)


@BOTH_WAYS
@pytest.mark.parametrize("table", ["", "[simulation]"])
def test_a_rig_file_that_says_nothing_of_its_room_is_well_lit(table, direct):
    with lit_bench(parse_rig(MINIMAL + table), direct) as bench:
        for room_xyz_m in ((0, 0, 3.5), (4, -4, 0)):
            bench.positioner.move_to(Pose(vector3(room_xyz_m)))
            reading = bench.meter.read()
            assert not reading.flags.any()
            assert reading.rss[0] > 100 * reading.sigma[0]
        assert bench.imu.read().attitude_deg == pytest.approx((0, 0, 0), abs=0.2)


@BOTH_WAYS
def test_a_shadowed_led_is_flagged(direct):
    shelf = {"min": [-0.5, -0.5, 4.0], "max": [0.5, 0.5, 4.2]}
    with lit_bench(load_preset("warehouse", obstacles=[shelf]), direct) as bench:
        bench.positioner.move_to(Pose((0.0, 0.0, 0.0)))
        assert bench.meter.read().flags.tolist() == [ReadingFlag.UNDER_NOISE, 0, 0, 0, 0]


def test_a_direct_positioner_homes_clear_of_keep_outs():
    shelf = "keep_out = [{ min = [-4, -4, 0], max = [-3, 4, 5] }]\n# "
    rig = parse_rig(preset_text("warehouse").replace("# keep_out", shelf))
    with lit_bench(rig, direct=True) as bench:
        assert rig.workspace.is_free(bench.positioner.pose().room_xyz_m)


def test_the_seed_varies_the_noise_and_not_the_room():
    rig, point = load_preset("warehouse"), (1, 1, 1)
    first, again, other = (read_room(rig, point, seed=seed) for seed in (1, 1, 2))
    assert (first.rss == again.rss).all()
    assert (first.rss != other.rss).all()
    assert np.abs(first.rss - other.rss).max() < 6 * first.noise.max()


@pytest.mark.parametrize(
    ("truth", "options", "cause"),
    [({}, {"direct": True}, "needs --simulate"), ({"served_speed": 50}, {}, "served_speed")],
)
def test_simulated_shortcuts_are_refused_on_hardware(truth, options, cause):
    with pytest.raises(InputError, match=cause), wire(load_preset("desk", **truth), **options):
        pass


@pytest.mark.parametrize("preset", PRESETS)
def test_a_presets_placeholder_addresses_are_never_connected_to(preset):
    with wire(load_preset(preset)) as wired:
        bench = wired.bench
        for instrument in bench.instruments.values():
            instrument.connect = lambda: pytest.fail("it connected")
        with pytest.raises(SetupError, match=r"^\[generators.*daq.*placeholder; [^;]*--simulate$"):
            bench.connect(bench.instruments)
        assert all(isinstance(error, SetupError) for error in bench.rescue().values())
