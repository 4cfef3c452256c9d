"""Noticing that a sensor shows the same while the base moves. Either it is frozen, or the wheels slip."""

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.navigation.safety.laser import Sweep
from agent3d_ros.navigation.safety.local_costmap import LEAST_MEASURED
from agent3d_ros.navigation.safety.pose_jumps import has_moved
from agent3d_ros.tracking.registration.depth_noise import noise_of

MOVED = (0.12, 0.15)  # metres or radians, after which a reading must differ
SAME_POSE = 0.02  # metres plus radians
SIDE_PX = 40
SAME_M, SAME_SHARE = 0.03, 0.02  # a depth is the same within this, plus this share of itself
SAME_NOISE = 1.5  # and plus this many deviations of its noise, since averaging leaves a stereo camera's blotches
UNCHANGED, CHANGED = 0.05, 0.3  # shares of a picture
FARTHEST_M = 4.0


class FrozenCamera:
    """Each picture is compared with the last one that was unlike its predecessor, so noise on top hides nothing."""

    def __init__(self) -> None:
        self.is_frozen = False
        self._first: tuple[Frame, Array] | None = None
        self._last: tuple[Array, Array] | None = None  # a depth picture, and the pose at which it first came

    def is_new(self, frame: Frame, odom_from_camera: Array) -> bool:
        """Whether the picture can be taken to show the view from its pose."""
        if np.mean(frame.depth_m > 0) < LEAST_MEASURED:  # a wall that is too near looks the same from any side
            return not self.is_frozen
        if self._last and np.array_equal(self._last[0], frame.depth_m):
            self.is_frozen |= has_moved(self._last[1], odom_from_camera, MOVED)
            return not self.is_frozen and sum(poses.separation(self._last[1], odom_from_camera)) < SAME_POSE
        self._last = frame.depth_m, odom_from_camera
        small = _averaged(frame)
        noise = noise_of(frame.depth_m)
        if self._first is None or _share_unlike(self._first[0].depth_m, small.depth_m, noise) > UNCHANGED:
            self._first = small, odom_from_camera
        first, odom_from_first = self._first
        now_from_first = poses.invert(odom_from_camera) @ odom_from_first
        should_differ = has_moved(odom_from_first, odom_from_camera, MOVED)
        self.is_frozen = should_differ and _share_misplaced(first, small, now_from_first, noise) > CHANGED
        return not self.is_frozen


class FrozenLaser:
    def __init__(self) -> None:
        self.is_frozen = False
        self._first: Sweep | None = None

    def is_new(self, sweep: Sweep) -> bool:
        first = self._first
        if first and sweep.has_shape and np.array_equal(first.ranges_m, sweep.ranges_m, equal_nan=True):
            self.is_frozen |= has_moved(first.odom_from_base, sweep.odom_from_base, MOVED)
            return not self.is_frozen and sum(poses.separation(first.odom_from_base, sweep.odom_from_base)) < SAME_POSE
        self._first = sweep
        self.is_frozen = False
        return True


def _averaged(frame: Frame) -> Frame:
    size = SIDE_PX, SIDE_PX
    measured = cv2.resize((frame.depth_m > 0).astype(np.float32), size, interpolation=cv2.INTER_AREA)
    depth_m = cv2.resize(frame.depth_m, size, interpolation=cv2.INTER_AREA) / np.maximum(measured, 1e-3)
    depth_m *= (measured > 0.9) & (depth_m < FARTHEST_M)
    return Frame(np.zeros((*size, 3), np.uint8), depth_m, frame.intrinsics.resized(*size), np.eye(4))


def _share_unlike(expected_m: Array, measured_m: Array, noise: float) -> float:
    both = (expected_m > 0) & (measured_m > 0)
    same_m = SAME_M + SAME_SHARE * expected_m + SAME_NOISE * noise * expected_m**2
    is_unlike = np.abs(expected_m - measured_m) > same_m
    return float(is_unlike[both].mean()) if both.any() else 1.0


def _share_misplaced(first: Frame, now: Frame, now_from_first: Array, noise: float) -> float:
    """Of the first picture's points, if the camera has moved as its poses say. With little overlap, 0."""
    points = poses.apply(now_from_first, first.points()[0])
    inside, row, column = now.intrinsics.project(points)
    measured_m = now.depth_m[row, column]
    has_overlap = np.count_nonzero(measured_m) >= LEAST_MEASURED * SIDE_PX**2
    return _share_unlike(points[inside, 2], measured_m, noise) if has_overlap else 0.0
