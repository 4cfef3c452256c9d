"""Drawing points into a depth picture."""

import numpy as np

from agent3d_ros.core.geometry.camera import Array, Intrinsics, Pinhole
from agent3d_ros.core.process.compiled import kernel

COARSE_WIDTH_PX = 160
NEAREST_M = 0.05
SAME_SURFACE_M, SAME_SURFACE_SHARE = 0.05, 0.02  # of the depth
WIDEST_RADIUS_PX = 12


def coarse(camera: Intrinsics) -> Intrinsics:
    """The camera, with pixels that are about as fine as a lidar or a map of voxels."""
    width = min(camera.width, COARSE_WIDTH_PX)
    return camera.resized(width, max(1, round(camera.height * width / camera.width)))


def same_surface_m(depth_m: Array) -> Array:
    """How far behind a point of a surface another may lie."""
    return SAME_SURFACE_M + SAME_SURFACE_SHARE * depth_m


def splat(points: Array, radii_m: Array | float, camera_from_points: Array, camera: Intrinsics) -> Array:
    """The depth of the nearest surface at each pixel, or 0. A point covers its own pixel, and those in its radius."""
    depth_m = np.zeros((camera.height, camera.width), np.float32)
    points = np.require(points, np.float32, ["C", "W"])
    pose = np.array(camera_from_points, float, order="C")
    _splat(depth_m, points, np.array(radii_m, np.float32, ndmin=1), pose, camera.pinhole)
    return depth_m


@kernel
def _splat(depth_m: Array, points: Array, radii_m: Array, camera_from_points: Array, pinhole: Pinhole) -> None:
    """The nearest point alone would turn noise and slant into a bias. So those on its surface are averaged."""
    fx, fy, cx, cy = pinhole
    height, width = depth_m.shape
    m = camera_from_points
    nearest_m = np.full((height, width), np.inf, np.float32)
    weights = np.zeros((height, width), np.float32)
    discs = np.empty((len(points), 4), np.float32)  # column, row, depth and radius
    count = 0
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        ahead = m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3]
        if not ahead > NEAREST_M:
            continue
        u = (m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3]) / ahead * fx + cx
        v = (m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3]) / ahead * fy + cy
        radius = min(max(radii_m[min(i, len(radii_m) - 1)] * fx / ahead, 0.5), WIDEST_RADIUS_PX)
        if -radius < u < width - 1 + radius and -radius < v < height - 1 + radius:
            discs[count, 0], discs[count, 1], discs[count, 2], discs[count, 3] = u, v, ahead, radius
            count += 1
    for is_averaging in (False, True):
        for i in range(count):
            u, v, ahead, radius = discs[i, 0], discs[i, 1], discs[i, 2], discs[i, 3]
            for row in range(max(int(v - radius + 1), 0), min(int(v + radius) + 1, height)):
                for column in range(max(int(u - radius + 1), 0), min(int(u + radius) + 1, width)):
                    if not is_averaging:
                        nearest_m[row, column] = min(nearest_m[row, column], ahead)
                    elif ahead < nearest_m[row, column] * (1 + SAME_SURFACE_SHARE) + SAME_SURFACE_M:
                        weight = 1 / (0.25 + (row - v) ** 2 + (column - u) ** 2)
                        weights[row, column] += weight
                        depth_m[row, column] += (ahead - depth_m[row, column]) * weight / weights[row, column]
