"""Files that list row numbers."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from db.errors import listed
from db.tables import limits
from db.tables.text import open_text
from optics.arrays import Ints
from optics.errors import InputError

_MOST_BYTES = 100_000_000


def read_rows(path: Path, count: int, key: str = "", invert: bool = False) -> Ints:
    """Read which of `count` rows to take, numbered from 0; with `invert`, which to leave.

    The file holds numbers between any separators, or JSON. `key` leads to a list inside JSON:
    "test", or "folds.2" for the third list under "folds".
    """
    limits.require_within(path, path.stat().st_size, _MOST_BYTES, "bytes")
    with open_text(path) as file:
        text = file.read().strip()
    items = _json_list(path, text, key) if key or text[:1] in ("{", "[") else _words(text)
    rows = np.array([_row(path, item, count) for item in items], dtype=np.int64)
    times = np.bincount(rows, minlength=count)
    if times.max() > 1:
        raise InputError(f"{path} lists row {times.argmax()} more than once")
    chosen = np.flatnonzero(times == 0) if invert else rows
    if not len(chosen):
        raise InputError(f"{path} leaves no rows to import")
    return chosen


def _words(text: str) -> list[str]:
    """Split text into words, without comments or a one-word header."""
    body = re.sub(r"\A\s*\"?[^\W\d]\w*\"?[,;]*\s*\n", "", re.sub(r"#.*", "", text))
    return re.findall(r'[^\s,;"]+', body)


def _json_list(path: Path, text: str, key: str) -> list[Any]:
    try:
        value = json.loads(text)
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
    followed: list[str] = []
    for step in key.split(".") if key else []:
        if step not in (branches := _branches(value)):
            break
        value = branches[step]
        followed.append(step)
    if choices := [".".join([*followed, step]) for step in _branches(value)]:
        raise InputError(f"{path} holds several lists; give --rows-key, one of {listed(choices)}")
    if not isinstance(value, list) or ".".join(followed) != key:
        raise InputError(f"{path} has no list of rows under {key!r}")
    return value


def _branches(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {str(n): item for n, item in enumerate(value) if isinstance(item, list | dict)}
    return value if isinstance(value, dict) else {}


def _row(path: Path, item: Any, count: int) -> int:
    try:
        number = float(str(item))
    except ValueError:
        number = np.nan
    if not (number.is_integer() and 0 <= number < count):
        raise InputError(
            f"{path}: {str(item)[:60]!r} is not a row number; the rows go from 0 to {count - 1}"
        )
    return int(number)
