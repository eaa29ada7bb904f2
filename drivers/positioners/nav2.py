"""A ROS 2 robot, driven by Nav2's NavigateToPose action through rosbridge."""

import math
import uuid
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from pydantic import PositiveFloat

from drivers.clock import Clock
from drivers.errors import InstrumentError, LinkError, SetupError
from drivers.instrument import Identity
from drivers.positioners.role import Positioner, PositionerSettings, Speed, describe, require_aim
from drivers.positioners.rosbridge import REPLY_S, Message, Rosbridge
from optics.pose import Pose, rotation_matrix, vector3, wrap_deg
from optics.settings import Vector3

SUCCEEDED, CANCELLED, ABORTED = 4, 5, 6
AMCL_TOPIC = "/amcl_pose"
_SILENCE_S = 10.0
_CANCEL_S = 0.3
_CANCELS = 4
_DETOURS, _RECOVERIES_S = 4.0, 120.0
"""A goal may take this many times the straight drive, and this long besides."""
_COASTING_S = 0.5
_HEIGHT_M = 0.001

Place = tuple[float, float, float]
"""The robot's x and y in the map, in metres, and its heading in degrees."""


class Nav2Settings(PositionerSettings):
    speed_m_s: Speed = 0.25
    tolerance_m: PositiveFloat = 0.3
    tolerance_deg: PositiveFloat = 17.0
    """Both are a little wider than Nav2's stock goal tolerance."""
    origin_m: Vector3 = (0.0, 0.0, 0.0)
    yaw_deg: float = 0.0
    """Where the map's origin lies in the room, and the heading of its x axis."""
    lever_m: Vector3 = (0.0, 0.0, 0.0)
    """The photodiode in the robot's base frame."""
    action: str = "/navigate_to_pose"
    frame: str = "map"
    pose_topic: str | None = None
    """A steady stream of the base's pose in `frame`, to use in place of Nav2's own estimate."""

    @property
    def arrival_deg(self) -> float:
        return self.tolerance_deg

    def place(self, pose: Pose) -> Place:
        """Return where the robot must stand. With no attitude, it faces along the room's x."""
        yaw_deg = pose.attitude_deg[2] if pose.attitude_deg else 0.0
        base_m = pose.room_xyz_m - rotation_matrix((0, 0, yaw_deg)) @ self.lever_m
        x, y, _ = vector3((base_m - self.origin_m) @ rotation_matrix((0, 0, self.yaw_deg)))
        return x, y, yaw_deg - self.yaw_deg

    def pose(self, place: Place) -> Pose:
        attitude_deg = (0.0, 0.0, float(wrap_deg(place[2] + self.yaw_deg)))
        base_m = rotation_matrix((0, 0, self.yaw_deg)) @ (*place[:2], 0.0) + self.origin_m
        return Pose(vector3(base_m + rotation_matrix(attitude_deg) @ self.lever_m), attitude_deg)


