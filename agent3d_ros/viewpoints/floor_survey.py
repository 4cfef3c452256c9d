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
        self._occupancy = occupancy
        self._rig = rig
        self._robot = robot
        row, column = np.nonzero(occupancy.cells[STEP // 2 :: STEP, STEP // 2 :: STEP] == UNKNOWN)
        self._cell_of = np.full(np.array(occupancy.cells.shape) // STEP + 1, -1)
        self._cell_of[row, column] = np.arange(len(row))
        centres = occupancy.position(row * STEP + STEP // 2, column * STEP + STEP // 2)
        cells = np.column_stack([centres, np.zeros(len(row))])
        stands = [robot, *spread(rig.stands, at_most=120)]
        yaws = [bev.yaw + i * math.tau / HEADINGS for i in range(HEADINGS)]
        viewpoints = [self._viewpoint(poses.look(stand, yaw, rig.tilt)) for stand in stands for yaw in yaws]
        super().__init__(bev, cells, viewpoints, occupancy.floor_z, 2 * rig.camera.half_fov_rad, STEP * RESOLUTION_M)
        for camera in earlier:
            self.times_seen[self._viewpoint(camera).cells] += 3
            self.exclude(camera)

    def unseen(self, bev: Bev | None = None) -> Array:
        """The unknown floor that some reachable camera could see."""
        return (bev or self.bev).mask(self.cells[self.seeable & (self.times_seen == 0)], self.cell_m)

    def _viewpoint(self, camera: Array) -> Viewpoint:
        half = 0.9 * self._rig.camera.half_fov_rad
        angle = poses.heading(camera) + np.linspace(-half, half, 31)[:, None]
        rays = np.stack([_REACH * np.cos(angle), _REACH * np.sin(angle)], axis=-1)
        row, column = self._occupancy.index(camera[:2, 3] + rays)
        # Two cells wide, so that no ray slips diagonally through a wall.
        grid = self._occupancy.cells
        clear = ~np.logical_or.accumulate((grid[row, column] == OCCUPIED) | (grid[row - 1, column] == OCCUPIED), axis=1)
        cells = np.unique(self._cell_of[row[clear] // STEP, column[clear] // STEP])
        nearness = 1 / (1 + 0.2 * np.linalg.norm(camera[:2, 3] - self._robot[:2]))
        return Viewpoint(camera, cells[cells >= 0], np.full(np.count_nonzero(cells >= 0), nearness, np.float32))
