"""What planners choose from: the cameras that are possible, and what each would see."""

import copy
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.core.geometry.view_quality import CELL_M, REPEAT_WORTH
from agent3d_ros.viewpoints.bev import Bev

LARGE_M = 12.0  # a grid over a longer place is too coarse for placing a camera
ROOM_STAND_M = 0.5


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """`cells` indexes `Survey.cells`, and `worth` says how well each is seen, from 0 to 1."""

    map_from_camera: Array
    cells: Array
    worth: Array


@dataclass(frozen=True, eq=False)
class Rig:
    """A camera on a base: the points that it can be driven to, and how far it tilts down."""

    stands: Array
    tilt: float
    camera: Intrinsics


@dataclass(eq=False, repr=False)
class Survey:
    """`cells` are the points worth seeing. As views are taken, the survey sums how well each cell has been seen."""

    bev: Bev
    cells: Array
    candidates: list[Viewpoint]
    floor_z: float
    fov_rad: float
    cell_m: float = CELL_M

    def __post_init__(self) -> None:
        self.times_seen = np.zeros(len(self.cells))
        self.taken: list[Array] = []
        self.available = np.ones(len(self.candidates), bool)
        self._poses = np.reshape([candidate.map_from_camera for candidate in self.candidates], (-1, 4, 4))
        self.camera_height_m = float(np.median(self._poses[:, 2, 3])) - self.floor_z if self.candidates else 0.0

    def fresh_copy(self) -> "Survey":
        """One in which views can be taken without changing this one."""
        other = copy.copy(self)
        other.times_seen = self.times_seen.copy()
        other.available = self.available.copy()
        other.taken = []
        return other

    def take(self, viewpoint: Viewpoint) -> None:
        self.times_seen[viewpoint.cells] += viewpoint.worth
        self.exclude(viewpoint.map_from_camera)

    def exclude(self, map_from_camera: Array) -> None:
        """Record a camera as used."""
        self.taken.append(map_from_camera)
        self.available &= np.abs(self._poses - map_from_camera).max(axis=(1, 2)) > 1e-6

    def gains(self) -> Array:
        """What each candidate would add, in cells."""
        return self._visibility @ (REPEAT_WORTH**self.times_seen).astype(np.float32) * self.available

    def place(self, position: Array, yaw: float, within_m: float, within_rad: float = 0.9) -> Viewpoint | None:
        """The unused camera that is nearest to the one asked for, if any is close."""
        distance = np.linalg.norm(self._poses[:, :2, 3] - position, axis=1)
        turn = np.abs((np.arctan2(self._poses[:, 1, 2], self._poses[:, 0, 2]) - yaw + math.pi) % math.tau - math.pi)
        gains = self.gains()
        cost = distance + turn - 0.5 * gains / max(gains.max(initial=0), 1e-9)
        near = np.flatnonzero(self.available & (distance <= within_m) & (turn <= within_rad))
        return self.candidates[near[cost[near].argmin()]] if len(near) else None

    def place_exactly(self, position: Array, yaw: float) -> Viewpoint | None:
        """The camera as asked for, usable or not. Only a scan can be seen from anywhere; elsewhere, the nearest."""
        return self.place(position, yaw, math.inf)

    def repeats(self, map_from_camera: Array) -> bool:
        separations = (poses.separation(map_from_camera, earlier) for earlier in self.taken)
        return any(metres < 0.2 and radians < 0.3 for metres, radians in separations)

    def unseen_share(self) -> float:
        """Of the cells that any camera could see."""
        return float(np.mean(self.times_seen[self.seeable] == 0)) if self.seeable.any() else 0.0

    @cached_property
    def seeable(self) -> Array:
        return np.bincount(self._visibility.indices, minlength=len(self.cells)) > 0

    def seen_and_unseen(self) -> tuple[Array, Array]:
        """The cells that some camera could see, and whether none has."""
        cells = self.cells[self.seeable | (self.times_seen > 0)]
        # Rays are sparse at a distance, so a cell beside a seen one counts as seen.
        gaps_m = cKDTree(self.cells[self.times_seen > 0]).query(cells, distance_upper_bound=1.5 * self.cell_m)[0]
        return cells, np.isinf(gaps_m)

    def unseen(self, bev: Bev | None = None) -> Array:
        """A mask over a picture from above, of the places that have an unseen surface at any height."""
        cells, is_unseen = self.seen_and_unseen()
        return (bev or self.bev).mask(cells[is_unseen], self.cell_m)

    def next_room(self) -> Bev:
        """All of a small place. Of a large one, what can be seen from the spot that has most left to show."""
        if self.bev.size_m.max() <= LARGE_M or not self.gains().any():
            return self.bev
        stand = self._poses[self.gains().argmax(), :3, 3]
        near = np.flatnonzero(np.linalg.norm(self._poses[:, :3, 3] - stand, axis=1) < ROOM_STAND_M)
        shown = self.cells[np.unique(self._visibility[near].indices)]
        shown = shown[np.linalg.norm(shown[:, :2] - stand[:2], axis=1) < LARGE_M / 2]
        return self._drawn(Bev.blank(np.vstack([shown, stand]), self.bev.yaw, around=stand))

    def _drawn(self, part: Bev) -> Bev:
        return part.cut_from(self.bev)

    @cached_property
    def _visibility(self) -> sparse.csr_matrix:
        """The worth of each candidate (a row) for each cell (a column)."""
        starts = np.cumsum([0] + [len(candidate.cells) for candidate in self.candidates])
        worth = np.concatenate([np.zeros(0, np.float32), *(candidate.worth for candidate in self.candidates)])
        cells = np.concatenate([np.zeros(0, np.int32), *(candidate.cells for candidate in self.candidates)])
        return sparse.csr_matrix((worth, cells, starts), (len(self.candidates), len(self.cells)))


def spread(spots: Array, at_most: int) -> Array:
    return spots[voxels.thin_to(spots, 0.3, at_most)[0]]
