"""The figures of a campaign or recording. Each function gives none where the data allow none."""

from collections import defaultdict
from functools import partial

import numpy as np

from lab.reports import curves, maps, routes, style
from lab.reports.curves import Curve
from lab.reports.document import Chart
from lab.reports.maps import Map
from lab.reports.routes import Trace
from lab.reports.stored import Rows, Stored, scene_of
from lab.reports.views import Places, View, is_volume, main_axes, thinned
from optics.arrays import Floats, Ints
from optics.flags import ReadingFlag

MOST_MAPS = 216
TROUBLE = ("fault", "skip", "jump", "resume", "stopped", "failed")

_MAPS_A_FIGURE = 36
_MOST_MAPPED_ROWS = 100_000
_MOST_ROUTED_POINTS = 3000
_MOST_LINE_POINTS = 2000
_HEIGHT_BANDS = 3
_BAD = int(ReadingFlag.CLIPPED | ReadingFlag.INTERFERENCE)


def rig_and_route(stored: Stored, marks_latest: bool = False) -> list[Chart]:
    rows, placed, scene = stored.rows, stored.placed, scene_of(stored.campaign)
    if not len(placed) and not len(scene.corners_m):
        return []
    xyz_m, shown = rows.room_xyz_m, placed[thinned(len(placed), _MOST_MAPPED_ROWS)]
    if stored.is_moving:
        look = {"color": style.COLOURS[0], "linewidth": 0.9 if len(shown) < 20_000 else 0.3}
        traces = [Trace("path", xyz_m[placed], look, rows.sequence[placed])]
    else:
        traces = [routes.dots("point", xyz_m[placed])]
        if stored.has_rig_clock and len(placed) <= _MOST_ROUTED_POINTS:
            traces.insert(0, Trace("route", xyz_m[placed], {"color": "#9db7cc", "linewidth": 0.5}))
    traces += [
        routes.marks("reference", xyz_m[rows.is_reference][-1:]),
        routes.marks("flagged", xyz_m[shown[(rows.flags[shown] & _BAD).any(axis=1)]]),
        routes.marks("excluded", xyz_m[rows.is_excluded & ~rows.is_reference]),
        routes.marks("latest", xyz_m[placed[-1:] if marks_latest else []]),
    ]
    caption = f"Where the {stored.noun} of {stored.campaign.name} were taken."
    if any(trace.label == "route" for trace in traces):
        caption += " The route joins them in order, without the visits to the reference."
    return [Chart("rig-and-route", caption, partial(routes.rig_plan, scene, traces))]


