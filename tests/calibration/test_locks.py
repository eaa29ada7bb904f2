import os

import pytest

from calibration.locks import BusyError, address_key, held


def test_a_lock_names_its_holder_and_can_be_taken_afterwards(tmp_path):
    with held(str(tmp_path), "the scope"):
        with pytest.raises(BusyError, match=f"the scope is in use by process {os.getpid()}"):
            held(str(tmp_path), "the scope").__enter__()
        with held(str(tmp_path / "other"), "another"):
            pass
    with held(str(tmp_path), "the scope"):
        pass


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("TCPIP::192.0.2.5::5025::SOCKET", "TCPIP0::192.0.2.5::inst0::INSTR", True),
        ("TCPIP::192.0.2.5::gpib0,4::INSTR", "TCPIP::192.0.2.5::gpib0,5::INSTR", False),
        ("TCPIP::127.0.0.1::5001::SOCKET", "TCPIP::127.0.0.1::5002::SOCKET", False),
        ("USB0::0x1AB1::0x04CE::DS1::INSTR", "USB::6833::1230::DS1::0::INSTR", True),
        ("ASRL3::INSTR", "com3", True),
    ],
)
def test_an_instrument_has_one_key_however_its_address_is_spelt(one, other, is_same):
    assert (address_key(one) == address_key(other)) == is_same
