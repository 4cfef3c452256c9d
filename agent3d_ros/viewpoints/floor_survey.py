"""The cameras that are possible in a map that is still growing, and the unknown floor that each would reveal."""

import math
from collections.abc import Sequence

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import OCCUPIED, RESOLUTION_M, UNKNOWN, Occupancy
from agent3d_ros.viewpoints.bev import Bev
from agent3d_ros.viewpoints.survey import Rig, Survey, Viewpoint, spread

SIGHT_M = 3.0
HEADINGS = 8
STEP = 3  # occupancy cells to a survey cell
_REACH = np.arange(0.3, SIGHT_M, RESOLUTION_M * 0.7)


class FloorSurvey(Survey):
    """`earlier` are the cameras already tried: what they could not reveal is not worth another view."""

    def __init__(self, bev: Bev, occupancy: Occupancy, rig: Rig, robot: Array, earlier: Sequence[Array]) -> None:
        self._occupancy, self._rig, self._robot = occupancy, rig, robot
        unknown = occupancy.cells[STEP // 2 :: STEP, STEP // 2 :: STEP] == UNKNOWN
        self._cell_of = np.pad(
            np.where(unknown, np.cumsum(unknown).reshape(unknown.shape) - 1, -1), (0, 1), constant_values=-1
        )
        row, column = np.nonzero(unknown)
        cells = np.column_stack(
            [occupancy.position(row * STEP + STEP // 2, column * STEP + STEP // 2), np.zeros(len(row))]
        )
        stands = [robot, *spread(rig.stands, at_most=120)]
        cameras = [
            poses.look(stand, bev.yaw + i * math.tau / HEADINGS, rig.tilt) for stand in stands for i in range(HEADINGS)
        ]
        viewpoints = [self._viewpoint(camera) for camera in cameras]
        super().__init__(bev, cells, viewpoints, occupancy.floor_z, 2 * rig.camera.half_fov_rad, STEP * RESOLUTION_M)
        for camera in earlier:
            self.looks[self._viewpoint(camera).cells] += 3
            self.exclude(camera)

    def unseen(self, bev: Bev | None = None) -> Array:
        """The unknown floor that some reachable camera could see."""
        in_sight = np.unique(np.concatenate([candidate.cells for candidate in self.candidates]))
        return (bev or self.bev).mask(self.cells[in_sight[self.looks[in_sight] == 0]], STEP * RESOLUTION_M)

    def _viewpoint(self, camera: Array) -> Viewpoint:
        half = 0.9 * self._rig.camera.half_fov_rad
        angle = poses.heading(camera) + np.linspace(-half, half, 31)[:, None]
        row, column = self._occupancy.index(
            camera[:2, 3] + np.stack([_REACH * np.cos(angle), _REACH * np.sin(angle)], axis=-1)
        )
        # Two cells wide, so that no ray slips diagonally through a wall.
        grid = self._occupancy.cells
        clear = ~np.logical_or.accumulate((grid[row, column] == OCCUPIED) | (grid[row - 1, column] == OCCUPIED), axis=1)
        cells = np.unique(self._cell_of[row[clear] // STEP, column[clear] // STEP])
        nearness = 1 / (1 + 0.2 * np.linalg.norm(camera[:2, 3] - self._robot[:2]))
        return Viewpoint(camera, cells[cells >= 0], np.full(np.count_nonzero(cells >= 0), nearness, np.float32))
