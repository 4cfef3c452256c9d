"""The three ways to move a base: Nav2's action, goal_pose, and velocities on cmd_vel."""

import logging
import math
import time
import uuid
from collections.abc import Callable
from typing import Any, Protocol

from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient
from unique_identifier_msgs.msg import UUID

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.navigation.motion.follower import STILL, PathFollower, Velocity
from agent3d_ros.navigation.motion.goal_streamer import GoalState, GoalStreamer
from agent3d_ros.navigation.planar import yaw_of
from agent3d_ros.navigation.robot import GoalNotReached
from agent3d_ros.navigation.safety.gate import SafetyGate
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.nodes.common.topics import publish, to_ros
from agent3d_ros.nodes.drivers.dead_man import DeadMan
from agent3d_ros.nodes.drivers.pauses import PauseDetector
from agent3d_ros.nodes.drivers.takeover import Takeover
from agent3d_ros.nodes.inputs.sensor_monitor import POLL_S, NotReady
from agent3d_ros.storage.exports import messages

log = logging.getLogger(__name__)
CONFIRM_S = 2.0
SETTLE_S = 0.7


class Drive(Protocol):
    def has_arrived(self, map_from_base: Array, gate: SafetyGate, seconds: float) -> bool:
        """Called again and again, with `seconds` between. Raises GoalNotReached, and whatever the gate does."""

    def abandon(self, map_from_base: Array, gate: SafetyGate) -> None:
        """Stop the base short of its goal."""


class Driver(Protocol):
    name: str

    def is_there(self) -> bool: ...

    def start(self, path: Array, yaw: float) -> Drive: ...


class Nav2Driver:
    name = "nav2"

    def __init__(self, node: Agent3DNode, takeover: Takeover, pauses: PauseDetector) -> None:
        self._node = node
        self._takeover = takeover
        self._pauses = pauses
        self._client = ActionClient(node, NavigateToPose, "navigate_to_pose")
        self._goals: list[_Nav2Goal] = []
        self._failed_s = 0.0

    def is_there(self) -> bool:
        return self._client.server_is_ready()

    def start(self, path: Array, yaw: float) -> Drive:
        return GoalStreamer(self, path, yaw, self._node.settings.patience_s)

    def send(self, goal: Array) -> None:
        self._goals = [*(each for each in self._goals if not each.ending), _Nav2Goal(self._takeover, self._pauses)]
        self._goal = goal
        self._failed_s = 0.0
        pose = to_ros(PoseStamped, self._node.stamped_pose(goal))
        self._node.executor.create_task(self._goals[-1].send, self._client, pose)

    def state(self, map_from_base: Array) -> GoalState:
        ending = self._goals[-1].ending
        if ending == "withheld":
            self.send(self._goal)
            return "under way"
        if ending in ("", "reached"):
            return "reached" if ending else "under way"
        # Nav2 gives up at once on a way that someone stands in. It also aborts a goal that another client replaces.
        self._failed_s = self._failed_s or self._node.running_s
        if ending != "rejected" and self._node.running_s - self._failed_s < self._node.settings.patience_s:
            return "given up"
        raise GoalNotReached(f"Nav2 {ending} the goal. Its log says why.")

    def abandon(self, map_from_base: Array) -> None:
        for goal in self._goals:
            self._node.executor.create_task(goal.cancel)
        deadline = time.monotonic() + CONFIRM_S
        while not all(goal.ending for goal in self._goals):
            if time.monotonic() > deadline:
                log.warning("Nav2 has not confirmed the cancel, so the base may still drive to its last goal.")
                break
            time.sleep(POLL_S)
        self._goals = []


class _Nav2Goal:
    """Its methods run on the executor: rclpy loses the quick answers to requests that other threads send."""

    def __init__(self, takeover: Takeover, pauses: PauseDetector) -> None:
        self.ending = ""
        self._takeover = takeover
        self._pauses = pauses
        self._id = uuid.uuid4().bytes
        self._unwanted = False
        self._handle: Any = None

    def send(self, client: ActionClient, pose: PoseStamped) -> None:
        if self._takeover.has_happened:  # it would replace the other client's goal
            self.ending = "cancelled"
            return
        if self._pauses.is_out_of_date:
            self.ending = "withheld"
            return
        self._takeover.note_goal(self._id)
        sent = client.send_goal_async(NavigateToPose.Goal(pose=pose), goal_uuid=UUID(uuid=list(self._id)))
        sent.add_done_callback(self._answered)

    def cancel(self) -> None:
        self._unwanted = True
        if self._handle and not self.ending:
            self._takeover.note_cancel(self._id)
            self._handle.cancel_goal_async()

    def _answered(self, answer: Any) -> None:
        if not answer.result().accepted:
            self.ending = "rejected"
            return
        self._handle = answer.result()
        self._handle.get_result_async().add_done_callback(self._ended)
        if self._unwanted:
            self.cancel()

    def _ended(self, result: Any) -> None:
        # The result's fields differ between releases, and its status does not.
        endings = {GoalStatus.STATUS_SUCCEEDED: "reached", GoalStatus.STATUS_CANCELED: "cancelled"}
        self._takeover.see_goal(self._id, result.result().status)
        self.ending = endings.get(result.result().status, "aborted")


