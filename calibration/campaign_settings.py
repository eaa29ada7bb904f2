"""The rig file's `[campaign]` table."""

from pydantic import NonNegativeFloat

from optics.settings import Table


class CampaignSettings(Table):
    settle_s: NonNegativeFloat = 0.5
    """The least wait between an arrival and its reading."""
    keep_waveforms: bool = False
