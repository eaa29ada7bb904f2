"""The tables. A change here needs a migration and a higher `FORMAT`; see docs/database.md."""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"VLPL")

POINT_VECTORS = {
    "room_xyz_m": ("x", "y", "z"),
    "reference_attitude_deg": ("roll_deg", "pitch_deg", "yaw_deg"),
    "commanded_xyz_m": ("commanded_x", "commanded_y", "commanded_z"),
    "commanded_attitude_deg": ("commanded_roll_deg", "commanded_pitch_deg", "commanded_yaw_deg"),
    "attitude_deg": ("imu_roll_deg", "imu_pitch_deg", "imu_yaw_deg"),
    "gyro_deg_s": ("gyro_x_deg_s", "gyro_y_deg_s", "gyro_z_deg_s"),
    "accel_m_s2": ("accel_x_m_s2", "accel_y_m_s2", "accel_z_m_s2"),
}
"""The columns of each [points, 3] array, in the database and in exported tables."""

READING_TYPES = {"rss": "<f8", "noise": "<f8", "flags": "<u2", "range_diff_m": "<f8"}
"""A reading packs one value of each type for each LED: a row for each LED would be far slower."""

metadata = MetaData()


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _parent(name: str, table: str, is_key: bool = False) -> Column[Any]:
    return Column(name, Integer, ForeignKey(f"{table}.id"), nullable=False, primary_key=is_key)


campaigns = Table(
    "campaigns",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    _required("guid", Text),
    _required("kind", Text),
    _required("status", Text),
    _required("is_simulated", Boolean),
    _required("rss_unit", Text),
    _required("created_at_s", Float),
    _required("rig_time_s", Float),
    _required("rig_text", Text),
    _required("settings", JSON),
    _required("identities", JSON),
    _required("versions", JSON),
    _required("source", Text),
    _required("credit", Text),
)

leds = Table(
    "leds",
    metadata,
    _parent("campaign_id", "campaigns", is_key=True),
    Column("number", Integer, primary_key=True),
    _required("name", Text),
    Column("x", Float),
    Column("y", Float),
    Column("z", Float),
    Column("frequency_hz", Float),
    _required("drive", JSON),
    _required("extras", JSON),
    UniqueConstraint("campaign_id", "name"),
)

sequences = Table(
    "sequences",
    metadata,
    _parent("campaign_id", "campaigns", is_key=True),
    Column("number", Integer, primary_key=True),
    _required("name", Text),
)

points = Table(
    "points",
    metadata,
    Column("id", Integer, primary_key=True),
    _parent("campaign_id", "campaigns"),
    Column("sampler_index", Integer),
    # How many earlier points with this index were excluded: it makes any other repeat a clash.
    Column("retake", Integer),
    _required("is_reference", Boolean),
    Column("time_s", Float),
    Column("sequence", Integer),
    *(Column(name, Float) for names in POINT_VECTORS.values() for name in names),
    Index("points_in_order", "campaign_id", "id", "is_reference"),
    Index(
        "points_once",
        "campaign_id",
        "sampler_index",
        "retake",
        unique=True,
        sqlite_where=text("sampler_index IS NOT NULL"),
    ),
)

readings = Table(
    "readings",
    metadata,
    _parent("point_id", "points", is_key=True),
    Column("photodiode", Integer, primary_key=True),
    *(Column(name, LargeBinary, nullable=name != "rss") for name in READING_TYPES),
)

waveforms = Table(
    "waveforms",
    metadata,
    _parent("point_id", "points", is_key=True),
    Column("photodiode", Integer, primary_key=True),
    *(_required(name, Float) for name in ("rate_hz", "started_at_s", "low_v", "high_v", "step_v")),
    _required("is_clipped", Boolean),
    _required("volts", LargeBinary),
    Column("sync_volts", LargeBinary),
)

events = Table(
    "events",
    metadata,
    Column("id", Integer, primary_key=True),
    _parent("campaign_id", "campaigns"),
    _required("time_s", Float),
    _required("kind", Text),
    _required("message", Text),
    Column("sampler_index", Integer),
    _required("details", JSON),
    Index("events_in_order", "campaign_id"),
)

drift = Table(
    "drift",
    metadata,
    _parent("campaign_id", "campaigns", is_key=True),
    Column("time_s", Float, primary_key=True),
    _required("gain", JSON),
)

exclusions = Table(
    "exclusions",
    metadata,
    _parent("point_id", "points", is_key=True),
    _required("reason", Text),
)

models = Table(
    "models",
    metadata,
    Column("name", Text, primary_key=True),
    _required("method", Text),
    _required("campaign", Text),
    _required("format_version", Integer),
    _required("settings", JSON),
    _required("led_names", JSON),
    _required("rss_unit", Text),
    _required("is_simulated", Boolean),
    _required("training_s", Float),
    _required("created_at_s", Float),
    _required("provenance", JSON),
    _required("description", Text),
    _required("archive", LargeBinary),
)

studies = Table(
    "studies",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    _required("created_at_s", Float),
    _required("definition", JSON),
)

cells = Table(
    "cells",
    metadata,
    _parent("study_id", "studies", is_key=True),
    Column("key", Text, primary_key=True),
    _required("result", JSON),
)
