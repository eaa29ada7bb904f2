"""The bytes on the wire, with replies in the forms that manuals and real units give."""

import numpy as np
import pytest

from drivers.daqs import DAQS


def setting_up(identity, scale_v, others):
    return [
        ("*IDN?", identity),
        ("*OPC?", "1"),
        *("*RST", "*CLS", ("*OPC?", "1")),
        *(":CHAN1:DISP 1", ":CHAN1:PROB 1", ":CHAN1:COUP DC"),
        *(f":CHAN{n}:DISP 0" for n in others),
        (":CHAN1:PROB?", "1.000000e+00"),
        (":CHAN1:COUP?", "DC"),
        *(f":CHAN1:SCAL {scale_v}", ":CHAN1:OFFS 0"),
        *span(scale_v, 0),
    ]


def span(scale_v, offset_v):
    return [(":CHAN1:SCAL?", f"{scale_v:e}"), (":CHAN1:OFFS?", f"{offset_v:e}")]


def test_rigol(visa_transcript):
    # Code 10 is a line feed.
    codes = bytes([142, 10]) * 6000
    shot = [
        ":SING",
        *((":TRIG:STAT?", state) for state in ("STOP", "RUN", "WAIT")),
        ":TFOR",
        *((":TRIG:STAT?", state) for state in ("TD", "STOP")),
        *(":WAV:SOUR CHAN1", ":WAV:MODE RAW", ":WAV:FORM BYTE", (":WAV:SOUR?", "CHAN1")),
        (":WAV:PRE?", "0,2,12000,1,1.000000e-05,-6.000000e-02,0,4.000000e-02,-75,127"),
        *(":WAV:STAR 1", ":WAV:STOP 12000", (":WAV:DATA?", b"#9000012000" + codes + b"\n")),
    ]
    script = [
        *setting_up("RIGOL TECHNOLOGIES,DS1054Z,DS1ZA000000001,00.04.03.SP1", 10, (2, 3, 4)),
        *(":RUN", (":TRIG:STAT?", "AUTO"), ":TIM:SCAL 0.01", ":ACQ:MDEP 12000"),
        (":ACQ:MDEP?", "12000"),
        *shot,
        *(":CHAN1:SCAL 1", ":CHAN1:OFFS -3", *span(1, -3)),
        *shot,
        *span(1, -3),
    ]
    with visa_transcript(DAQS, {"driver": "rigol-ds1000z"}, script) as scope:
        assert not scope.connect().is_simulated
        scope.configure()
        scope.set_span(0.0, 6.0)
        capture = scope.capture()
    assert (capture.rate_hz, capture.span.low_v, capture.span.high_v) == (100e3, -1.0, 7.0)
    assert capture.volts[:2] == pytest.approx([3.6, -1.68])


def test_infiniivision(visa_transcript):
    codes = np.array([0x8A00, 0xFF00] * 500, "<u2").tobytes()
    shot = [
        *(":STOP", ("*OPC?", "1"), (":AER?", "+1"), ":SING", (":AER?", "+0"), (":AER?", "+1")),
        *(":TRIG:FORC", (":OPER:COND?", "+40"), ":TRIG:FORC", (":OPER:COND?", "+32")),
        *(":WAV:SOUR CHAN1", (":WAV:SOUR?", "CHAN1")),
        (":WAV:PRE?", "+1,+0,+1000,+1,+1.2E-04,-6.0E-02,+0,+7.851759E-04,+2.5E-01,+32768"),
        (":WAV:DATA?", b"#800002000" + codes + b"\n"),
    ]
    script = [
        *setting_up("AGILENT TECHNOLOGIES,DSO-X 2022A,MY0000001,02.50.2019022736", 5, (2,)),
        *(":TIM:MODE MAIN", ":TIM:RANG 0.12", ":ACQ:TYPE NORM"),
        *(":WAV:FORM WORD", ":WAV:BYT LSBF", ":WAV:UNS 1"),
        *(":STOP", ":WAV:POIN:MODE RAW", ":WAV:POIN 20000"),
        *((":ACQ:TYPE?", "NORM"), (":WAV:BYT?", "LSBF"), (":WAV:UNS?", "1")),
        *shot,
        *shot,
        *span(5, 0),
    ]
    with visa_transcript(DAQS, {"driver": "keysight-infiniivision"}, script) as scope:
        scope.connect()
        assert scope.configure().samples == 1000
        capture = scope.capture()
    assert capture.rate_hz == pytest.approx(1 / 1.2e-4)
    assert capture.volts[0] == pytest.approx(0x0A00 * 7.851759e-4 + 0.25)
    assert capture.is_clipped
