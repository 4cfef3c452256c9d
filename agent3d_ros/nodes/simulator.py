"""The simulator node: any source as a camera on a mobile base."""

import math
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, Image, LaserScan, PointCloud2
from tf2_msgs.msg import TFMessage

from agent3d_ros.app.robot.simulators import laser_in, lidar_in, timed_robot, walkable_floor
from agent3d_ros.core.errors import Agent3DError, InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pose_track import PoseTrack
from agent3d_ros.core.geometry.transforms import MAX_GAP_S, frame_of, pose_of
from agent3d_ros.navigation.safety.laser import Sweep
from agent3d_ros.nodes.common.node import Agent3DNode, spin
from agent3d_ros.nodes.common.topics import LATCHED, AdaptiveSubscription, TransformEdge, publish, publish_transforms
from agent3d_ros.settings import NODE_SETTINGS
from agent3d_ros.simulators.faults import Faults
from agent3d_ros.simulators.gazebo.world import OPTICAL_FRAME
from agent3d_ros.simulators.lidar import LIDAR_FRAME, SWEEP_S
from agent3d_ros.storage.exports import messages

MOUNT, LASER = "camera_link", "laser"


class SimulatorNode(Agent3DNode):
    def __init__(self) -> None:
        super().__init__("simulator", *NODE_SETTINGS["simulator"])
        settings = self.settings
        source = settings.source or "demo"
        self._stack = ExitStack()
        if settings.simulator == "gazebo":
            raise InputError("Gazebo publishes through ros_gz_bridge. Start it with gazebo.launch.py.")
        self._robot, scan = self._stack.enter_context(timed_robot(source, settings))
        self._faults = Faults(self._robot.map_from_base, walkable_floor(scan, settings), settings, settings.seed)
        self._has_localiser = bool(
            settings.odometry_drift or settings.localiser_noise_m or settings.hazard in ("jump", "localiser")
        )
        self._color = self.create_publisher(Image, settings.color_topic, 2)
        self._lidar = lidar_in(scan, settings)
        self._depth = self.create_publisher(PointCloud2 if self._lidar else Image, settings.depth_topic, 2)
        self._info = self.create_publisher(CameraInfo, settings.info_topic, 2)
        self._tf = self.create_publisher(TFMessage, "/tf", 100)
        self._odom = self.create_publisher(Odometry, "odom", 10)
        exact = [] if self._has_localiser else [(settings.fixed_frame, settings.odom_frame, np.eye(4))]
        self._laser = laser_in(scan, settings)
        if self._laser:
            exact.append((settings.base_frame, LASER, self._laser.base_from_laser))
            self._scans = self.create_publisher(LaserScan, "scan", 2)
            self.create_timer(0.1, self._publish_scan)
        self._path: deque[tuple[float, Array | None]] = deque(maxlen=100)  # of the base, since it last jumped
        if self._lidar:
            exact.append((settings.base_frame, LIDAR_FRAME, self._lidar.base_from_lidar))
            self.create_timer(SWEEP_S, self._publish_sweep)
        publish_fixed_frames(self, *exact)

        self._listen("goal_pose", [PoseStamped], self._drive)
        self._listen("cmd_vel", [Twist, TwistStamped], self._command)
        if settings.follow_view_goals:
            self._listen("agent3d/view_goal", [PoseStamped], self._jump)
        self._stepped_s = self.now_s
        self._collisions = 0
        self.create_timer(0.05, self._step)
        self.create_timer(1 / settings.rate_hz, self._publish_frame)
        self.get_logger().info(f"Simulating {source}, starting at {self._robot.map_from_base[:2, 3].round(2)}.")

    def close(self) -> None:
        self._stack.close()

    def _listen(self, topic: str, kinds: list[type], act: Callable[[Any], None]) -> None:
        def receive(message: Any) -> None:
            self._step()
            try:
                act(message)
            except (Agent3DError, ValueError) as error:
                self.get_logger().warning(f"A message on {self.resolve_topic_name(topic)} is ignored: {error}")

        AdaptiveSubscription(self, [(topic, kind) for kind in kinds], receive, 10)

    def _in_map(self, goal: PoseStamped) -> Array:
        frame = frame_of(goal.header.frame_id)
        pose = pose_of(goal.pose.position, goal.pose.orientation)
        if frame == self.settings.base_frame:
            return self._robot.map_from_base @ pose
        if frame not in ("", self.settings.fixed_frame, self.settings.odom_frame):
            raise ValueError(f"its frame is '{frame}'; give goals in '{self.settings.fixed_frame}'.")
        in_odom = frame == self.settings.odom_frame
        believed = self._faults.map_from_odom @ pose if in_odom else pose
        return poses.invert(self._faults.believed_from_true) @ believed if self._has_localiser else pose

    def _drive(self, goal: PoseStamped) -> None:
        pose = self._in_map(goal)
        self._robot.drive_to(pose[:2, 3], math.atan2(pose[1, 0], pose[0, 0]))

    def _jump(self, goal: PoseStamped) -> None:
        self._robot.jump_to(self._in_map(goal))
        self._path.clear()

    def _command(self, message: Twist | TwistStamped) -> None:
        twist = getattr(message, "twist", message)
        self._robot.command(*np.asarray_chkfinite([twist.linear.x, twist.angular.z]).tolist())

    def _step(self) -> float:
        """Move the base up to now, and say where it is."""
        now_s = self.now_s
        seconds = min(now_s - self._stepped_s, 1.0)
        self._stepped_s = now_s
        if self.is_active:
            if seconds > 0:
                self._move(seconds)
            self._publish_pose(now_s)
            self._path.append((now_s, self._robot.map_from_base))
        return now_s

    def _move(self, seconds: float) -> None:
        if not self._faults.hazard.is_on("held"):
            self._robot.step(seconds)
        self._faults.follow(self._robot.map_from_base, seconds)
        self._report_collision()

    def _publish_pose(self, stamp_s: float) -> None:
        settings = self.settings
        faults = self._faults
        odom_from_base = faults.localisation.odom_from_base if self._has_localiser else self._robot.map_from_base
        edges = [] if faults.hazard.is_on("pose") else [(settings.odom_frame, settings.base_frame, odom_from_base)]
        edges.append((settings.base_frame, MOUNT, self._robot.base_from_mount))
        if self._has_localiser and settings.fixed_frame != settings.odom_frame and not faults.hazard.is_on("localiser"):
            edges.append((settings.fixed_frame, settings.odom_frame, faults.map_from_odom))
        publish_transforms(self._tf, edges, stamp_s)
        forward, turn = self._robot.velocity
        odometry = {
            "header": messages.header(settings.odom_frame, stamp_s),
            "child_frame_id": settings.base_frame,
            "pose": {"pose": messages.pose(odom_from_base)},
            "twist": {"twist": {"linear": {"x": forward}, "angular": {"z": turn}}},
        }
        publish(self._odom, odometry)

    def _report_collision(self) -> None:
        if self._robot.collisions > self._collisions or self._faults.touches_person(self.settings.shape.radius_m):
            self._collisions = self._robot.collisions
            self.get_logger().warning("The base has collided.", throttle_duration_sec=1)

    def _publish_scan(self) -> None:
        assert self._laser
        stamp_s = self._step()
        if self.is_active and not self._faults.hazard.is_on("laser"):
            sweep = self._laser.sweep(self._faults.scanned(self._laser), np.eye(4))
            publish(self._scans, scan_fields(sweep, stamp_s))

    def _publish_sweep(self) -> None:
        """The sweep that has just ended."""
        assert self._lidar
        start_s = self._step() - SWEEP_S
        track = PoseTrack(list(self._path), MAX_GAP_S)
        start, end = (track.at(time_s, 1e-3) for time_s in (start_s, start_s + SWEEP_S))
        if self.is_active and start is not None and end is not None and not self._faults.hazard.is_on("camera"):
            people = self._faults.people.positions if self._faults.people else ()
            mount = self._lidar.base_from_lidar
            points = self._lidar.sweep(start @ mount, end @ mount, [(*spot, end[2, 3]) for spot in people])
            publish(self._depth, messages.point_cloud(messages.header(LIDAR_FRAME, start_s), points))

    def _publish_frame(self) -> None:
        stamp_s = self._step()
        if not self.is_active or self._faults.hazard.is_on("camera"):
            return
        head = messages.header(OPTICAL_FRAME, stamp_s)
        frame = self._faults.sensed(self._robot.frame(), stamp_s)
        depth_mm = np.where(frame.depth_m < 65, frame.depth_m * 1000 + 0.5, 0).astype(np.uint16)
        publish(self._info, messages.camera_info(head, frame.intrinsics))
        publish(self._color, messages.image(head, frame.color, "rgb8"))
        if not self._lidar:
            publish(self._depth, messages.image(head, depth_mm, "16UC1"))


def scan_fields(sweep: Sweep, stamp_s: float) -> messages.Fields:
    return {
        "header": messages.header(LASER, stamp_s),
        "angle_min": float(sweep.first_rad),
        "angle_max": float(sweep.first_rad + sweep.step_rad * (len(sweep.ranges_m) - 1)),
        "angle_increment": sweep.step_rad,
        "range_min": sweep.least_m,
        "range_max": sweep.most_m,
        "ranges": sweep.ranges_m,
    }


def publish_fixed_frames(node: Agent3DNode, *others: TransformEdge) -> None:
    edges = [(MOUNT, OPTICAL_FRAME, poses.BODY_FROM_OPTICAL), *others]
    edges = [(parent, child, pose) for parent, child, pose in edges if parent != child]
    publish_transforms(node.create_publisher(TFMessage, "/tf_static", LATCHED), edges, node.now_s)


if __name__ == "__main__":
    spin(SimulatorNode)
