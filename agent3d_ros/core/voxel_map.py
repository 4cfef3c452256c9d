"""The geometry of a map: the voxels in which a surface has been seen."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from agent3d_ros.core import poses, voxels
from agent3d_ros.core.camera import Array, Frame

VOXEL_M = 0.04
MAX_WEIGHT = 9.0
MISS_WEIGHT = 3.0  # so three looks through a voxel clear it, however long it stood


@dataclass(frozen=True, eq=False)
class VoxelMap:
    """Sorted by key. Each change gives a new map, so that other threads can go on reading the old one."""

    keys: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    # x, y, z, red, green and blue as running means; their weight; the first and last time seen
    table: Array = field(default_factory=lambda: np.zeros((0, 9), np.float32))

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def points(self) -> Array:
        return self.table[:, :3]

    @property
    def colors(self) -> Array:
        return (self.table[:, 3:6] + 0.5).astype(np.uint8)

    @property
    def seen_s(self) -> Array:
        return self.table[:, 7:]

    def index_at(self, points: Array) -> Array:
        """The voxel that each point lies in, or -1."""
        return voxels.find(self.keys, voxels.keys_of(points, VOXEL_M))

    def fused(self, frame: Frame, time_s: float = 0.0) -> "VoxelMap":
        points, valid = frame.points()
        keys, voxel = np.unique(voxels.keys_of(points, VOXEL_M), return_inverse=True)
        seen = np.empty((len(keys), 9), np.float32)
        seen[:, 6:] = 1, time_s, time_s
        seen[:, :3] = voxels.group_means(voxel, points, len(keys))
        seen[:, 3:6] = voxels.group_means(voxel, frame.color[valid], len(keys))

        index = voxels.find(self.keys, keys)
        new, known = index < 0, index[index >= 0]
        rows = self.table[known]
        weight = np.minimum(rows[:, 6] + 1, MAX_WEIGHT)
        rows[:, :6] += (seen[~new, :6] - rows[:, :6]) / weight[:, None]
        rows[:, 6], rows[:, 8] = weight, time_s

        where = np.searchsorted(self.keys, keys[new])
        table = np.insert(_as_records(self.table), where, _as_records(seen[new])).view(np.float32).reshape(-1, 9)
        table[known + np.searchsorted(where, known, side="right")] = rows
        return VoxelMap(np.insert(self.keys, where, keys[new]), table)

    def cleared(self, frame: Frame, weight: float = MISS_WEIGHT) -> "VoxelMap":
        """Weaken the voxels that the frame sees straight through, and drop the spent ones."""
        camera_from_map = poses.invert(frame.map_from_camera).astype(np.float32)
        in_camera = poses.apply(camera_from_map, self.points)
        inside, row, column = frame.intrinsics.project(in_camera)
        # The nearest depth around a pixel, so that neither an edge nor a gap in the depth clears a true surface.
        nearest = cv2.erode(np.ascontiguousarray(frame.depth_m), np.ones((3, 3), np.uint8), borderValue=0)[row, column]
        z = in_camera[inside, 2]
        through = inside[(z > 0.2) & (nearest > z + 0.06 + 0.01 * z * z)]
        if not len(through):
            return self
        table = self.table.copy()
        table[through, 6] -= weight
        kept = table[:, 6] > 0
        return VoxelMap(self.keys[kept], table.compress(kept, axis=0))


def at_voxel_detail(frame: Frame) -> Frame:
    """As few pixels as still leave no voxel out at 5 m."""
    return frame.strided(max(1, int(frame.intrinsics.fx * VOXEL_M / 5)))


def _as_records(table: Array) -> Array:
    """Rows as single items, which NumPy moves several times faster."""
    return table.view(np.dtype((np.void, table.itemsize * table.shape[1]))).ravel()
