"""The bytes on the wire, with replies in the forms that manuals and real units give."""

from drivers.generators import GENERATORS
from drivers.generators.settings import Drive

DRIVE = Drive(channel=2, amplitude_vpp=2.0, offset_v=1.25, max_v=2.5)


def exchanges(text):
    """Split lines of `command -> reply` or of commands between `|`."""
    parts = (part.strip() for line in text.strip().splitlines() for part in line.split("|"))
    return [tuple(part.split(" -> ")) if " -> " in part else part for part in parts]


def test_keysight(visa_transcript):
    off = "OUTP1 OFF | OUTP2 OFF | OUTP1? -> 0 | OUTP2? -> 0"
    script = f"""
        OUTP1 OFF | OUTP2 OFF
        *IDN? -> Agilent Technologies,33522B,MY00000001,5.00-1.19-2.00-58-00 | *OPC? -> 1
        {off}
        *RST | *CLS | *OPC? -> 1
        {off}
        ROSC:SOUR:AUTO OFF | ROSC:SOUR:AUTO? -> OFF | ROSC:SOUR EXT | ROSC:SOUR? -> EXT
        OUTP2 OFF | OUTP2? -> 0
        SOUR2:AM:STAT OFF | SOUR2:FM:STAT OFF | SOUR2:VOLT:LIM:STAT OFF
        OUTP2:LOAD INF | SOUR2:VOLT:UNIT VPP | SOUR2:VOLT:OFFS 0 | *CLS
        SOUR2:FUNC SIN | SOUR2:FREQ 12345.678 | SOUR2:VOLT 2 | SOUR2:VOLT:OFFS 1.25
        SOUR2:PHAS 0 | OUTP2:POL NORM
        SOUR2:VOLT:LIM:HIGH 2.5 | SOUR2:VOLT:LIM:LOW 0 | SOUR2:VOLT:LIM:STAT ON
        SOUR2:AM:STAT? -> 0 | SOUR2:FM:STAT? -> 0
        OUTP2:LOAD? -> +9.900000000000000E+37 | SOUR2:VOLT:UNIT? -> VPP | SOUR2:FUNC? -> SIN
        SOUR2:FREQ? -> +1.234567800000000E+04 | SOUR2:VOLT? -> +2.0000000000000E+00
        SOUR2:VOLT:OFFS? -> +1.2500000000000E+00 | SOUR2:PHAS? -> +0.0000000000000E+00
        OUTP2:POL? -> NORM | SOUR2:VOLT:LIM:HIGH? -> +2.5000000000000E+00
        SOUR2:VOLT:LIM:LOW? -> +0.0000000000000E+00 | SOUR2:VOLT:LIM:STAT? -> 1
        SYST:ERR? -> +0,"No error"
        OUTP2 ON | OUTP2? -> 1
        {off}
    """
    table = {"driver": "keysight-33500", "reference": "external"}
    with visa_transcript(GENERATORS, table, exchanges(script)) as generator:
        assert not generator.connect().is_simulated
        generator.light(DRIVE, 12345.678)
        generator.make_safe()


def test_rigol_with_am_into_50_ohm(visa_transcript):
    off = ":OUTP1 OFF | :OUTP2 OFF | :OUTP1? -> OFF | :OUTP2? -> OFF"
    script = f"""
        :OUTP1 OFF | :OUTP2 OFF
        *IDN? -> Rigol Technologies,DG1062Z,DG1ZA000000001,03.01.12 | *OPC? -> 1
        {off}
        *RST | *CLS | *OPC? -> 1
        {off}
        :OUTP2 OFF | :OUTP2? -> OFF
        :SOUR2:AM:STAT OFF | :SOUR2:FM:STAT OFF
        :OUTP2:LOAD 50 | :SOUR2:VOLT:UNIT VPP | :SOUR2:VOLT:OFFS 0 | *CLS
        :SOUR2:FUNC SQU | :SOUR2:FREQ 12345.678 | :SOUR2:VOLT 2 | :SOUR2:VOLT:OFFS 1.25
        :SOUR2:PHAS 0 | :OUTP2:POL NORM | :SOUR2:FUNC:SQU:DCYC 50
        :SOUR2:AM:SOUR INT | :SOUR2:AM:INT:FUNC SIN | :SOUR2:AM:INT:FREQ 40
        :SOUR2:AM:DEPT 50 | :SOUR2:AM:STAT ON
        :SOUR2:AM:STAT? -> ON | :SOUR2:FM:STAT? -> OFF
        :OUTP2:LOAD? -> 5.000000E+01 | :SOUR2:VOLT:UNIT? -> VPP | :SOUR2:FUNC? -> SQU
        :SOUR2:FREQ? -> 1.234568E+04 | :SOUR2:VOLT? -> 2.000000E+00
        :SOUR2:VOLT:OFFS? -> 1.250000E+00 | :SOUR2:PHAS? -> 0.000000E+00 | :OUTP2:POL? -> NORMAL
        :SOUR2:FUNC:SQU:DCYC? -> 5.000000E+01 | :SOUR2:AM:SOUR? -> INT
        :SOUR2:AM:INT:FUNC? -> SIN | :SOUR2:AM:INT:FREQ? -> 4.000000E+01
        :SOUR2:AM:DEPT? -> 5.000000E+01
        SYST:ERR? -> 0,"No error"
        :OUTP2 ON | :OUTP2? -> ON
    """
    changes = {"load_ohm": 50, "shape": "square", "modulation": {"kind": "am", "rate_hz": 40}}
    with visa_transcript(GENERATORS, {"driver": "rigol-dg1000z"}, exchanges(script)) as generator:
        generator.connect()
        assert generator.light(Drive(**DRIVE.model_dump() | changes), 12345.678) == 12345.678


