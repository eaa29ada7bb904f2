"""A person who does as the prompts say."""

import math
import re

from drivers.instrument import SIMULATED_MARK
from drivers.positioners.manual import GREETING, ManualSettings
from drivers.sim.serial_device import SerialDevice
from drivers.sim.stage import Stage
from optics.space import Box

_NAMED_NUMBER = re.compile(r"\b(x|y|z|roll|pitch|yaw) (-?\d+\.\d+)")
_SHORTEST_S = 1.0


class PersonEmulator(SerialDevice):
    FAULTS = ()
    limit_violations = 0

    def __init__(self, name: str, settings: ManualSettings, stage: Stage, workspace: Box) -> None:
        super().__init__(name, stage)
        self.settings = settings
        self._unread = b""
        self._done_s: float | None = None

    def opened(self) -> None:
        self._unread, self._done_s = b"", None

    def receive(self, data: bytes) -> None:
        *lines, self._unread = (self._unread + data).split(b"\r\n")
        for line in map(bytes.decode, lines):
            if line == GREETING:
                self.say(SIMULATED_MARK)
            elif numbers := [float(number) for _, number in _NAMED_NUMBER.findall(line)]:
                self._place(numbers[:3], numbers[3:] or [0.0, 0.0, 0.0])

    def catch_up(self) -> None:
        if self._done_s is not None and self.stage.clock.now() >= self._done_s:
            self._done_s = None
            self.say("")

    def next_event_s(self) -> float | None:
        return self._done_s

    def _place(self, room_xyz_m: list[float], attitude_deg: list[float]) -> None:
        now_s, carriage = self.stage.clock.now(), self.stage.carriage
        from_m, from_deg = carriage.at(now_s)
        self._done_s = now_s + self.settings.travel_s(math.dist(from_m, room_xyz_m)) + _SHORTEST_S
        path = [from_m.tolist(), room_xyz_m], [from_deg.tolist(), attitude_deg]
        carriage.follow([now_s, self._done_s], *path)
