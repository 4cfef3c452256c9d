"""Noticing that someone else has cancelled our goal, or has given the base one of their own. They win."""

from collections import deque
from collections.abc import Callable
from typing import Any

from action_msgs.msg import GoalStatus, GoalStatusArray
from geometry_msgs.msg import PoseStamped

from agent3d_ros.navigation.motion.follower import STILL, Velocity
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.nodes.common.topics import LATCHED

_ACTIVE = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING)
_CANCELLED = (GoalStatus.STATUS_CANCELING, GoalStatus.STATUS_CANCELED)
REMEMBERED = 200


class Takeover:
    """`on_takeover` gets the reason, on the executor. A driver notes all that it sends before it sends it."""

    def __init__(self, node: Agent3DNode, on_takeover: Callable[[str], None]) -> None:
        self._node = node
        self._on_takeover = on_takeover
        self._statuses: dict[bytes, int] = {}
        self._velocities: deque[Velocity] = deque(maxlen=REMEMBERED)
        self._goal_poses: deque[PoseStamped] = deque(maxlen=REMEMBERED)
        self.begin("")
        self._status_topic = f"{node.resolve_topic_name('navigate_to_pose')}/_action/status"
        node.create_subscription(GoalStatusArray, self._status_topic, self._see_statuses, LATCHED)
        node.create_subscription(PoseStamped, "goal_pose", self._see_goal_pose, 10)
        node.every(0.5, self._forget_a_gone_server)

    @property
    def is_nav2_busy(self) -> bool:
        return any(status in _ACTIVE for status in self._statuses.values())

    def begin(self, driver: str) -> None:
        """Start to watch a new run, which has the driver of that name."""
        self._earlier = set(self._statuses)
        self._ours: set[bytes] = set()
        self._withdrawn: set[bytes] = set()
        self._poses_sent = 0
        self.their_goal_pose: PoseStamped | None = None
        self.has_happened = self.has_replaced_goal = False
        self._driver = driver

    def note_goal(self, goal_id: bytes) -> None:
        self._ours.add(goal_id)

    def note_cancel(self, goal_id: bytes) -> None:
        self._withdrawn.add(goal_id)

    def note_goal_pose(self, goal: PoseStamped) -> None:
        self._goal_poses.append(goal)
        self._poses_sent += 1

    def note_velocity(self, velocity: Velocity) -> None:
        self._velocities.append(velocity)

    def watch_velocities(self, kind: type, topic: str) -> None:
        self._node.create_subscription(kind, topic, self._see_velocity, 10)

    def see_goal(self, goal_id: bytes, status: int) -> None:
        if status in _CANCELLED and goal_id not in self._withdrawn and goal_id not in self._earlier:
            self._report("Someone else has cancelled the base's goal.", has_replaced_goal=False)

    def _see_statuses(self, message: GoalStatusArray) -> None:
        self._statuses = {bytes(each.goal_info.goal_id.uuid): each.status for each in message.status_list}
        # Nav2 makes a goal of its own from each pose that it is sent, so those can only be counted.
        if len(self._statuses.keys() - self._earlier - self._ours) > self._poses_sent:
            self._report("Another client has sent Nav2 a goal.", has_replaced_goal=True)
        for goal_id, status in self._statuses.items():
            self.see_goal(goal_id, status)

    def _see_goal_pose(self, goal: PoseStamped) -> None:
        """Under Nav2, such a goal shows in its statuses."""
        if self._driver != "nav2" and goal not in list(self._goal_poses):
            self.their_goal_pose = goal
            self._report("Someone else has sent a goal on goal_pose.", has_replaced_goal=True)

    def _see_velocity(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        if (twist.linear.x, twist.angular.z) not in (STILL, *list(self._velocities)):
            self._report("Someone else sends velocities to the base.", has_replaced_goal=True)

    def _report(self, reason: str, has_replaced_goal: bool) -> None:
        self.has_replaced_goal |= has_replaced_goal
        if self._driver and not self.has_happened:
            self.has_happened = True
            self._on_takeover(reason)

    def _forget_a_gone_server(self) -> None:
        if not self._node.count_publishers(self._status_topic):
            self._statuses = {}
