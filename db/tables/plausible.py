"""Refuse data that plainly needs an option, since it would be misread without one."""

import numpy as np

from db.tables.table import Table
from optics.arrays import Floats, Ints

LARGEST_RADIO_SITE_M = 500.0

_FARTHEST_LED_M = (8.0, 25.0)
"""In the smallest room and in the largest."""
_SAMPLE_ROWS = 10_000
_CODE_GAP = 20.0
"""A code such as -1 or 100 is at least this many times any real reading on its side of zero."""
_NINES_GAP = 1.5
_RADIO_FLOOR_DBM = -100.0
_RADIO_FLOOR_SHARE = 0.05


def require_under_leds(table: Table, xyz: Floats, led_xyz: Floats) -> None:
    """Refuse points that are mostly far from every LED, as when the two files' units differ."""
    sample = _sample(xyz[np.isfinite(xyz).all(axis=1)], rows=500)
    if not len(sample):
        return
    distance = np.median(np.linalg.norm(sample[:, None] - led_xyz, axis=2).min(axis=1))
    room_m = max(*np.ptp(led_xyz, axis=0), np.abs(led_xyz[:, 2]).max())
    if distance > np.clip(5 * room_m, *_FARTHEST_LED_M):
        raise table.error(
            f"the points are about {distance:.0f} m from the nearest LED; "
            "give both files' units, with --position-unit and --led-unit"
        )


def require_understood(table: Table, rss: Floats, unit: str, are_codes_stated: bool) -> None:
    """Refuse readings that look like dBm or hold a "not heard" code, unless that was said."""
    sample = _sample(rss)
    values, counts = np.unique(sample[np.isfinite(sample)], return_counts=True)
    if len(values) < 2:
        return
    is_decibels = _are_decibels(values)
    code = _radio_code(values, counts) if is_decibels else _linear_code(values, counts)
    problems = []
    if is_decibels and not unit:
        problems.append("the readings look like dBm: give --rss-unit dBm, or their real unit")
    if code is not None and not are_codes_stated:
        problems.append(
            f'the value {code:g} looks like a code for "not heard": give --not-heard {code:g}, '
            "or --not-heard none if it is a reading"
        )
    if problems:
        raise table.error("; ".join(problems))


def _sample(values: Floats, rows: int = _SAMPLE_ROWS) -> Floats:
    return values[:: 1 + len(values) // rows]


def _are_decibels(values: Floats) -> bool:
    """Tell by the negative values: amplitudes have only the few and small ones of noise."""
    low, high = np.quantile(values, [0.1, 0.9], method="higher")
    return bool(high < 0 or low < -max(1.0, high / 4))


def _radio_code(values: Floats, counts: Ints) -> float | None:
    if values[-1] >= 0 and values[-1] - values[-2] > 10:
        return values[-1]
    is_piled_up = counts[0] > max(2, _RADIO_FLOOR_SHARE * counts.sum())
    is_apart = values[1] - values[0] > 30
    return values[0] if values[0] <= _RADIO_FLOOR_DBM and (is_piled_up or is_apart) else None


def _linear_code(values: Floats, counts: Ints) -> float | None:
    for end, inner, sign in ((0, 1, -1), (-1, -2, 1)):
        size, next_size = sign * values[end], sign * values[inner]
        is_round = size >= 1 and size == round(size)
        is_nines = size >= 999 and set(f"{size:.0f}") == {"9"}
        is_telling = is_nines or counts[end] > 1 or sign < 0
        gap = _NINES_GAP if is_nines else _CODE_GAP
        if is_round and is_telling and size > gap * next_size and len(values) > 4:
            return values[end]
    return None
