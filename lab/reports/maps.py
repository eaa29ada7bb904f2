"""Grids of maps that share one colour scale: light for each LED, error for each model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from lab.reports import style
from lab.reports.views import Places
from optics.arrays import Floats

MOST_COLUMNS = 6

_LEFT_IN, _RIGHT_IN, _BOTTOM_IN, _GAP_IN, _TITLE_IN = 0.52, 0.76, 0.36, 0.11, 0.18
_LARGEST_PANEL_IN = 2.2
_MOST_DECADES = 3.5


@dataclass(frozen=True)
class Map:
    title: str
    places: Places
    values: Floats
    """One for each place."""
    led_xyz_m: Floats | None = None
    side_label: str = ""
    """Names the row, at its first map."""


@dataclass(frozen=True)
class Scale:
    label: str
    colours: ScalarMappable

    @classmethod
    def of(cls, maps: Sequence[Map], label: str, palette: str) -> Scale:
        """Fit a scale to nearly all the values; logarithmic where they span decades."""
        values = np.concatenate([each.values for each in maps])
        values = values[np.isfinite(values)]
        low, middle, high = np.percentile(values, [1, 50, 99.8]) if len(values) else (0, 0, 1)
        if middle > 0 and high > 30 * low:
            norm: Normalize = LogNorm(max(low, high / 10**_MOST_DECADES), high)
        else:
            margin = (high == low) * (abs(high) / 10 or 1)
            norm = Normalize(low - margin, high + margin)
        return cls(label, ScalarMappable(norm, colormaps[palette].with_extremes(bad=style.FAINT)))

    def paint(self, values: Floats) -> Floats:
        norm = self.colours.norm
        return self.colours.to_rgba(np.clip(values, norm.vmin, norm.vmax))


def in_rows(maps: Sequence[Map]) -> list[Sequence[Map]]:
    """Wrap maps into rows, leaving as few gaps as may be."""
    counts = [count for count in range(MOST_COLUMNS, 3, -1) if count**2 >= len(maps)]
    columns = min(counts or [MOST_COLUMNS], key=lambda count: -len(maps) % count)
    return [maps[start : start + columns] for start in range(0, len(maps), columns)]


def map_grid(rows: Sequence[Sequence[Map]], scale: Scale) -> Figure:
    """Lay the panels out by hand, which for dozens is several times faster than a solver."""
    columns = len(rows[0])
    left_in = _LEFT_IN + 0.14 * any(row[0].side_label for row in rows)
    pitch_in = min((style.PAGE_IN - left_in - _RIGHT_IN) / columns, _LARGEST_PANEL_IN)
    panel_in = pitch_in - _GAP_IN
    heights_in = [panel_in * row[0].places.view.aspect for row in rows]
    heads_in = [_TITLE_IN if row[0].title else _GAP_IN for row in rows]
    body_in = max(sum(heights_in) + sum(heads_in), 1.2)
    size_in = left_in + columns * pitch_in + _RIGHT_IN, body_in + _BOTTOM_IN + style.STAMP_IN
    figure = Figure(size_in)

    def add_axes(*box_in: float) -> Axes:
        return figure.add_axes(tuple(np.divide(box_in, size_in * 2)))

    bottom_in = _BOTTOM_IN + body_in
    for number, row in enumerate(rows):
        bottom_in -= heads_in[number] + heights_in[number]
        for column, each in enumerate(row):
            axes = add_axes(left_in + column * pitch_in, bottom_in, panel_in, heights_in[number])
            _draw(axes, each, scale, panel_in)
            _label(axes, each, panel_in, is_left=column == 0, is_bottom=row is rows[-1])
    bar_in = min(body_in - _TITLE_IN, 2.4)
    top_in = _BOTTOM_IN + body_in - heads_in[0]
    bar = add_axes(size_in[0] - _RIGHT_IN + 0.03, top_in - bar_in, 0.09, bar_in)
    figure.colorbar(scale.colours, cax=bar, label=scale.label).outline.set_visible(False)
    if isinstance(norm := scale.colours.norm, LogNorm):
        style.plain_log_ticks(bar.yaxis, *norm.inverse(np.array([0.0, 1.0])))
    return figure


def _draw(axes: Axes, each: Map, scale: Scale, panel_in: float) -> None:
    places, view = each.places, each.places.view
    colours = scale.paint(each.values)
    if places.are_dense:
        picture = np.vstack([colours, np.ones(4)])[places.pixels]
        left, right, bottom, top = np.transpose([view.low_m, view.high_m]).ravel().tolist()
        axes.imshow(
            (255 * picture).astype(np.uint8),
            extent=(left, right, bottom, top),
            origin="lower",
            interpolation="none",
        )
    else:
        area_pt2 = (72 * panel_in) ** 2 * view.aspect
        size = min(0.3 * area_pt2 / len(places), 26 + 14 * panel_in)
        axes.scatter(places.centres_m[0], places.centres_m[1], s=size, c=colours, linewidths=0)
    if each.led_xyz_m is not None:
        axes.plot(*view.project(each.led_xyz_m), "*", ms=7, mfc="white", mec=style.INK, mew=0.6)
    view.frame(axes, ticks=round(2 + 2 * panel_in))


def _label(axes: Axes, each: Map, panel_in: float, is_left: bool, is_bottom: bool) -> None:
    axes.set_title(style.short(each.title, int(15 * panel_in)), y=1)
    across, up = each.places.view.labels
    axes.xaxis.set_visible(is_bottom)
    axes.yaxis.set_visible(is_left)
    axes.set(xlabel=across, ylabel=f"{each.side_label}\n{up}".strip())
