"""Pairing colour with depth, and waiting for the camera's pose at their time."""

import logging
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from agent3d_ros.core import poses
from agent3d_ros.core.camera import Array, Intrinsics
from agent3d_ros.core.transforms import REWIND_S, SAME_TIME_S, NoTransform, TransformBuffer, frame_of, stamp_of
from agent3d_ros.settings import CameraSettings
from agent3d_ros.sources.recording import Capture, Drops, Unusable
from agent3d_ros.sources.streams.calibration import Calibration, align, not_aligned
from agent3d_ros.sources.streams.images import decode_color, decode_depth

log = logging.getLogger(__name__)
MAX_WAITING = 90
LATE_POSE_S = 0.05  # how far a pose may be from the image's time, once waiting has brought no better one


@dataclass(frozen=True)
class _Waiting:
    stamp_s: float
    arrived_s: float
    message: Any


def has_body_axes(frame: str, map_from_camera: Array) -> bool:
    """Gazebo stamps images with a frame that has x forward. Its z points up, which an optical frame's seldom does."""
    return bool("optical" not in frame and map_from_camera[2, 2] > 0.4 and abs(map_from_camera[2, 1]) < 0.35)


class FrameAssembler:
    """Each depth image becomes a capture or a counted drop. Times of arrival come from the caller's clock."""

    def __init__(self, settings: CameraSettings, transforms: TransformBuffer, drops: Drops) -> None:
        self._settings, self._transforms, self._drops = settings, transforms, drops
        self._colors: deque[_Waiting] = deque(maxlen=MAX_WAITING)
        self._depths: deque[_Waiting] = deque()
        self._last_depth: _Waiting | None = None
        self.color_info: Any = None
        self.depth_info: Any = None
        self.body_axes = {"auto": None, "optical": False, "body": True}[settings.camera_axes]

    def add_color(self, message: Any, now_s: float) -> None:
        while self._colors and abs(now_s - self._colors[0].arrived_s) > 2 * self._settings.wait_s:
            if self._last_depth is None or self._last_depth.arrived_s < self._colors[0].arrived_s - 2:
                self._drops.add(
                    "no depth image", f"Colour arrives, but nothing on {self._settings.depth_topic}. Check depth_topic."
                )
            self._colors.popleft()
        self._colors.append(_Waiting(stamp_of(message), now_s, message))

    def add_depth(self, message: Any, now_s: float) -> None:
        waiting = _Waiting(stamp_of(message), now_s, message)
        if self._last_depth and (back_s := self._last_depth.stamp_s - waiting.stamp_s) > REWIND_S:
            log.warning("The clock jumped back by %.1f s. The map is kept, and mapping goes on.", back_s)
            for _ in self._depths:
                self._drops.add("the clock jumped back")
            self._depths.clear()
        self._depths.append(waiting)
        self._last_depth = waiting

    def ready(self, now_s: float) -> Iterator[Capture]:
        """The captures that are complete, in order. Pass infinity when no more messages will come."""
        while self._depths:
            depth = self._depths[0]
            overdue = abs(now_s - depth.arrived_s) > self._settings.wait_s or len(self._depths) > MAX_WAITING
            try:
                capture = self._assemble(depth, overdue)
            except Unusable as problem:
                if not overdue:
                    return
                self._depths.popleft()
                self._drops.add(problem.reason, problem.fix)
            else:
                self._depths.popleft()
                yield capture

    def _assemble(self, depth: _Waiting, overdue: bool) -> Capture:
        settings, color = self._settings, self._partner(depth, overdue)
        if self.color_info is None:
            raise Unusable("no camera info", f"Nothing arrived on {settings.info_topic}. Check info_topic.")
        color_camera = Calibration.from_message(self.color_info, "rect" in settings.color_topic)
        frame = frame_of(color.header.frame_id or self.color_info.header.frame_id)
        map_from_camera, map_from_odom = self._pose(frame, depth.stamp_s, overdue)
        axes = poses.BODY_FROM_OPTICAL if self._is_body_frame(frame, map_from_camera) else np.eye(4)
        depth_camera, color_from_depth = self._depth_camera(
            frame, frame_of(depth.message.header.frame_id) or frame, axes
        )

        def pictures() -> tuple[Array, Array, Intrinsics]:
            depth_m = decode_depth(depth.message, settings.depth_unit_m)
            return align(decode_color(color), depth_m, color_camera, depth_camera, color_from_depth)

        map_from_base = self._base_pose(frame, depth.stamp_s, map_from_camera)
        return Capture(depth.stamp_s, map_from_camera @ axes, pictures, map_from_odom, map_from_base)

    def _base_pose(self, frame: str, stamp_s: float, map_from_camera: Array) -> Array | None:
        """Of the base that carries the camera, if the tree has one."""
        names = self._transforms.ancestors(frame)[1:]
        base = next((name for name in names if self._settings.base_frame in (name, name.rpartition("/")[2])), None)
        try:
            return None if base is None else map_from_camera @ self._transforms.lookup(frame, base, stamp_s, math.inf)
        except NoTransform:
            return None

    def _partner(self, depth: _Waiting, overdue: bool) -> Any:
        if not self._colors or depth.arrived_s - self._colors[-1].arrived_s > 2 + 2 * self._settings.wait_s:
            raise Unusable(
                "no colour image", f"Depth arrives, but nothing on {self._settings.color_topic}. Check color_topic."
            )
        nearest = min(reversed(self._colors), key=lambda color: abs(color.stamp_s - depth.stamp_s))
        gap_s = abs(nearest.stamp_s - depth.stamp_s)
        closer_may_come = gap_s > SAME_TIME_S and self._colors[-1].stamp_s < depth.stamp_s and not overdue
        if gap_s > self._settings.max_skew_s or closer_may_come:
            raise Unusable(
                "stamps far apart",
                f"The nearest colour image is {gap_s:.3f} s from the depth image. "
                "Synchronise the two, or raise max_skew_s.",
            )
        return nearest.message

    def _pose(self, frame: str, stamp_s: float, overdue: bool) -> tuple[Array, Array | None]:
        transforms, fixed = self._transforms, self._settings.fixed_frame
        slack_s = LATE_POSE_S if overdue else SAME_TIME_S
        try:
            odom = transforms.between(fixed, frame, self._settings.odom_frame)
            if odom is None or not transforms.moves(odom, frame):
                return transforms.lookup(fixed, frame, stamp_s, slack_s), None
            # SLAM publishes its correction seldom and in steps, so the last one holds until the next.
            map_from_odom = transforms.lookup(fixed, odom, stamp_s, math.inf if overdue else slack_s, hold=True)
            return map_from_odom @ transforms.lookup(odom, frame, stamp_s, slack_s), map_from_odom
        except NoTransform as error:
            root = transforms.ancestors(frame)[-1]
            if root == transforms.ancestors(fixed)[-1]:
                fix = "Transforms come late, or by another clock. Raise wait_s, and check use_sim_time on all nodes."
            else:
                fix = f"The camera's tree ends at '{root}'. Start SLAM, publish the missing link, or set fixed_frame."
            raise Unusable(str(error), fix) from error

    def _is_body_frame(self, frame: str, map_from_camera: Array) -> bool:
        if self.body_axes is None:
            self.body_axes = has_body_axes(frame, map_from_camera)
            if self.body_axes:
                log.warning(
                    "The camera frame %s is taken to have x forward and z up. "
                    "If it is optical, set camera_axes to optical.",
                    frame,
                )
        return self.body_axes

    def _depth_camera(self, color_frame: str, depth_frame: str, axes: Array) -> tuple[Calibration | None, Array | None]:
        info = self.depth_info
        # Drivers go on publishing the depth sensor's own info beside depth that they have aligned.
        fits = info is not None and frame_of(info.header.frame_id) in (depth_frame, "")
        camera = Calibration.from_message(info, "rect" in self._settings.depth_topic) if fits else None
        if depth_frame == color_frame:
            return camera, None
        try:
            color_from_depth = poses.invert(axes) @ self._transforms.lookup(color_frame, depth_frame) @ axes
        except NoTransform as error:
            raise not_aligned(f"There is {error}.") from error
        if camera is None and not np.allclose(color_from_depth, np.eye(4), atol=1e-3):
            raise not_aligned(f"It is in {depth_frame} and colour is in {color_frame}.")
        return camera, color_from_depth
