"""Hold the stand-ins to the makers' real libraries."""

import inspect
from functools import reduce
from importlib import import_module

import pytest

from drivers.clock import SystemClock
from drivers.daqs import DAQS
from drivers.errors import SetupError
from drivers.sim.daqs import nidaqmx_stand_in as ni
from drivers.sim.daqs import sounddevice_stand_in as sound
from optics.errors import MissingExtraError


def library(name):
    try:
        return import_module(name)
    except (ImportError, OSError) as error:
        pytest.skip(f"{name} cannot be imported: {error}")


def assert_same_calls(ours, real):
    """Every call that ours accepts must mean the same to the real one."""
    ours, real = (inspect.signature(each).parameters for each in (ours, real))
    ours = [each for name, each in ours.items() if not name.startswith("_")]
    for each, name in zip(ours, real, strict=False):
        assert each.name in real
        assert each.kind is each.KEYWORD_ONLY or each.name == name
        if each.default is not each.empty:
            defaults = (each.default, real[each.name].default)
            assert len({getattr(default, "value", default) for default in defaults}) == 1
    needed = {name for name, each in real.items() if each.default is each.empty}
    assert needed <= {each.name for each in ours}


def assert_stands_in(ours, real):
    """Every public member of an object in use must be on the real class, and be called alike."""
    if "__init__" in vars(type(ours)) and type(ours) not in (ni.Timing, ni.AIChannel):
        assert_same_calls(type(ours), real)
    names = [name for name in vars(type(ours)) | vars(ours) if not name.startswith("_")]
    assert names
    for name in names:
        assert hasattr(real, name), f"{real.__name__} has no {name}"
        if inspect.isfunction(method := getattr(type(ours), name, None)):
            assert_same_calls(method, getattr(real, name))
        else:
            assert isinstance(getattr(real, name), property)


def test_nidaqmx(make_desk):
    library("nidaqmx")
    real = unconnected("nidaqmx")._import_library()
    daq, _ = make_desk(daq={"driver": "nidaqmx"}).daq()
    daq.connect()
    with daq._task(is_endless=True) as (task, _, _):
        for ours, path in [
            (task, "Task"),
            (task.timing, "task.Timing"),
            (task.ai_channels, "task.collections.AIChannelCollection"),
            (task.ai_channels[0], "task.channels.AIChannel"),
            (ni.Device("Dev1"), "system.Device"),
            (ni.AnalogMultiChannelReader(task), "stream_readers.AnalogMultiChannelReader"),
            (ni.DaqError("", 0), "errors.DaqError"),
        ]:
            assert_stands_in(ours, reduce(getattr, path.split("."), real))
    assert real.task.Timing.samp_quant_samp_per_chan.fset
    for name, constants in vars(daq.library.constants).items():
        for constant in constants:
            assert getattr(real.constants, name)[constant.name].value == constant.value
    assert issubclass(real.errors.DaqNotFoundError, real.errors.Error)
    assert issubclass(real.errors.DaqReadError, real.errors.DaqError)


def test_sounddevice(make_desk):
    real = library("sounddevice")
    daq, _ = make_desk(daq={"driver": "sound-card"}).daq()
    daq.connect()
    with daq._stream() as stream:
        assert_stands_in(stream, real.InputStream)
    for name in ("query_devices", "check_input_settings"):
        assert_same_calls(getattr(sound, name), getattr(real, name))
    assert all(f"``'{key}'``" in real.query_devices.__doc__ for key in sound.query_devices())
    assert issubclass(real.PortAudioError, Exception)


def unconnected(driver):
    return DAQS.build("daq", DAQS.parse({"driver": driver, "address": "absent"}), SystemClock())


@pytest.mark.parametrize(("driver", "extra"), [("nidaqmx", "nidaqmx"), ("sound-card", "sound")])
def test_a_missing_extra_names_the_install_command(monkeypatch, driver, extra):
    monkeypatch.setattr("optics.errors.find_spec", lambda _: None)
    with pytest.raises(MissingExtraError, match=rf'^[^\n]*pip install "\.\[{extra}\]"$'):
        unconnected(driver).connect()


def test_a_missing_ni_driver_names_its_installer(monkeypatch):
    real = library("nidaqmx")

    def fail(_):
        raise real.errors.DaqNotFoundError("no installation")

    monkeypatch.setattr(real.system, "Device", fail)
    with pytest.raises(SetupError, match="installdriver"):
        unconnected("nidaqmx").connect()


def test_a_missing_portaudio_names_its_package(monkeypatch):
    def fail(*_):
        raise OSError("PortAudio library not found")

    monkeypatch.setattr("drivers.daqs.sound_card.import_extra", fail)
    with pytest.raises(SetupError, match="libportaudio2"):
        unconnected("sound-card").connect()
