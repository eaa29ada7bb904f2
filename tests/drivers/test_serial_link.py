import os
import sys

import pytest

from drivers.clock import SystemClock
from drivers.errors import LinkError
from drivers.serial_link import SerialLink, SerialSettings


def link_to(address):
    return SerialLink("gantry", SerialSettings(driver="grbl", address=address), SystemClock())


@pytest.mark.skipif(sys.platform != "linux", reason="a pseudo-terminal stands in for the port")
def test_a_device_file_carries_lines_until_it_is_unplugged():
    board, port = os.openpty()
    link = link_to(os.ttyname(port))
    link.open()
    link.write(b"?")
    assert os.read(board, 9) == b"?"
    os.write(board, b"<Idle>\r\nok\r\nhalf a li")
    assert link.hear_until("<Idle>".__eq__, 5.0)
    assert link.hear_until("ok".__eq__, 5.0)
    assert link.read_line() is None
    os.close(board)
    os.close(port)
    with pytest.raises(LinkError, match="dropped"):
        link.take()
    link.close()


def test_a_port_that_is_not_there_is_named(tmp_path):
    with pytest.raises(LinkError, match=r"gantry: cannot open .*ttyUSB9"):
        link_to(str(tmp_path / "ttyUSB9")).open()
