from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat, wavfile

from db import Database
from optics.flags import ReadingFlag

RATE = ("--rate", 2000)
TONES = ("--tones", "door=330,desk=470")


def sines(seconds=2.0):
    t = np.arange(round(seconds * 2000)) / 2000
    volts = 1000 + 200 * np.sin(2 * np.pi * 330 * t) + 20 * (1 + t) * np.sin(2 * np.pi * 470 * t)
    return np.round(volts + np.random.default_rng(0).standard_normal(len(t)))


def stored(name="run"):
    with Database.open("lab.db", read_only=True) as database:
        return database.campaign(name), database.fingerprints(name)


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def timed(values, start_s=0.0):
    return np.column_stack([start_s + np.arange(len(values)) / 2000, values])


FORMS = {
    "column.txt": lambda name, x: np.savetxt(name, x, "%d"),
    "line.txt": lambda name, x: write(name, "7," + ",".join(f"{v:.0f}" for v in x[1:]) + ",1"),
    "german.csv": lambda name, x: write(name, ";".join(f"{v:.0f},0" for v in x)),
    "scope.csv": lambda name, x: np.savetxt(
        name, timed(x), "%.4f", ",", header="Time (s),CH1", comments=""
    ),
    "sound.wav": lambda name, x: wavfile.write(name, 2000, x.astype(np.int16)),
    "array.npy": np.save,
    "matlab.mat": lambda name, x: savemat(name, {"light": x}),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_waveform_gives_the_amplitudes_at_their_true_times(vlplab, name):
    FORMS[name](name, sines())
    vlplab("import", name, "run", *RATE, *TONES, "--scale", 0.001, "--rss-unit", "V")
    campaign, read = stored()
    assert (campaign.kind, campaign.rss_unit, read.led_names) == (
        "recording",
        "V",
        ("door", "desk"),
    )
    assert np.diff(read.time_s) == pytest.approx(0.05)
    truth = np.column_stack([np.full(len(read), 0.2), 0.02 * (1 + read.time_s)])
    assert np.abs((read.rss - truth) / read.noise).max() < 4.5
    assert np.median(read.noise) == pytest.approx(0.001 * 1.04 * (2 / 200) ** 0.5, rel=0.15)
    assert not read.flags.any()


def test_a_harmonic_that_lies_on_a_tone_is_named_and_subtracted(vlplab):
    t = np.arange(30 * 2000) / 2000
    near, far = 50 + 30 * np.sin(t), 8 + 4 * np.cos(0.7 * t)

    def square(hz):
        return sum(
            np.sin(2 * np.pi * hz * n * t) / n / np.hypot(1, n / 20) for n in range(1, 40, 2)
        )

    noise = 0.5 * np.random.default_rng(0).standard_normal(len(t))
    np.save("w.npy", near * square(131.004) + far * square(654.97) + noise)
    result = vlplab.run("import", "w.npy", "run", *RATE, "--tones", "131,655", "--window", 0.2)
    assert "harmonic 5 of L1 (131 Hz), at 655 Hz, lands on L2 (655 Hz)" in result.stderr
    campaign, read = stored()
    assert [led.drive["shape"] for led in campaign.leds] == ["square", "square"]
    assert np.sqrt(np.mean((read.rss[:, 1] - np.interp(read.time_s, t, far)) ** 2)) < 0.15


def test_surveyed_fixes_get_readings_of_their_own_and_none_is_invented(vlplab):
    np.save("w.npy", sines())
    write("truth.csv", "t (ms),x (cm),y (cm),z (cm)\n512,100,200,50\n1207,110,200,50\n9000,0,0,0\n")
    write("leds.csv", "name,x,y,z,frequency_hz,gain\ndoor,0,0,3,330,7\ndesk,2,0,3,470,9\n")
    vlplab("import", "w.npy", "run", *RATE, "--leds", "leds.csv", "--truth", "truth.csv")
    campaign, read = stored()
    is_fixed = np.isfinite(read.room_xyz_m).all(axis=1)
    assert read.time_s[is_fixed] == pytest.approx([0.512, 1.207])
    assert read.room_xyz_m[is_fixed].tolist() == [[1, 2, 0.5], [1.1, 2, 0.5]]
    assert read.rss[is_fixed, 1] == pytest.approx([20 * 1.512, 20 * 2.207], abs=0.35)
    assert [led.extras for led in campaign.leds] == [{"gain": 7}, {"gain": 9}]


def test_an_imu_log_is_put_on_the_waveforms_clock_and_the_rooms_heading(vlplab):
    np.save("w.npy", sines())
    header = "// MT Manager\nSampleTimeFine\tGyr_X\tGyr_Y\tGyr_Z\tRoll\tPitch\tYaw\n"
    rows = (f"{7000 + 100 * n}\t0\t0\t0.5\t1\t2\t{(350 + n / 4) % 360 - 180}\n" for n in range(101))
    imu = ("--imu", write("imu.txt", header + "".join(rows)))
    assert "--imu-start" in vlplab.fails("import", "w.npy", "run", *RATE, *TONES, *imu)
    vlplab("import", "w.npy", "run", *RATE, *TONES, *imu, "--imu-start", 0.5, "--imu-yaw", 180)
    _, read = stored()
    is_logged = (read.time_s > 0.5) & (read.time_s <= 1.5)
    assert np.isnan(read.attitude_deg[~is_logged]).all()
    assert read.attitude_deg[is_logged, 2] == pytest.approx(
        -10 + 25 * (read.time_s[is_logged] - 0.5)
    )
    assert read.gyro_deg_s[is_logged, 2] == pytest.approx(np.degrees(0.5))


def test_windows_that_reach_the_end_of_the_range_are_flagged(vlplab):
    np.save("w.npy", np.minimum(sines() + 150 * (np.arange(4000) > 3000), 1300))
    vlplab("import", "w.npy", "run", *RATE, *TONES)
    _, read = stored()
    is_clipped = (read.flags & ReadingFlag.CLIPPED).all(axis=1)
    assert is_clipped[read.time_s > 1.5].all()
    assert not is_clipped[read.time_s < 1.44].any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("w.npy", *TONES), "need its sample --rate"),
        (("w.npy", *RATE), "give --tones"),
        (("w.npy", "--rate", 2500, *TONES), "no tone within 0.3% of door (330 Hz), desk"),
        (("w.npy", *RATE, "--tones", "330,1470"), "L2 (1470 Hz) is outside"),
        (("w.npy", *RATE, "--tones", "330,330"), "too close"),
        (("w.npy", *RATE, "--tones", "a=330,a=470"), "each LED once"),
        (("w.npy", *RATE, *TONES, "--window", 5), "fewer than one window"),
        (("w.npy", *RATE, *TONES, "--window", 1e-9), "--window"),
        (("w.npy", *RATE, *TONES, "--step", 1e-9), "--step must be"),
        (("w.npy", "--rate", "nan", *TONES), "finite"),
        (("w.npy", *RATE, *TONES, "--truth", "late.csv"), "waveform's clock"),
        (("w.wav", "--rate", 4000, *TONES), "has 2000 samples a second"),
        (("w.wav", *RATE, *TONES), "--rss-columns"),
        (("gap.csv", *RATE, *TONES), "line 1002: the time does not rise evenly"),
    ],
)
def test_what_cannot_be_read_right_is_refused_and_nothing_is_stored(vlplab, arguments, message):
    np.save("w.npy", sines())
    wavfile.write("w.wav", 2000, np.column_stack([sines()] * 2).astype(np.int16))
    np.savetxt("gap.csv", np.delete(timed(sines()), 1000, 0), "%.4f", ",", header="t,v")
    write("late.csv", "t,x,y,z\n100,1,1,1\n101,1,1,1\n")
    assert message in vlplab.fails("import", arguments[0], "run", *arguments[1:])
    assert not Path("lab.db").exists()


def test_the_wuhan_recording_goes_from_raw_waveform_to_a_recording(vlplab, shared):
    data = shared / "data" / "wuhan"
    files = (
        "--leds",
        data / "leds.csv",
        "--truth",
        data / "truth.csv",
        "--imu",
        data / "xsens.txt",
    )
    clocks = ("--imu-start", 5.7, "--imu-yaw", 180)
    result = vlplab.run("import", data / "waveform.txt", "run", *RATE, *files, *clocks)
    assert "harmonic 3 of L2 (215 Hz), at 645 Hz, lands 5 Hz from L3" in result.stderr
    assert "harmonic 3 of L1 (735 Hz), aliased to 205 Hz, lands 10 Hz from L2" in result.stderr
    campaign, read = stored()
    assert all(led.extras.keys() == {"gain", "order"} for led in campaign.leds)
    assert np.isfinite(read.room_xyz_m).all(axis=1).sum() == 106
    at_rest = read.rss[read.time_s < 18]
    assert (at_rest.std(axis=0) < 0.03 * at_rest.mean(axis=0)).all()
