"""Line charts: error distributions, learning curves, and anything against time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from lab.reports import style
from optics.arrays import Floats

MOST_CURVES = 40
MOST_PANELS = 12

_LOG_FROM_RATIO = 12


@dataclass(frozen=True)
class Curve:
    label: str
    x: Floats
    y: Floats
    number: int = 0
    """Chooses its look, so that a series looks the same in every figure."""
    half_width: Floats | None = None
    is_bound: bool = False
    """A limit to compare with, not a result."""

    @property
    def pen(self) -> dict[str, Any]:
        return {"color": "black", "linestyle": ":"} if self.is_bound else style.pen(self.number)


Panels = Mapping[str, Sequence[Curve]]


def error_cdfs(panels: Panels, width_in: float = style.COLUMN_IN, kind: str = "Position") -> Figure:
    """Draw curves of centimetres against per cent, on a log axis if the methods lie far apart."""
    curves = [curve for panel in panels.values() for curve in panel]
    low, median, high = np.transpose([np.interp([3, 50, 99], c.y, c.x) for c in curves])
    figure, grid = _grid(panels, f"{kind} error (cm)", "Fixes within the error (%)", width_in)
    for axes, panel in zip(grid, panels.values(), strict=True):
        axes.axhline(95, color=style.GREY, linewidth=0.5, linestyle=(0, (4, 3)))
        for curve in panel:
            axes.plot(curve.x, curve.y, **curve.pen)
    grid[0].set_ylim(0, 101)
    if median.min() > 0 and median.max() > 5 * median.min():
        limits = max(low.min(), median.min() / 10), 1.3 * high.max()
        grid[0].set(xscale="log", xlim=limits)
        style.plain_log_ticks(grid[0].xaxis, *limits)
    else:
        grid[0].set_xlim(0, 1.1 * high.max() or 1)
    _legend(figure, curves)
    return figure


def trends(panels: Panels, x_label: str, y_label: str) -> Figure:
    """Draw scores against what was varied, with their intervals."""
    curves = [curve for panel in panels.values() for curve in panel]
    figure, grid = _grid(panels, x_label, y_label, style.COLUMN_IN)
    for axes, panel in zip(grid, panels.values(), strict=True):
        for curve in panel:
            axes.plot(curve.x, curve.y, marker=_marker(curve), **curve.pen)
    for name, axis in (("x", grid[0].xaxis), ("y", grid[0].yaxis)):
        values = np.concatenate([getattr(curve, name) for curve in curves])
        if 0 < _LOG_FROM_RATIO * values.min() < values.max():
            grid[0].set(**{f"{name}scale": "log"})
            style.plain_log_ticks(axis, values.min(), values.max())
        elif name == "y":
            grid[0].set_ylim(0, 1.15 * values.max() or 1)
    # An interval from few seeds can be far wider than the means, which set the scale.
    grid[0].set_ylim(grid[0].get_ylim())
    for axes, panel in zip(grid, panels.values(), strict=True):
        for curve in panel:
            if curve.half_width is not None:
                band = curve.y - curve.half_width, curve.y + curve.half_width
                axes.fill_between(curve.x, *band, color=curve.pen["color"], alpha=0.13, lw=0)
    _legend(figure, curves, has_markers=True)
    return figure


def series(
    curves: Sequence[Curve],
    x_label: str,
    y_label: str,
    dots: Sequence[Curve] = (),
    width_in: float = style.COLUMN_IN,
) -> Figure:
    """Draw lines against time, with any measurements that they were fitted to."""
    figure, (axes,) = _grid({"": curves}, x_label, y_label, width_in, height_in=2.1)
    for curve in dots:
        axes.plot(curve.x, curve.y, ".", color=curve.pen["color"], alpha=0.7, mew=0, ms=5.5)
    for curve in curves:
        axes.plot(curve.x, curve.y, linewidth=1, **curve.pen)
    if len(curves) <= MOST_CURVES:
        _legend(figure, curves)
    return figure


def errors_in_time(curves: Sequence[Curve], x_label: str) -> Figure:
    """Draw centimetres against time, on a log axis if the curves lie far apart."""
    figure = series(curves, x_label, "Error (cm)", width_in=style.PAGE_IN)
    medians = [np.nanmedian(curve.y) for curve in curves if np.isfinite(curve.y).any()]
    if medians and 0 < _LOG_FROM_RATIO * min(medians) < max(medians):
        figure.axes[0].set_yscale("log")
        style.plain_log_ticks(figure.axes[0].yaxis, *figure.axes[0].get_ylim())
    return figure


def progress(
    time: Floats, stored: Floats, events: Mapping[str, Floats], x_label: str, y_label: str
) -> Figure:
    """Draw the count of stored rows against time, with each kind of event on the line."""
    figure, (axes,) = _grid({"": ()}, x_label, y_label, style.COLUMN_IN, height_in=2.1)
    entries = [("stored", axes.plot(time, stored, drawstyle="steps-post", **style.pen(0))[0])]
    for number, (kind, at) in enumerate(events.items(), 1):
        look = {"marker": style.marker(number), "color": style.pen(number)["color"], "ms": 4.5}
        (line,) = axes.plot(at, np.interp(at, time, stored), ls="", clip_on=False, **look)
        entries.append((kind, line))
    axes.set(xlim=(0, None), ylim=(0, None))
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    style.add_legend(figure, entries)
    return figure


def shares(names: Sequence[str], per_cent: Mapping[str, Floats], y_label: str) -> Figure:
    """Draw a group of bars for each name, leaving out the kinds that never occur."""
    width_in = style.COLUMN_IN if len(names) <= 12 else style.PAGE_IN
    figure, (axes,) = _grid({"": ()}, "", y_label, width_in, height_in=2.1)
    kinds = [(number, kind) for number, kind in enumerate(per_cent) if per_cent[kind].any()]
    places, width = np.arange(len(names)), 0.8 / len(kinds)
    entries = []
    for slot, (number, kind) in enumerate(kinds):
        left = places - 0.4 + slot * width
        bars = axes.bar(left, per_cent[kind], width, align="edge", color=style.COLOURS[number])
        entries.append((kind, bars[0]))
    named = places[:: -(-len(names) // 50)]
    labels = [style.short(names[place], 14) for place in named]
    axes.set_xticks(named, labels, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_xlim(-0.7, len(names) - 0.3)
    axes.xaxis.grid(False)
    style.add_legend(figure, entries)
    return figure


def _grid(
    panels: Panels, x_label: str, y_label: str, width_in: float, height_in: float = 0.0
) -> tuple[Figure, list[Axes]]:
    count = len(panels)
    columns = min(count, 3 if count in (5, 6, 9) else 4)
    rows = -(-count // columns)
    width_in = width_in if count == 1 else style.PAGE_IN
    height_in = height_in or (1.55 + 0.22 * width_in / columns) * rows
    figure = style.new_figure(width_in, height_in)
    grid: list[Axes] = []
    for place, title in enumerate(panels):
        first = grid[0] if grid else None
        grid.append(
            axes := figure.add_subplot(rows, columns, place + 1, sharex=first, sharey=first)
        )
        is_left, is_bottom = place % columns == 0, place + columns >= count
        axes.set(xlabel=x_label * is_bottom, ylabel=y_label * is_left)
        axes.set_title(style.short(title, 100 // max(columns, 2)) if count > 1 else "")
        axes.tick_params(labelleft=is_left, labelbottom=is_bottom)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(True)
    return figure, grid


def _marker(curve: Curve) -> str:
    return "" if curve.is_bound else style.marker(curve.number)


def _legend(figure: Figure, curves: Sequence[Curve], has_markers: bool = False) -> None:
    lines = {
        (curve.number, curve.label): Line2D(
            [], [], marker=_marker(curve) * has_markers, **curve.pen
        )
        for curve in curves
    }
    style.add_legend(figure, [(key[1], lines[key]) for key in sorted(lines)])