class GoalPoseDriver:
    """The topic gives no feedback, so the base has arrived once it stands still near its goal."""

    name = "goal_pose"

    def __init__(self, node: Agent3DNode, takeover: Takeover, pauses: PauseDetector) -> None:
        self._node = node
        self._takeover = takeover
        self._pauses = pauses
        # Volatile, so that no base that starts later drives to an old goal.
        self._goals = node.create_publisher(PoseStamped, "goal_pose", 10)
        self._unsent: PoseStamped | None = None

    def is_there(self) -> bool:
        return self._goals.get_subscription_count() > 1  # one is the takeover's

    def start(self, path: Array, yaw: float) -> Drive:
        return GoalStreamer(self, path, yaw, self._node.settings.patience_s)

    def send(self, goal: Array) -> None:
        self._arrival = Arrival(goal, self._node)
        self._unsent = to_ros(PoseStamped, self._node.stamped_pose(goal))
        self._publish()

    def state(self, map_from_base: Array) -> GoalState:
        self._publish()
        return "reached" if self._arrival.is_at(map_from_base) else "under way"

    def abandon(self, map_from_base: Array) -> None:
        """The topic cannot cancel, so the base is sent to where it stands."""
        self.send(map_from_base)
        if theirs := self._takeover.their_goal_pose:  # our last one may have crossed it
            self._goals.publish(theirs)

    def _publish(self) -> None:
        if self._unsent and not (self._takeover.has_replaced_goal or self._pauses.is_out_of_date):
            self._takeover.note_goal_pose(self._unsent)
            self._goals.publish(self._unsent)
            self._unsent = None


class Arrival:
    """Whether something with x forward is on its goal, or has come to rest within the tolerances."""

    def __init__(self, goal: Array, node: Agent3DNode) -> None:
        self._goal = self._resting_pose = goal
        self._node = node
        self._since_s = node.running_s

    def is_at(self, pose: Array) -> bool:
        settings = self._node.settings
        now_s = self._node.running_s
        if sum(poses.separation(pose, self._resting_pose)) > 0.05:
            self._resting_pose = pose
            self._since_s = now_s
        near = math.dist(pose[:2, 3], self._goal[:2, 3]) <= settings.goal_tolerance_m
        facing = abs(poses.wrap(yaw_of(pose) - yaw_of(self._goal))) <= settings.goal_tolerance_rad
        return sum(poses.separation(pose, self._goal)) < 0.01 or (near and facing and now_s - self._since_s > SETTLE_S)


class VelocityDriver:
    """Follows our own path. Every velocity comes from the gate, and is stamped by `robot_time_s`."""

    name = "cmd_vel"

    def __init__(
        self, node: Agent3DNode, takeover: Takeover, pauses: PauseDetector, robot_time_s: Callable[[], float]
    ) -> None:
        self._node = node
        self._takeover = takeover
        self._pauses = pauses
        self._robot_time_s = robot_time_s
        self._commands: Any = None
        self._dead_man: DeadMan | None = None

    def is_there(self) -> bool:
        topic = self._node.settings.cmd_vel_topic
        if self._commands is None and (kind := self._kind()):
            self._commands = self._node.create_publisher(kind, topic, 10)
            self._takeover.watch_velocities(kind, topic)
        if self._commands is None:
            return False
        if self._dead_man is None or not self._dead_man.is_alive:
            self._dead_man = DeadMan(self._commands.topic_name, self._commands.msg_type.__name__)
        return self._dead_man.is_ready and self._commands.get_subscription_count() > 1  # one is the takeover's

    def start(self, path: Array, yaw: float) -> Drive:
        self._follower = PathFollower(path, yaw, self._node.settings.max_speed_m_s)
        return self

    def has_arrived(self, map_from_base: Array, gate: SafetyGate, seconds: float) -> bool:
        self._follower.speed_m_s = self._node.settings.max_speed_m_s
        velocity = gate.velocity(self._follower, seconds)
        self._send(STILL if velocity is None or self._pauses.is_out_of_date else velocity)
        return velocity is None

    def abandon(self, map_from_base: Array, gate: SafetyGate) -> None:
        self._send(STILL)

    def _kind(self) -> type | None:
        settings = self._node.settings
        if settings.cmd_vel_type != "auto":
            return Twist if settings.cmd_vel_type == "twist" else TwistStamped
        taken = {info.topic_type for info in self._node.get_subscriptions_info_by_topic(settings.cmd_vel_topic)}
        return next((kind for kind in (TwistStamped, Twist) if f"geometry_msgs/msg/{kind.__name__}" in taken), None)

    def _send(self, velocity: Velocity) -> None:
        assert self._dead_man
        if velocity != STILL and not self._dead_man.arm(velocity[0]):
            raise NotReady("The process that stops the base if the planner dies has gone. Send the goal again.")
        fields: messages.Fields = {"linear": {"x": float(velocity[0])}, "angular": {"z": float(velocity[1])}}
        if self._commands.msg_type is TwistStamped:
            fields = {"header": messages.header(self._node.settings.base_frame, self._robot_time_s()), "twist": fields}
        self._takeover.note_velocity(velocity)
        publish(self._commands, fields)
        if velocity == STILL:
            self._dead_man.disarm()
