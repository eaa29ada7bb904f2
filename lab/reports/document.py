"""What a report holds, before it becomes a page or files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from matplotlib.figure import Figure


@dataclass(frozen=True)
class Chart:
    name: str
    """What its files are called, once made safe."""
    caption: str
    draw: Callable[[], Figure]


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | None]]
    records: Sequence[dict[str, Any]] = ()
    """Unrounded values for the CSV file, where the rows are rounded for reading."""


@dataclass(frozen=True)
class Listing:
    """A file's text, folded away on the page."""

    caption: str
    text: str


Part = Chart | Table | Listing | str
"""A string is a paragraph."""


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]
    is_simulated: bool
    """Labels each of its figures and tables."""


@dataclass(frozen=True)
class Report:
    kind: str
    title: str
    sections: Sequence[Section] = ()
    headlines: dict[str, str] = field(default_factory=dict)
    notices: Sequence[str] = ()
    """What a reader must know before trusting the rest."""

    @property
    def is_simulated(self) -> bool:
        return any(section.is_simulated for section in self.sections)
