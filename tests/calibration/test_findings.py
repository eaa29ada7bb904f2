import numpy as np
import pytest

from calibration import findings
from calibration.demodulation import Demodulator
from calibration.spectrum import Tone
from drivers.daqs.role import Capture, Span, Timing
from drivers.generators.settings import Led
from drivers.imus.role import ImuSample
from optics.pose import Pose

TONES = [Tone("a", 5050.0), Tone("b", 6125.0)]
LEDS = [Led(name=tone.name, position=(0, 0, 1), generator="g", channel=1) for tone in TONES]


def look(*lines):
    t = np.arange(12_000) / 100e3
    volts = 1e-3 * np.random.default_rng(0).standard_normal(len(t))
    volts += sum(amplitude * np.sin(2 * np.pi * hz * t) for hz, amplitude in lines)
    capture = Capture(volts, 100e3, 0.0, Span(-2, 2, 0), is_clipped=False)
    return capture, Demodulator(TONES, Timing(100e3, len(t))).demodulate(volts)


def test_a_lamp_on_a_tone_fails_in_the_dark_and_one_elsewhere_is_only_noted():
    spectrum, on_tone = findings.dark(*look((6126, 0.001), (25_000, 0.01)), TONES)
    assert (spectrum.status, spectrum.values["tallest_line_hz"]) == ("ok", pytest.approx(25_000))
    assert (on_tone.subject, on_tone.status) == ("b", "failed")


@pytest.mark.parametrize(("share", "status"), [(0, "ok"), (0.003, "warning"), (0.05, "failed")])
def test_crosstalk_is_graded_by_its_share(share, status):
    found = findings.crosstalk(LEDS, 0, look((5050, 1), (6125, share))[1], look()[1])
    assert (found.status, found.values["share"]) == (status, pytest.approx(share, rel=0.02))


def test_an_imu_that_is_upside_down_fails():
    sample = ImuSample(0.0, (180.0, 0.0, 0.0), (0, 0, 0), (0, 0, -9.8))
    found = findings.imu(sample, Pose((0, 0, 0)))
    assert found.status == "failed"
    assert "mounting_deg" in found.advice
