"""A clock that jumps over waits, so that a night's campaign takes seconds."""

import math
import time
from collections.abc import Callable

from drivers.sim.server import LoopbackServer

_GRACE_S = 0.01
"""Real time given to bytes still in the operating system before a wait counts as timed out."""
_BLOCKING_S = 1.0


class VirtualClock:
    """Time that moves only when somebody waits, after the emulators have caught up."""

    def __init__(self, server: LoopbackServer | None = None, start_s: float | None = None) -> None:
        self._server = server
        self._now_s = time.time() if start_s is None else start_s

    def now(self) -> float:
        return self._now_s

    def sleep(self, seconds: float) -> None:
        self._pump()
        self._jump(self._now_s + max(seconds, 0.0))

    def wait_until(
        self, is_ready: Callable[[], object], timeout_s: float, poll_s: float | None = None
    ) -> bool:
        deadline_s = self._now_s + timeout_s
        self._pump()
        while not is_ready():
            if self._now_s >= deadline_s:
                time.sleep(_GRACE_S)
                self._pump()
                return bool(is_ready())
            event_s = self._server.next_event_s() if self._server else None
            wake_s = min(deadline_s, event_s or math.inf, self._now_s + (poll_s or math.inf))
            self._jump(max(wake_s, self._now_s + 1e-6))
        return True

    def blocking_s(self, timeout_s: float) -> float:
        return min(timeout_s, _BLOCKING_S)

    def _jump(self, time_s: float) -> None:
        if self._server is None:
            self._now_s = time_s
            return
        with self._server.lock:
            self._now_s = time_s
            self._server.pump()

    def _pump(self) -> None:
        if self._server:
            self._server.pump()
