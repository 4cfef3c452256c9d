"""A base in the test's own process, for a planner in another. It keeps its last velocity for ever, as many do."""

import math
import time

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from sensor_msgs.msg import CameraInfo, Image, LaserScan
from tf2_msgs.msg import TFMessage

from agent3d_ros import load_settings
from agent3d_ros.app.robot.simulators import laser_in, walkable_floor
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.transforms import pose_of
from agent3d_ros.navigation.planar import yaw_of
from agent3d_ros.nodes.common.topics import to_ros
from agent3d_ros.nodes.simulator import LASER, scan_fields
from agent3d_ros.simulators.faults import Faults
from agent3d_ros.simulators.mesh_robot import GATE_CAMERA, MeshRobot
from agent3d_ros.storage.exports import messages

SPEED_M_S = 0.5
TOLERANCE_M = 0.1


def matrix(pose):
    return pose_of(pose.position, pose.orientation)


class Nav2:
    """Serves Nav2's action. As there, a new goal aborts the old one. It acts out `script`, and then calls `drive`."""

    def __init__(self, probe, drive, stop, has_arrived, namespace=""):
        self.script, self.endings, self.goals = [], [], []
        self._drive, self._stop, self._has_arrived = drive, stop, has_arrived
        self._executor, self._waiting, self._current = probe.executor, [], None
        probe.node.create_timer(0.05, self._tick)
        self.server = ActionServer(
            probe.node,
            NavigateToPose,
            f"{namespace}/navigate_to_pose",
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            goal_callback=self._accept,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def _tick(self):
        while self._waiting:
            self._waiting.pop().set_result(None)

    def _accept(self, goal):
        self.goals.append(goal.pose)
        if self.script[:1] == ["reject"]:
            self.endings.append(self.script.pop(0))
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    async def _execute(self, handle):
        act, goal = self.script.pop(0) if self.script else "drive", handle.request.pose
        self._current = handle
        if act == "drive":
            self._drive(goal)
        while act != "abort" and self._current is handle and not handle.is_cancel_requested:
            if act == "drive" and self._has_arrived(goal):
                break
            self._waiting.append(tick := Future(executor=self._executor))
            await tick
        is_aborted = act == "abort" or self._current is not handle
        ending = "canceled" if handle.is_cancel_requested else "abort" if is_aborted else "succeed"
        if self._current is handle and ending != "succeed":
            self._stop()
        getattr(handle, ending)()
        self.endings.append(ending)
        return NavigateToPose.Result()


class Base:
    """With `detour`, it drives to that spot before any goal that is not its own place."""

    speed_m_s, tolerance_m = SPEED_M_S, TOLERANCE_M
    fixed_from_scan = np.eye(4)  # another one is a SLAM that has started anew

    def __init__(self, probe, driver, cmd_vel="/cmd_vel", namespace=""):
        self._node, self.robot = probe.node, None
        kinds = {"/tf": TFMessage, "/scan": LaserScan, "/camera/color/camera_info": CameraInfo}
        kinds |= {"/camera/color/image_raw": Image, "/camera/depth/image_raw": Image}
        self._kinds, self._publishers = kinds, {}
        if driver == "nav2":
            self.nav2 = Nav2(probe, self._drive, self._stop, lambda goal: self._goal is None, namespace)
        if driver == "goal_pose":
            probe.node.create_subscription(PoseStamped, "/goal_pose", self._drive, 10)
        if driver == "cmd_vel":
            probe.node.create_subscription(Twist, cmd_vel, self._command, 10)
        self._ticks = 0
        probe.node.create_timer(0.05, self._tick)

    def put(self, scan, start, laser=True, **options):
        own = {"start": start, "speed_m_s": SPEED_M_S, "laser_height_m": 0.3 * laser, "depth_noise": 0.003}
        settings = load_settings(**own | options)
        self.robot, self._laser = MeshRobot(scan, settings), laser_in(scan, settings)
        self.faults = Faults(self.robot.map_from_base, walkable_floor(scan, settings), settings, 0)
        self.faults.hazard._due_m = 0.4
        self.trail, self.detour, self.ranges_m = [self.robot.position], None, None
        self.pushed_s, self.has_touched, self.has_turned = 0.0, False, False
        self._stepped_s = time.monotonic()
        self._stop()

    @property
    def driven_m(self):
        return float(np.linalg.norm(np.diff(self.trail, axis=0), axis=1).sum())

    @property
    def is_told_to_move(self):
        return any(self._velocity)

    def turn_by_hand(self, rad_s):
        self._velocity = 0, rad_s

    def _command(self, twist):
        self._velocity = twist.linear.x, twist.angular.z

    def _drive(self, goal):
        self._goal = poses.invert(self.fixed_from_scan) @ matrix(goal.pose)
        if self.detour and math.dist(self._goal[:2, 3], self.robot.position) > 0.15:
            self._goal = poses.from_euler([*self.detour, 0])

    def _stop(self):
        self._goal, self._velocity = None, (0, 0)

    def _steer(self):
        """Straight to the goal, by the pose that is believed, and with no senses of its own."""
        believed = self.faults.map_from_base
        offset = self._goal[:2, 3] - believed[:2, 3]
        is_there = np.hypot(*offset) < self.tolerance_m
        turn = poses.wrap((yaw_of(self._goal) if is_there else math.atan2(offset[1], offset[0])) - yaw_of(believed))
        speed = 0 if is_there or abs(turn) > 0.5 else self.speed_m_s
        self._velocity = speed, float(np.clip(4 * turn, -1.5, 1.5))
        if is_there and abs(turn) < 0.04:
            self._stop()

    def _tick(self):
        if self.robot is None:
            return
        is_on, now_s = self.faults.hazard.is_on, time.monotonic()
        seconds, self._stepped_s = min(now_s - self._stepped_s, 0.2), now_s
        steps = max(round(seconds / 0.05), 1)  # in one long step, a late tick would carry it past its goal
        for _ in range(steps):
            self._step(seconds / steps, is_on("held"))
        self._ticks += 1
        self._sense(self._node.get_clock().now().nanoseconds * 1e-9, is_on)

    def _step(self, seconds, is_held):
        robot = self.robot
        if self._goal is not None:
            self._steer()
        robot.command(*self._velocity)
        if not is_held:
            robot.step(seconds)
        self.pushed_s += seconds * ((is_held or robot._is_stopped) and self._velocity[0] > 0)
        self.faults.follow(robot.map_from_base, seconds)
        self.trail.append(robot.position)
        self.has_turned |= bool(robot.velocity[1])
        self.has_touched |= bool(robot.collisions or self.faults.touches_person(0.18))

    def _sense(self, stamp_s, is_on):
        edges = [("base_link", "optical", self.robot.base_from_mount @ poses.BODY_FROM_OPTICAL)]
        edges += [("base_link", LASER, self._laser.base_from_laser)] if self._laser else []
        edges += [("odom", "base_link", self.faults.localisation.odom_from_base)] * (not is_on("pose"))
        edges += [("map", "odom", self.fixed_from_scan @ self.faults.map_from_odom)] * (not is_on("localiser"))
        self._send("/tf", {"transforms": [messages.transform(*edge[:2], stamp_s, edge[2]) for edge in edges]})
        if self._laser and self._ticks % 2 == 0 and not is_on("laser"):
            ranges_m = self.faults.scanned(self._laser)
            ranges_m = ranges_m if self.ranges_m is None else np.full_like(ranges_m, self.ranges_m)
            self._send("/scan", scan_fields(self._laser.sweep(ranges_m, np.eye(4)), stamp_s))
        if self._ticks % 3 == 0 and not is_on("camera"):
            frame, head = (
                self.faults.sensed(self.robot._render(self.robot.base_from_mount, GATE_CAMERA), stamp_s),
                messages.header("optical", stamp_s),
            )
            self._send("/camera/color/camera_info", messages.camera_info(head, frame.intrinsics))
            self._send("/camera/color/image_raw", messages.image(head, frame.color, "rgb8"))
            self._send("/camera/depth/image_raw", messages.image(head, frame.depth_m, "32FC1"))

    def _send(self, topic, fields):
        self._publisher(topic).publish(to_ros(self._kinds[topic], fields))

    def _publisher(self, topic):
        if topic not in self._publishers:
            self._publishers[topic] = self._node.create_publisher(self._kinds[topic], topic, 10)
        return self._publishers[topic]
