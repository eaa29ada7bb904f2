"""The latest live fixes, in a small file beside the database, for another process to follow."""

import json
import math
import os
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from lab.output import json_line

KEPT_FIXES = 1000
_WRITE_EVERY_S = 0.2
_SILENT_S = 10.0


def feed_path(db_path: Path) -> Path:
    return db_path.with_name(f"{db_path.name}.live.json")


def read_feed(db_path: Path) -> dict[str, Any] | None:
    """Return the latest run's state, or None if nothing has been tracked on this database."""
    try:
        feed: dict[str, Any] = json.loads(feed_path(db_path).read_bytes())
    except OSError, ValueError:
        return None
    return feed | {
        "is_running": feed["is_running"] and time.time() < feed["written_at_s"] + _SILENT_S
    }


class Feed:
    """The file is replaced whole, so a reader takes no lock and never sees half of it."""

    def __init__(self, db_path: Path, **about: Any) -> None:
        self._path = feed_path(db_path)
        self._about = about | {"started_at_s": time.time()}
        self._lines: deque[str] = deque(maxlen=KEPT_FIXES)
        self._count = 0
        self._written_s = -math.inf

    def add(self, line: str) -> None:
        """Take a fix as JSON."""
        self._lines.append(line)
        self._count += 1
        if time.monotonic() - self._written_s >= _WRITE_EVERY_S:
            self._write(is_running=True)

    def close(self) -> None:
        if self._count:
            self._write(is_running=False)

    def _write(self, is_running: bool) -> None:
        self._written_s = time.monotonic()
        state = {"is_running": is_running, "written_at_s": time.time(), "count": self._count}
        text = f'{json_line(self._about | state)[:-1]}, "fixes": [{", ".join(self._lines)}]}}'
        scratch = self._path.with_name(f".{self._path.name}.{os.getpid()}")
        # Tracking must not wait for the disk, nor end because the folder is full or read-only.
        with suppress(OSError):
            try:
                scratch.write_text(text, encoding="utf-8")
                scratch.replace(self._path)
            finally:
                scratch.unlink(missing_ok=True)
