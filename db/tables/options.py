"""What a user can say about a file that does not say it itself."""

from dataclasses import dataclass
from pathlib import Path

ALL_LEDS = "LEDS"
"""In `columns`, it stands for every LED, in order."""


@dataclass(frozen=True)
class TableOptions:
    position_unit: str = ""
    """m, cm or mm."""
    rss_unit: str = ""
    not_heard: tuple[float, ...] | None = None
    """Values that mean no reading. An empty tuple says that there are none."""
    rss_columns: tuple[str, ...] = ()
    """The columns that hold LEDs' readings, where their names do not show it."""
    columns: tuple[str, ...] = ()
    """Names for the columns of a file with no header."""
    coordinates: Path | None = None
    """A second file with each row's x, y and z."""
    sheet: str = ""
