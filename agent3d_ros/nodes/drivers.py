"""The three ways to move a base: Nav2's action, goal_pose, and velocities on cmd_vel."""

import logging
import math
import time
from collections.abc import Callable
from typing import Any, Protocol

from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient

from agent3d_ros.core import poses
from agent3d_ros.core.camera import Array
from agent3d_ros.navigation.follower import STILL, PathFollower, Velocity, yaw_of
from agent3d_ros.navigation.robot import GoalNotReached
from agent3d_ros.navigation.safety_gate import SafetyGate
from agent3d_ros.nodes.running import Agent3DNode
from agent3d_ros.nodes.sensor_monitor import POLL_S
from agent3d_ros.nodes.topics import stamped_pose, to_ros
from agent3d_ros.storage.exports import messages

log = logging.getLogger(__name__)
Route = Callable[[], Array]  # the path to the goal, for a driver that plans none itself
CONFIRM_S = 2.0
SETTLE_S = 0.7


class Driver(Protocol):
    def is_there(self) -> bool: ...

    def start(self, goal: Array, route: Route) -> None: ...

    def has_arrived(self, map_from_base: Array, gate: SafetyGate) -> bool:
        """Called again and again on the way. Raises GoalNotReached, and whatever the gate does."""

    def abandon(self, map_from_base: Array) -> None:
        """Stop the base short of its goal."""


class Supervised:
    """Another program steers. Its goal is taken back while the gate forbids the way, and is then sent again."""

    def __init__(self, steerer: "Nav2Driver | GoalPoseDriver") -> None:
        self._steerer, self._is_sent = steerer, False

    def is_there(self) -> bool:
        return self._steerer.is_there()

    def start(self, goal: Array, route: Route) -> None:
        self._goal, self._is_sent = goal, False
        try:
            self._path: Array | None = route()
        except GoalNotReached:  # its own map may know a way
            self._path = None

    def has_arrived(self, map_from_base: Array, gate: SafetyGate) -> bool:
        if not gate.allows(self._path):
            self.abandon(map_from_base)
            return False
        if not self._is_sent:
            self._steerer.send(self._goal)
            self._is_sent = True
        return self._steerer.has_arrived(map_from_base)

    def abandon(self, map_from_base: Array) -> None:
        if self._is_sent:
            self._is_sent = False
            self._steerer.abandon(map_from_base)


class Nav2Driver:
    def __init__(self, node: Agent3DNode) -> None:
        self._node, self._client = node, ActionClient(node, NavigateToPose, "navigate_to_pose")

    def is_there(self) -> bool:
        return self._client.server_is_ready()

    def send(self, goal: Array) -> None:
        self._goal, self._failed_s = _Nav2Goal(), 0.0
        self._node.executor.create_task(self._goal.send, self._client, stamped_pose(self._node, goal))

    def has_arrived(self, map_from_base: Array) -> bool:
        if self._goal.ending not in ("", "reached"):
            # Nav2 gives up at once on a way that someone stands in, and would on the next goals too.
            self._failed_s = self._failed_s or self._node.running_s
            if (
                self._goal.ending == "aborted"
                and self._node.running_s - self._failed_s < self._node.settings.patience_s
            ):
                return False
            raise GoalNotReached(f"Nav2 {self._goal.ending} the goal. Its log says why.")
        return self._goal.ending == "reached"

    def abandon(self, map_from_base: Array) -> None:
        self._node.executor.create_task(self._goal.cancel)
        deadline = time.monotonic() + CONFIRM_S
        while not self._goal.ending:
            if time.monotonic() > deadline:
                log.warning("Nav2 has not confirmed the cancel, so the base may still be moving.")
                return
            time.sleep(POLL_S)