def light_maps(stored: Stored, most: int = MOST_MAPS) -> list[Chart]:
    """Map the LEDs, or the most often heard of them, in bands of height if there is room."""
    if not len(stored.placed):
        return []
    rows = stored.rows[stored.placed[thinned(len(stored.placed), _MOST_MAPPED_ROWS)]]
    rss, leds, xyz_m = stored.corrected_rss(rows), stored.campaign.leds, rows.room_xyz_m
    chosen = np.sort(np.argsort(np.isnan(rss).sum(axis=0), kind="stable")[:most])
    is_banded = is_volume(xyz_m) and len(chosen) * _HEIGHT_BANDS <= most / 2
    view = View.around(np.vstack([xyz_m, _leds_near(stored, xyz_m)]), main_axes(xyz_m))
    bands = _height_bands(xyz_m[:, 2]) if is_banded else {"": np.arange(len(rows))}
    layers: list[list[Map]] = []
    for label, members in bands.items():
        places = Places(view, xyz_m, members)
        titles = [leds[led].name * (not layers) for led in chosen]
        positions = [leds[led].position and np.array(leds[led].position) for led in chosen]
        layers.append(
            [
                Map(title, places, places.mean(rss[:, led]), position, label)
                for led, title, position in zip(chosen, titles, positions, strict=True)
            ]
        )
    scale = maps.Scale.of([each for layer in layers for each in layer], stored.rss_label, "viridis")
    caption = "The light from each LED" + (", corrected for drift" if stored.drift else "")
    caption += ", in bands of height" if is_banded else ", all heights pooled" * is_volume(xyz_m)
    caption += "." + " A star marks the LED." * any(led.position for led in leds)
    caption += " Grey is no reading." * bool(np.isnan(rss).any())
    caption += f" These are the {most} most often heard of {len(leds)}." * (len(leds) > most)
    figures = -(-len(chosen) // (maps.MOST_COLUMNS if is_banded else _MAPS_A_FIGURE))
    charts = []
    for number, part in enumerate(np.array_split(np.arange(len(chosen)), figures), 1):
        grid = [layer[part[0] : part[-1] + 1] for layer in layers]
        draw = partial(maps.map_grid, grid if is_banded else maps.in_rows(grid[0]), scale)
        name = "light-maps" if figures == 1 else f"light-maps-{number}"
        charts.append(Chart(name, caption if number == 1 else "The light, continued.", draw))
    return charts


def light_in_time(stored: Stored, rows: Rows, caption: str) -> list[Chart]:
    """Draw the strongest LEDs' readings along one run."""
    if not stored.is_moving or len(rows) < 2:
        return []
    rows = rows[thinned(len(rows), _MOST_LINE_POINTS)]
    peaks = np.nan_to_num(rows.rss, nan=-np.inf).max(axis=0)
    strongest = np.sort(np.argsort(-peaks)[: len(style.COLOURS)])
    names, time_s = stored.campaign.led_names, rows.time_s - rows.time_s[0]
    lines = [Curve(names[led], time_s, rows.rss[:, led], n) for n, led in enumerate(strongest)]
    caption += f" These are the {len(lines)} strongest LEDs." * (len(lines) < len(names))
    draw = partial(curves.series, lines, "Time (s)", stored.rss_label, width_in=style.PAGE_IN)
    return [Chart("light-in-time", caption, draw)]


def progress(stored: Stored, rows_each: int = 1) -> list[Chart]:
    """Draw the work against time. Each row stands for `rows_each`, if they have been thinned."""
    if not stored.has_rig_clock or not len(stored.usable):
        return []
    time_s = stored.rig_time_s(stored.rows.time_s[stored.usable])
    count = np.linspace(rows_each, stored.counts.points, len(time_s))
    kept = np.r_[np.arange(len(time_s))[thinned(len(time_s), _MOST_LINE_POINTS)], -1]
    label, unit_s = _time_axis(time_s[-1])
    times_s = defaultdict(list)
    for event in stored.events:
        times_s[event.kind].append(event.time_s)
    events = {
        kind: stored.rig_time_s(np.array(times_s[kind])) / unit_s
        for kind in TROUBLE
        if kind in times_s
    }
    line = np.r_[0, time_s[kept]] / unit_s, np.r_[0, count[kept]]
    draw = partial(curves.progress, *line, events, label, stored.noun.capitalize())
    caption = f"The {stored.noun} stored, against the rig's working time."
    return [Chart("progress", caption, draw)]


def drift(stored: Stored) -> list[Chart]:
    visits = stored.rows[stored.rows.is_reference & ~stored.rows.is_excluded]
    if stored.drift is None or len(visits) < 2:
        return []
    visits = visits[thinned(len(visits), _MOST_LINE_POINTS)]
    gain, time_s = stored.drift.at(visits.time_s), stored.rig_time_s(visits.time_s)
    label, unit_s = _time_axis(time_s[-1])
    lines, dots = [], []
    for led, name in enumerate(stored.campaign.led_names):
        lines.append(Curve(name, time_s / unit_s, 100.0 * (gain[:, led] - 1.0), led))
        rss = visits.rss[:, led]
        # A faint LED's scatter would hide every other's drift.
        if (is_clear := rss > 50 * np.nan_to_num(visits.noise[:, led])).any():
            share = rss[is_clear] / np.median((rss / gain[:, led])[is_clear])
            dots.append(Curve(name, time_s[is_clear] / unit_s, 100 * (share - 1), led))
    caption = "Drift: readings at the reference (dots), and the correction divided out (lines)."
    return [Chart("drift", caption, partial(curves.series, lines, label, "Change (%)", dots))]


def flag_counts(stored: Stored) -> dict[str, Ints]:
    """Count each LED's usable readings that are missing, or carry each flag."""
    rows, is_usable = stored.rows, stored.rows.is_usable[:, None]
    counts = {"missing": np.sum(np.isnan(rows.rss), axis=0, where=is_usable)}
    bits = rows.flags.astype(np.uint8)
    for flag in ReadingFlag:
        name = str(flag.name).lower().replace("_", " ")
        counts[name] = np.sum(bits & flag.value > 0, axis=0, where=is_usable)
    return counts


def flags(stored: Stored, counts: dict[str, Ints]) -> list[Chart]:
    if not any(count.any() for count in counts.values()):
        return []
    per_cent = {kind: 100 * count / len(stored.usable) for kind, count in counts.items()}
    draw = partial(curves.shares, stored.campaign.led_names, per_cent, "Readings (%)")
    return [Chart("flags", "The share of each LED's readings that are missing or flagged.", draw)]


def _leds_near(stored: Stored, room_xyz_m: Floats) -> Floats:
    """Return the LEDs that a map can take in without the points shrinking much."""
    leds_m = np.reshape([led.position for led in stored.campaign.leds if led.position], (-1, 3))
    low, high = room_xyz_m.min(axis=0), room_xyz_m.max(axis=0)
    beyond_m = np.abs(leds_m - leds_m.clip(low, high))[:, main_axes(room_xyz_m)]
    return leds_m[beyond_m.max(axis=1) < 0.3 * (high - low).max()]


def _height_bands(z_m: Floats) -> dict[str, Ints]:
    edges = np.linspace(z_m.min(), z_m.max(), _HEIGHT_BANDS + 1)
    band = np.digitize(z_m, edges[1:-1])
    digits = max(1, 1 - int(np.floor(np.log10(edges[-1] - edges[0]))))
    return {
        f"z {edges[n]:z.{digits}f} to {edges[n + 1]:z.{digits}f} m": np.flatnonzero(band == n)
        for n in np.unique(band)[::-1]
    }


def _time_axis(longest_s: float) -> tuple[str, float]:
    return ("Rig time (h)", 3600.0) if longest_s > 7200 else ("Rig time (min)", 60.0)
