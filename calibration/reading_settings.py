"""The rig file's `[readings]` table."""

from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from drivers.generators.settings import Drive
from optics.settings import Table


class SyncDrive(Drive):
    """The generator output that is wired straight to the digitizer. It carries the base tone."""

    generator: str


class ReadingSettings(Table):
    band_hz: tuple[PositiveFloat, PositiveFloat] | None = None
    """Where tones may be planned. By default it follows from the digitizer's rate."""
    mains_hz: float = Field(50.0, ge=10.0, le=1000.0)
    captures: int = Field(1, ge=1, le=1000)
    """How many captures are averaged into one reading."""
    range_differences: bool = False
    sync: SyncDrive | None = None

    @model_validator(mode="after")
    def _check_keys_agree(self) -> Self:
        if self.band_hz and self.band_hz[0] >= self.band_hz[1]:
            raise ValueError("band_hz must be [lowest, highest]")
        if self.range_differences and self.sync is None:
            raise ValueError(
                "range differences need [readings.sync]: the generator and channel that are "
                "wired to the digitizer's sync_channel"
            )
        if self.sync and self.sync.modulation:
            raise ValueError("the sync output cannot be modulated")
        return self
