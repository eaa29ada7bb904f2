"""Stream a timed path to GRBL from a loop that has other work to do."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from drivers.clock import Clock
from drivers.errors import InstrumentError, LinkError, SetupError
from drivers.positioners.grbl_protocol import (
    RECEIVE_BYTES,
    REPLY_S,
    STATUS_PERIOD_S,
    GrblProtocol,
    Status,
)
from drivers.positioners.role import PoseReport
from optics.arrays import Floats
from optics.pose import Pose

SHORTEST_SEGMENT_S = 0.05
"""The planner holds 15 segments, which must outlast the gap between two services."""
_ROUND_TRIP_S = 0.02


class GrblDrive:
    """Keeps the controller's receive buffer full by counting characters, and so its planner too."""

    def __init__(
        self,
        name: str,
        protocol: GrblProtocol,
        clock: Clock,
        start: Pose,
        lines: Sequence[str],
        allowed_s: float,
        pose_of: Callable[[Status], Pose],
        arrive: Callable[[Status], Pose],
    ) -> None:
        self._name, self._protocol, self._clock = name, protocol, clock
        self._pose_of, self._arrive = pose_of, arrive
        self._unsent = deque(line.replace(" ", "") for line in lines)
        self._deadline_s = clock.now() + allowed_s
        self._reports = [PoseReport(clock.now(), start)]
        self._unheard_asks = 0
        self.is_done = False
        self._listen()
        self._feed()

    def service(self) -> list[PoseReport]:
        if not self.is_done:
            self._listen()
            self._feed()
            if not self._unsent and not self._protocol.unanswered:
                status = self._protocol.status()
                self._reports.append(PoseReport(status.time_s, self._arrive(status)))
                self.is_done = True
            elif self._clock.now() > self._deadline_s:
                raise LinkError(f"{self._name} did not finish its path in time")
            else:
                self._ask()
        reports, self._reports = self._reports, []
        return reports

    def _feed(self) -> None:
        protocol = self._protocol
        while self._unsent:
            # Answers are held back once the planner is full, so none waiting means there is room.
            has_room = not protocol.unanswered
            while self._unsent and _size([*protocol.unanswered, self._unsent[0]]) <= RECEIVE_BYTES:
                protocol.send(self._unsent.popleft())
            if not has_room:
                return
            self._clock.sleep(_ROUND_TRIP_S)
            self._listen()
            # Filling an empty planner takes many round trips, and the machine is already moving.
            self._ask()

    def _ask(self) -> None:
        if self._protocol.status_age_s < STATUS_PERIOD_S:
            return
        if self._unheard_asks * STATUS_PERIOD_S > REPLY_S:
            raise LinkError(f"{self._name} stopped reporting its position")
        self._unheard_asks += 1
        self._protocol.ask_status()

    def _listen(self) -> None:
        if status := self._protocol.listen():
            if status.state not in ("Run", "Idle"):
                self._pose_of(status)
                raise InstrumentError(f"{self._name} left its path, in state {status.state}")
            self._unheard_asks = 0
            self._reports.append(PoseReport(status.time_s, self._pose_of(status)))


def require_rising(times_s: Sequence[float], poses: int) -> Floats:
    """Return the durations of a path's segments, or refuse times that cannot be streamed."""
    durations_s = np.diff(np.asarray(times_s, dtype=float))
    if poses < 2 or len(times_s) != poses:
        raise SetupError("a path needs two poses or more, and one time for each")
    if not (np.isfinite(durations_s) & (durations_s > SHORTEST_SEGMENT_S - 1e-6)).all():
        raise SetupError(f"a path's times must rise by at least {SHORTEST_SEGMENT_S} s each")
    return durations_s


def _size(lines: Sequence[str]) -> int:
    return sum(len(line) + 1 for line in lines)
