"""The past as short pieces of path, each with a pose that can change and a small depth picture."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import FIXED
from agent3d_ros.tracking.registration.depth_maps import DepthMap
from agent3d_ros.tracking.tuning import CorrectionFollowing

Pair = tuple[int, int]  # a piece, and an earlier one
Poses = Array | Mapping[int, Array]
MAX_PIECES = 1500
RECENT_PIECES = 400  # these are never merged, and only they can be part of a closure that is still arriving
CORRECTION_WEIGHT = 10.0  # on the odometer, so that what is seen across a jump counts as an earlier pass
NEIGHBOURS = (1, 2, 4, 8)
LOOP_PARTNERS = 3
LOOP_REACH_M = 2.0


@dataclass(eq=False)
class Submap:
    """It starts at `odometer_m`. The poses, the picture and the rest are those of its last frame.

    `given` is the pose that came with the frame, or that a finished closure left. `placed` is where the map has it.
    `step` is how the correction moved the camera at its start, as six lengths, unless that was part of a closure.
    """

    odometer_m: float
    travelled_m: float
    time_s: float
    given: Array
    placed: Array
    odom_from_camera: Array
    depth: DepthMap
    step: Array | None = None

    @classmethod
    def fixed(cls, map_from_camera: Array, depth: DepthMap) -> "Submap":
        """From a stored map."""
        return cls(FIXED, -np.inf, -np.inf, map_from_camera, map_from_camera, map_from_camera, depth)

    @property
    def map_from_odom(self) -> Array:
        return self.given @ poses.invert(self.odom_from_camera)


class SubmapPath:
    """The pieces before `first` came from a stored map, and never move."""

    def __init__(self, fixed: list[Submap], tuning: CorrectionFollowing) -> None:
        self.pieces, self.first, self._tuning = list(fixed), len(fixed), tuning
        self.odometer_m = self.travelled_m = self._piece_start_m = 0.0
        self._correction = np.eye(4)  # as of the last step

    def extend(self, depth: DepthMap, pose: Array, map_from_odom: Array, time_s: float) -> bool:
        """Add a frame to the last piece, or start a new one. True if the correction has made a step."""
        odom_from_camera, step = poses.invert(map_from_odom) @ pose, None
        is_first = len(self.pieces) == self.first
        if not is_first:
            # Odometry drifts with turning as well as with distance.
            moved_m = sum(poses.separation(self.pieces[-1].odom_from_camera, odom_from_camera))
            self.travelled_m += moved_m
            self.odometer_m += moved_m
            uncorrected = self._correction @ odom_from_camera
            if (step_m := self._gap_m(uncorrected, pose)) >= self._tuning.piece_correction_m:
                turn = Rotation.from_matrix(pose[:3, :3] @ uncorrected[:3, :3].T).as_rotvec()
                step = np.append(pose[:3, 3] - uncorrected[:3, 3], self._tuning.lever_m * turn)
                self.odometer_m += CORRECTION_WEIGHT * step_m

        piece = Submap(self.odometer_m, self.travelled_m, time_s, pose, pose, odom_from_camera, depth, step)
        if is_first or step is not None:
            self._correction = map_from_odom
        elif self.travelled_m - self._piece_start_m < self._tuning.piece_m:
            last = self.pieces.pop()
            piece.odometer_m, piece.step = last.odometer_m, last.step
            self.pieces.append(piece)
            return False
        self._piece_start_m = self.travelled_m
        self.pieces.append(piece)
        self._thin()
        return step is not None

    def shift_m(self, correction: Array) -> float:
        """How far the camera is from where another correction would put it."""
        now = self.pieces[-1]
        return self._gap_m(correction @ now.odom_from_camera, now.given)

    def placed(self) -> Array:
        return np.array([piece.placed for piece in self.pieces])

    def pieces_from(self, odometer_m: float, count: int) -> list[Submap]:
        """The piece that holds a reading of the odometer, and the next ones."""
        first = int(np.searchsorted([piece.odometer_m for piece in self.pieces], odometer_m, side="right")) - 1
        return self.pieces[max(first, 0) :][:count]

    def agreement(self, pairs: Collection[Pair], later: Poses, earlier: Poses) -> float:
        """How many pairs' pictures agree, with each pair's two poses taken from `later` and from `earlier`."""
        if not pairs:
            return 0.0
        relative = np.linalg.inv([earlier[b] for _, b in pairs]) @ np.array([later[a] for a, _ in pairs])
        pictures = ((self.pieces[a].depth, self.pieces[b].depth) for a, b in pairs)
        return sum(own.agreement(other, pose) for (other, own), pose in zip(pictures, relative, strict=True))

    def _gap_m(self, a: Array, b: Array) -> float:
        metres, radians = poses.separation(a, b)
        return metres + self._tuning.lever_m * radians

    def _thin(self) -> None:
        """Old pieces join their predecessors, the shortest first, so that memory has a bound."""
        if len(self.pieces) - self.first > MAX_PIECES:
            old = self.pieces[self.first : -RECENT_PIECES]
            lengths_m = np.diff([piece.travelled_m for piece in old[::2]])
            joining = {old[2 * i + 1] for i in np.argsort(lengths_m)[: MAX_PIECES // 10]}
            self.pieces = [piece for piece in self.pieces if piece not in joining]


def neighbour_pairs(sources: Iterable[int], first: int) -> list[Pair]:
    return [(source, source - back) for source in sources for back in NEIGHBOURS if source - back >= first]


class LoopFinder:
    """Finds the pieces of earlier passes that looked at the same place from the same side, if they lie on `path`."""

    def __init__(self, pieces: list[Submap], path: Array, loop_m: float) -> None:
        self._loop_m, self._looks = loop_m, _looks(path)
        self._travelled_m = np.array([piece.travelled_m for piece in pieces])

    def pairs(self, sources: Iterable[int], cameras: Poses) -> set[Pair]:
        found = set()
        for source in sources:
            count = np.searchsorted(self._travelled_m, self._travelled_m[source] - self._loop_m, side="right")
            gaps_m = np.linalg.norm(self._looks[:count] - _looks(cameras[source][None]), axis=1)
            near = np.flatnonzero(gaps_m < LOOP_REACH_M)
            found |= {(source, int(partner)) for partner in near[np.argsort(gaps_m[near])[:LOOP_PARTNERS]]}
        return found


def _looks(cameras: Array) -> Array:
    """A point in front of each camera, and its direction."""
    return np.hstack([cameras[:, :3, 3] + 1.5 * cameras[:, :3, 2], 0.7 * cameras[:, :3, 2]])
