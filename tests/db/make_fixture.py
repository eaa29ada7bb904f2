"""Write the current format's fixture, which later versions must still open.

Run `python -m tests.db.make_fixture` once for each new format. It fills every table.
"""

from pathlib import Path

import numpy as np

import estimators
from db import Campaign, Database, Event, Fingerprints, Led, Waveform
from db.schema import FORMAT
from lab import models
from optics.pose import Pose

FIXTURES = Path(__file__).parent / "fixtures"
LEDS = (
    Led("door", (0.0, 0.0, 2.5), 1150.0, {"high_v": 2.0}),
    Led("desk", (2.0, 0.0, 2.5), 2350.0, extras={"order": 1.0}),
    Led("hall", (0.0, 2.0, 2.5), 3550.0),
    Led("shelf", (2.0, 2.0, 2.5), 4750.0),
)
LED_XYZ = np.array([led.position for led in LEDS])
POINTS = 25
GRID = np.array([(x / 2, y / 2, 0.0) for x in range(5) for y in range(5)])
METHODS = ("w3nn", "lambertian", "gp-logd", estimators.DEFAULT_METHOD)
CELL = {
    **{"experiment": "level", "method": "w3nn", "settings": {}, "size": 10, "seed": 0},
    **{"test": "survey", "noise": 0.0, "status": "done", "is_test": True},
    **{"mean_m": 0.25, "horizontal_mean_m": 0.25},
}


def distances(xyz):
    return np.linalg.norm(np.asarray(xyz)[..., None, :] - LED_XYZ, axis=-1)


def light(xyz):
    return 2.5**2 / distances(xyz) ** 4


def add_survey(database, name="survey"):
    """Store a grid under LEDs that fade by 2%, one reference visit and one excluded point."""
    writer = database.create_campaign(
        Campaign(
            name,
            LEDS,
            is_simulated=True,
            rig_text="[room]\n",
            settings={"sampler": "grid"},
            identities={"daq": "emulator"},
        )
    )

    def measure(time_s, xyz, **more):
        return writer.append(
            time_s=time_s,
            rss=light(xyz) * (1 - 0.02 * time_s / 100),
            reported=Pose(xyz, (1.0, 2.0, 3.0)),
            commanded=Pose(xyz + 1e-4, (1.0, 2.0, 3.5)),
            noise=[1e-4] * 4,
            flags=[0, 0, 0, 4 * (time_s == 3)],
            range_diff_m=distances(xyz) - distances(xyz)[0],
            attitude_deg=(1.1, 1.9, 3.2),
            **more,
        )

    volts = np.round(np.sin(np.arange(200)) * 8) / 8
    waveform = Waveform(volts, 1e4, 0.0, -2.0, 2.0, 1 / 8, sync_volts=volts[::-1] / 3)
    measure(0.0, GRID[12], is_reference=True, waveform=waveform)
    writer.exclude([measure(1.0, GRID[0] + 0.3, sampler_index=0)], "the gantry was knocked")
    for index, xyz in enumerate(GRID):
        measure(2.0 + index, xyz, sampler_index=index, waveform=None if index else waveform)
    writer.add_drift(0.0, [1.0] * 4)
    writer.add_drift(100.0, [0.98] * 4)
    writer.log(Event(1.5, "fault", "the scope timed out", 0, {"attempt": 1}))
    writer.update(status="complete", rig_time_s=100.0)


def add_drive(database, name="drive"):
    """Store two runs, with a missing reading, an unsurveyed row and a gap in the IMU."""
    random = np.random.default_rng(0)
    xyz, imu = random.uniform(0, 2, (12, 3)) / [1, 1, 4], random.normal(size=(4, 12, 3))
    rss = light(xyz)
    rss[2, 1] = xyz[5] = imu[0, 0] = np.nan
    writer = database.create_campaign(Campaign(name, LEDS, "recording", "complete", True))
    writer.append_block(
        Fingerprints(
            tuple(led.name for led in LEDS),
            rss,
            xyz,
            attitude_deg=imu[0],
            reference_attitude_deg=imu[1],
            gyro_deg_s=imu[2],
            accel_m_s2=imu[3],
            time_s=1.8e9 + np.arange(12) / 30,
            sequence=np.arange(12) // 6,
        )
    )
    writer.name_sequence(0, "circle")
    writer.name_sequence(1, "=line")


def make(path):
    with Database.open(path, create=True) as database:
        add_survey(database)
        add_drive(database)
        writer = database.create_campaign(Campaign("level", LEDS, "imported", "complete", True))
        writer.append_block(Fingerprints(tuple(led.name for led in LEDS), light(GRID), GRID))
        for method in METHODS:
            models.train(database, "level", method)
        plan = {"methods": ["w3nn"], "tests": ["survey"], "is_simulated": True}
        database.studies.start("sizes", {"level": plan})
        database.studies.save_cell("sizes", "w3nn/10", CELL)


if __name__ == "__main__":
    fixture = FIXTURES / f"format_{FORMAT}.db"
    fixture.unlink(missing_ok=True)
    make(fixture)
