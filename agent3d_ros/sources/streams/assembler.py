"""Pairing colour with depth, and waiting for the camera's pose at their time."""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.transforms import (
    REWIND_S,
    SAME_TIME_S,
    NoTransform,
    TrackingLost,
    TransformBuffer,
    frame_of,
    stamp_of,
)
from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.pose_outliers import LOST
from agent3d_ros.sources.raw_frames import CAMERA_AXES, RawFrame, RawPictures, camera_mount
from agent3d_ros.sources.recording import Drops, Unusable
from agent3d_ros.sources.streams.calibration import Calibration, not_aligned
from agent3d_ros.sources.streams.clouds import CloudMessage, is_cloud
from agent3d_ros.sources.streams.deskewing import posed_cloud
from agent3d_ros.sources.streams.images import decode_color, depth_values

log = logging.getLogger(__name__)
MAX_WAITING = 90
IMU_SAMPLES = 50  # a quarter of a second, of a usual IMU
MOST_DELAY_S = 2.0  # of poses after their pictures. A larger offset is one between clocks, and no reason to wait.
MOST_SKEW_S = 0.5  # between the stamps of pictures that arrive together, if one clock gives both
MOST_TURN_RAD = 0.8  # between a depth sensor and a colour camera that see the same
TWO_SOURCES = "two sources publish the same transform"
LATE_POSE_S = 0.05  # how far a pose may be from the image's time, once waiting has brought no better one
CLOUD_SKEW_S = 0.25  # a cloud may be this far from its picture, since the poses make up for that
_OWN_CLOCK = (
    "A lidar's driver often stamps by the lidar's own clock: have it use the computer's, as Ouster's does with "
    "timestamp_mode:=TIME_FROM_ROS_TIME."
)


@dataclass(frozen=True)
class _Queued:
    stamp_s: float
    arrived_s: float
    message: Any

    @cached_property
    def cloud(self) -> CloudMessage | None:
        return CloudMessage(self.message, self.stamp_s) if is_cloud(self.message) else None


def axes_by_look(frame: str, map_from_camera: Array) -> str:
    """Whether a frame has "body" or "optical" axes. Gazebo's has z up, which an optical frame seldom has."""
    is_body = "optical" not in frame and map_from_camera[2, 2] > 0.4 and abs(map_from_camera[2, 1]) < 0.35
    return "body" if is_body else "optical"


def is_rectified(topic: str) -> bool:
    """A RealSense D405's colour has "rect" in its name, and still has the distortion that its camera info states."""
    return "rect" in topic and "color/image_rect_raw" not in topic


