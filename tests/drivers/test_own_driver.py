"""The manual's example driver, installed through its entry point."""

import re
import sys
import tomllib
from pathlib import Path

import pytest

from calibration.meter import ToneMeter
from drivers.daqs import DAQS
from drivers.errors import SetupError
from drivers.sim.daqs.inputs import DaqEmulator
from drivers.sim.scpi import block

PAGE = (Path(__file__).parents[2] / "docs" / "writing-a-driver.md").read_text(encoding="utf-8")
SOURCE, PROJECT = (re.search(f"```{kind}\n(.*?)```", PAGE, re.S)[1] for kind in ("py", "toml"))


class Acme(DaqEmulator):
    MAKER, model = "Acme", "D16"

    def reset(self):
        self.rate_hz = 1.0

    def handle(self, key, channel, argument):
        if key == "RATE":
            self.rate_hz = 0.8 * float(argument)
            return None
        if key == "RATE?":
            return str(self.rate_hz)
        volts = self.input_volts(1, self.stage.clock.now(), self.rate_hz, int(argument))
        return block((volts * 2**15).round().astype("<i2").tobytes(), 8)


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (tmp_path / "acme_daq.py").write_text(SOURCE, encoding="utf-8")
    ((group, entries),) = tomllib.loads(PROJECT)["project"]["entry-points"].items()
    metadata = tmp_path / "acme_daq-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: acme-daq\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(f"[{group}]\nacme = {entries['acme']}\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("acme_daq", None)


def test_the_example_is_short_and_measures_the_light(installed, make_desk):
    assert len(SOURCE.splitlines()) < 40
    desk = make_desk(daq={"driver": "acme"})
    emulator = Acme("daq", desk.rig.daq, desk.stage)
    address = emulator.address(desk.server.serve(emulator))
    daq = DAQS.build("daq", desk.rig.daq.model_copy(update={"address": address}), desk.clock)
    generator, _ = desk.generator()
    generator.connect()
    assert daq.connect().text.startswith("Acme,D16")
    meter = ToneMeter([desk.led], {"a": generator}, daq, desk.rig.readings, desk.clock)
    meter.start()
    rss = meter.read().rss
    daq.close()
    assert rss == pytest.approx(desk.world.rss(desk.rig.workspace.min).ravel(), rel=0.01)


def test_simulating_it_at_the_wire_says_what_to_use(installed, make_desk):
    with pytest.raises(SetupError, match="--simulate --direct"):
        make_desk(daq={"driver": "acme"}).daq()
