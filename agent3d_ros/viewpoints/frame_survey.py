"""The cameras that are possible in a recording: its own keyframes."""

import math
from collections.abc import Sequence

import numpy as np

from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import storey_of
from agent3d_ros.core.geometry.view_quality import CELL_M
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.viewpoints.bev import Bev
from agent3d_ros.viewpoints.survey import Survey, Viewpoint


class FrameSurvey(Survey):
    def __init__(
        self, geometry: VoxelMap, floors_z: Sequence[float], storey: int, frames: list[Viewpoint], fov_rad: float
    ) -> None:
        """The `cells` of `frames` are voxel keys. Those that the map has since cleared are not worth a view."""
        points = np.concatenate([block.points[voxels.thin(block.points, CELL_M)] for block in geometry.blocks.values()])
        points = points[storey_of(points[:, 2], floors_z) == storey]
        keys, first = np.unique(voxels.keys_of(points, CELL_M), return_index=True)
        candidates = []
        for frame in frames:
            cells = voxels.find(keys, frame.cells)
            candidates.append(Viewpoint(frame.map_from_camera, cells[cells >= 0], frame.worth[cells >= 0]))
        bev = Bev.of_storey(geometry, floors_z, storey)
        super().__init__(bev, points[first], candidates, floors_z[storey], fov_rad)

    def place(self, position: Array, yaw: float, within_m: float, within_rad: float = math.pi) -> Viewpoint | None:
        """A recording has no other cameras, so the nearest frame serves however far it is."""
        return super().place(position, yaw, math.inf, within_rad)
