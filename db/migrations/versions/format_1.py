"""The first format. Files in use depend on it: add a revision, never edit this one."""

from alembic import op

revision = "1"
down_revision = None

_TABLES = """
CREATE TABLE campaigns (
    id INTEGER NOT NULL PRIMARY KEY, name TEXT NOT NULL, guid TEXT NOT NULL,
    kind TEXT NOT NULL, status TEXT NOT NULL, is_simulated BOOLEAN NOT NULL,
    rss_unit TEXT NOT NULL, created_at_s FLOAT NOT NULL, rig_time_s FLOAT NOT NULL,
    rig_text TEXT NOT NULL, settings JSON NOT NULL, identities JSON NOT NULL,
    versions JSON NOT NULL, source TEXT NOT NULL, credit TEXT NOT NULL,
    UNIQUE (name)
);
CREATE TABLE leds (
    campaign_id INTEGER NOT NULL REFERENCES campaigns (id), number INTEGER NOT NULL,
    name TEXT NOT NULL, x FLOAT, y FLOAT, z FLOAT, frequency_hz FLOAT,
    drive JSON NOT NULL, extras JSON NOT NULL,
    PRIMARY KEY (campaign_id, number), UNIQUE (campaign_id, name)
);
CREATE TABLE sequences (
    campaign_id INTEGER NOT NULL REFERENCES campaigns (id), number INTEGER NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (campaign_id, number)
);
CREATE TABLE points (
    id INTEGER NOT NULL PRIMARY KEY, campaign_id INTEGER NOT NULL REFERENCES campaigns (id),
    sampler_index INTEGER, retake INTEGER, is_reference BOOLEAN NOT NULL,
    time_s FLOAT, sequence INTEGER,
    x FLOAT, y FLOAT, z FLOAT, roll_deg FLOAT, pitch_deg FLOAT, yaw_deg FLOAT,
    commanded_x FLOAT, commanded_y FLOAT, commanded_z FLOAT,
    commanded_roll_deg FLOAT, commanded_pitch_deg FLOAT, commanded_yaw_deg FLOAT,
    imu_roll_deg FLOAT, imu_pitch_deg FLOAT, imu_yaw_deg FLOAT,
    gyro_x_deg_s FLOAT, gyro_y_deg_s FLOAT, gyro_z_deg_s FLOAT,
    accel_x_m_s2 FLOAT, accel_y_m_s2 FLOAT, accel_z_m_s2 FLOAT
);
CREATE INDEX points_in_order ON points (campaign_id, id, is_reference);
CREATE UNIQUE INDEX points_once ON points (campaign_id, sampler_index, retake)
    WHERE sampler_index IS NOT NULL;
CREATE TABLE readings (
    point_id INTEGER NOT NULL REFERENCES points (id), photodiode INTEGER NOT NULL,
    rss BLOB NOT NULL, noise BLOB, flags BLOB, range_diff_m BLOB,
    PRIMARY KEY (point_id, photodiode)
);
CREATE TABLE waveforms (
    point_id INTEGER NOT NULL REFERENCES points (id), photodiode INTEGER NOT NULL,
    rate_hz FLOAT NOT NULL, started_at_s FLOAT NOT NULL,
    low_v FLOAT NOT NULL, high_v FLOAT NOT NULL, step_v FLOAT NOT NULL,
    is_clipped BOOLEAN NOT NULL, volts BLOB NOT NULL, sync_volts BLOB,
    PRIMARY KEY (point_id, photodiode)
);
CREATE TABLE events (
    id INTEGER NOT NULL PRIMARY KEY, campaign_id INTEGER NOT NULL REFERENCES campaigns (id),
    time_s FLOAT NOT NULL, kind TEXT NOT NULL, message TEXT NOT NULL, sampler_index INTEGER,
    details JSON NOT NULL
);
CREATE INDEX events_in_order ON events (campaign_id);
CREATE TABLE drift (
    campaign_id INTEGER NOT NULL REFERENCES campaigns (id), time_s FLOAT NOT NULL,
    gain JSON NOT NULL,
    PRIMARY KEY (campaign_id, time_s)
);
CREATE TABLE exclusions (
    point_id INTEGER NOT NULL PRIMARY KEY REFERENCES points (id), reason TEXT NOT NULL
);
CREATE TABLE models (
    name TEXT NOT NULL PRIMARY KEY, method TEXT NOT NULL, campaign TEXT NOT NULL,
    format_version INTEGER NOT NULL, settings JSON NOT NULL, led_names JSON NOT NULL,
    rss_unit TEXT NOT NULL, is_simulated BOOLEAN NOT NULL, training_s FLOAT NOT NULL,
    created_at_s FLOAT NOT NULL, provenance JSON NOT NULL,
    description TEXT NOT NULL, archive BLOB NOT NULL
);
CREATE TABLE studies (
    id INTEGER NOT NULL PRIMARY KEY, name TEXT NOT NULL, created_at_s FLOAT NOT NULL,
    definition JSON NOT NULL,
    UNIQUE (name)
);
CREATE TABLE cells (
    study_id INTEGER NOT NULL REFERENCES studies (id), "key" TEXT NOT NULL, result JSON NOT NULL,
    PRIMARY KEY (study_id, "key")
)
"""


def upgrade() -> None:
    for statement in _TABLES.split(";"):
        op.execute(statement)
    for table in ("points", "readings", "waveforms"):
        op.execute(
            f"CREATE TRIGGER {table}_never_change BEFORE UPDATE ON {table} "
            "BEGIN SELECT RAISE(ABORT, 'raw rows never change'); END"
        )