class FrameAssembler:
    """Each depth image or cloud becomes a frame or a counted drop. Times of arrival come from the caller's clock.

    Where the poses are to be estimated, frames have none. `unit_m` is the depth's, if the source states one.
    """

    def __init__(
        self,
        settings: PoseSettings,
        transforms: TransformBuffer,
        drops: Drops,
        unit_m: float = 0.0,
        warn: Callable[[str], None] = log.warning,
    ) -> None:
        self.settings = settings
        self._transforms = transforms
        self._drops = drops
        self._unit_m = unit_m
        self._warn = warn
        self._colors: deque[_Queued] = deque(maxlen=MAX_WAITING)
        self._depths: deque[_Queued] = deque()
        self._last_depth: _Queued | None = None
        self._accelerations: deque[Any] = deque(maxlen=IMU_SAMPLES)
        self._usual_axes = ""
        self._has_warned_of_axes = False
        self._has_posed = False  # any frame, so that the clocks have agreed
        self._clock_gap_s = 0.0  # from the last depth image's stamp to the newest pose's, as the image arrived
        self._old_clock_s = math.inf  # the last stamp before the clock jumped back, while poses by it may be left
        self.color_info: Any = None
        self.depth_info: Any = None

    @property
    def _wait_s(self) -> float:
        return self.settings.wait_s + min(max(self.settings.time_offset_s, 0), MOST_DELAY_S)

    def add_imu(self, message: Any) -> None:
        self._accelerations.append(message)

    def add_color(self, message: Any, now_s: float, unstamped_s: float = 0.0) -> None:
        """`unstamped_s` is the time of a message that is stamped 0."""
        while self._colors and abs(now_s - self._colors[0].arrived_s) > 2 * self._wait_s:
            if self._last_depth is None or self._last_depth.arrived_s < self._colors[0].arrived_s - 2:
                self._drops.add(
                    "no depth image", f"Colour arrives, but nothing on {self.settings.depth_topic}. Check depth_topic."
                )
            self._colors.popleft()
        waiting = _Queued(stamp_of(message) or unstamped_s, now_s, message)
        if self._colors and self._colors[-1].stamp_s - waiting.stamp_s > REWIND_S:
            self._colors.clear()
        self._colors.append(waiting)

    def add_depth(self, message: Any, now_s: float, unstamped_s: float = 0.0) -> None:
        waiting = _Queued(stamp_of(message) or unstamped_s, now_s, message)
        back_s = self._last_depth.stamp_s - waiting.stamp_s if self._last_depth else 0.0
        if back_s > REWIND_S:
            self._warn(f"The clock jumped back by {back_s:.1f} s. The map is kept, and mapping goes on.")
            for _ in self._depths:
                self._drops.add("the clock jumped back")
            self._depths.clear()
            self._old_clock_s = waiting.stamp_s + back_s
            if self._colors and abs(self._colors[-1].stamp_s - self._old_clock_s) < REWIND_S / 2:
                self._colors.clear()
        newest_s = self._transforms.newest_s(message.header.frame_id)
        self._clock_gap_s = newest_s - waiting.stamp_s if newest_s else 0.0
        self._depths.append(waiting)
        self._last_depth = waiting

    def ready(self, now_s: float) -> Iterator[RawFrame]:
        """The frames that are complete, in order. Pass infinity when no more messages will come."""
        while self._depths:
            depth = self._depths[0]
            overdue = abs(now_s - depth.arrived_s) > self._wait_s or len(self._depths) > MAX_WAITING
            try:
                frame = self._assemble(depth, overdue)
            except Unusable as problem:
                if not overdue:
                    return
                self._depths.popleft()
                self._drops.add(problem.reason, problem.fix)
            else:
                self._depths.popleft()
                yield frame

    def _assemble(self, depth: _Queued, overdue: bool) -> RawFrame:
        settings = self.settings
        picture = self._matching_color(depth, overdue)
        color = picture.message
        if self.color_info is None:
            raise Unusable("no camera info", f"Nothing arrived on {settings.info_topic}. Check info_topic.")
        color_camera = Calibration.from_message(self.color_info, is_rectified(settings.color_topic))
        frame = frame_of(color.header.frame_id or self.color_info.header.frame_id)
        stamp_s = picture.stamp_s if depth.cloud else depth.stamp_s
        posed_s = stamp_s + settings.time_offset_s
        pose, map_from_odom = (None, None) if settings.poses == "estimate" else self._pose(frame, posed_s, overdue)
        self._has_posed |= pose is not None
        axes = self._axes(frame, pose)
        cloud = None
        if depth.cloud:
            camera = frame, camera_mount(settings, axes), stamp_s
            cloud = posed_cloud(depth.cloud, self._transforms, settings, camera, LATE_POSE_S if overdue else 0.0)
        else:
            depth_frame = frame if settings.depth_aligned == "yes" else frame_of(depth.message.header.frame_id) or frame
            depth_camera = self._depth_camera(frame, depth_frame, CAMERA_AXES[axes])

        def decode() -> RawPictures:
            if cloud:
                return RawPictures.of_cloud(decode_color(color), color_camera, cloud)
            values = depth_values(depth.message)
            return RawPictures(decode_color(color), values, color_camera, *depth_camera, unit_m=self._unit_m)

        map_from_base = None if pose is None else self._base_pose(frame, posed_s, pose)
        up = self._up(frame, CAMERA_AXES[axes])
        return RawFrame(stamp_s, pose, decode, axes, map_from_odom, map_from_base, up, frame)

    def _up(self, frame: str, axes: Array) -> Array | None:
        """An accelerometer at rest reads upwards (REP 145)."""
        if not self._accelerations:
            return None
        try:
            frame_from_imu = self._transforms.lookup(frame, self._accelerations[-1].header.frame_id)
        except NoTransform:
            return None
        readings = [message.linear_acceleration for message in self._accelerations]
        up = axes[:3, :3].T @ frame_from_imu[:3, :3] @ np.mean([(a.x, a.y, a.z) for a in readings], axis=0)
        length = np.linalg.norm(up)
        return up / length if 0.5 < length < 20 else None

    def _base_pose(self, frame: str, stamp_s: float, map_from_camera: Array) -> Array | None:
        """The pose of the base that carries the camera, if the tree has one."""
        names = self._transforms.ancestors(frame)[1:]
        base = next((name for name in names if self.settings.base_frame in (name, name.rpartition("/")[2])), None)
        try:
            return None if base is None else map_from_camera @ self._transforms.lookup(frame, base, stamp_s, math.inf)
        except NoTransform:
            return None

    def _matching_color(self, depth: _Queued, overdue: bool) -> _Queued:
        if not self._colors or depth.arrived_s - self._colors[-1].arrived_s > 2 + 2 * self.settings.wait_s:
            raise Unusable(
                "no colour image", f"Depth arrives, but nothing on {self.settings.color_topic}. Check color_topic."
            )
        stamp_s = sum(depth.cloud.span_s) / 2 if depth.cloud else depth.stamp_s
        nearest = min(reversed(self._colors), key=lambda color: abs(color.stamp_s - stamp_s))
        gap_s = abs(nearest.stamp_s - stamp_s)
        closer_may_come = gap_s > SAME_TIME_S and self._colors[-1].stamp_s < stamp_s and not overdue
        is_made_up_for = depth.cloud and self.settings.poses != "estimate"
        if gap_s > max(self.settings.max_skew_s, CLOUD_SKEW_S if is_made_up_for else 0.0) or closer_may_come:
            if depth.cloud and gap_s > REWIND_S:
                raise Unusable(
                    "stamps far apart", f"The nearest colour image is {gap_s:.3f} s from the cloud. {_OWN_CLOCK}"
                )
            raise Unusable("stamps far apart", self._skew_fix(gap_s))
        return nearest

    def _skew_fix(self, gap_s: float) -> str:
        assert self._last_depth
        color_lead_s, depth_lead_s = (last.stamp_s - last.arrived_s for last in (self._colors[-1], self._last_depth))
        if (apart_s := abs(color_lead_s - depth_lead_s)) > MOST_SKEW_S and gap_s > MOST_SKEW_S:
            return (
                f"Colour and depth that arrive together are stamped {apart_s:.1f} s apart, so their clocks differ. "
                "Have the driver stamp both by the computer's clock."
            )
        return (
            f"The nearest colour image is {gap_s:.3f} s from the depth image. Synchronise the two, or raise max_skew_s."
        )

    def _pose(self, frame: str, stamp_s: float, overdue: bool) -> tuple[Array, Array | None]:
        """The camera's pose, and SLAM's correction if there is one."""
        transforms = self._transforms
        fixed = self.settings.fixed_frame
        slack_s = LATE_POSE_S if overdue else SAME_TIME_S
        self._require_one_source(frame, stamp_s)
        try:
            odom = transforms.between(fixed, frame, self.settings.odom_frame)
            if odom is None or not transforms.moves(odom, frame):
                return transforms.lookup(fixed, frame, stamp_s, slack_s), None
            # SLAM publishes its correction seldom and in steps, so the last one holds until the next.
            map_from_odom = transforms.lookup(fixed, odom, stamp_s, math.inf if overdue else slack_s, hold=True)
            return map_from_odom @ transforms.lookup(odom, frame, stamp_s, slack_s), map_from_odom
        except TrackingLost as error:
            raise Unusable(*LOST) from error
        except NoTransform as error:
            raise Unusable(str(error), self._transform_fix(frame)) from error

    def _require_one_source(self, frame: str, stamp_s: float) -> None:
        """Of poses: one publisher, and one run of its clock."""
        newest_s = self._transforms.newest_s(frame)
        if newest_s > max(self._old_clock_s + self.settings.time_offset_s - REWIND_S / 2, stamp_s + REWIND_S / 2):
            raise Unusable("the clock jumped back", "That of the poses did not. Check use_sim_time on all nodes.")
        self._old_clock_s = math.inf
        if rivalry := self._transforms.second_publisher(frame):
            raise Unusable(
                TWO_SOURCES,
                f"{rivalry}, as when both the wheels' odometry and a filter publish it. Stop one of the two. For a "
                "bag, --poses=estimate takes poses from the pictures. If it has an odometry topic, --pose-topic takes "
                "them from that.",
            )

    def _transform_fix(self, frame: str) -> str:
        root = self._transforms.ancestors(frame)[-1]
        if rivalry := self._transforms.second_parent(frame):
            return f"{rivalry}, so two sources publish its pose. Stop one of them, or set poses to estimate."
        if root != self._transforms.ancestors(self.settings.fixed_frame)[-1]:
            return f"The camera's tree ends at '{root}'. Start SLAM, publish the missing link, or set fixed_frame."
        gap_s = self._clock_gap_s
        if abs(gap_s - self.settings.time_offset_s) <= max(self._wait_s, REWIND_S):
            return "Transforms come late, or too seldom. Raise wait_s, and check use_sim_time on all nodes."
        gap = f"The newest pose is stamped {abs(gap_s):.1f} s {'after' if gap_s > 0 else 'before'} the picture"
        if self._has_posed:
            return (
                f"{gap} that arrives with it, though earlier ones fitted. The poses have stopped, or one of the two "
                "clocks has jumped, as it does when it is first synchronised."
            )
        return (
            f"{gap} that arrives with it. Unless poses have stopped, their clock differs from the camera's: "
            f"synchronise the two, and check use_sim_time on all nodes. Or set time_offset_s to {gap_s:.1f}."
        )

    def _axes(self, frame: str, map_from_camera: Array | None) -> str:
        if self.settings.camera_axes != "auto":
            return self.settings.camera_axes
        if not self._usual_axes:
            self._usual_axes = "optical" if map_from_camera is None else axes_by_look(frame, map_from_camera)
            if self._usual_axes == "body":
                self._warn(
                    f"The camera frame {frame} is taken to have x forward and z up. "
                    "If it is optical, set camera_axes to optical."
                )
        return self._usual_axes

    def _depth_camera(self, color_frame: str, depth_frame: str, axes: Array) -> tuple[Calibration | None, Array | None]:
        info = self.depth_info
        # Drivers go on publishing the depth sensor's own info beside depth that they have aligned.
        fits = info is not None and frame_of(info.header.frame_id) in (depth_frame, "")
        camera = Calibration.from_message(info, is_rectified(self.settings.depth_topic)) if fits else None
        if depth_frame == color_frame:
            return camera, None
        try:
            color_from_depth = poses.invert(axes) @ self._transforms.lookup(color_frame, depth_frame) @ axes
        except NoTransform as error:
            raise not_aligned(f"There is {error}.") from error
        if poses.separation(np.eye(4), color_from_depth)[1] > MOST_TURN_RAD:
            color_from_depth = self._with_optical_turn(color_from_depth, color_frame, depth_frame)
        if camera is None and not np.allclose(color_from_depth, np.eye(4), atol=1e-3):
            raise not_aligned(f"It is in {depth_frame} and colour is in {color_frame}.")
        return camera, color_from_depth

    def _with_optical_turn(self, color_from_depth: Array, color_frame: str, depth_frame: str) -> Array:
        """Where just one of the two frames lacks it."""
        for turn in (poses.BODY_FROM_OPTICAL, poses.invert(poses.BODY_FROM_OPTICAL)):
            if poses.separation(np.eye(4), color_from_depth @ turn)[1] < MOST_TURN_RAD / 4:
                if not self._has_warned_of_axes:
                    self._warn(
                        f"Of the frames {depth_frame} and {color_frame}, one lacks the optical turn. "
                        "Both are taken to look the same way."
                    )
                self._has_warned_of_axes = True
                return color_from_depth @ turn
        degrees = math.degrees(poses.separation(np.eye(4), color_from_depth)[1])
        raise Unusable(
            "the depth's frame is turned away",
            f"{depth_frame} is turned by {degrees:.0f}° from {color_frame}. Mend that transform. If the depth is "
            "aligned to colour already, set depth_aligned to yes.",
        )
