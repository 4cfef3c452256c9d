"""Where a ground robot can stand."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from agent3d_ros.core.camera import Array
from agent3d_ros.core.surfaces import floor_height
from agent3d_ros.core.view import View
from agent3d_ros.sources.mesh import Mesh

UNKNOWN, FREE, OCCUPIED = -1, 0, 100  # as in nav_msgs/OccupancyGrid
RESOLUTION_M = 0.05
OBSTACLE_BAND_M = (0.15, 1.2)


@dataclass(frozen=True, eq=False)
class Occupancy:
    """`cells[row, column]`, with rows along +y and columns along +x from the corner `origin`."""

    cells: Array
    origin: Array
    floor_z: float

    def index(self, points: Array) -> tuple[Array, Array]:
        """Rows and columns, clipped to the grid, whose border is always unknown."""
        cell = np.floor((points[..., :2] - self.origin) / RESOLUTION_M).astype(int)
        return cell[..., 1].clip(0, self.cells.shape[0] - 1), cell[..., 0].clip(0, self.cells.shape[1] - 1)

    def position(self, row: Array, column: Array) -> Array:
        return self.origin + (np.stack([column, row], axis=-1) + 0.5) * RESOLUTION_M


def is_obstacle(height_m: Array) -> Array:
    return (height_m >= OBSTACLE_BAND_M[0]) & (height_m <= OBSTACLE_BAND_M[1])


def build_occupancy(
    points: Array, floor_z: float, sightlines: Iterable[Array] = (), margin_m: float = 1.0
) -> Occupancy:
    """Free is seen floor, and what `sightlines` (from `open_sightlines`) cross. Obstacles win over both."""
    lines = np.concatenate([np.zeros((0, 2, 2)), *sightlines])
    x, y, z = np.ascontiguousarray(points.T) if len(points) else np.array([[0], [0], [np.nan]])
    extent = np.vstack([(x.min(), y.min()), (x.max(), y.max()), lines[:, 0]])
    origin = np.floor((extent.min(axis=0) - margin_m) / RESOLUTION_M) * RESOLUTION_M
    columns, rows = np.ceil((extent.max(axis=0) + margin_m - origin) / RESOLUTION_M).astype(int)
    grid = Occupancy(np.full((rows, columns), UNKNOWN, np.int8), origin, floor_z)
    cell = ((y - origin[1]) / RESOLUTION_M).astype(int) * columns + ((x - origin[0]) / RESOLUTION_M).astype(int)
    height = z - floor_z
    free = np.zeros((rows, columns), np.uint8)
    free.flat[cell[np.abs(height) < OBSTACLE_BAND_M[0]]] = 1
    cv2.polylines(free, np.stack(grid.index(lines)[::-1], axis=-1).astype(np.int32), False, (1,))
    grid.cells[cv2.morphologyEx(free, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)) > 0] = FREE
    drop = height < -2 * OBSTACLE_BAND_M[0]  # such as stairs going down
    grid.cells.flat[cell[is_obstacle(height) | drop]] = OCCUPIED
    return grid


def open_sightlines(view: View, floor_z: float) -> Array:
    """N×2×2 lines from the camera to the first obstacle in each direction, or else to the farthest floor.

    A camera does not see the floor at its own feet, so seen floor alone would leave a robot on an island.
    """
    eye = view.map_from_camera[:3, 3]
    points = view.points(stride=3)[0]
    height = points[:, 2] - floor_z
    offset = points[:, :2] - eye[:2]
    reach, sector = (
        np.linalg.norm(offset, axis=1),
        np.floor(np.degrees(np.arctan2(offset[:, 1], offset[:, 0]))).astype(int) % 360,
    )
    nearest, farthest = np.full(360, np.inf), np.zeros(360)
    blocking = is_obstacle(height)
    np.minimum.at(nearest, sector[blocking], reach[blocking])
    np.maximum.at(farthest, sector[height <= OBSTACLE_BAND_M[1]], reach[height <= OBSTACLE_BAND_M[1]])
    length = np.minimum(nearest, farthest) - RESOLUTION_M
    angle = np.radians(np.flatnonzero(length > 0) + 0.5)
    ends = eye[:2] + length[length > 0, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return np.stack([np.broadcast_to(eye[:2], ends.shape), ends], axis=1)


def scan_occupancy(mesh: Mesh) -> Occupancy:
    """Holes that a scan's floor encloses count as floor."""
    points, normals, _ = mesh.sample(0.02, at_most=1_500_000)
    grid = build_occupancy(points, floor_height(points, normals))
    grid.cells[binary_fill_holes(grid.cells != UNKNOWN) & (grid.cells == UNKNOWN)] = FREE
    return grid
