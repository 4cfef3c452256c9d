"""Keeping people out of the map: what stands where a recent frame saw empty space has moved there."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VoxelMap, taken
from agent3d_ros.tracking.registration.depth_maps import ON_SURFACE, SEEN_THROUGH, DepthMap

# Chosen on simulated people, and checked on real frames in which nothing moves.
MEMORY_S = 3.0  # a thing that stands still for this long is mapped
SPACING_S = 0.2  # between the frames that are remembered
LEAST_AREA_M2 = 0.03
WIDEST_M = 1.5  # a wider change is a wrong pose or moved furniture, and no person
BODY_M = 0.35  # how far a body reaches beyond the part that was seen to move
STRIDE_M = 0.9  # how far a person walks between two frames, or in STRIDE_S, at most
STRIDE_S = 1.0
SOLE_M = 0.05  # what is this near to the lowest point around a body is the floor under it
FEW_SIGHTINGS = 2  # a wall behind a person has had more


@dataclass(frozen=True, eq=False)
class MovingRegion:
    pixels: Array  # of the small depth picture, that show what moves
    points: Array  # of those pixels
    left: Array  # the points where it has just been
    hidden: Array  # the points a stride behind it: where someone who comes straight on has stood, or else a wall


@dataclass(frozen=True, eq=False)
class _RecentFrame:
    time_s: float
    depth: DepthMap
    odom_from_camera: Array  # odometry has no jumps, so a localiser's step is not taken for motion


class MotionFilter:
    def __init__(self) -> None:
        self._recent: deque[_RecentFrame] = deque()

    def detect(self, depth: DepthMap, map_from_camera: Array, map_from_odom: Array, time_s: float) -> MovingRegion:
        recent = self._recent
        while recent and not 0 <= time_s - recent[0].time_s <= MEMORY_S:
            recent.popleft()
        points = depth.points(map_from_camera)
        arrived = np.zeros(len(points), bool)
        still = np.zeros(len(points), bool)
        left = hidden = np.zeros((0, 3))
        for index in sorted({0, len(recent) * 2 // 3, len(recent) - 1} if recent else ()):
            earlier = recent[index]
            pose = map_from_odom @ earlier.odom_from_camera
            earlier_points = earlier.depth.points(pose)
            states, pixels = earlier.depth.compare(points, pose)
            come = _bodies(states == SEEN_THROUGH, points, depth)
            arrived |= come
            behind = earlier_points[pixels[come]]
            hidden = np.concatenate([hidden, behind[_within_a_stride(behind, points[come])]])
            if time_s - earlier.time_s >= 2 * SPACING_S:  # sooner, a body still overlaps itself
                still |= states == ON_SURFACE

            states, pixels = depth.compare(earlier_points, map_from_camera)
            gone = _bodies(states == SEEN_THROUGH, earlier_points, earlier.depth)
            left = np.concatenate([left, earlier_points[gone]])
            if index == len(recent) - 1 or time_s - earlier.time_s <= STRIDE_S:
                # Someone who walks away is never seen through, but is just behind.
                arrived[pixels[gone][_within_a_stride(points[pixels[gone]], earlier_points[gone])]] = True

        if not recent or time_s - recent[-1].time_s >= SPACING_S - 1e-3:
            recent.append(_RecentFrame(time_s, depth, poses.invert(map_from_odom) @ map_from_camera))
        moving = _around(points, points[arrived & ~still], depth.depth_m.ravel() > 0) & ~still
        return MovingRegion(moving.reshape(depth.depth_m.shape), points[moving], left, hidden)


def without_ghosts(
    geometry: VoxelMap, motion: MovingRegion, depth: DepthMap, map_from_camera: Array, time_s: float
) -> VoxelMap:
    """Less what was fused of a body before it was seen to move: new voxels in its path that the picture lacks."""
    reach_m = np.array([BODY_M, BODY_M, 2.0])
    for places, most_evidence in ((motion.left, np.inf), (motion.hidden, FEW_SIGHTINGS)):
        if not len(places):
            continue
        near = geometry.around(places.min(axis=0) - reach_m, places.max(axis=0) + reach_m)
        footprint = cKDTree(places[:, :2])
        floor_z = _floor_z_under(footprint, near)
        changes = {}
        for key, block in near.blocks.items():
            rows = block.rows
            is_new = (rows["first_s"] >= time_s - 2 * MEMORY_S) & (rows["evidence"] <= most_evidence)
            ghosts = np.flatnonzero(is_new & (rows["z"] > floor_z + SOLE_M))
            ghosts = ghosts[_is_over(block.points[ghosts], footprint)]
            ghosts = ghosts[depth.compare(block.points[ghosts], map_from_camera)[0] != ON_SURFACE]
            if len(ghosts):
                changes[key] = taken(rows, np.delete(np.arange(len(rows)), ghosts))
        geometry = geometry.with_blocks(changes)
    return geometry


def _bodies(changed: Array, points: Array, depth: DepthMap) -> Array:
    """Of the changed pixels, those in blobs of a person's size. Slivers along edges come of small pose errors."""
    picture = (changed.reshape(depth.depth_m.shape) & (depth.depth_m > 0)).astype(np.uint8)
    square = np.ones((2, 2), np.uint8)  # OpenCV's own opening shifts the picture when a kernel has no middle
    count, blobs = cv2.connectedComponents(cv2.dilate(cv2.erode(picture, square), square, anchor=(0, 0)))
    blobs = blobs.ravel()
    bodies = np.zeros(len(changed), bool)
    pixel_m2 = depth.depth_m.ravel() ** 2 / (depth.intrinsics.fx * depth.intrinsics.fy)
    for blob in 1 + np.flatnonzero(np.bincount(blobs, pixel_m2, count)[1:] >= LEAST_AREA_M2):
        own = blobs == blob
        low, high = np.percentile(points[own], [5, 95], axis=0)
        if np.hypot(*(high - low)[:2]) <= WIDEST_M:
            bodies |= own
    return bodies


def _around(points: Array, seeds: Array, measured: Array) -> Array:
    """The points that stand close to seeds, less the floor."""
    if not len(seeds):
        return np.zeros(len(points), bool)
    near = measured & _is_over(points, cKDTree(seeds[:, :2]))
    bottom_z = _bottom(points[near, 2])
    if seeds[:, 2].min() > bottom_z + SOLE_M / 2:  # else the feet are outside the picture, and the bottom is legs
        near[points[:, 2] < bottom_z + SOLE_M] = False
    return near


def _within_a_stride(a: Array, b: Array) -> Array:
    return np.linalg.norm(a - b, axis=1) < STRIDE_M


def _is_over(points: Array, footprint: cKDTree) -> Array:
    return np.isfinite(footprint.query(points[:, :2], distance_upper_bound=BODY_M)[0])


def _floor_z_under(footprint: cKDTree, near: VoxelMap) -> float:
    heights = [block.points[::4][_is_over(block.points[::4], footprint), 2] for block in near.blocks.values()]
    return _bottom(np.concatenate([np.zeros(0), *heights]))


def _bottom(heights: Array) -> float:
    return float(np.percentile(heights, 2)) if len(heights) else -np.inf
