"""An exploration's hold on the camera and the mapper. Its methods wait, so they run off the executor."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.transforms import NoTransform, stamp_of
from agent3d_ros.msg import MapperStatus, Places
from agent3d_ros.navigation.robot import GoalNotReached
from agent3d_ros.navigation.safety.banned_zones import ZoneSource
from agent3d_ros.navigation.tasks.surveyors import CameraMount
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.nodes.common.topics import LATCHED, AdaptiveSubscription, publish
from agent3d_ros.nodes.drivers.driver import Arrival
from agent3d_ros.nodes.inputs.map_replica import MapInput, NoMap
from agent3d_ros.nodes.inputs.sensor_monitor import NotReady, SensorMonitor
from agent3d_ros.scene.rooms.layout import Zone
from agent3d_ros.scene.rooms.places import keep_outs_in_words, zone_from
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.sources.raw_frames import camera_mount
from agent3d_ros.sources.streams.assembler import axes_by_look
from agent3d_ros.sources.streams.calibration import Calibration
from agent3d_ros.storage.zone_watch import ZoneWatch

OPTICAL_FROM_BODY = poses.invert(poses.BODY_FROM_OPTICAL)
PROGRESS_S = 15.0
_NOT_FOUND = (
    "The mapper has not found the robot in its stored map, so {} may lie anywhere. "
    "Turn the base round once by hand, or mend the localiser. The mapper's /diagnostics says more."
)


class NotFused(GoalNotReached):
    pass


class RobotLink:
    def __init__(self, node: Agent3DNode, sensors: SensorMonitor, mapper: MapInput) -> None:
        self._mapper = mapper
        self._node = node
        self._sensors = sensors
        self._latest: dict[type, Any] = {}
        AdaptiveSubscription(node, [(self._node.settings.info_topic, CameraInfo)], self._keep, 1)
        node.create_subscription(MapperStatus, "agent3d/status", self._keep, LATCHED)
        self._zones: list[Zone] = []
        node.create_subscription(Places, "agent3d/places", self._keep_zones, LATCHED)
        self._view_goals = node.create_publisher(PoseStamped, "agent3d/view_goal", LATCHED)
        self._fused_s = 0.0

    def _keep(self, message: Any) -> None:
        self._latest[type(message)] = message

    def _keep_zones(self, message: Places) -> None:
        self._zones = list(map(_zone_in, message.zones))

    def zone_source(self) -> ZoneSource:
        """For one run: the mapper's zones, and those of `known_map`. It raises while they may be in another frame.

        So it does if the run has a stored map, and the mapper finds that the robot is not where that map would put it.
        """
        known_map = self._node.settings.known_map
        stored = ZoneWatch(known_map) if known_map else tuple
        origin = self._sensors.origin
        may_use_stored_map = bool(known_map) or not origin.is_lost

        def placed_zones() -> list[Zone]:
            zones = self._zones
            if unplaced := [zone for zone in zones if zone.keep_out and zone.storey < 0]:
                raise NotReady(_NOT_FOUND.format(keep_outs_in_words(unplaced)))
            if may_use_stored_map and origin.is_lost:
                raise NotReady(_NOT_FOUND.format("all that is in that map"))
            return [*zones, *stored()]

        return placed_zones

    def mount(self) -> CameraMount:
        own = self._node.settings
        fix = f"Check {own.info_topic}, and that /tf links {own.fixed_frame} to the camera and to {own.base_frame}."
        return self._sensors.wait(self._mount, lambda: NotReady(f"The robot's pose is unknown. {fix}"))

    def map_so_far(self) -> SemanticMap:
        def fetched() -> SemanticMap | None:
            with suppress(NoMap):
                return self._mapper.fetch(find_mapper_s=0, with_new_labels=False)
            return None

        absent = "The mapper has no map. Start it, and read its /diagnostics."
        return self._sensors.wait(fetched, lambda: NotReady(absent))

    def announce(self, camera_goal: Array) -> None:
        publish(self._view_goals, self._node.stamped_pose(camera_goal @ OPTICAL_FROM_BODY))

    def await_camera(self, camera_goal: Array) -> None:
        """For a camera that something else moves."""
        arrival = Arrival(camera_goal @ OPTICAL_FROM_BODY, self._node)
        x, y = camera_goal[:2, 3]
        late = f"The camera did not reach ({x:.2f}, {y:.2f}) in {self._node.settings.goal_timeout_s:g} s."
        self._sensors.wait(
            lambda: (mount := self._mount()) and arrival.is_at(mount.map_from_camera @ OPTICAL_FROM_BODY),
            lambda: GoalNotReached(f"{late} allow_motion is off, so only agent3d/view_goal was sent."),
        )

    def await_fusion(self) -> None:
        """Until a frame that is taken from now on is in the published map."""
        last = self._latest[CameraInfo]
        from_s = max(stamp_of(last), self._sensors.transforms.newest_s(last.header.frame_id)) + 1e-3
        self.await_frame(from_s)
        self._fused_s = from_s

    def await_frame(self, stamp_s: float) -> None:
        """Until that frame, or a later one, is in the published map."""
        self._sensors.wait(
            lambda: MapperStatus in self._latest and self._status_s("mapped_until") >= stamp_s,
            lambda: NotFused("The view did not get into the map in time. Start the mapper, and read its /diagnostics."),
        )

    @property
    def is_mapper_on_trial(self) -> bool:
        """Whether its frames do not yet reach the stored map that it serves."""
        return MapperStatus not in self._latest or self._latest[MapperStatus].frames_kept_apart

    def await_labels(self) -> None:
        """Until the fused views are labelled. The deadline is for each keyframe, since there may be many."""

        def done() -> bool:
            return self._status_s("labelled_until") >= self._fused_s

        def labelled() -> int:
            return self._latest[MapperStatus].keyframes_labelled

        def await_one(before: int) -> None:
            self._sensors.wait(
                lambda: done() or labelled() != before,
                lambda: NotFused("Labelling has stalled. Read the mapper's /diagnostics."),
            )

        while self._fused_s and not done():
            progress = f"The mapper is still naming what it saw. Pictures done so far: {labelled()}."
            self._node.get_logger().info(progress, throttle_duration_sec=PROGRESS_S)
            await_one(labelled())

    def _status_s(self, field: str) -> float:
        return Time.from_msg(getattr(self._latest[MapperStatus], field)).nanoseconds * 1e-9

    def _mount(self) -> CameraMount | None:
        settings = self._node.settings
        info = self._latest.get(CameraInfo)
        if info is None:
            return None
        in_fixed = partial(self._sensors.transforms.lookup, settings.fixed_frame)
        try:
            camera = in_fixed(info.header.frame_id)
            base = in_fixed(settings.base_frame) if settings.allow_motion else camera
        except NoTransform:
            return None
        camera = camera @ camera_mount(self._sensors.reading, axes_by_look(info.header.frame_id, camera))
        map_from_fixed = self._node.map_origin().map_from_fixed
        intrinsics = Calibration.from_message(info, rectified=False).intrinsics
        return CameraMount(map_from_fixed @ camera, map_from_fixed @ base, intrinsics)


def _zone_in(message: Any) -> Zone:
    corners = np.array([(corner.x, corner.y) for corner in message.outline])
    return zone_from(message.id, message.name, corners, message.keep_out, message.storey, message.outline[0].z)