class Nav2(Positioner):
    """Returns the pose that the robot measured, which may be a goal tolerance from its target."""

    Settings = Nav2Settings
    settings: Nav2Settings

    def __init__(self, name: str, settings: Nav2Settings, clock: Clock) -> None:
        super().__init__(name, settings, clock)
        self._bridge = Rosbridge(name, settings.address, clock)
        self._goal_id: str | None = None
        """The goal that may still be driving the robot."""
        self._result: Message = {}
        self._measured: Pose | None = None
        self._is_homed = False
        self._may_have_other_goal = False
        """Nothing has confirmed that an earlier client's goal is over."""

    def connect(self) -> Identity:
        self._is_homed, self._measured = False, None
        self._reopen_and_cancel_all()
        return Identity(f"Nav2 through {self._bridge.server or 'rosbridge'}")

    def make_safe(self) -> None:
        self._cancel_own_goal()
        if self._may_have_other_goal:
            raise self._unconfirmed()

    def _unconfirmed(self) -> LinkError:
        return LinkError(
            f"{self.name} did not confirm that its goals are cancelled, and may still be driving; "
            "stop it by hand"
        )

    def _cancel_own_goal(self) -> None:
        self._is_homed = False
        with suppress(InstrumentError):
            # A cancel that comes before its goal has been accepted does nothing.
            for _ in range(_CANCELS):
                if self._goal_id:
                    action = self.settings.action
                    self._bridge.send("cancel_action_goal", id=self._goal_id, action=action)
                    self._bridge.hear_until(self._hear, _CANCEL_S)
        if self._goal_id:
            # By default a bridge hears nothing from a client whose goal is running.
            self._reopen_and_cancel_all()

    def close(self) -> None:
        self._is_homed = False
        self._bridge.close()

    def home(self) -> Pose:
        """Stay put, and make sure that the robot knows where it is."""
        self._cancel_own_goal()
        pose = self.pose()
        self._is_homed = True
        return pose

    def require_reach(self, poses: Sequence[Pose]) -> None:
        height_m = self.settings.origin_m[2] + self.settings.lever_m[2]
        for pose in poses:
            if not abs(pose.room_xyz_m[2] - height_m) <= _HEIGHT_M:
                raise SetupError(
                    f"{self.name} carries the photodiode at z = {height_m:g} m and cannot reach "
                    f"{describe(pose)}; make [workspace] flat, and give its height in lever_m"
                )
        require_aim(self.name, poses, np.zeros((len(poses), 3)))

    def move_to(self, pose: Pose) -> Pose:
        self.require_reach([pose])
        if not self._is_homed:
            raise InstrumentError(f"{self.name} must be homed before it moves")
        start = self.pose()
        distance_m = math.dist(start.room_xyz_m, pose.room_xyz_m)
        self._is_homed = False
        self._navigate(pose, _DETOURS * self.settings.travel_s(distance_m) + _RECOVERIES_S)
        self.clock.sleep(_COASTING_S)
        if self._measured is start and not self.settings.pose_topic:
            raise InstrumentError(f"{self.name} arrived without saying where; set pose_topic")
        measured = self.pose()
        assert measured.attitude_deg is not None
        miss_m = math.dist(measured.room_xyz_m, pose.room_xyz_m)
        miss_deg = wrap_deg(measured.attitude_deg[2] - (pose.attitude_deg or (0, 0, 0))[2])
        if not (miss_m <= self.settings.tolerance_m and abs(miss_deg) <= self.settings.arrival_deg):
            raise InstrumentError(
                f"{self.name} stopped at {describe(measured)}, not {describe(pose)}; "
                "check Nav2's goal tolerance against tolerance_m and tolerance_deg"
            )
        self._is_homed = True
        return measured

    def pose(self) -> Pose:
        self._listen()
        if self.settings.pose_topic:
            self._measured = None

        def is_known(message: Message) -> bool:
            self._hear(message)
            return self._measured is not None

        if self._measured is None and not self._bridge.hear_until(is_known, REPLY_S, 0.1):
            topic = self.settings.pose_topic or AMCL_TOPIC
            raise LinkError(f"{self.name} gives no pose on {topic}; localise the robot first")
        assert self._measured is not None
        return self._measured

    def _navigate(self, pose: Pose, allowed_s: float) -> None:
        settings, deadline_s = self.settings, self.clock.now() + allowed_s
        self._goal_id, self._result = uuid.uuid4().hex, {}
        self._bridge.send(
            "send_action_goal",
            id=self._goal_id,
            action=settings.action,
            action_type="nav2_msgs/action/NavigateToPose",
            feedback=True,
            args={"pose": stamped(settings.frame, settings.place(pose)), "behavior_tree": ""},
        )

        def is_about_goal(message: Message) -> bool:
            return self._hear(message) or message.get("id") == self._goal_id

        # Nothing confirms that a goal was accepted, and some bridges keep quiet about a refusal.
        while self._goal_id:
            is_alive = self._bridge.hear_until(is_about_goal, _SILENCE_S)
            if self._goal_id and (not is_alive or self.clock.now() > deadline_s):
                self._cancel_own_goal()
                why = f"did not arrive in {allowed_s:.0f} s" if is_alive else "fell silent"
                raise LinkError(f"{self.name} {why} on its way to {describe(pose)}")
        values = self._result.get("values")
        status = self._result.get("status", isinstance(values, dict) and values.get("status"))
        if status != SUCCEEDED:
            outcome = {CANCELLED: "cancelled", ABORTED: "aborted"}.get(status or 0, "failed")
            raise InstrumentError(f"{self.name}: the goal at {describe(pose)} {outcome}: {values}")
        self._may_have_other_goal = False  # Nav2 runs one goal at a time.

    def _listen(self) -> None:
        for message in self._bridge.take():
            self._hear(message)

    def _hear(self, message: Message) -> bool:
        """Note a pose, and say whether this message ends the goal."""
        is_ours = self._goal_id is not None and message.get("id") == self._goal_id
        match message.get("op"):
            case "action_result" if is_ours:
                self._goal_id, self._result = None, message
                return True
            case "action_feedback" if is_ours and not self.settings.pose_topic:
                self._measure(message.get("values", {}).get("current_pose"))
            # AMCL speaks only every 25 cm, so it serves until the first goal and no longer.
            case "publish" if self.settings.pose_topic or not (self._goal_id or self._result):
                self._measure(message.get("msg", {}))
        return False

    def _measure(self, message: Message) -> None:
        try:
            frame, place = message["header"]["frame_id"], place_of(message)
        except KeyError, TypeError:
            raise InstrumentError(f"{self.name} sent {message!r:.200} for a pose") from None
        if frame.lstrip("/") != self.settings.frame:
            raise SetupError(
                f"{self.name} gives its pose in the frame {frame!r}, not {self.settings.frame!r}"
            )
        self._measured = self.settings.pose(place)

    def _reopen_and_cancel_all(self) -> None:
        """Cancel every goal, whoever sent it: a robot drives on after its client has gone."""
        self._bridge.open()
        self._result = {}
        # Twice in a row, in case a goal was still being accepted.
        answers: list[bool] = []
        while answers[-2:] != [True, True] and len(answers) < 2 * _CANCELS:
            self.clock.sleep(_CANCEL_S * bool(answers))
            answers.append(self._cancel_all())
        self._may_have_other_goal = not answers[-1]
        if self._may_have_other_goal and self._goal_id:
            raise self._unconfirmed()
        self._goal_id = None
        if self.settings.pose_topic:
            self._bridge.send("subscribe", topic=self.settings.pose_topic, throttle_rate=100)
        else:
            kind = "geometry_msgs/msg/PoseWithCovarianceStamped"
            self._bridge.send("subscribe", topic=AMCL_TOPIC, type=kind)

    def _cancel_all(self) -> bool:
        """Ask once, and say whether the action server had nothing left to cancel."""
        call_id, answer = uuid.uuid4().hex, {}

        def is_answer(message: Message) -> bool:
            answer.update(message if message.get("id") == call_id else {})
            return bool(answer)

        # An empty request has a zero goal id and stamp, which mean every goal.
        service = f"{self.settings.action}/_action/cancel_goal"
        self._bridge.send("call_service", id=call_id, service=service, args={})
        self._bridge.hear_until(is_answer, 1.0)
        return bool(answer.get("result")) and not answer["values"].get("goals_canceling")


def stamped(frame: str, place: Place) -> Message:
    """Write a geometry_msgs/PoseStamped."""
    x, y, half_rad = place[0], place[1], math.radians(place[2]) / 2
    orientation = {"x": 0.0, "y": 0.0, "z": math.sin(half_rad), "w": math.cos(half_rad)}
    pose = {"position": {"x": x, "y": y, "z": 0.0}, "orientation": orientation}
    return {"header": {"frame_id": frame}, "pose": pose}


def place_of(message: Message) -> Place:
    """Read a PoseStamped, a PoseWithCovarianceStamped or an Odometry."""
    pose = message["pose"].get("pose", message["pose"])
    x, y, z, w = (pose["orientation"][part] for part in "xyzw")
    heading_rad = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    return float(pose["position"]["x"]), float(pose["position"]["y"]), math.degrees(heading_rad)
