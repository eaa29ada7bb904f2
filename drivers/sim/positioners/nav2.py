"""A Nav2 robot behind rosbridge, as heard on the WebSocket."""

import json
import math
from dataclasses import dataclass

import numpy as np
from websockets.frames import Frame, Opcode
from websockets.http11 import Request
from websockets.protocol import State
from websockets.server import ServerProtocol

from drivers.instrument import SIMULATED_MARK
from drivers.positioners import nav2
from drivers.positioners.nav2 import Nav2Settings, Place, place_of, stamped
from drivers.positioners.rosbridge import Message
from drivers.sim.emulator import Session
from drivers.sim.stage import Stage
from optics.pose import Pose, vector3, wrap_deg
from optics.space import Box

_MISS_M, _MISS_DEG = 0.1, 8.0
_ACCEPTING_S = 0.2
_FEEDBACK_S = 0.1
_TURN_DEG_S = 45.0
_AMCL_STEP_M = 0.25


@dataclass
class _Goal:
    client: _Client
    id: str
    accepted_s: float
    ends_s: float
    status: int
    fed_back_s: float = -math.inf


class Nav2Emulator:
    """Stops short of each goal, knows its true pose, and drives on when its client has gone."""

    FAULTS = ("aborted", "rejected", "silence", "dropped_link")

    def __init__(self, name: str, settings: Nav2Settings, stage: Stage, workspace: Box) -> None:
        self.name, self.settings, self.stage, self._workspace = name, settings, stage, workspace
        self.limit_violations = 0
        self.blocks_during_goals = True
        """The bridge's default: it hears nothing from a client whose goal is running."""
        self.is_old_bridge = False
        """It nests a result's status, and leaves it out after a cancel."""
        self.goal: _Goal | None = None
        stage.carriage.follow([stage.clock.now()], [workspace.min], [(0.0, 0.0, 0.0)])
        self._amcl = self.place()

    def open(self) -> Session:
        return _Client(self)

    def place(self) -> Place:
        room_xyz_m, attitude_deg = self.stage.carriage.at(self.stage.clock.now())
        return self.settings.place(Pose(vector3(room_xyz_m), vector3(attitude_deg)))

    def obey(self, client: _Client, message: Message) -> None:
        match message["op"]:
            case "send_action_goal":
                self._set_off(client, message["id"], place_of(message["args"]["pose"]))
            case "cancel_action_goal" if self.goal and self.goal.client is client:
                self._cancel()
            case "call_service":
                values = {"return_code": 0, "goals_canceling": [{}] * self._cancel()}
                client.send("service_response", id=message["id"], values=values, result=True)
            case "subscribe" if message["topic"] == nav2.AMCL_TOPIC:
                if math.dist(self._amcl[:2], self.place()[:2]) > _AMCL_STEP_M:
                    self._amcl = self.place()
                pose = stamped(self.settings.frame, self._amcl)
                pose["pose"] = {"pose": pose["pose"], "covariance": [0.0] * 36}
                client.send("publish", topic=nav2.AMCL_TOPIC, msg=pose)
            case "subscribe":
                client.topic = message["topic"]

    def catch_up(self) -> None:
        goal, now_s = self.goal, self.stage.clock.now()
        if goal and now_s >= min(goal.fed_back_s + _FEEDBACK_S, goal.ends_s):
            goal.fed_back_s = now_s
            values = {"current_pose": stamped(self.settings.frame, self.place())}
            goal.client.send("action_feedback", id=goal.id, values=values)
            if now_s >= goal.ends_s:
                self._finish(goal, goal.status)

    def _set_off(self, client: _Client, goal_id: str, place: Place) -> None:
        if self._strikes("silence"):
            return
        if self._strikes("rejected"):
            client.send("action_result", id=goal_id, values="rejected", status=0, result=False)
            return
        target, workspace = self.settings.pose(place), self._workspace
        assert target.attitude_deg is not None
        self.limit_violations += int(not workspace.contains(target.room_xyz_m, 1e-6))
        miss = self.stage.rng.uniform(-1, 1, 3)
        to_m = np.clip(target.room_xyz_m + _MISS_M * miss * (1, 1, 0), workspace.min, workspace.max)
        start_s = self.stage.clock.now() + _ACCEPTING_S
        from_m, from_deg = self.stage.carriage.at(start_s)
        turn_deg = float(wrap_deg(target.attitude_deg[2] + _MISS_DEG * miss[2] - from_deg[2]))
        status = nav2.ABORTED if self._strikes("aborted") else nav2.SUCCEEDED
        if status == nav2.ABORTED:
            to_m = (from_m + to_m) / 2
        travel_s = self.settings.travel_s(math.dist(from_m, to_m)) + abs(turn_deg) / _TURN_DEG_S
        self.goal = _Goal(client, goal_id, start_s, start_s + travel_s, status)
        attitudes_deg = [from_deg, np.add(from_deg, (0, 0, turn_deg))]
        self.stage.carriage.follow([start_s, self.goal.ends_s], [from_m, to_m], attitudes_deg)
        client.is_dropped = self._strikes("dropped_link")

    def _cancel(self) -> bool:
        goal, now_s = self.goal, self.stage.clock.now()
        if goal is None or now_s < goal.accepted_s:
            return False
        self.stage.carriage.follow([now_s], *self.stage.carriage.at([now_s]))
        self._finish(goal, nav2.CANCELLED)
        return True

    def _finish(self, goal: _Goal, status: int) -> None:
        self.goal = None
        fields: Message = {"values": {"error_code": 0}, "status": status}
        if self.is_old_bridge:
            fields = {"values": {} if status == nav2.CANCELLED else {"status": status}}
        goal.client.send("action_result", id=goal.id, result=True, **fields)

    def _strikes(self, kind: str) -> bool:
        return self.stage.faults.strikes(self.name, kind)


class _Client(Session):
    def __init__(self, robot: Nav2Emulator) -> None:
        self._robot = robot
        self._protocol = ServerProtocol()
        self._published_s = -math.inf
        self.topic: str | None = None

    def receive(self, data: bytes) -> None:
        robot = self._robot
        robot.catch_up()
        self._protocol.receive_data(data)
        for event in self._protocol.events_received():
            if isinstance(event, Request):
                response = self._protocol.accept(event)
                response.headers["Server"] = f"rosbridge {SIMULATED_MARK}"
                self._protocol.send_response(response)
            elif isinstance(event, Frame) and event.opcode is Opcode.TEXT:
                is_blocked = robot.blocks_during_goals and robot.goal and robot.goal.client is self
                if not is_blocked:
                    robot.obey(self, json.loads(bytes(event.data)))

    def send(self, op: str, **fields: object) -> None:
        if self._protocol.state is State.OPEN:
            self._protocol.send_text(json.dumps({"op": op, **fields}).encode())

    def pending(self) -> bytes:
        robot, now_s = self._robot, self._robot.stage.clock.now()
        robot.catch_up()
        if self.topic and now_s >= self._published_s + _FEEDBACK_S:
            self._published_s = now_s
            self.send("publish", topic=self.topic, msg=stamped(robot.settings.frame, robot.place()))
        return b"".join(self._protocol.data_to_send())

    def next_event_s(self) -> float | None:
        goal = self._robot.goal
        return goal.ends_s if goal and goal.client is self else None
