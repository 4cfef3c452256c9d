"""Keeping people out of the map: what stands where a recent frame saw empty space has moved there."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VoxelMap, taken
from agent3d_ros.mapping.tuning import MotionFiltering
from agent3d_ros.tracking.registration.depth_maps import ON_SURFACE, SEEN_THROUGH, DepthMap

SOLE_M = 0.05  # what is this near to the lowest point around a body is the floor under it
GLIMPSE = 2  # sightings. A wall behind a person has had more.
_NOTHING = np.zeros((0, 3))


@dataclass(frozen=True, eq=False)
class MovingRegion:
    """`pixels` of the small depth picture show what moves, at `points`. It has just left the points `left`.

    The points `hidden` lie a stride behind it: where someone who comes straight on has stood, or else a wall.
    """

    pixels: Array
    points: Array
    left: Array
    hidden: Array


@dataclass(frozen=True, eq=False)
class _Remembered:
    time_s: float
    depth: DepthMap
    odom_from_camera: Array  # odometry has no jumps, so a localiser's step is not taken for motion


class MotionFilter:
    def __init__(self, tuning: MotionFiltering) -> None:
        self._tuning = tuning
        self._recent: deque[_Remembered] = deque()

    def detect(self, depth: DepthMap, map_from_camera: Array, map_from_odom: Array, time_s: float) -> MovingRegion:
        recent = self._recent
        while recent and not 0 <= time_s - recent[0].time_s <= self._tuning.memory_s:
            recent.popleft()
        points = depth.points(map_from_camera)
        arrived, still = np.zeros(len(points), bool), np.zeros(len(points), bool)
        left, hidden = [_NOTHING], [_NOTHING]
        for index in sorted({0, len(recent) * 2 // 3, len(recent) - 1} if recent else ()):
            earlier, pose = recent[index], map_from_odom @ recent[index].odom_from_camera
            earlier_points = earlier.depth.points(pose)
            states, pixels = earlier.depth.compare(points, pose)
            come = self._bodies(states == SEEN_THROUGH, points, depth)
            arrived |= come
            behind = earlier_points[pixels[come]]
            hidden.append(behind[self._within_a_stride(behind, points[come])])
            if time_s - earlier.time_s >= 2 * self._tuning.spacing_s:  # sooner, a body still overlaps itself
                still |= states == ON_SURFACE

            states, pixels = depth.compare(earlier_points, map_from_camera)
            gone = self._bodies(states == SEEN_THROUGH, earlier_points, earlier.depth)
            left.append(earlier_points[gone])
            if index == len(recent) - 1 or time_s - earlier.time_s <= self._tuning.stride_s:
                # Someone who walks away is never seen through, but is just behind.
                arrived[pixels[gone][self._within_a_stride(points[pixels[gone]], earlier_points[gone])]] = True

        if not recent or time_s - recent[-1].time_s >= self._tuning.spacing_s - 1e-3:
            recent.append(_Remembered(time_s, depth, poses.invert(map_from_odom) @ map_from_camera))
        moving = self._around(points, points[arrived & ~still], depth.depth_m.ravel() > 0) & ~still
        return MovingRegion(
            moving.reshape(depth.depth_m.shape), points[moving], np.concatenate(left), np.concatenate(hidden)
        )

    def without_trace(
        self, geometry: VoxelMap, motion: MovingRegion, depth: DepthMap, map_from_camera: Array, time_s: float
    ) -> VoxelMap:
        """Less what was fused of a body before it was seen to move."""
        for places, most_evidence in ((motion.left, np.inf), (motion.hidden, GLIMPSE)):
            if len(places):
                geometry = self._without(geometry, places, most_evidence, depth, map_from_camera, time_s)
        return geometry

    def _without(
        self,
        geometry: VoxelMap,
        places: Array,
        most_evidence: float,
        depth: DepthMap,
        map_from_camera: Array,
        time_s: float,
    ) -> VoxelMap:
        """Less the new voxels that stand at `places`, unless the picture shows them."""
        reach_m = np.array([self._tuning.body_m, self._tuning.body_m, 2.0])
        near = geometry.around(places.min(axis=0) - reach_m, places.max(axis=0) + reach_m)
        shadow, changes = cKDTree(places[:, :2]), {}
        floor_z = self._lowest_z(near, shadow)
        for key, block in near.blocks.items():
            rows = block.rows
            is_new = (rows["first_s"] >= time_s - 2 * self._tuning.memory_s) & (rows["evidence"] <= most_evidence)
            suspects = np.flatnonzero(is_new & (rows["z"] > floor_z + SOLE_M))
            suspects = suspects[self._is_near(block.points[suspects], shadow)]
            suspects = suspects[depth.compare(block.points[suspects], map_from_camera)[0] != ON_SURFACE]
            if len(suspects):
                changes[key] = taken(rows, np.delete(np.arange(len(rows)), suspects))
        return geometry.with_blocks(changes)

    def _within_a_stride(self, a: Array, b: Array) -> Array:
        return np.linalg.norm(a - b, axis=1) < self._tuning.stride_m

    def _lowest_z(self, near: VoxelMap, shadow: cKDTree) -> float:
        heights = [block.points[::4][self._is_near(block.points[::4], shadow), 2] for block in near.blocks.values()]
        return _bottom(np.concatenate([np.zeros(0), *heights]))

    def _is_near(self, points: Array, shadow: cKDTree) -> Array:
        return np.isfinite(shadow.query(points[:, :2], distance_upper_bound=self._tuning.body_m)[0])

    def _around(self, points: Array, seeds: Array, measured: Array) -> Array:
        """The points that stand close to seeds, less the floor."""
        if not len(seeds):
            return np.zeros(len(points), bool)
        near = measured & self._is_near(points, cKDTree(seeds[:, :2]))
        bottom_z = _bottom(points[near, 2])
        # With the feet outside the picture, the lowest points are legs.
        on_floor = points[:, 2] < bottom_z + SOLE_M if seeds[:, 2].min() > bottom_z + SOLE_M / 2 else False
        return near & ~np.asarray(on_floor)

    def _bodies(self, changed: Array, points: Array, depth: DepthMap) -> Array:
        """Of the changed pixels, those in blobs of a person's size. Slivers along edges come of small pose errors."""
        picture = (changed.reshape(depth.depth_m.shape) & (depth.depth_m > 0)).astype(np.uint8)
        square = np.ones((2, 2), np.uint8)  # OpenCV's own opening shifts the picture when a kernel has no middle
        count, blobs = cv2.connectedComponents(cv2.dilate(cv2.erode(picture, square), square, anchor=(0, 0)))
        blobs, bodies = blobs.ravel(), np.zeros(len(changed), bool)
        pixel_m2 = depth.depth_m.ravel() ** 2 / (depth.intrinsics.fx * depth.intrinsics.fy)
        for blob in 1 + np.flatnonzero(np.bincount(blobs, pixel_m2, count)[1:] >= self._tuning.least_area_m2):
            own = blobs == blob
            low, high = np.percentile(points[own], [5, 95], axis=0)
            if np.hypot(*(high - low)[:2]) <= self._tuning.widest_m:
                bodies |= own
        return bodies


def _bottom(heights: Array) -> float:
    return float(np.percentile(heights, 2)) if len(heights) else -np.inf
