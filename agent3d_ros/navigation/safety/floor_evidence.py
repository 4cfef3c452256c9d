"""The floor that a base may drive over: what it has seen or stood on in this run, and what was cleared for it.

It is kept in the map's frame, since odometry drifts over a whole run.
"""

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.occupancy import RESOLUTION_M
from agent3d_ros.navigation.planar import distances_from
from agent3d_ros.settings import FloorSettings

SEEN_M = 4.0  # farther floor is too noisy to tell from a low thing
SAME_SPOT_M = 0.1  # the far side of a pit is at the floor's height too, but not at that place
DRIVEN_HOLE = 0.4  # the widest gap in the evidence that is driven over, in units of `floor_hole_m`
GROWTH_CELLS = 100


class FloorEvidence:
    def __init__(self, settings: FloorSettings) -> None:
        self._shape = settings.shape
        self._hole = _disc(DRIVEN_HOLE * settings.floor_hole_m / 2)
        self._body = _disc(self._shape.radius_m - RESOLUTION_M)
        self._cells = np.zeros((0, 0), np.uint8)
        self._corner = np.zeros(2, int)  # the index of the first cell in the map, along x and y

    def add(self, spots: Array) -> None:
        if len(spots):
            indices = _cell_indices(spots)
            self._cover(indices.min(axis=0), indices.max(axis=0))
            self._cells[tuple((indices - self._corner).T)] = 1

    def add_seen(self, frame: Frame, floor_z: float) -> None:
        """The cells at which the picture shows floor."""
        eye = frame.map_from_camera[:3, 3]
        spots = spots_around(eye, SEEN_M)
        points = np.column_stack([spots, np.full(len(spots), floor_z)])
        in_camera = poses.apply(poses.invert(frame.map_from_camera), points)
        inside, row, column = frame.intrinsics.project(in_camera)
        # How far the measured surface lies off the cell, as a share of the way to it.
        error = np.abs(frame.depth_m[row, column] / in_camera[inside, 2] - 1)
        is_level = error * abs(eye[2] - floor_z) <= self._shape.step_m
        is_there = error * distances_from(eye, spots[inside]) <= SAME_SPOT_M
        self.add(spots[inside[is_level & is_there]])

    def holds(self, spots: Array) -> Array:
        """Whether each spot is such floor."""
        return self._at(spots, np.ones((1, 1), np.uint8))

    def bears(self, spots: Array) -> Array:
        """Whether there is such floor under the whole base, with its middle at each spot."""
        return self._at(spots, self._body)

    def _at(self, spots: Array, footprint: Array) -> Array:
        if not len(spots):
            return np.zeros(0, bool)
        indices = _cell_indices(spots)
        margin = len(self._hole) + len(footprint)
        low, high = indices.min(axis=0) - margin, indices.max(axis=0) + margin
        self._cover(low, high)
        x0, y0 = low - self._corner
        x1, y1 = high - self._corner + 1
        bridged = cv2.morphologyEx(self._cells[x0:x1, y0:y1], cv2.MORPH_CLOSE, self._hole)
        return cv2.erode(bridged, footprint)[tuple((indices - low).T)] > 0

    def _cover(self, low: Array, high: Array) -> None:
        """Grow the grid until it holds these cells."""
        if not self._cells.size:
            self._cells = np.zeros((1, 1), np.uint8)
            self._corner = low
        before = np.where(low < self._corner, self._corner - low + GROWTH_CELLS, 0)
        beyond = high - (self._corner + self._cells.shape - 1)
        after = np.where(beyond > 0, beyond + GROWTH_CELLS, 0)
        if before.any() or after.any():
            self._cells = np.pad(self._cells, np.column_stack([before, after]))
            self._corner = self._corner - before


def spots_around(center: Array, radius_m: float) -> Array:
    """The middles of the cells within a distance."""
    reach = int(radius_m / RESOLUTION_M) + 1
    offsets = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
    spots = (_cell_indices(center) + offsets + 0.5) * RESOLUTION_M
    return spots[distances_from(center, spots) <= radius_m]


def blind_radius_m(frame: Frame, position: Array, floor_z: float) -> float:
    """From the middle of the base to the nearest floor that the camera can see."""
    eye = frame.map_from_camera[:3, 3]
    rays = frame.intrinsics.resized(65, 65).rays().reshape(-1, 3) @ frame.map_from_camera[:3, :3].T
    falling = rays[rays[:, 2] < 0]
    spots = eye[:2] + falling[:, :2] * (floor_z - eye[2]) / falling[:, 2:]
    return float(distances_from(position, spots).min(initial=np.inf))


def _cell_indices(spots: Array) -> Array:
    return np.floor(spots[..., :2] / RESOLUTION_M).astype(int)


def _disc(radius_m: float) -> Array:
    side = 2 * max(int(radius_m / RESOLUTION_M + 1e-6), 0) + 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
