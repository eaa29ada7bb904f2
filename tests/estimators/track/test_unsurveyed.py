import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import estimators
from estimators.readings import Readings
from estimators.track.unsurveyed import fit_unsurveyed


def test_gains_and_lag_are_found_without_positions(drive):
    drive = drive.at(0.1 * np.arange(250), imu_lag_s=0.3)
    factors = np.linspace(0.85, 1.15, 9)[[3, 8, 0, 5, 1, 7, 2, 6, 4]]
    drive, model = drive.given(drive.rss * factors), estimators.make("track", leds=drive.leds)
    found = fit_unsurveyed(model, np.ones(9), np.ones(9), Readings.of(drive.rss, **drive.inputs))
    assert_allclose(found.gain_factors, factors, atol=0.03)
    assert found.imu_lag_s == pytest.approx(0.3, abs=0.03)
    assert drive.errors_m(drive.locate(model, smooth=True)).mean() < 0.03


def imported(vlplab, drive, name, xyz, **columns):
    names = [f"L{index}" for index in range(9)]
    leds = pd.DataFrame(drive.leds, columns=list("xyz")).assign(name=names, **columns)
    leds.to_csv("leds.csv", index=False)
    rows = np.column_stack([xyz, drive.inputs["time_s"], drive.rss])
    header = [*"xyz", "time_s", *(f"rss_{led}" for led in names)]
    pd.DataFrame(rows, columns=header).to_csv("rows.csv", index=False)
    vlplab("import", "rows.csv", name, "--leds", "leds.csv")


def test_the_command_never_looks_at_the_positions(vlplab, drive):
    drive = drive.at(0.2 * np.arange(60), pitch_deg=0.0)
    for name, xyz in (("right", drive.xyz), ("wrong", drive.xyz[::-1] + 1)):
        imported(vlplab, drive, name, xyz, gain=1.0, order=1.0)
        vlplab("train", name, "--method", "track", "--from-leds")
    right, wrong = vlplab.json("evaluate", "right/track", "wrong/track", "--on", "right")
    assert right["mean_m"] == wrong["mean_m"] < 0.1
    assert (right["points"], right["is_test"]) == (60, True)
    assert "--on right" in vlplab.fails("evaluate", "right/track", "--cv")


@pytest.mark.parametrize(
    ("columns", "method", "message"),
    [
        ({"order": 1.0}, "track", "positive gain"),
        ({"gain": 1e4, "order": 1.0}, "track", "readings' unit"),
        ({"gain": 1.0, "order": 1.0}, "field", "--method track"),
    ],
)
def test_what_cannot_work_is_refused(vlplab, drive, columns, method, message):
    drive = drive.take(slice(20))
    imported(vlplab, drive, "run", drive.xyz, **columns)
    assert message in vlplab.fails("train", "run", "--method", method, "--from-leds")


def test_a_real_recording_from_waveform_to_positions(vlplab, shared):
    folder = shared / "data" / "wuhan"
    vlplab(
        *("import", folder / "waveform.txt", "wuhan", "--rate", 2000, "--scale", 0.7874),
        *("--leds", folder / "leds.csv", "--truth", folder / "truth.csv"),
        *("--imu", folder / "xsens.txt", "--imu-start", 5.7, "--imu-yaw", 180),
    )
    vlplab("train", "wuhan", "--method", "track", "--from-leds")
    (scores,) = vlplab.json("evaluate", "wuhan/track", "--on", "wuhan")
    assert scores["points"] == 106
    assert scores["mean_m"] < 0.75 * 0.197
