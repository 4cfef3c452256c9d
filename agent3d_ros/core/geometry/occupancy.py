"""The grid that says where a ground robot can stand."""

from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry.camera import Array

UNKNOWN, FREE, OCCUPIED = -1, 0, 100  # as in nav_msgs/OccupancyGrid
RESOLUTION_M = 0.05


@dataclass(frozen=True, eq=False)
class Occupancy:
    """`cells[row, column]`, with rows along +y and columns along +x from the corner `origin`. One storey."""

    cells: Array
    origin: Array
    floor_z: float

    def index(self, points: Array) -> tuple[Array, Array]:
        """Rows and columns, clipped to the grid, whose border is always unknown."""
        cell = np.floor((points[..., :2] - self.origin) / RESOLUTION_M).astype(int)
        return cell[..., 1].clip(0, self.cells.shape[0] - 1), cell[..., 0].clip(0, self.cells.shape[1] - 1)

    def position(self, row: Array, column: Array) -> Array:
        return self.origin + (np.stack([column, row], axis=-1) + 0.5) * RESOLUTION_M

    @property
    def free_m2(self) -> float:
        return int(np.count_nonzero(self.cells == FREE)) * RESOLUTION_M**2
