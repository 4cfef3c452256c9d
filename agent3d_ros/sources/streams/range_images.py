"""Scattered returns become depth pictures: those around their sensor, and the one that the colour camera would take.

The first are the sides of a cube. They are pinhole pictures, so all that works on a depth camera's works on them.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Intrinsics, RangeImage, unproject
from agent3d_ros.core.geometry.splatting import coarse, same_surface_m, splat
from agent3d_ros.core.geometry.view import working_step
from agent3d_ros.core.process.compiled import kernel

# Its pixels are a voxel wide at 5 m. It reaches a little past 90°, so that rings are joined across the cube's edges.
SIDE = Intrinsics(272, 272, 128.0, 128.0, 135.5, 135.5)
_SENSOR_FROM_SIDES = (
    *(poses.look((0, 0, 0), quarter * math.pi / 2) for quarter in range(4)),
    *(poses.look((0, 0, 0), 0.0, down) for down in (math.pi / 2, -math.pi / 2)),
)
MARGIN_PX = 4
REACHES_PX = (3, 3, 14, 14, 14)  # along rows and columns in turn. Short gaps are closed first.
WIDEST_GAP_M = 0.3  # less than the holes that count as floor anyway
RANGE_NOISE_M = 0.06  # between two returns from one surface
STEEPEST = 2.0  # the step in depth across a gap, over its width, up to which it needs no further evidence
SAME_SLOPE = 1.8  # as a ratio
PIXEL_RADIUS = 0.75  # of the disc that stands for a side's pixel, in pixels

CELLS_ACROSS = 80
JOINED_CELLS = 11  # points that are so near in a picture cover the area between them
SPARSE_SHARE = 0.3  # of the pixels in the covered area have depth, at most, in a sparse picture
LEAST_COVER = 0.1  # of the picture. With less, a depth camera only sees little.
SHADOW_RAD = 0.04  # more than lies between two rings


@dataclass(frozen=True, eq=False)
class Returns:
    """Points in the camera's optical frame, and the pose from which they were measured."""

    points: Array
    camera_from_sensor: Array


