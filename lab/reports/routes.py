"""Lines through the room: the rig with its route, and true paths beside located ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from lab.reports import style
from lab.reports.views import View, is_volume, main_axes, thinned
from optics.arrays import Floats, Ints
from optics.space import Box

_MOST_VERTICES = 20_000
_MOST_NAMED_LEDS = 16
_BOXES: dict[str, dict[str, Any]] = {
    "room": {"fill": False, "edgecolor": style.GREY, "linewidth": 0.9},
    "workspace": {"facecolor": "#eef3f8", "linewidth": 0},
    "keep-out": {"facecolor": style.FAINT, "edgecolor": style.GREY, "hatch": "////", "lw": 0.4},
}
_MARKS = {
    "reference": {"marker": "D", "color": style.COLOURS[2], "ms": 4.5, "mec": "white", "mew": 0.5},
    "flagged": {"marker": "o", "mfc": "none", "mec": style.COLOURS[4], "ms": 5, "mew": 0.8},
    "excluded": {"marker": "x", "color": style.ALARM, "ms": 4, "mew": 0.9},
    "latest": {"marker": "o", "color": style.COLOURS[1], "ms": 7, "mec": "white", "mew": 1},
}


@dataclass(frozen=True)
class Scene:
    """What stands still."""

    leds: Mapping[str, Floats] = field(default_factory=dict)
    boxes: Sequence[tuple[str, Box]] = ()
    """Each is a "room", a "workspace" or a "keep-out"."""

    @property
    def corners_m(self) -> Floats:
        corners = [corner for _, box in self.boxes for corner in (box.min, box.max)]
        return np.reshape([*corners, *self.leds.values()], (-1, 3))


@dataclass(frozen=True)
class Trace:
    label: str
    room_xyz_m: Floats
    look: dict[str, Any]
    """Keywords for `Axes.plot`."""
    sequence: Ints | None = None
    """The line breaks wherever this changes."""

    def vertices_m(self) -> Floats:
        rows = thinned(len(self.room_xyz_m), _MOST_VERTICES)
        if self.sequence is None:
            return self.room_xyz_m[rows]
        breaks = np.flatnonzero(np.diff(self.sequence[rows])) + 1
        return np.insert(self.room_xyz_m[rows], breaks, np.nan, axis=0)


def marks(kind: str, room_xyz_m: Floats) -> Trace:
    """Mark points as "reference", "flagged", "excluded" or "latest"."""
    return Trace(kind, room_xyz_m, {"linestyle": "", "zorder": 5, **_MARKS[kind]})


def dots(label: str, room_xyz_m: Floats) -> Trace:
    places = np.unique(room_xyz_m[thinned(len(room_xyz_m), _MOST_VERTICES)], axis=0)
    size = float(np.clip(100 / np.sqrt(len(places) + 1), 1.8, 6))
    look = {"linestyle": "", "marker": ".", "ms": size, "mew": 0, "color": style.COLOURS[0]}
    return Trace(label, room_xyz_m, look | {"zorder": 3})


def rig_plan(scene: Scene, traces: Sequence[Trace]) -> Figure:
    """Draw the rig from above, and also from the side if anything differs in height."""
    everything = np.vstack([scene.corners_m, _known(traces)])
    views = [View.around(everything, main_axes(everything))]
    if is_volume(everything):
        views.append(View.around(everything, (0, 2)))
    width_in = style.PAGE_IN if len(views) > 1 else 4.6
    height_in = (width_in / len(views) - 0.55) * max(view.aspect for view in views)
    figure = style.new_figure(width_in, min(height_in, 3.6) + 0.45)
    entries: dict[str, Artist] = {}
    for axes, view in zip(figure.subplots(1, len(views), squeeze=False)[0], views, strict=True):
        entries |= _draw(axes, view, scene, traces)
        axes.set(xlabel=view.labels[0], ylabel=view.labels[1])
        if view is views[0] and len(scene.leds) <= _MOST_NAMED_LEDS:
            _name_leds(axes, view, scene)
    style.add_legend(figure, list(entries.items()))
    return figure


def trajectories(panels: Mapping[str, Sequence[Trace]]) -> Figure:
    """Draw a panel for each path, framed on its first trace, which is the truth."""
    truth = _known([traces[0] for traces in panels.values()])
    view = View.around(truth + 0.12 * (truth - truth.mean(axis=0)), main_axes(truth))
    columns = min(len(panels), 3 if len(panels) in (5, 6, 9) else 4)
    rows = -(-len(panels) // columns)
    width_in = style.PAGE_IN if columns > 1 else style.COLUMN_IN
    panel_in = (width_in - 0.5) / columns - 0.1
    figure = style.new_figure(width_in, rows * (panel_in * view.aspect + 0.25) + 0.35)
    entries: dict[str, Artist] = {}
    for place, (title, traces) in enumerate(panels.items()):
        axes = figure.add_subplot(rows, columns, place + 1)
        entries |= _draw(axes, view, Scene(), traces)
        is_left, is_bottom = place % columns == 0, place + columns >= len(panels)
        axes.set(xlabel=view.labels[0] * is_bottom, ylabel=view.labels[1] * is_left)
        axes.tick_params(labelleft=is_left, labelbottom=is_bottom)
        axes.set_title(style.short(title, int(15 * panel_in)))
    style.add_legend(figure, list(entries.items()))
    return figure


def _known(traces: Sequence[Trace]) -> Floats:
    vertices = np.vstack([np.empty((0, 3)), *(trace.vertices_m() for trace in traces)])
    return vertices[np.isfinite(vertices).all(axis=1)]


def _draw(axes: Axes, view: View, scene: Scene, traces: Sequence[Trace]) -> dict[str, Artist]:
    drawn: dict[str, Artist] = {}
    for kind, box in scene.boxes:
        low, high = view.project(np.array([box.min, box.max])).T
        drawn[kind] = axes.add_patch(Rectangle(tuple(low), *(high - low), **_BOXES[kind]))
    if scene.leds:
        size = 9 if len(scene.leds) <= _MOST_NAMED_LEDS else 6
        leds = view.project(np.array([*scene.leds.values()]))
        (drawn["LED"],) = axes.plot(
            *leds, "*", color=style.GOLD, ms=size, mec=style.INK, mew=0.5, zorder=4
        )
    for trace in traces:
        if len(trace.room_xyz_m):
            (drawn[trace.label],) = axes.plot(*view.project(trace.vertices_m()), **trace.look)
    view.frame(axes, ticks=7)
    return drawn


def _name_leds(axes: Axes, view: View, scene: Scene) -> None:
    backing = {"facecolor": "white", "alpha": 0.75, "pad": 0.6, "linewidth": 0}
    for name, position in scene.leds.items():
        axes.annotate(
            style.short(name, 16),
            tuple(view.project(position)[:, 0]),
            (0, 6),
            textcoords="offset points",
            ha="center",
            size=6,
            zorder=6,
            bbox=backing,
            in_layout=False,
        )
