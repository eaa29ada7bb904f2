"""Replay a session with the real firmware against the emulator."""

import re

import numpy as np

LINE = re.compile(r"\s*(\d+\.\d+) ([<>]) (.*)")
NUMBER = re.compile(r"-?\d+\.?\d*")
VERSION = "[VER:1.1h.20190830:"
LATE_S = 0.8
"""The transcript's processor model is no board: its moves end up to this much later."""


def parts_of(text):
    for part in re.split(r"^# (?=\d+\. )", text, flags=re.MULTILINE)[1:]:
        lines = filter(None, map(LINE.fullmatch, part.splitlines()))
        events = [(float(m[1]), m[2], m[3].encode().decode("unicode_escape")) for m in lines]
        yield int(part.partition(".")[0]), events


def assert_same(ours, theirs, is_exact):
    if theirs.startswith(VERSION):
        assert ours.startswith(VERSION)
    elif is_exact or not theirs.startswith("<"):
        assert ours == theirs
    else:
        assert ours.split("|")[0] == theirs.split("|")[0]
        assert NUMBER.sub("0", ours) == NUMBER.sub("0", theirs)
        places = [np.array(NUMBER.findall(x.split("|")[1]), float) for x in (ours, theirs)]
        assert np.allclose(*places, atol=2.5), (ours, theirs)


def test_the_emulator_gives_the_firmwares_replies_in_order(bed, shared):
    bed.quirks["gantry_restarts_on_open"] = False
    bed.positioner("grbl", origin_m=[1.01, 0.81, 0.31])
    grbl, clock, text = bed.emulator, bed.clock, shared / "instruments" / "grbl-transcript.txt"
    grbl.memory.erase()
    grbl.machine.home(clock.now(), np.zeros(3), 100.0)
    clock.sleep(1000)
    port, start_s, heard, compared = grbl.open(), clock.now(), [], 0

    def listen_until(time_s):
        clock.sleep(start_s + time_s - clock.now())
        heard.extend(port.pending().decode().splitlines(keepends=True))

    for number, events in parts_of(text.read_text(encoding="utf-8")):
        if number in (1, 17):
            grbl.power_up(is_memory_blank=number == 1)
        for time_s, direction, data in events:
            listen_until(time_s)
            if direction == ">":
                assert not heard, f"part {number}: unexpected before {data!r}"
                port.receive(data.encode("latin-1"))
                continue
            if not heard:
                listen_until(time_s + LATE_S)
                start_s += LATE_S
            # Where a move is cut short depends on timing, until homing in part 15.
            is_exact = not 9 <= number <= 14 and not data.startswith("<Run")
            assert heard, f"part {number}: no {data!r}"
            assert_same(heard.pop(0), data, is_exact)
            compared += 1
    assert not heard
    assert compared > 200