def is_sparse(depth_m: Array) -> bool:
    """Whether its depth is scattered over the picture, as when a lidar's points were projected into it."""
    if np.count_nonzero(depth_m[::3, ::3]) > 0.6 * depth_m[::3, ::3].size:
        return False
    height, width = depth_m.shape
    size = min(width, CELLS_ACROSS), max(1, min(height, CELLS_ACROSS * height // width))
    shares = cv2.resize((depth_m > 0).astype(np.float32), size, interpolation=cv2.INTER_AREA)
    window = np.ones((JOINED_CELLS,) * 2, np.uint8)
    is_covered = cv2.morphologyEx((shares > 0).astype(np.uint8), cv2.MORPH_CLOSE, window) > 0
    # A depth camera's picture may have little depth too, but that lies in solid patches.
    has_patches = shares[shares > 0.8].sum() > shares.sum() / 3
    return bool(is_covered.mean() >= LEAST_COVER and shares[is_covered].mean() < SPARSE_SHARE and not has_patches)


def returns_in(depth_m: Array, camera: Intrinsics) -> Returns:
    """Of a sparse picture. Its maker has seldom left out what lies behind a thing and shows between its points."""
    reach = max(1, round(SHADOW_RAD * camera.fx))
    nearest_m = np.where(depth_m > 0, depth_m, np.float32(np.inf))
    window = np.ones((reach + 1,) * 2, np.uint8)
    corners = ((x, y) for x in (0, reach) for y in (0, reach))
    around_m = np.max([cv2.erode(nearest_m, window, anchor=corner) for corner in corners], axis=0)
    is_hidden = (depth_m - RANGE_NOISE_M) / 1.1 > around_m
    points = unproject(depth_m * ~is_hidden, camera, np.eye(4, dtype=np.float32))[0]
    return Returns(points, poses.invert(poses.BODY_FROM_OPTICAL))


def range_images(returns: Returns) -> tuple[RangeImage, ...]:
    """The sides that hold any return, each cut to the rows that do."""
    images = []
    for side, sensor_from_side in enumerate(_SENSOR_FROM_SIDES):
        pose = returns.camera_from_sensor @ sensor_from_side
        measured_m = splat(returns.points, 0.0, poses.invert(pose), SIDE)
        if len(rows := np.flatnonzero(measured_m.any(axis=1))):
            top = max(rows[0] - MARGIN_PX, 0)
            measured_m = measured_m[top : rows[-1] + 1 + MARGIN_PX]
            camera = replace(SIDE, height=len(measured_m), cy=float(SIDE.cy - top))
            images.append(RangeImage(_bridged(measured_m, camera), measured_m > 0, camera, pose, side))
    return tuple(images)


def camera_depth(returns: Returns, images: tuple[RangeImage, ...], camera: Intrinsics) -> Array:
    """The nearest of the sides' surfaces at each pixel, so what only the sensor can see is left out."""
    ahead = [each for each in images if each.camera_from_image[2, 2] > -0.7]
    parts = [unproject(each.depth_m, each.intrinsics, each.camera_from_image.astype(np.float32))[0] for each in ahead]
    radii_m = [each.depth_m[each.depth_m > 0] * (PIXEL_RADIUS / SIDE.fx) for each in ahead]
    surface_m = splat(
        np.vstack([np.zeros((0, 3), np.float32), *parts]), np.hstack([[], *radii_m]), np.eye(4), coarse(camera)
    )

    # The returns themselves give the finer detail, where they are many. Discs are wider than the thing that they cover.
    step = working_step(camera)
    fine = camera.resized(camera.width // step, camera.height // step)
    fine_m = splat(returns.points, 0.0, np.eye(4), fine)
    farthest_m = _resized(cv2.dilate(surface_m, np.ones((3, 3), np.uint8)), fine)
    is_seen = (fine_m > 0) & (fine_m < farthest_m + same_surface_m(farthest_m))
    return _resized(np.where(is_seen, fine_m, _resized(surface_m, fine)), camera)


def _resized(depth_m: Array, camera: Intrinsics) -> Array:
    return cv2.resize(depth_m, (camera.width, camera.height), interpolation=cv2.INTER_NEAREST_EXACT)


def _bridged(measured_m: Array, camera: Intrinsics) -> Array:
    depth_m = measured_m.copy()
    middle = camera.cx, camera.cy
    for reach in REACHES_PX:
        _bridge_rows(depth_m, reach, camera.fx, *middle)
        depth_m = cv2.transpose(depth_m)
        middle = middle[1], middle[0]
    return cv2.transpose(depth_m) if len(REACHES_PX) % 2 else depth_m


@kernel
def _goes_on(inverse: Array, start: int, direction: int, gap: int, slope: float) -> bool:
    """Whether the surface beyond one end of a gap has the gap's own slope."""
    for distance in range((gap + 1) // 2, 2 * gap + 1):
        other = start + direction * distance
        if 0 <= other < len(inverse) and inverse[other] > 0:
            return 1 / SAME_SLOPE < (inverse[other] - inverse[start]) / (other - start) / slope < SAME_SLOPE
    return False


@kernel
def _bridge_rows(depth_m: Array, reach: int, focal: float, middle: float, middle_row: float) -> None:
    """Fill each short gap whose two ends lie on one surface. A plane is straight in inverse depth."""
    inverse = np.empty(depth_m.shape[1])
    for row in range(depth_m.shape[0]):
        for column in range(len(inverse)):
            inverse[column] = 1 / depth_m[row, column] if depth_m[row, column] > 0 else 0.0
        left = -reach - 1
        for right in range(len(inverse)):
            if inverse[right] == 0:
                continue
            gap = right - left
            if 1 < gap <= reach:
                a, b = depth_m[row, left], depth_m[row, right]
                across_m = ((right - middle) * b - (left - middle) * a) / focal
                down_m = (row - middle_row) * (b - a) / focal
                slope = (inverse[right] - inverse[left]) / gap
                is_short = across_m**2 + down_m**2 + (b - a) ** 2 < WIDEST_GAP_M**2
                faces_us = abs(b - a) < RANGE_NOISE_M + STEEPEST * gap * min(a, b) / focal
                if is_short and (
                    faces_us or _goes_on(inverse, left, -1, gap, slope) or _goes_on(inverse, right, 1, gap, slope)
                ):
                    for column in range(left + 1, right):
                        depth_m[row, column] = 1 / (inverse[left] + slope * (column - left))
            left = right
