"""The planner's hold on the robot and the mapper. Its methods wait, so they run off the executor."""

import math
import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid
from numpy.lib.recfunctions import structured_to_unstructured
from sensor_msgs.msg import CameraInfo, PointCloud2

from agent3d_ros.errors import Agent3DError
from agent3d_ros.export import messages
from agent3d_ros.geometry import poses
from agent3d_ros.geometry.camera import Array
from agent3d_ros.geometry.transforms import NoTransform
from agent3d_ros.mapping.occupancy import Occupancy
from agent3d_ros.msg import MapperStatus
from agent3d_ros.navigation.robot import Cancelled, Missed
from agent3d_ros.navigation.surveyors import Carrier
from agent3d_ros.nodes.running import Agent3DNode
from agent3d_ros.nodes.topics import LATCHED, Matching, listen_to_tf, to_ros
from agent3d_ros.sources.streams.assembler import has_body_axes
from agent3d_ros.sources.streams.calibration import Calibration

T = TypeVar("T")
SETTLE_S = 0.7


class NotReady(Agent3DError):
    """The camera, the transforms or the map did not appear."""


class NotFused(Missed):
    pass


def _seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


class RobotLink:
    def __init__(self, node: Agent3DNode) -> None:
        self._node, self._settings = node, node.settings
        self.cancelled: Callable[[], bool] = lambda: False
        self._latest: dict[type, Any] = {}
        self._transforms = listen_to_tf(node)
        Matching(node, [(self._settings.info_topic, CameraInfo)], self._keep, 1)
        node.create_subscription(MapperStatus, "/agent3d/status", self._keep, LATCHED)
        if not self._settings.source:
            node.create_subscription(PointCloud2, "/agent3d/semantic_map", self._keep, LATCHED)
            node.create_subscription(OccupancyGrid, "/agent3d/occupancy", self._keep, LATCHED)
        self._view_goals = node.create_publisher(PoseStamped, "/agent3d/view_goal", LATCHED)
        # Volatile, so that no base that starts later drives to an old goal.
        self._base_goals = node.create_publisher(PoseStamped, "/goal_pose", 10) if self._settings.allow_motion else None
        self._driving = False
        self._fused_s = 0.0

    def _keep(self, message: Any) -> None:
        self._latest[type(message)] = message

    def carrier(self) -> Carrier:
        own = self._settings
        fix = f"Check {own.info_topic}, and that /tf links {own.fixed_frame} to the camera and to {own.base_frame}."
        return self._wait(self._carrier, NotReady(f"The robot's pose is unknown. {fix}"))

    def map_so_far(self) -> tuple[Array, Array, Occupancy]:
        """Points, colours and occupancy, with the last view in them."""

        def fresh() -> bool:
            maps = [self._latest.get(kind) for kind in (PointCloud2, OccupancyGrid)]
            return (
                all(m and _seconds(m.header.stamp) >= self._fused_s for m in maps)
                and self._latest[PointCloud2].width > 0
            )

        self._wait(
            fresh, NotReady("No map came on /agent3d/semantic_map. Start the mapper, and read its /diagnostics.")
        )
        rows, grid = np.frombuffer(self._latest[PointCloud2].data, messages.POINT), self._latest[OccupancyGrid]
        colors = np.ascontiguousarray(rows["rgb"]).view(np.uint8).reshape(-1, 4)[:, 2::-1]
        corner, cells = grid.info.origin.position, np.reshape(np.frombuffer(grid.data, np.int8), (grid.info.height, -1))
        return (
            structured_to_unstructured(rows[["x", "y", "z"]]),
            colors,
            Occupancy(cells, np.array([corner.x, corner.y]), corner.z),
        )

    def go_to(self, camera_goal: Array) -> None:
        settings, place = self._settings, f"({camera_goal[0, 3]:.2f}, {camera_goal[1, 3]:.2f})"
        self._send(self._view_goals, camera_goal @ poses.invert(poses.BODY_FROM_OPTICAL))
        if self._base_goals:
            self._wait(
                self._base_goals.get_subscription_count,
                NotReady("Nothing listens on /goal_pose. Start Nav2 or the simulator."),
            )
            carrier = self.carrier()
            self._driving, base_goal = True, carrier.base_goal(camera_goal)
            self._send(self._base_goals, base_goal)
            camera_goal = base_goal @ poses.invert(carrier.map_from_base) @ carrier.map_from_camera
        still = (time.monotonic(), np.eye(4))

        def arrived() -> bool:
            nonlocal still
            if not (carrier := self._carrier()):
                return False
            pose = carrier.map_from_camera
            if sum(poses.separation(pose, still[1])) > 0.05:
                still = (time.monotonic(), pose)
            near = math.dist(pose[:2, 3], camera_goal[:2, 3]) <= settings.goal_tolerance_m
            facing = abs(poses.wrap(poses.heading(pose) - poses.heading(camera_goal))) <= settings.goal_tolerance_rad
            return sum(poses.separation(pose, camera_goal)) < 0.01 or (
                near and facing and time.monotonic() - still[0] > SETTLE_S
            )

        hint = (
            "Check what follows /goal_pose."
            if self._base_goals
            else "allow_motion is off, so only /agent3d/view_goal was sent."
        )
        self._wait(arrived, Missed(f"The camera did not reach {place} in {settings.goal_timeout_s:g} s. {hint}"))
        self._driving = False

    def await_fusion(self) -> None:
        """Until a frame that is taken from now on is in the published map."""
        last = self._latest[CameraInfo]
        from_s = max(_seconds(last.header.stamp), self._transforms.newest_s(last.header.frame_id)) + 1e-3
        self._wait(
            lambda: MapperStatus in self._latest and _seconds(self._latest[MapperStatus].mapped_until) >= from_s,
            NotFused("The view did not get into the map in time. Start the mapper, and read its /diagnostics."),
        )
        self._fused_s = from_s

    def await_labels(self) -> None:
        """Until the fused views are labelled. The deadline is for each keyframe, since there may be many."""

        def done() -> bool:
            return _seconds(self._latest[MapperStatus].labelled_until) >= self._fused_s

        def labelled() -> int:
            return self._latest[MapperStatus].keyframes_labelled

        def await_one(before: int) -> None:
            self._wait(
                lambda: done() or labelled() != before,
                NotFused("Labelling has stalled. Read the mapper's /diagnostics."),
            )

        while self._fused_s and not done():
            await_one(labelled())

    def stop(self) -> None:
        """/goal_pose cannot be cancelled, so the base is sent to where it stands."""
        if self._driving and (carrier := self._carrier()):
            self._send(self._base_goals, carrier.map_from_base)
        self._driving = False

    def _carrier(self) -> Carrier | None:
        settings, info = self._settings, self._latest.get(CameraInfo)
        if info is None:
            return None
        try:
            camera = self._transforms.lookup(settings.fixed_frame, info.header.frame_id)
            base = (
                self._transforms.lookup(settings.fixed_frame, settings.base_frame) if settings.allow_motion else camera
            )
        except NoTransform:
            return None
        if settings.camera_axes == "body" or (
            settings.camera_axes == "auto" and has_body_axes(info.header.frame_id, camera)
        ):
            camera = camera @ poses.BODY_FROM_OPTICAL
        return Carrier(camera, base, Calibration.from_message(info, rectified=False).intrinsics)

    def _send(self, publisher: Any, pose: Array) -> None:
        publisher.publish(
            to_ros(
                PoseStamped,
                {"header": messages.header(self._settings.fixed_frame, self._node.now_s), "pose": messages.pose(pose)},
            )
        )

    def _wait(self, condition: Callable[[], T | None], otherwise: Exception) -> T:
        deadline_s = self._node.running_s + self._settings.goal_timeout_s
        while not self.cancelled():
            if result := condition():
                return result
            if self._node.running_s > deadline_s:
                raise otherwise
            time.sleep(0.05)
        raise Cancelled
