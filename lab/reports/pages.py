"""A report as one HTML page, and as files for a paper."""

import re
from base64 import b64encode
from contextlib import ExitStack
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from lab.reports import style, tables
from lab.reports.document import Chart, Listing, Part, Report, Table
from optics.errors import InputError
from optics.files import replacing

TEMPLATES = Environment(
    loader=PackageLoader("lab.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)

_PAGE_DPI, _PAPER_DPI = 200, 300
_SCREEN_PX_PER_IN = 138
_MOST_ROWS = 500


@dataclass
class Rendering:
    """Draws each part of a report once, for the page and for any files."""

    report: Report
    for_paper: bool = False
    files: dict[str, bytes] = field(default_factory=dict)
    _stems: set[str] = field(default_factory=set)

    def html(self, template: str) -> str:
        sections = [
            (section.title, [self._shown(part, section.is_simulated) for part in section.parts])
            for section in self.report.sections
            if section.parts
        ]
        return TEMPLATES.get_template(template).render(
            report=self.report, sections=sections, version=version("vlplab")
        )

    def _shown(self, part: Part, is_simulated: bool) -> dict[str, Any]:
        if isinstance(part, str):
            return {"kind": "paragraph", "text": part}
        if isinstance(part, Listing):
            return {"kind": "listing", **vars(part)}
        stem = self._new_stem(part.name)
        shown = {"stem": stem, "caption": part.caption, "is_simulated": is_simulated}
        if isinstance(part, Chart):
            return shown | self._chart(part, stem, is_simulated)
        return shown | self._table(part, stem, is_simulated)

    def _chart(self, chart: Chart, stem: str, is_simulated: bool) -> dict[str, Any]:
        with style.house_style():
            figure = chart.draw()
            if is_simulated:
                style.stamp_simulated(figure)
            png = style.image(figure, "png", _PAPER_DPI if self.for_paper else _PAGE_DPI)
            if self.for_paper:
                self.files[f"{stem}.png"] = png
                self.files[f"{stem}.pdf"] = style.image(figure, "pdf", _PAPER_DPI)
        width, height = (round(size * _SCREEN_PX_PER_IN) for size in figure.get_size_inches())
        return {"kind": "chart", "source": _uri("image/png", png), "width": width, "height": height}

    def _table(self, table: Table, stem: str, is_simulated: bool) -> dict[str, Any]:
        files = {
            f"{stem}.csv": tables.csv_text(table, is_simulated).encode(),
            f"{stem}.tex": tables.latex_text(table, is_simulated).encode(),
        }
        self.files |= files
        left_out = max(len(table.rows) - _MOST_ROWS, 0)
        links = zip(("CSV", "LaTeX"), files, strict=True) if not left_out else ()
        return {
            "kind": "table",
            "header": table.header,
            "rows": table.rows[:_MOST_ROWS],
            "left_out": left_out,
            "is_numeric": tables.numeric_columns(table),
            "links": [(label, name, _uri("text/plain", files[name])) for label, name in links],
        }

    def _new_stem(self, name: str) -> str:
        """Make a file name that every system, and LaTeX, takes as it is."""
        stem = plain = "-".join(re.findall("[a-z0-9]+", name.lower()))[:60]
        while stem in self._stems:
            stem = f"{plain}-{len(self._stems)}" if stem == plain else f"{stem}x"
        self._stems.add(stem)
        return stem


def require_destinations(page: Path, folder: Path | None) -> None:
    """Refuse at once what `save` would refuse only after the work."""
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"cannot write {page}: a report's name must end in .html; "
            "for PDF, PNG, CSV and LaTeX files, add --figures DIR"
        )
    if not page.parent.is_dir() and page.parent != folder:
        raise InputError(f"cannot write {page}: the folder {page.parent} does not exist")


def save(report: Report, page: Path, folder: Path | None = None) -> list[Path]:
    """Write the page, and into `folder` each figure and table. A failure replaces no file."""
    require_destinations(page, folder)
    rendering = Rendering(report, for_paper=folder is not None)
    contents = {page: rendering.html("report.html").encode()}
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
        contents |= {folder / name: data for name, data in rendering.files.items()}
    with ExitStack() as written:
        for path, data in contents.items():
            written.enter_context(replacing(path)).write_bytes(data)
    return list(contents)


def _uri(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(data).decode()}"
