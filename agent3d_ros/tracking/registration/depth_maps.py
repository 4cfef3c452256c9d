"""Small depth pictures, and fast comparisons of points and other pictures with them."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame, Intrinsics, Pinhole, unproject
from agent3d_ros.core.process.compiled import kernel

WIDTH_PX = 80
UNSEEN, ON_SURFACE, SEEN_THROUGH = 0, 1, 2
SAMPLE_STEP = 4


@dataclass(frozen=True, eq=False)
class DepthMap:
    depth_m: Array
    intrinsics: Intrinsics
    nearest_m: Array  # the least depth around each pixel, so that nothing thin is seen through

    @classmethod
    def of(cls, frame: Frame, max_depth_m: float = np.inf) -> "DepthMap":
        step = max(1, round(frame.intrinsics.width / WIDTH_PX))
        window = np.ones((step // 2 * 2 + 3,) * 2, np.uint8)
        depth_m = np.ascontiguousarray(frame.depth_m, np.float32)
        nearest_m = cv2.erode(depth_m, window, borderValue=0)
        in_range_m = depth_m[::step, ::step] * (depth_m[::step, ::step] <= max_depth_m)
        return cls(np.ascontiguousarray(in_range_m), frame.intrinsics.strided(step), nearest_m[::step, ::step].copy())

    @cached_property
    def samples(self) -> Array:
        """A few hundred points, in the camera's frame."""
        depth_m = self.depth_m[::SAMPLE_STEP, ::SAMPLE_STEP]
        return unproject(depth_m, self.intrinsics.strided(SAMPLE_STEP), np.eye(4))[0].astype(np.float32)

    def points(self, map_from_camera: Array) -> Array:
        """One for every pixel, row by row. A pixel with no depth gives the camera's own position."""
        return poses.apply(map_from_camera, (self.intrinsics.rays() * self.depth_m[..., None]).reshape(-1, 3))

    def compare(self, points: Array, map_from_camera: Array) -> tuple[Array, Array]:
        """UNSEEN, ON_SURFACE or SEEN_THROUGH for each map point; and the index of its pixel."""
        points = np.array(points, float, order="C")
        return _compare(points, poses.invert(map_from_camera), self.depth_m, self.nearest_m, self.intrinsics.pinhole)

    def agreement(self, other: "DepthMap", own_from_other: Array) -> float:
        """From 0 where the two pictures contradict or miss each other, to 1 where they show one surface."""
        return _agreement(other.samples, own_from_other, self.depth_m, self.intrinsics.pinhole)

    def pull(
        self, other: "DepthMap", map_from_own: Array, map_from_other: Array, reach_m: float
    ) -> tuple[Array, Array]:
        """The normal equations of one step of point-to-plane ICP, which moves the other camera in x, y and yaw."""
        own_from_other = poses.invert(map_from_own) @ map_from_other
        points, normals, gaps_m = _planes(other.samples, own_from_other, self.depth_m, self.intrinsics.pinhole)
        levers = poses.apply(map_from_own, points) - map_from_other[:3, 3]
        normals = normals @ map_from_own[:3, :3].T
        turning = levers[:, 0] * normals[:, 1] - levers[:, 1] * normals[:, 0]
        jacobian = np.column_stack([normals[:, :2], turning])
        # Floors and ceilings say nothing of x, y and yaw. Large gaps lose weight, by Geman-McClure.
        weighted = jacobian.T * (np.abs(normals[:, 2]) < 0.5) / (1 + (gaps_m / reach_m) ** 2) ** 2
        return weighted @ jacobian, weighted @ gaps_m


@kernel
def _project(point: Array, camera_from_map: Array, pinhole: Pinhole) -> tuple[float, float, float]:
    """Row, column and depth. A point that is too near lands outside the picture."""
    m = camera_from_map
    fx, fy, cx, cy = pinhole
    x = m[0, 0] * point[0] + m[0, 1] * point[1] + m[0, 2] * point[2] + m[0, 3]
    y = m[1, 0] * point[0] + m[1, 1] * point[1] + m[1, 2] * point[2] + m[1, 3]
    z = m[2, 0] * point[0] + m[2, 1] * point[1] + m[2, 2] * point[2] + m[2, 3]
    return (y / z * fy + cy, x / z * fx + cx, z) if z > 0.15 else (-1.0, -1.0, z)


