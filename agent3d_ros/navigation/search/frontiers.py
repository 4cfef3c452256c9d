"""Frontiers: the places that a base can reach and from which it would see floor that it has not yet inspected."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import OCCUPIED, RESOLUTION_M, UNKNOWN, Occupancy
from agent3d_ros.core.geometry.view import View

SIGHT_M = 4.0  # things farther off are mapped, but too small to name
SPACING_M = 0.45
RAYS = 48
_REACH = np.arange(0.3, SIGHT_M, 0.08, dtype=np.float32)
_ANGLES = np.arange(RAYS) * math.tau / RAYS
# What lies far behind the edge of the map may as well be a wall.
_AREA_M2 = (_REACH * 0.08 * math.tau / RAYS * (_REACH < SIGHT_M - 0.7)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Frontiers:
    """A row for each: where to stand, the square metres that it opens up, and their middle."""

    stands: Array
    areas_m2: Array
    centers: Array


class FrontierFinder:
    def __init__(self, occupancy: Occupancy, views: Sequence[View]) -> None:
        self._occupancy = occupancy
        # Thickened, so that no ray slips diagonally through a wall.
        self._blocked = cv2.dilate((occupancy.cells == OCCUPIED).astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
        inspected = np.zeros(occupancy.cells.shape, np.uint8)
        for view in views:
            eye = view.map_from_camera[:2, 3]
            half = view.intrinsics.half_fov_rad
            angles = poses.heading(view.map_from_camera) + np.linspace(-half, half, 41)
            _, clear, directions = self._cast(eye[None], angles)
            ends = eye + (0.3 + 0.08 * clear[0].sum(axis=1))[:, None] * directions
            outline = np.floor((np.vstack([eye, ends]) - occupancy.origin) / RESOLUTION_M).astype(np.int32)
            cv2.fillPoly(inspected, [outline], (1,))
        inspected = cv2.dilate(inspected, np.ones((3, 3), np.uint8))
        self._worth = (np.where(occupancy.cells == UNKNOWN, 1, 0.5) * (inspected == 0)).astype(np.float32)
        self._worth[[0, -1]] = self._worth[:, [0, -1]] = 0  # rays that leave the grid pile up there

    def best_turn(self, view: View) -> tuple[float, float]:
        """The yaw at which a camera like that of `view`, in its place, would inspect most; and how much."""
        areas = self._areas(view.map_from_camera[None, :2, 3])[0][0].sum(axis=1)
        gap = np.abs((_ANGLES[:, None] - _ANGLES + math.pi) % math.tau - math.pi)
        sums = (gap <= view.intrinsics.half_fov_rad) @ areas
        # Among equals, the one that has the new floor in its middle.
        best = np.argmax(sums + 0.01 * np.cos(gap) @ areas)
        return float(_ANGLES[best]), float(sums[best])

    def frontiers(self, goals: Array, least_m2: float) -> Frontiers:
        stands = goals[voxels.thin(np.column_stack([goals, np.zeros(len(goals))]), SPACING_M)]
        areas, directions = self._areas(stands)
        total = areas.sum(axis=(1, 2))
        centers = stands + (areas @ _REACH) @ directions / np.maximum(total, 1e-6)[:, None]
        return Frontiers(*(values[total >= least_m2] for values in (stands, total, centers)))

    def _areas(self, stands: Array) -> tuple[Array, Array]:
        cells, clear, directions = self._cast(stands, _ANGLES)
        return self._worth.ravel()[cells] * clear * _AREA_M2, directions

    def _cast(self, stands: Array, angles: Array) -> tuple[Array, Array, Array]:
        """Stands × angles × steps: the cell at each step of each ray, and whether the ray gets that far."""
        directions = np.column_stack([np.cos(angles), np.sin(angles)])
        steps = np.rint(directions[:, None] * _REACH[:, None] / RESOLUTION_M).astype(np.int32)
        row, column = self._occupancy.index(stands)
        rows, columns = self._blocked.shape
        cells = (row[:, None, None] + steps[..., 1]).clip(0, rows - 1) * columns
        cells += (column[:, None, None] + steps[..., 0]).clip(0, columns - 1)
        return cells, ~np.logical_or.accumulate(self._blocked.ravel()[cells], axis=2), directions
