"""The one source of time for every wait, deadline and timestamp."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

_REAL_POLL_S = 0.001


class Clock(Protocol):
    def now(self) -> float:
        """Return seconds since the Unix epoch. It never runs backwards."""

    def sleep(self, seconds: float) -> None:
        """Let time pass."""

    def wait_until(
        self, is_ready: Callable[[], object], timeout_s: float, poll_s: float | None = None
    ) -> bool:
        """Wait for a condition and say whether it came true in time.

        `is_ready` must be cheap and must not block. Give `poll_s` when waiting on a stream:
        a virtual clock otherwise jumps straight to the next reply that an emulator owes.
        """

    def blocking_s(self, timeout_s: float) -> float:
        """Return the real timeout to hand to a library call that blocks."""


@dataclass
class SystemClock:
    """Real time, or a multiple of it for served emulators.

    It counts by `perf_counter`, since `monotonic` ticks only every 16 ms on Windows.
    """

    speed: float = 1.0
    start_s: float = field(default_factory=time.time)
    _monotonic_s: float = field(default_factory=time.perf_counter, init=False)

    def now(self) -> float:
        return self.start_s + (time.perf_counter() - self._monotonic_s) * self.speed

    def sleep(self, seconds: float) -> None:
        time.sleep(max(seconds, 0.0) / self.speed)

    def wait_until(
        self, is_ready: Callable[[], object], timeout_s: float, poll_s: float | None = None
    ) -> bool:
        deadline = time.perf_counter() + self.blocking_s(timeout_s)
        while not is_ready():
            if time.perf_counter() >= deadline:
                return bool(is_ready())
            time.sleep(_REAL_POLL_S)
        return True

    def blocking_s(self, timeout_s: float) -> float:
        # The computer itself gets no faster, so a sped-up timeout keeps up to a real second.
        return max(timeout_s / self.speed, min(timeout_s, 1.0))
