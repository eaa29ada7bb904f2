import numpy as np
import pytest

from drivers.daqs import DAQS
from drivers.generators import GENERATORS
from drivers.imus import IMUS
from drivers.positioners import POSITIONERS
from lab.direct import read_room
from lab.rigfile import parse_rig

FAMILIES = [
    ("keysight-33500", "rigol-ds1000z", "witmotion", "grbl"),
    ("rigol-dg1000z", "keysight-infiniivision", "bno055", "marlin"),
    ("siglent-sdg", "nidaqmx", "arduino-text", "grblhal"),
    ("tektronix-afg", "sound-card", "witmotion", "fluidnc"),
    ("keysight-33500", "nidaqmx", "bno055", "nav2"),
    ("siglent-sdg", "rigol-ds1000z", "witmotion", "manual"),
]


def test_the_families_take_in_every_driver():
    for registry, names in zip(
        (GENERATORS, DAQS, IMUS, POSITIONERS), zip(*FAMILIES, strict=True), strict=True
    ):
        assert set(names) == set(registry.built_in)


@pytest.mark.parametrize(("generator", "daq", "imu", "positioner"), FAMILIES)
def test_every_family_reads_the_same_room_within_noise(night, generator, daq, imu, positioner):
    night.rig(
        "warehouse",
        workspace={"min": [-1, -1, 0], "max": [1, 1, 0]},
        daq={"driver": daq},
        imu={"driver": imu},
        positioner={"driver": positioner, "speed_m_s": 0.2},
        campaign={"longest_warm_up_s": 0.0},
    )
    reference = parse_rig(night.text.replace(daq, "rigol-ds1000z"))
    night.text = night.text.replace("keysight-33500", generator)
    outcome = night.collect(12, direct=False)
    rows = night.stored("fingerprints")
    sigmas = (rows.rss - read_room(reference, rows.room_xyz_m, is_noisy=False).rss) / rows.noise
    assert (outcome.status, outcome.faults, outcome.is_simulated) == ("complete", 0, True)
    assert abs(sigmas.mean()) < 0.5 and 0.7 < sigmas.std() < 1.3 and np.abs(sigmas).max() < 4.5
