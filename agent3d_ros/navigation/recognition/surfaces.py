"""The tops of tables, counters and shelves, where small things lie, and which of them have had a close look."""

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VoxelMap

CLOSE_M = 2.4  # from the camera. A cup is then some fifteen pixels wide.
PATCH_M = 0.6
LEAST_TILES = 3
SAME_TILE_M = 0.2


class Surfaces:
    """`heights_m` are those at which the thing may lie."""

    def __init__(self, heights_m: tuple[float, float]) -> None:
        self._low_m, self._high_m = heights_m[0] - 0.1, heights_m[1]
        self._checked = np.zeros((0, 3))

    def newly_shown(self, view: View, geometry: VoxelMap, floor_z: float) -> bool:
        """Whether the view is the first close look at a surface. If so, it counts as one."""
        tiles = self._unchecked(geometry, floor_z)
        tiles = tiles[np.linalg.norm(tiles - view.map_from_camera[:3, 3], axis=1) < CLOSE_M]
        shown = tiles[view.shows(tiles)[0]]
        if len(shown) >= LEAST_TILES:
            self._checked = np.vstack([self._checked, shown])
        return len(shown) >= LEAST_TILES

    def waiting(self, geometry: VoxelMap, floor_z: float) -> Array:
        """A point on each patch that has had none."""
        tiles = self._unchecked(geometry, floor_z)
        tiles = tiles[cKDTree(tiles).query_ball_point(tiles, PATCH_M / 2, return_length=True) >= LEAST_TILES]
        return tiles[voxels.thin(tiles, PATCH_M)]

    def give_up(self, spot: Array, geometry: VoxelMap, floor_z: float) -> None:
        tiles = self._unchecked(geometry, floor_z)
        self._checked = np.vstack([self._checked, spot, tiles[np.linalg.norm(tiles - spot, axis=1) < PATCH_M]])

    def _unchecked(self, geometry: VoxelMap, floor_z: float) -> Array:
        tiles = np.vstack([np.zeros((0, 3)), *(block.level_tiles for block in geometry.blocks.values())])
        tiles = tiles[(tiles[:, 2] > floor_z + self._low_m) & (tiles[:, 2] < floor_z + self._high_m)]
        return tiles[cKDTree(self._checked).query(tiles)[0] > SAME_TILE_M]