@kernel
def _depth_between(depth_m: Array, v: float, u: float) -> float:
    """Bilinear in inverse depth, which is exact on a plane. 0 outside the picture, and beside a hole."""
    if not (0 <= v < depth_m.shape[0] - 1 and 0 <= u < depth_m.shape[1] - 1):
        return 0.0
    row, column = int(v), int(u)
    down, right = v - row, u - column
    top = (1 - right) / depth_m[row, column] + right / depth_m[row, column + 1]
    bottom = (1 - right) / depth_m[row + 1, column] + right / depth_m[row + 1, column + 1]
    blended = 1 / ((1 - down) * top + down * bottom)
    return blended if blended > 0 else 0.0


@kernel
def _compare(
    points: Array, camera_from_map: Array, depth_m: Array, nearest_m: Array, pinhole: Pinhole
) -> tuple[Array, Array]:
    states = np.zeros(len(points), np.uint8)
    pixels = np.zeros(len(points), np.int64)
    for i in range(len(points)):
        v, u, z = _project(points[i], camera_from_map, pinhole)
        if not (0 <= v <= depth_m.shape[0] - 1 and 0 <= u <= depth_m.shape[1] - 1):
            continue
        row, column = int(v + 0.5), int(u + 0.5)
        pixels[i] = row * depth_m.shape[1] + column
        gap_m = min(abs(depth_m[row, column] - z), abs(_depth_between(depth_m, v, u) - z))
        if nearest_m[row, column] > z + 0.1 + 0.01 * z * z:
            states[i] = SEEN_THROUGH
        elif gap_m < 0.04 + 0.005 * z * z:
            states[i] = ON_SURFACE
    return states, pixels


@kernel
def _agreement(points: Array, camera_from_points: Array, depth_m: Array, pinhole: Pinhole) -> float:
    agreeing = 0.0
    compared = 0.1 * len(points) + 1  # so that a sliver of overlap counts for little
    for i in range(len(points)):
        v, u, z = _project(points[i], camera_from_points, pinhole)
        measured = _depth_between(depth_m, v, u)
        if measured > 0:
            agreeing += 1 / (1 + ((measured - z) / (0.02 + 0.01 * z)) ** 2)
            compared += 1
    return agreeing / compared


@kernel
def _planes(points: Array, camera_from_points: Array, depth_m: Array, pinhole: Pinhole) -> tuple[Array, Array, Array]:
    """For each point that falls on a flat part of the picture: the point, that part's normal, and the gap along it."""
    fx, fy, cx, cy = pinhole
    count = 0
    seen = np.empty((len(points), 3))
    normals = np.empty((len(points), 3))
    gaps_m = np.empty(len(points))
    for i in range(len(points)):
        v, u, z = _project(points[i], camera_from_points, pinhole)
        middle = 1 / _depth_between(depth_m, v, u)
        left, right = 1 / _depth_between(depth_m, v, u - 2), 1 / _depth_between(depth_m, v, u + 2)
        above, below = 1 / _depth_between(depth_m, v - 2, u), 1 / _depth_between(depth_m, v + 2, u)
        if not abs(left + right - 2 * middle) + abs(above + below - 2 * middle) < 0.015:
            continue
        # A plane n · p = 1 has the inverse depth n · ray.
        x, y = (u - cx) / fx, (v - cy) / fy
        nx, ny = (right - left) / 4 * fx, (below - above) / 4 * fy
        nz = middle - nx * x - ny * y
        length = (nx * nx + ny * ny + nz * nz) ** 0.5
        seen[count] = x * z, y * z, z
        normals[count] = nx / length, ny / length, nz / length
        gaps_m[count] = (z * middle - 1) / length
        count += 1
    return seen[:count], normals[:count], gaps_m[:count]
