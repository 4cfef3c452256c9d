"""What stands around the base, and where its floor is missing, by the last seconds of depth.

It is kept in the odometry's frame, which does not jump. A camera cannot see what is next to the base, so points
that have left the picture are remembered.
"""

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.occupancy import RESOLUTION_M
from agent3d_ros.navigation.planar import distances_from
from agent3d_ros.settings import FloorSettings

WIDTH_PX = 160  # a chair's leg is then still two pixels wide where it leaves the picture
RANGE_M = 2.2
KEPT_M = 4.0
REMEMBERED_S = 20.0  # for an obstacle that is out of sight. Missing floor is kept.
DEPTH_ERROR = 0.01  # metres at 1 m, growing with the square
LEAST_DROP_M = 0.15  # a narrower one is a reflection
SAME_DEPTH_M = 0.1
CELL_M = 0.02
LEAST_MEASURED = 0.1  # of a picture. With less, something covers the camera or is too near for it.


class LocalCostmap:
    def __init__(self, settings: FloorSettings) -> None:
        self._shape = settings.shape
        self._hole_m = settings.floor_hole_m
        self.clear()

    def clear(self) -> None:
        self.obstacles = np.zeros((0, 3))
        self._seen_s = np.zeros(0)
        self.missing_floor = np.zeros((0, 3))
        self.is_blind = False

    def add(self, frame: Frame, odom_from_camera: Array, floor_z: float, now_s: float) -> None:
        frame = frame.strided(max(1, round(frame.intrinsics.width / WIDTH_PX)))
        eye = odom_from_camera[:3, 3]
        depth_m = frame.depth_m
        rays = frame.intrinsics.rays() @ odom_from_camera[:3, :3].T.astype(np.float32)
        height_m = eye[2] - floor_z + rays[..., 2] * depth_m
        is_off_floor = np.abs(height_m) > self._shape.step_m + DEPTH_ERROR * depth_m**2
        self.is_blind = bool(np.mean(depth_m > 0) < LEAST_MEASURED)

        is_near = (depth_m > 0) & (depth_m < RANGE_M)
        is_obstacle = is_near & is_off_floor & (height_m > 0) & (height_m <= self._shape.height_m)
        self._renew_obstacles(eye + rays[is_obstacle] * depth_m[is_obstacle, None], frame, odom_from_camera, now_s)

        to_floor_m = (floor_z - eye[2]) / np.minimum(rays[..., 2], -1e-6)
        offsets = rays[..., :2] * to_floor_m[..., None]
        is_expected = (to_floor_m > 0) & (np.linalg.norm(offsets, axis=-1) < RANGE_M)
        drops = _wide(offsets[is_expected & is_off_floor & (height_m < 0)], LEAST_DROP_M)
        voids = _wide(offsets[is_expected & (depth_m == 0)], self._hole_m)
        spots = eye[:2] + np.vstack([drops, voids])
        self._renew_missing(np.column_stack([spots, np.full(len(spots), floor_z)]), frame, odom_from_camera)

    def _renew_obstacles(self, new: Array, frame: Frame, odom_from_camera: Array, now_s: float) -> None:
        """Each cell keeps its highest point, which is the last to leave the picture."""
        is_in_sight = _beyond_m(self.obstacles, frame, odom_from_camera) > -SAME_DEPTH_M
        kept = ~is_in_sight & (now_s - self._seen_s < REMEMBERED_S) & _is_near(self.obstacles, odom_from_camera)
        points = np.vstack([self.obstacles[kept], new])
        seen_s = np.append(self._seen_s[kept], np.full(len(new), now_s))
        highest = _highest_per_cell(points, CELL_M)
        self.obstacles = points[highest]
        self._seen_s = seen_s[highest]

    def _renew_missing(self, new: Array, frame: Frame, odom_from_camera: Array) -> None:
        is_floor = np.abs(_beyond_m(self.missing_floor, frame, odom_from_camera)) < self._shape.step_m
        kept = ~is_floor & _is_near(self.missing_floor, odom_from_camera)
        points = np.vstack([self.missing_floor[kept], new])
        self.missing_floor = points[_highest_per_cell(points, RESOLUTION_M)]


def _beyond_m(points: Array, frame: Frame, odom_from_camera: Array) -> Array:
    """How far behind each point the measured surface lies; minus infinity where there is none."""
    in_camera = poses.apply(poses.invert(odom_from_camera), points)
    inside, row, column = frame.intrinsics.project(in_camera)
    beyond_m = np.full(len(points), -np.inf)
    measured_m = frame.depth_m[row, column]
    beyond_m[inside] = np.where(measured_m > 0, measured_m - in_camera[inside, 2], -np.inf)
    return beyond_m


def _is_near(points: Array, odom_from_camera: Array) -> Array:
    return distances_from(odom_from_camera[:2, 3], points) < KEPT_M


def _highest_per_cell(points: Array, cell_m: float) -> Array:
    order = np.argsort(-points[:, 2], kind="stable")
    cells = np.floor(points[order, :2] / cell_m).astype(np.int64)
    return order[np.unique((cells[:, 0] << 32) + cells[:, 1], return_index=True)[1]]


def _wide(offsets: Array, width_m: float) -> Array:
    """The cells of those patches of floor, around the camera, that are this wide both ways."""
    half = int(RANGE_M / RESOLUTION_M) + 2
    grid = np.zeros((2 * half, 2 * half), np.uint8)
    grid[tuple((np.floor(offsets / RESOLUTION_M).astype(int) + half).T)] = 1
    # A low camera sees far floor in rows, a cell or two apart.
    grid = cv2.morphologyEx(grid, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    side = int(width_m / RESOLUTION_M) // 2 * 2 + 1
    grid = cv2.morphologyEx(grid, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))
    return (np.argwhere(grid) - half + 0.5) * RESOLUTION_M