class _Nav2Goal:
    """Its methods run on the executor: rclpy loses the quick answers to requests that other threads send."""

    def __init__(self) -> None:
        self.ending, self._unwanted = "", False
        self._handle: Any = None

    def send(self, client: ActionClient, pose: PoseStamped) -> None:
        client.send_goal_async(NavigateToPose.Goal(pose=pose)).add_done_callback(self._answered)

    def cancel(self) -> None:
        self._unwanted = True
        if self._handle and not self.ending:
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
        self.ending = endings.get(result.result().status, "aborted")


class GoalPoseDriver:
    """The topic gives no feedback, so the base has arrived once it stands still near its goal."""

    def __init__(self, node: Agent3DNode) -> None:
        # Volatile, so that no base that starts later drives to an old goal.
        self._node, self._goals = node, node.create_publisher(PoseStamped, "goal_pose", 10)

    def is_there(self) -> bool:
        return self._goals.get_subscription_count() > 0

    def send(self, goal: Array) -> None:
        self._goals.publish(stamped_pose(self._node, goal))
        self._arrival = Arrival(goal, self._node)

    def has_arrived(self, map_from_base: Array) -> bool:
        return self._arrival.is_at(map_from_base)

    def abandon(self, map_from_base: Array) -> None:
        """The topic cannot cancel, so the base is sent to where it stands."""
        self._goals.publish(stamped_pose(self._node, map_from_base))


class Arrival:
    """Whether something with x forward is on its goal, or has come to rest within the tolerances."""

    def __init__(self, goal: Array, node: Agent3DNode) -> None:
        self._goal, self._node, self._rest, self._since_s = goal, node, goal, node.running_s

    def is_at(self, pose: Array) -> bool:
        settings, now_s = self._node.settings, self._node.running_s
        if sum(poses.separation(pose, self._rest)) > 0.05:
            self._rest, self._since_s = pose, now_s
        near = math.dist(pose[:2, 3], self._goal[:2, 3]) <= settings.goal_tolerance_m
        facing = abs(poses.wrap(yaw_of(pose) - yaw_of(self._goal))) <= settings.goal_tolerance_rad
        return sum(poses.separation(pose, self._goal)) < 0.01 or (near and facing and now_s - self._since_s > SETTLE_S)


class VelocityDriver:
    """Follows our own path. Every velocity comes from the gate."""

    def __init__(self, node: Agent3DNode) -> None:
        self._node = node
        self._commands: Any = None

    def is_there(self) -> bool:
        if self._commands is None and (kind := self._kind()):
            self._commands = self._node.create_publisher(kind, "cmd_vel", 10)
        return bool(self._commands and self._commands.get_subscription_count())

    def start(self, goal: Array, route: Route) -> None:
        self._follower = PathFollower(route(), yaw_of(goal), self._node.settings.max_speed_m_s)
        self._asked_s = self._node.running_s

    def has_arrived(self, map_from_base: Array, gate: SafetyGate) -> bool:
        before_s, self._asked_s = self._asked_s, self._node.running_s
        self._follower.speed_m_s = self._node.settings.max_speed_m_s
        velocity = gate.velocity(self._follower, self._asked_s - before_s)
        self._send(velocity or STILL)
        return velocity is None

    def abandon(self, map_from_base: Array) -> None:
        self._send(STILL)

    def _kind(self) -> type | None:
        if (named := self._node.settings.cmd_vel_type) != "auto":
            return Twist if named == "twist" else TwistStamped
        taken = {info.topic_type for info in self._node.get_subscriptions_info_by_topic("cmd_vel")}
        return next((kind for kind in (TwistStamped, Twist) if f"geometry_msgs/msg/{kind.__name__}" in taken), None)

    def _send(self, velocity: Velocity) -> None:
        fields: messages.Fields = {"linear": {"x": float(velocity[0])}, "angular": {"z": float(velocity[1])}}
        if self._commands.msg_type is TwistStamped:
            fields = {"header": messages.header(self._node.settings.base_frame, self._node.now_s), "twist": fields}
        self._commands.publish(to_ros(self._commands.msg_type, fields))
