import io
import os
import select
from types import SimpleNamespace

import pytest

from drivers.errors import SetupError
from drivers.positioners import POSITIONERS
from drivers.sim.clock import VirtualClock
from optics.pose import Pose

TARGET = Pose((1.23456, -2.0, 0.5), (0.0, 15.0, 0.0))


def place(monkeypatch, typed):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed) if isinstance(typed, str) else typed)
    person = POSITIONERS.build(
        "positioner", POSITIONERS.parse({"driver": "manual"}), VirtualClock()
    )
    assert not person.connect().is_simulated
    person.home()
    return person.move_to(TARGET)


def test_enter_confirms_the_pose_as_it_was_shown(monkeypatch, capsys):
    assert place(monkeypatch, "\n") == Pose((1.235, -2.0, 0.5), TARGET.attitude_deg)
    printed = capsys.readouterr()
    assert "x 1.235, y -2.000, z 0.500 m, roll 0.0, pitch 15.0" in printed.err
    assert not printed.out


@pytest.mark.parametrize("typed", ["1.25 -2.01 0.5", "1.25, -2.01, 0.5", "1.25,-2.01,0.5"])
def test_a_measured_position_replaces_it(monkeypatch, typed):
    assert place(monkeypatch, typed + "\n").room_xyz_m == (1.25, -2.01, 0.5)


@pytest.mark.parametrize("typed", ["done", "1.25 -2", "125 -200 50", "nan nan nan", "1,25 -2 0,5"])
def test_a_bad_answer_is_asked_again(monkeypatch, capsys, typed):
    assert place(monkeypatch, typed + "\n\n").room_xyz_m == (1.235, -2.0, 0.5)
    assert capsys.readouterr().err.count("Put the receiver") == 2


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_enter_pressed_before_the_prompt_confirms_nothing(monkeypatch):
    keyboard, terminal = os.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal) as typed:
        keys.write(b"\n")
        select.select([typed], [], [], 5)
        person = SimpleNamespace(write=len, flush=lambda: keys.write(b"1.25 -2.01 0.5\n"))
        monkeypatch.setattr("sys.stderr", person)
        assert place(monkeypatch, typed).room_xyz_m == (1.25, -2.01, 0.5)


def test_the_end_of_input_is_no_confirmation(monkeypatch):
    with pytest.raises(SetupError, match="needs a person"):
        place(monkeypatch, "")