def test_tektronix(visa_transcript):
    off = "OUTP1:STAT OFF | OUTP2:STAT OFF | OUTP1:STAT? -> 0 | OUTP2:STAT? -> 0"
    script = f"""
        OUTP1:STAT OFF | OUTP2:STAT OFF
        *IDN? -> TEKTRONIX,AFG31052,C000001,SCPI:99.0 FV:1.6.1 | *OPC? -> 1
        {off}
        *RST | *CLS | *OPC? -> 1
        {off}
        SOUR:ROSC:SOUR INT | SOUR:ROSC:SOUR? -> INT
        OUTP2:STAT OFF | OUTP2:STAT? -> 0
        SOUR2:AM:STAT OFF | SOUR2:FM:STAT OFF
        OUTP2:IMP INF | SOUR2:VOLT:LIM:HIGH 10 | SOUR2:VOLT:LIM:LOW -10
        SOUR2:VOLT:UNIT VPP | SOUR2:VOLT:LEV:IMM:OFFS 0 | *CLS
        SOUR2:FUNC:SHAP SIN | SOUR2:FREQ:FIX 1000
        SOUR2:VOLT:LEV:IMM:AMPL 2 | SOUR2:VOLT:LEV:IMM:OFFS 1.25
        SOUR2:PHAS:ADJ 0 | OUTP2:POL NORM | SOUR2:VOLT:LIM:HIGH 2.5 | SOUR2:VOLT:LIM:LOW 0
        SOUR2:AM:STAT? -> 0 | SOUR2:FM:STAT? -> 0 | OUTP2:IMP? -> 9.9E+37
        SOUR2:VOLT:UNIT? -> VPP | SOUR2:FUNC:SHAP? -> SIN | SOUR2:FREQ:FIX? -> 1.0E+3
        SOUR2:VOLT:LEV:IMM:AMPL? -> 2.0E+0 | SOUR2:VOLT:LEV:IMM:OFFS? -> 1.25E+0
        SOUR2:PHAS:ADJ? -> 0.0E+0 | OUTP2:POL? -> NORM
        SOUR2:VOLT:LIM:HIGH? -> 2.5E+0 | SOUR2:VOLT:LIM:LOW? -> 0.0E+0
        SYST:ERR? -> 0,"No error"
        OUTP2:STAT ON | OUTP2:STAT? -> 1
    """
    with visa_transcript(GENERATORS, {"driver": "tektronix-afg"}, exchanges(script)) as generator:
        generator.connect()
        generator.light(DRIVE, 1000.0)


def test_siglent_with_fm(visa_transcript):
    dark = "C2:OUTP? -> C2:OUTP OFF,LOAD,HZ,POWERON_STATE,OFF,PLRT,NOR"
    off = f"C1:OUTP OFF | C2:OUTP OFF | C1:OUTP? -> C1:OUTP OFF,LOAD,HZ,PLRT,NOR | {dark}"
    wave = "WVTP,SINE,FRQ,1000HZ,PERI,0.001S,AMP,2V,AMPVRMS,0.707Vrms,OFST,1.25V,PHSE,0"
    script = f"""
        C1:OUTP OFF | C2:OUTP OFF
        *IDN? -> Siglent Technologies,SDG1032X,SDG1X000000001,1.01.01.33R1B10 | *OPC? -> 1
        {off}
        *RST | *CLS | *OPC? -> 1
        {off}
        MODE PHASELOCKED | MODE? -> MODE PHASE-LOCKED
        C2:OUTP OFF | {dark}
        C2:SWWV STATE,OFF | C2:BTWV STATE,OFF | C2:MDWV STATE,OFF
        C2:OUTP LOAD,HZ | C2:OUTP PLRT,NOR | C2:BSWV OFST,0
        C2:BSWV WVTP,SINE | C2:BSWV FRQ,1000 | C2:BSWV AMP,2 | C2:BSWV OFST,1.25 | C2:BSWV PHSE,0
        C2:MDWV STATE,ON | C2:MDWV FM
        C2:MDWV FM,SRC,INT | C2:MDWV FM,MDSP,SINE | C2:MDWV FM,FRQ,40 | C2:MDWV FM,DEVI,100
        {dark}
        C2:MDWV? -> C2:MDWV STATE,ON,FM,MDSP,SINE,SRC,INT,FRQ,40HZ,DEVI,100HZ,CARR,{wave}
        C2:BSWV? -> C2:BSWV {wave}
        C2:OUTP ON | C2:OUTP? -> C2:OUTP ON,LOAD,HZ,PLRT,NOR
    """
    changes = {"modulation": {"kind": "fm", "rate_hz": 40}}
    with visa_transcript(GENERATORS, {"driver": "siglent-sdg"}, exchanges(script)) as generator:
        generator.connect()
        generator.light(Drive(**DRIVE.model_dump() | changes), 1000.0)
