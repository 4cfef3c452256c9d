"""What the planner knows of the robot, how old that is, and waiting for more. Waits run off the executor."""

import math
import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from sensor_msgs.msg import LaserScan

from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.core.geometry.camera import Frame
from agent3d_ros.core.geometry.transforms import NoTransform, stamp_of
from agent3d_ros.navigation.robot import Cancelled, StaleSensors
from agent3d_ros.navigation.safety.gate import SafetyGate
from agent3d_ros.navigation.safety.laser import Sweep
from agent3d_ros.navigation.safety.pose_jumps import Pose
from agent3d_ros.navigation.safety.watchdog import FRESH_CAMERA_S, FRESH_LASER_S, FRESH_LINK_S, FRESH_POSE_S, Watchdog
from agent3d_ros.nodes.common.map_origin import OriginFollower
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.nodes.common.topics import AdaptiveSubscription, listen_to_tf
from agent3d_ros.nodes.inputs.camera import CameraInput
from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.recording import Capture, Drops, Unusable
from agent3d_ros.tracking.live_poses import Listener

T = TypeVar("T")
POLL_S = 0.05


class NotReady(Agent3DError):
    """The camera, the transforms, the map or a way to drive did not appear."""


class SensorMonitor:
    """`cancelled` is that of the run that has the robot."""

    def __init__(self, node: Agent3DNode, origin: OriginFollower) -> None:
        self._node = node
        self.origin = origin
        self.watchdog = Watchdog()
        self._drops = Drops()
        self.cancelled: Callable[[], bool] = lambda: False
        self.transforms = listen_to_tf(node)
        self._capture: Capture | None = None
        self._shown: Capture | None = None
        self._scan: LaserScan | None = None
        self._shown_scan: LaserScan | None = None
        self._laser: AdaptiveSubscription | None = None
        self._links: set[str] = set()
        self._is_void = False  # the check on poses has found that the frames so far had wrong ones

    def watch(self) -> None:
        """Only a planner that may move takes in the camera and the laser."""
        node = self._node
        # Estimated poses are the mapper's to find, and come on /tf like any others.
        settings = node.settings.changed(poses="auto") if node.settings.poses == "estimate" else node.settings
        self._camera = CameraInput(node, settings, self._drops, Listener(self._keep, self._void), self.transforms)
        if node.settings.scan_topic:
            self._laser = AdaptiveSubscription(node, [(node.settings.scan_topic, LaserScan)], self._keep_scan, 1)
        node.every(POLL_S, self._note_links)

    @property
    def reading(self) -> PoseSettings:
        """The node's settings, with what the check on the camera's poses has corrected."""
        return self._camera.poses.reading if hasattr(self, "_camera") else self._node.settings

    def pose(self) -> Pose:
        own = self._node.settings
        lookup = self.transforms.lookup
        odom = self._odom_frame()
        try:
            map_from_odom = self._node.map_origin().map_from_fixed @ lookup(own.fixed_frame, odom)
            return Pose(map_from_odom, lookup(odom, own.base_frame), self.pose_stamp_s())
        except NoTransform as error:
            raise StaleSensors(f"There is {error}. Check base_frame, and that SLAM runs.") from error

    def await_first(self) -> None:
        own = self._node.settings
        self._is_void = False
        fix = f"Check that /tf links {own.fixed_frame} to the camera and to {own.base_frame}."
        self.wait(
            lambda: self._capture and self._links,
            lambda: NotReady(f"The robot has no posed picture. {self._camera_trouble() or fix}"),
        )
        if laser := self._laser:
            silent = StaleSensors(f"The laser on {laser.topic} sends nothing. Check it, or empty scan_topic.")
            self.wait(lambda: self._scan or not laser.publishers, lambda: silent, own.sensor_timeout_s)
        self._shown = self._shown_scan = None
        self.origin.hold()

    def inform(self, gate: SafetyGate) -> None:
        if self._camera.poses.is_refused or self._is_void:
            self._is_void = False
            raise StaleSensors(self._camera.poses.message)
        if self.origin.has_moved:
            raise StaleSensors("The mapper has changed the robot's place in its stored map. Send the goal again.")
        gate.health.settings = self._node.settings
        gate.see_pose(self.pose())
        if (capture := self._capture) and capture is not self._shown:
            gate.see_frame(self._frame_of(capture))
            self._shown = capture
        if (scan := self._scan) and scan is not self._shown_scan:
            gate.see_laser(self._sweep_of(scan))
            self._shown_scan = scan

    def next_frame(self, gate: SafetyGate, after_s: float) -> Frame:
        """One that is taken from then on, with a pose that can be trusted."""
        from_s = self.pose_stamp_s() + after_s

        def taken() -> Capture | None:
            nonlocal from_s
            capture = self._capture
            self.inform(gate)
            if not gate.health.is_good():
                from_s = self.pose_stamp_s() + 1e-3 if gate.health.has_jumped else from_s
                return None
            return capture if capture and capture.stamp_s >= from_s else None

        late = "The pictures are stamped long before the pose. Check use_sim_time on all nodes."
        return self._frame_of(self.wait(taken, lambda: StaleSensors(late)))

    def wait(self, condition: Callable[[], T | None], otherwise: Callable[[], Exception], seconds: float = 0.0) -> T:
        """For at most `seconds`, or else goal_timeout_s."""
        deadline_s = self._node.running_s + (seconds or self._node.settings.goal_timeout_s)
        while not self.cancelled():
            if result := condition():
                return result
            if self._node.running_s > deadline_s:
                raise otherwise()
            time.sleep(POLL_S)
        raise Cancelled

    def clock(self) -> float:
        return self._node.running_s

    def _frame_of(self, capture: Capture) -> Frame:
        try:
            return capture.moved(self._node.map_origin().map_from_fixed).frame()
        except Unusable as problem:
            raise StaleSensors(f"The camera's pictures cannot be used: {problem}") from problem

    def _sweep_of(self, scan: LaserScan) -> Sweep:
        base_frame = self._node.settings.base_frame
        try:
            base_from_laser = self.transforms.lookup(base_frame, scan.header.frame_id)
            odom_from_base = self.transforms.lookup(self._odom_frame(), base_frame, stamp_of(scan), slack_s=math.inf)
        except NoTransform as error:
            fix = "Publish it, or empty scan_topic."
            raise StaleSensors(f"The laser cannot be placed: there is {error}. {fix}") from error
        limits = scan.angle_min, scan.angle_increment, scan.range_min, scan.range_max
        return Sweep(np.asarray(scan.ranges, float), *limits, base_from_laser, odom_from_base)

    def _odom_frame(self) -> str:
        own = self._node.settings
        return self.transforms.between(own.fixed_frame, own.base_frame, own.odom_frame) or own.fixed_frame

    def _camera_trouble(self) -> str:
        return " ".join(list(self._camera.problems()) or self._drops.explain())

    def pose_stamp_s(self) -> float:
        """The time by the robot's own clock, which need not agree with ours."""
        return self.transforms.newest_s(self._node.settings.base_frame)

    def _keep(self, capture: Capture) -> None:
        self._capture = capture
        behind_s = self.pose_stamp_s() - capture.stamp_s - self.reading.time_offset_s
        self.watchdog.note("camera", capture.stamp_s, FRESH_CAMERA_S, self.clock, behind_s)

    def _void(self) -> None:
        self._is_void = True

    def _keep_scan(self, scan: LaserScan) -> None:
        self._scan = scan
        self.watchdog.note("laser", stamp_of(scan), FRESH_LASER_S, self.clock, self.pose_stamp_s() - stamp_of(scan))

    def _note_links(self) -> None:
        """The base's own is timed by this machine, since simulated time may stop together with it."""
        own = self._node.settings
        names = set()
        links = self.transforms.moving_links(own.fixed_frame, own.base_frame)
        newest_s = max([link.stamp_s for link in links[:1]] + [self._capture.stamp_s if self._capture else 0.0])
        for i, link in enumerate(links):
            name = f"transform from {link.parent} to {link.child}"
            names.add(name)
            fresh_s, clock = (FRESH_LINK_S, self.clock) if i else (FRESH_POSE_S, time.monotonic)
            self.watchdog.note(name, link.stamp_s, fresh_s, clock, behind_s=newest_s - link.stamp_s)
        for name in self._links - names:
            self.watchdog.forget(name)
        self._links = names
