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
FEWEST_KEYFRAMES = 3  # a first piece that is smaller is given up when tracking is lost
MOST_UPS = 2000


@dataclass(frozen=True, eq=False)
class Estimate:
    """With `starts_anew`, earlier poses are void, and `captures` has the keyframes so far again. The last is newest."""

    captures: list[Capture]
    starts_anew: bool


class LiveOdometry:
    def __init__(self, settings: PoseSettings) -> None:
        self._settings, self._odometry = settings, VisualOdometry()
        self._first: Tracked | None = None  # in the piece that the map is made of
        self._level, self._ups = np.eye(4), list[Array]()
        self._young: list[tuple[RawFrame, Tracked]] = []
        self._last: tuple[Tracked, Array] | None = None  # with its pose in the odom frame

    def estimate(self, frame: RawFrame) -> Estimate:
        """Raises Unusable."""
        pictures = frame.pictures(self._settings)
        tracked, odometry = self._odometry.track(TrackedImage.of(*pictures)), self._odometry
        if tracked is None:
            raise Unusable(*LOST)
        is_apart = self._first is not None and odometry.piece(tracked) != odometry.piece(self._first)
        if is_apart and len(self._young) >= FEWEST_KEYFRAMES:
            raise Unusable(*LOST)
        if is_apart or self._first is None:
            self._first, self._young, self._ups, self._last = tracked, [], [], None
        if len(self._young) < YOUNG_KEYFRAMES and self._has_new_level(frame, tracked):
            earlier = [self._capture(*each) for each in self._young if each[0] is not frame]
            return Estimate([*earlier, self._capture(frame, tracked)], starts_anew=is_apart or bool(earlier))
        return Estimate([self._capture(frame, tracked)], starts_anew=False)

    def _has_new_level(self, frame: RawFrame, tracked: Tracked) -> bool:
        odometry = self._odometry
        if frame.up is not None and len(self._ups) < MOST_UPS:
            self._ups.append(odometry.pose(tracked)[:3, :3] @ frame.up)
        if any(tracked.keyframe == earlier.keyframe for _, earlier in self._young):
            return False
        self._young.append((frame, tracked))
        level = level_of(odometry.map, odometry.piece(tracked), self._ups)
        if self._last and level[2, :3] @ self._level[2, :3] > math.cos(LEVEL_RAD):
            return False
        self._level, self._last = level, None
        return True

    def _capture(self, frame: RawFrame, tracked: Tracked) -> Capture:
        pose = odom_from_camera = self._level @ self._odometry.pose(tracked)
        if self._last:
            last, odom_from_last = self._last
            odom_from_camera = odom_from_last @ poses.invert(self._level @ self._odometry.pose(last)) @ pose
        self._last = tracked, (odom_from_camera := poses.rigid(odom_from_camera))
        pictures = partial(frame.pictures, self._settings)
        return Capture(frame.stamp_s, pose, pictures, pose @ poses.invert(odom_from_camera))
