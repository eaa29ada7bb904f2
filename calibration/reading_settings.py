"""The rig file's `[readings]` table."""

from pydantic import PositiveFloat

from optics.settings import Table


class ReadingSettings(Table):
    band_hz: tuple[PositiveFloat, PositiveFloat] | None = None
    """Where tones may be planned. By default it follows from the digitizer's rate."""
    mains_hz: PositiveFloat = 50.0
    range_differences: bool = False
