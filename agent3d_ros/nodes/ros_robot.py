"""The Robot protocol on topics. It exists only once allow_motion has been set."""

import math
from collections.abc import Callable

from agent3d_ros.core import poses
from agent3d_ros.core.camera import Array
from agent3d_ros.navigation.follower import own_agility
from agent3d_ros.navigation.pose_jumps import ANY_BASE
from agent3d_ros.navigation.robot import GoalNotReached, Sensed
from agent3d_ros.navigation.safety_gate import SafetyGate
from agent3d_ros.nodes.drivers import Driver, GoalPoseDriver, Nav2Driver, Route, Supervised, VelocityDriver
from agent3d_ros.nodes.running import Agent3DNode
from agent3d_ros.nodes.sensor_monitor import NotReady, SensorMonitor

_ABSENT = {
    "auto": "Nothing offers {navigate_to_pose} or listens on {goal_pose}. Start Nav2, or set driver to cmd_vel.",
    "nav2": "Nothing offers {navigate_to_pose}. Start Nav2, or set another driver.",
    "goal_pose": "Nothing listens on {goal_pose}. Start Nav2 or the simulator.",
    "cmd_vel": "Nothing listens on {cmd_vel}. Start the base, and check cmd_vel_type.",
}


class RosRobot:
    def __init__(self, node: Agent3DNode, sensors: SensorMonitor) -> None:
        self._node, self._sensors = node, sensors
        make: dict[str, Callable[[], Driver]] = {
            "nav2": lambda: Supervised(Nav2Driver(node)),
            "goal_pose": lambda: Supervised(GoalPoseDriver(node)),
            "cmd_vel": lambda: VelocityDriver(node),
        }
        # cmd_vel is never a fallback: a robot whose Nav2 is down must not be driven without it unasked.
        names = ("nav2", "goal_pose") if node.settings.driver == "auto" else (node.settings.driver,)
        self._drivers = [make[name]() for name in names]
        self.trail: list[Array] = []
        self.collisions = 0  # there is no standard topic for a bumper
        sensors.watch()

    @property
    def map_from_base(self) -> Array:
        return self._sensors.pose().map_from_base

    def get_ready(self) -> None:
        """Before each run. The base may have been moved or localised anew since the last."""
        settings, sensors = self._node.settings, self._sensors
        self._driver()
        sensors.await_first()
        agility = own_agility(settings.max_speed_m_s) if settings.driver == "cmd_vel" else ANY_BASE
        self._gate = SafetyGate(settings, agility, sensors.watchdog, sensors.clock)
        self._gate.see_pose(sensors.pose())
        self.trail = [self.map_from_base[:2, 3]]

    def sense(self, after_s: float = 0.0) -> Sensed:
        return Sensed(self._sensors.next_frame(self._gate, after_s), self.map_from_base)

    def look_down(self) -> None:
        return None

    def drive(self, path: Array, yaw: float, floor_z: float) -> None:
        self.go_to(poses.from_euler([*path[-1], self.map_from_base[2, 3]], yaw=yaw), lambda: path, floor_z)

    def go_to(self, goal: Array, route: Route, floor_z: float) -> None:
        """However this ends, the base is no longer driven."""
        driver, sensors, gate = self._driver(), self._sensors, self._gate
        pose, late = self.map_from_base, f"in {self._node.settings.goal_timeout_s:g} s"

        def arrived() -> bool:
            nonlocal pose
            sensors.inform(gate)
            if math.dist((pose := self.map_from_base)[:2, 3], self.trail[-1]) > 0.02:
                self.trail.append(pose[:2, 3])
            return driver.has_arrived(pose, gate)

        gate.begin_drive(floor_z)
        driver.start(goal, route)
        try:
            sensors.wait(
                arrived, lambda: GoalNotReached(f"The base did not reach ({goal[0, 3]:.2f}, {goal[1, 3]:.2f}) {late}.")
            )
        except BaseException:
            driver.abandon(pose)
            raise

    def _driver(self) -> Driver:
        names = {name: self._node.resolve_topic_name(name) for name in ("navigate_to_pose", "goal_pose", "cmd_vel")}
        return self._sensors.wait(
            lambda: next((driver for driver in self._drivers if driver.is_there()), None),
            lambda: NotReady(_ABSENT[self._node.settings.driver].format(**names)),
        )
