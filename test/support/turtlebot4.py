"""A stand-in for a TurtleBot 4 with slam_toolbox and Nav2. Its names, frames and QoS are those of the robot's sources.

- turtlebot4_description: the mounts, and the laser's limits
- turtlebot4_bringup and depthai_ros_driver: the camera's topics, and TwistStamped on cmd_vel
- create3_republisher: the base's transforms are latched, with a depth of 1
- turtlebot4_navigation: SLAM stamps its correction 0.2 s ahead, and Nav2 stops within 0.25 m of its goal
"""

import math

import cv2
import numpy as np
from geometry_msgs.msg import TwistStamped
from sensor_msgs.msg import CameraInfo, CompressedImage, LaserScan
from tf2_msgs.msg import TFMessage

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.nodes.common.topics import LATCHED, to_ros
from agent3d_ros.storage.exports import messages
from support.encodings import as_file, compressed_depth, packed
from support.ros_base import Base

OPTICAL = "oakd_rgb_camera_optical_frame"
BASE_FROM_CAMERA = poses.from_euler([-0.0596, 0, 0.2435])
BASE_FROM_LASER = poses.from_euler([-0.04, 0, 0.1929], yaw=math.pi / 2)
POSTS = np.array([(0.0306, 0.1143), (0.0306, -0.1143), (-0.0761, 0.0907), (-0.0761, -0.0907)])  # of its tower
LEAST_RANGE_M, LEAST_DEPTH_M = 0.164, 0.35
# 69° wide. Both are smaller than the robot's, to be quick to render.
COLOR = Intrinsics.from_matrix(np.array([[116.0, 0, 79.5], [0, 116, 44.5], [0, 0, 1]]), 160, 90)
PREVIEW = Intrinsics.from_matrix(np.array([[116.0, 0, 44.5], [0, 116, 44.5], [0, 0, 1]]), 90, 90)


class TurtleBot4(Base):
    """As it is sold, it has only a preview. `has_depth` stands for config/turtlebot4/oakd.yaml."""

    speed_m_s, tolerance_m = 0.26, 0.25

    def __init__(self, probe, namespace, scan, start):
        super().__init__(probe, "nav2", namespace=namespace)
        self._namespace = namespace
        self.has_depth = False
        probe.node.create_subscription(TwistStamped, f"{namespace}/cmd_vel", lambda sent: self._command(sent.twist), 1)
        self._odometry = probe.node.create_publisher(TFMessage, f"{namespace}/tf", LATCHED)
        self._description = probe.node.create_publisher(TFMessage, f"{namespace}/tf_static", LATCHED)
        mounts = [
            ("base_link", "rplidar_link", BASE_FROM_LASER),
            ("base_link", "oakd_link", BASE_FROM_CAMERA),
            ("oakd_link", OPTICAL, poses.BODY_FROM_OPTICAL),
        ]
        self._description.publish(to_ros(TFMessage, _transforms(mounts, 0)))
        self.put(scan, start, robot_shape="0.171,0.351,0.03", depth_noise=0.005, localiser_noise_m=0.005)
        self._laser.base_from_laser = BASE_FROM_LASER

    def _sense(self, stamp_s, is_on):
        odometry = [("odom", "base_link", self.faults.localisation.odom_from_base)]
        self._odometry.publish(to_ros(TFMessage, _transforms(odometry, stamp_s)))
        if self._ticks % 2 == 0:
            self._say("tf", TFMessage, _transforms([("map", "odom", self.faults.map_from_odom)], stamp_s + 0.2))
        if self._ticks % 3 == 0:
            self._say("scan", LaserScan, self._scan(stamp_s))
        if self._ticks % 4 == 0:
            self._show(stamp_s)

    def _scan(self, stamp_s):
        sweep = self._laser.sweep(self.faults.scanned(self._laser), np.eye(4))
        ranges_m = sweep.ranges_m.copy()
        x, y, _ = poses.apply(poses.invert(BASE_FROM_LASER), np.column_stack([POSTS, np.zeros(4)])).T
        rays = np.round((np.arctan2(y, x) - sweep.first_rad) % math.tau / sweep.step_rad).astype(int)
        ranges_m[rays % len(ranges_m)] = np.hypot(x, y)
        angles = {"angle_min": float(sweep.first_rad), "angle_increment": sweep.step_rad}
        limits = {"range_min": LEAST_RANGE_M, "range_max": 12.0}
        return {"header": messages.header("rplidar_link", stamp_s), "ranges": ranges_m, **angles, **limits}

    def _show(self, stamp_s):
        head = {"header": messages.header(OPTICAL, stamp_s)}
        frame = self.faults.sensed(self.robot._render(BASE_FROM_CAMERA, COLOR), stamp_s)
        bgr = cv2.cvtColor(frame.color, cv2.COLOR_RGB2BGR)
        self._say("oakd/rgb/preview/camera_info", CameraInfo, messages.camera_info(head["header"], PREVIEW))
        self._say("oakd/rgb/preview/image_raw/compressed", CompressedImage, head | _jpeg(bgr[:, 35:125]))
        if not self.has_depth:
            return
        lens = {"distortion_model": "rational_polynomial", "d": np.zeros(8)}
        self._say("oakd/rgb/camera_info", CameraInfo, messages.camera_info(head["header"], COLOR) | lens)
        self._say("oakd/stereo/camera_info", CameraInfo, messages.camera_info(head["header"], COLOR) | lens)
        self._say("oakd/rgb/image_raw/compressed", CompressedImage, head | _jpeg(bgr))
        _, depth = compressed_depth(frame.depth_m * (frame.depth_m > LEAST_DEPTH_M), "16UC1", "png")
        self._say("oakd/stereo/image_raw/compressedDepth", CompressedImage, head | depth)

    def _say(self, name, kind, fields):
        self._kinds[topic := f"{self._namespace}/{name}"] = kind
        self._send(topic, fields)


def _jpeg(bgr):
    return packed("bgr8; jpeg compressed bgr8", as_file(".jpg", bgr))[1]


def _transforms(edges, stamp_s):
    return {"transforms": [messages.transform(parent, child, stamp_s, pose) for parent, child, pose in edges]}
