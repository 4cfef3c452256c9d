"""The Robot protocol on topics. It exists only where allow_motion is set."""

import math
from collections.abc import Callable

from agent3d_ros.core import poses
from agent3d_ros.core.camera import Array
from agent3d_ros.navigation.robot import GoalNotReached, Sensed
from agent3d_ros.nodes.drivers import Driver, GoalPoseDriver, Nav2Driver, Route, VelocityDriver
from agent3d_ros.nodes.running import Agent3DNode
from agent3d_ros.nodes.sensor_monitor import NotReady, SensorMonitor

_ABSENT = {
    "auto": "Nothing offers /navigate_to_pose or listens on /goal_pose. Start Nav2, or set driver to cmd_vel.",
    "nav2": "Nothing offers /navigate_to_pose. Start Nav2, or set another driver.",
    "goal_pose": "Nothing listens on /goal_pose. Start Nav2 or the simulator.",
    "cmd_vel": "Nothing listens on /cmd_vel. Start the base, and check cmd_vel_type.",
}


class RosRobot:
    def __init__(self, node: Agent3DNode, sensors: SensorMonitor) -> None:
        self._settings, self._sensors = node.settings, sensors
        make: dict[str, Callable[[], Driver]] = {
            "nav2": lambda: Nav2Driver(node),
            "goal_pose": lambda: GoalPoseDriver(node),
            "cmd_vel": lambda: VelocityDriver(node, sensors),
        }
        # cmd_vel is never a fallback: a robot whose Nav2 is down must not be driven without it unasked.
        names = ("nav2", "goal_pose") if self._settings.driver == "auto" else (self._settings.driver,)
        self._drivers = [make[name]() for name in names]
        self.trail: list[Array] = []
        self.collisions = 0  # there is no standard topic for a bumper

    def get_ready(self) -> None:
        """Before each run."""
        self._driver()
        self._sensors.await_first()
        self.trail = [self._sensors.map_from_base()[:2, 3]]

    def sense(self) -> Sensed:
        return Sensed(self._sensors.next_frame(), self._sensors.map_from_base())

    def look_down(self) -> None:
        return None

    def drive(self, path: Array, yaw: float) -> None:
        self.go_to(poses.from_euler([*path[-1], self._sensors.map_from_base()[2, 3]], yaw=yaw), lambda: path)

    def go_to(self, goal: Array, route: Route) -> None:
        """However this ends, the base is no longer driven."""
        driver, sensors = self._driver(), self._sensors
        pose, late = sensors.map_from_base(), f"in {self._settings.goal_timeout_s:g} s"

        def arrived() -> bool:
            nonlocal pose
            sensors.check()
            if math.dist((pose := sensors.map_from_base())[:2, 3], self.trail[-1]) > 0.02:
                self.trail.append(pose[:2, 3])
            return driver.has_arrived(pose)

        sensors.check()
        driver.start(goal, route)
        try:
            sensors.wait(
                arrived, lambda: GoalNotReached(f"The base did not reach ({goal[0, 3]:.2f}, {goal[1, 3]:.2f}) {late}.")
            )
        except BaseException:
            driver.abandon(pose)
            raise

    def stop(self) -> None:
        """The base moves only inside `go_to`, which stops it."""

    def _driver(self) -> Driver:
        return self._sensors.wait(
            lambda: next((driver for driver in self._drivers if driver.is_there()), None),
            lambda: NotReady(_ABSENT[self._settings.driver]),
        )
