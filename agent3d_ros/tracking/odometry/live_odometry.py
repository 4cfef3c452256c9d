"""Poses for a live camera that has none: a smooth one in an odom frame, and the loop closures' correction of it."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.raw_frames import RawFrame
from agent3d_ros.sources.recording import Capture, Unusable
from agent3d_ros.sources.scans.upright import LEVEL_RAD
from agent3d_ros.tracking.odometry.frame_motion import TrackedImage
from agent3d_ros.tracking.odometry.levelling import level_of
from agent3d_ros.tracking.odometry.visual_odometry import Tracked, VisualOdometry

LOST = ("the camera is not tracked", "Point it at a place that it has seen, and move it slowly.")
YOUNG_KEYFRAMES = 16  # until there are this many, up may still change
FEWEST_KEYFRAMES = 3  # a first segment that is smaller is given up when tracking is lost
MOST_UPS = 2000


@dataclass(frozen=True, eq=False)
class Estimate:
    """With `starts_anew`, earlier poses are withdrawn, and `captures` repeats the keyframes before the new frame."""

    captures: list[Capture]
    starts_anew: bool


class LiveOdometry:
    def __init__(self, settings: PoseSettings) -> None:
        self._settings = settings
        self._odometry = VisualOdometry()
        self._level = np.eye(4)  # `map_from_segment`
        self._ups: list[Array] = []
        self._young: list[tuple[RawFrame, Tracked]] = []  # the first keyframes of the segment that is mapped
        self._last: tuple[Tracked, Array] | None = None  # with its pose in the odom frame

    def estimate(self, frame: RawFrame) -> Estimate:
        """Raises Unusable."""
        odometry = self._odometry
        tracked = odometry.track(TrackedImage.of(*frame.pictures(self._settings)[:3]))
        if tracked is None:
            raise Unusable(*LOST)
        is_apart = bool(self._young) and odometry.segment(tracked) != odometry.segment(self._young[0][1])
        if is_apart:
            if len(self._young) >= FEWEST_KEYFRAMES:
                raise Unusable(*LOST)
            self._young.clear()
            self._ups.clear()
            self._last = None
        if len(self._young) < YOUNG_KEYFRAMES and self._update_level(frame, tracked):
            captures = [self._capture(*each) for each in self._young]  # this frame is the last of them
            return Estimate(captures, starts_anew=is_apart or len(captures) > 1)
        return Estimate([self._capture(frame, tracked)], starts_anew=False)

    def _update_level(self, frame: RawFrame, tracked: Tracked) -> bool:
        """Finds up again at each new keyframe. True if it has changed."""
        odometry = self._odometry
        if frame.up is not None and len(self._ups) < MOST_UPS:
            self._ups.append(odometry.pose(tracked)[:3, :3] @ frame.up)
        if any(tracked.keyframe == earlier.keyframe for _, earlier in self._young):
            return False
        self._young.append((frame, tracked))
        level = level_of(odometry.map, odometry.segment(tracked), self._ups)
        if self._last and level[2, :3] @ self._level[2, :3] > math.cos(LEVEL_RAD):
            return False
        self._level = level
        self._last = None
        return True

    def _capture(self, frame: RawFrame, tracked: Tracked) -> Capture:
        pose = odom_from_camera = self._level @ self._odometry.pose(tracked)
        if self._last:
            last, odom_from_last = self._last
            odom_from_camera = odom_from_last @ poses.invert(self._level @ self._odometry.pose(last)) @ pose
        odom_from_camera = poses.rigid(odom_from_camera)
        self._last = tracked, odom_from_camera
        pictures = partial(frame.pictures, self._settings)
        return Capture(frame.stamp_s, pose, pictures, pose @ poses.invert(odom_from_camera))
