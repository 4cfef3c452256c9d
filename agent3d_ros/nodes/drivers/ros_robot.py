"""The Robot protocol on topics. It exists only once allow_motion has been set."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.navigation.motion.follower import own_agility
from agent3d_ros.navigation.robot import Cancelled, GoalNotReached, Sensed
from agent3d_ros.navigation.safety.gate import SafetyGate
from agent3d_ros.navigation.safety.pose_jumps import ANY_BASE
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.nodes.drivers.driver import Driver, GoalPoseDriver, Nav2Driver, VelocityDriver
from agent3d_ros.nodes.drivers.pauses import PauseDetector
from agent3d_ros.nodes.drivers.takeover import Takeover
from agent3d_ros.nodes.inputs.sensor_monitor import NotReady, SensorMonitor

LAST_GOAL_S = 2.0  # for the last goal of the run before to end
LONGEST_TICK_S = 0.3  # more of our own delay is no sign that the base is held up
_ABSENT = {
    "auto": "Nothing offers {navigate_to_pose} or listens on {goal_pose}. Start Nav2, or set driver to cmd_vel.",
    "nav2": "Nothing offers {navigate_to_pose}. Start Nav2, or set another driver.",
    "goal_pose": "Nothing listens on {goal_pose}. Start Nav2 or the simulator.",
    "cmd_vel": "Nothing listens on {cmd_vel}. Start the base, and check cmd_vel_topic and cmd_vel_type.",
}


class RosRobot:
    """`on_takeover` is told why, when someone else takes the base during a run."""

    def __init__(self, node: Agent3DNode, sensors: SensorMonitor, on_takeover: Callable[[str], None]) -> None:
        self._node = node
        self._sensors = sensors
        self._takeover = takeover = Takeover(node, on_takeover)
        pauses = PauseDetector(node)
        make: dict[str, Callable[[], Driver]] = {
            "nav2": lambda: Nav2Driver(node, takeover, pauses),
            "goal_pose": lambda: GoalPoseDriver(node, takeover, pauses),
            "cmd_vel": lambda: VelocityDriver(node, takeover, pauses, sensors.pose_stamp_s),
        }
        # cmd_vel is never a fallback: a robot whose Nav2 is down must not be driven without it unasked.
        names = ("nav2", "goal_pose") if node.settings.driver == "auto" else (node.settings.driver,)
        self._drivers = [make[name]() for name in names]
        self.trail: list[Array] = []
        self.contacts: list[Array] = []
        self.collisions = 0  # there is no standard topic for a bumper
        sensors.watch()

    @property
    def map_from_base(self) -> Array:
        return self._sensors.pose().map_from_base

    def get_ready(self) -> None:
        """Before each run. The base may have been moved or localised anew since the last."""
        settings = self._node.settings
        sensors = self._sensors
        self._takeover.begin("")
        self._await_driver(self._drivers)
        sensors.await_first()
        # Chosen last, so that Nav2's action has had time to be discovered.
        self._driver = self._await_driver(self._drivers)
        busy = Cancelled("Nav2 is driving to another client's goal. Cancel that, or wait for it.")
        sensors.wait(lambda: not self._takeover.is_nav2_busy, lambda: busy, LAST_GOAL_S)
        self._takeover.begin(self._driver.name)
        agility = own_agility(settings.max_speed_m_s) if settings.driver == "cmd_vel" else ANY_BASE
        self.gate = SafetyGate(settings, agility, sensors.watchdog, sensors.clock, settings.start_is_clear)
        self.gate.see_pose(sensors.pose())
        self.trail = [self.map_from_base[:2, 3]]

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Meanwhile a skill steers the base, and its goals and velocities are no takeover."""
        self._takeover.begin("")
        try:
            yield
        finally:
            self._takeover.begin(self._driver.name)

    def sense(self, after_s: float = 0.0) -> Sensed:
        return Sensed(self._sensors.next_frame(self.gate, after_s), self.map_from_base)

    def look_down(self) -> None:
        return None

    def drive(self, path: Array, yaw: float, floor_z: float) -> None:
        """However this ends, the base is no longer driven."""
        sensors = self._sensors
        drive = self._await_driver([self._driver]).start(path, yaw)
        pose = self.map_from_base
        asked_s = sensors.clock()

        def arrived() -> bool:
            nonlocal pose, asked_s
            sensors.inform(self.gate)
            pose = self.map_from_base
            if math.dist(pose[:2, 3], self.trail[-1]) > 0.02:
                self.trail.append(pose[:2, 3])
            before_s, asked_s = asked_s, sensors.clock()
            return drive.has_arrived(pose, self.gate, min(asked_s - before_s, LONGEST_TICK_S))

        self.gate.begin_drive(floor_z)
        x, y = path[-1, :2]
        late = f"The base did not reach ({x:.2f}, {y:.2f}) in {self._node.settings.goal_timeout_s:g} s."
        try:
            sensors.wait(arrived, lambda: GoalNotReached(late))
        except BaseException:
            drive.abandon(pose, self.gate)
            raise

    def _await_driver(self, drivers: list[Driver]) -> Driver:
        settings = self._node.settings
        topics = {"navigate_to_pose": "navigate_to_pose", "goal_pose": "goal_pose", "cmd_vel": settings.cmd_vel_topic}
        names = {name: self._node.resolve_topic_name(topic) for name, topic in topics.items()}
        return self._sensors.wait(
            lambda: next((driver for driver in drivers if driver.is_there()), None),
            lambda: NotReady(_ABSENT[settings.driver].format(**names)),
        )
