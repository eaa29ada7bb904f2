"""How every figure looks: sized for a journal's columns, and with names kept as plain text."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

COLUMN_IN, PAGE_IN = 3.5, 7.16
STAMP_IN = 0.16
"""The strip along the top of a figure, which says if its data are simulated."""

INK, GREY, FAINT, ALARM, GOLD = "#1c2430", "#6b7583", "#d9dde3", "#c1272d", "#f2b705"
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#5d3a9b", "#8c564b", "#8f9a27", "#444444"),
)
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "os^Dv"
_CJK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "Arial Unicode MS")
_SETTINGS = {
    "text.parse_math": False,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "font.size": 7.5,
    "axes.titlesize": 7.5,
    "axes.titlepad": 3,
    "axes.labelpad": 2.5,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8eaee",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.2,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "legend.columnspacing": 1.3,
    "legend.handletextpad": 0.5,
    "agg.path.chunksize": 5000,
    **dict.fromkeys(("text.color", "axes.labelcolor"), INK),
    **dict.fromkeys(("xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), GREY),
    **dict.fromkeys(("xtick.labelsize", "ytick.labelsize"), 6.5),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 2.5),
    **dict.fromkeys(("xtick.major.pad", "ytick.major.pad"), 2),
    **dict.fromkeys(("xtick.major.width", "ytick.major.width"), 0.6),
    **dict.fromkeys(("xtick.minor.size", "ytick.minor.size"), 1.3),
    **dict.fromkeys(("xtick.minor.width", "ytick.minor.width"), 0.4),
}


@contextmanager
def house_style() -> Iterator[None]:
    """Draw and save figures inside this, whatever the user's matplotlibrc says."""
    settings = _SETTINGS | {"font.family": _fonts()}
    with matplotlib.style.context(settings, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def new_figure(width_in: float, height_in: float) -> Figure:
    """Make a figure that lays itself out beneath the stamp's strip."""
    figure = Figure((width_in, height_in + STAMP_IN))
    figure.set_layout_engine("constrained", rect=(0, 0, 1, height_in / (height_in + STAMP_IN)))
    return figure


def stamp_simulated(figure: Figure) -> None:
    width_in, height_in = figure.get_size_inches()
    corner = 1 - 0.04 / width_in, 1 - 0.04 / height_in
    figure.text(*corner, "Simulated data", ha="right", va="top", size=6.5, color="#a85a00")


def image(figure: Figure, kind: str, dpi: int) -> bytes:
    """Return a figure as "png" or "pdf". The same data give the same bytes."""
    with io.BytesIO() as file:
        metadata = {"CreationDate": None} if kind == "pdf" else None
        figure.savefig(file, format=kind, dpi=dpi, metadata=metadata)
        figure.set_layout_engine("none")  # The layout is found once, for every format.
        return file.getvalue()


def pen(number: int) -> dict[str, Any]:
    """Return the look of a series, which sets it apart from thirty-nine others."""
    lap, colour = divmod(number, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": _DASHES[lap % len(_DASHES)]}


def marker(number: int) -> str:
    return _MARKERS[number % len(_MARKERS)]


def short(name: str, length: int = 44) -> str:
    """Cut the middle out of a name that would not fit."""
    tail = (length - 1) // 2
    return name if len(name) <= length else f"{name[: length - 1 - tail]}…{name[-tail:]}"


def add_legend(figure: Figure, entries: Sequence[tuple[str, Artist]]) -> None:
    """Put a legend under a figure, which grows to make room for it."""
    labels = [short(label) for label, _ in entries]
    width_in, height_in = figure.get_size_inches()
    widest = max(1, int(width_in / (0.48 + 0.056 * max(map(len, labels)))))
    rows = -(-len(labels) // widest)
    height_in += 0.1 + 0.15 * rows
    figure.set_size_inches(width_in, height_in)
    figure.set_layout_engine("constrained", rect=(0, 0, 1, 1 - STAMP_IN / height_in))
    legend = figure.legend(
        [handle for _, handle in entries],
        ["-"] * len(labels),
        loc="outside lower center",
        ncols=-(-len(labels) // rows),
    )
    # Given at the start, a label that begins with an underscore would be dropped.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


def plain_log_ticks(axis: Axis, low: float, high: float) -> None:
    """Label a logarithmic axis with ordinary numbers."""
    steps = (1, 1.5, 2, 3, 5, 7) if high < 8 * low else (1, 2, 5) if high < 300 * low else (1,)
    axis.set_major_locator(LogLocator(subs=steps, numticks=12))
    axis.set_major_formatter(StrMethodFormatter("{x:,.10g}") if low >= 1e-3 else _scientific)
    axis.set_minor_formatter(NullFormatter())


def _scientific(value: float, _: object) -> str:
    return np.format_float_scientific(float(f"{value:.3g}"), trim="-", exp_digits=1)


@cache
def _fonts() -> list[str]:
    installed = get_font_names()
    return ["DejaVu Sans", *(name for name in _CJK_FONTS if name in installed)]
