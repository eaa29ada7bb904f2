"""The schema, migrations, import and export."""

from db.columns import read_campaign
from db.database import Database
from db.errors import DatabaseError, UnknownNameError
from db.fingerprints import Fingerprints
from db.models import ModelInfo
from db.points import Points
from db.records import Campaign, Drift, Event, Led
from db.waveforms import Waveform
from db.writer import CampaignWriter

__all__ = [
    "Campaign",
    "CampaignWriter",
    "Database",
    "DatabaseError",
    "Drift",
    "Event",
    "Fingerprints",
    "Led",
    "ModelInfo",
    "Points",
    "UnknownNameError",
    "Waveform",
    "read_campaign",
]
