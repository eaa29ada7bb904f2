"""What a benchmark reports, and what benchmarks share."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PUBLIC_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None
    beside: str = ""
    """The peer's or the published figure."""

    @property
    def is_met(self) -> bool:
        is_low_enough = self.at_most is None or self.value <= self.at_most
        return is_low_enough and (self.at_least is None or self.value >= self.at_least)


def best_time_s(work: Callable[[], object], repeats: int = 3) -> float:
    """Return the shortest wall time of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
