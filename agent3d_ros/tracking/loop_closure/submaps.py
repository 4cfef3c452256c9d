"""The path so far as short submaps, each with a pose that can change and a small depth picture."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import FIXED
from agent3d_ros.tracking.registration.depth_maps import DepthMap

Pair = tuple[int, int]  # a submap, and an earlier one
Poses = Array | Mapping[int, Array]
SUBMAP_M = 0.3  # of travel, in which a radian counts as a metre
LEAST_STEP_M = 0.015  # a change of the correction this large is a step, and also starts a submap
LEVER_M = 2.0  # an angle counts as the movement that it causes at this distance
MAX_SUBMAPS = 1500
RECENT_SUBMAPS = 400  # these are never merged, and only they can be part of a closure that is still arriving
CORRECTION_WEIGHT = 10.0  # on the odometer, so that what is seen across a jump counts as an earlier pass
NEIGHBOURS = (1, 2, 4, 8)  # each submap is compared with those that are this many before it
LOOP_M = 4.0  # submaps this far apart on the path form a loop if they see the same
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
    """The submaps before `first` came from a stored map, and never move."""

    def __init__(self, fixed: list[Submap]) -> None:
        self.submaps = list(fixed)
        self.first = len(fixed)
        self.travelled_m = 0.0  # by odometry
        self.odometer_m = 0.0  # the same, and the corrections too. Each voxel keeps the value at which it was seen.
        self._submap_start_m = 0.0
        self._correction = np.eye(4)  # as of the last step

    def extend(self, depth: DepthMap, pose: Array, map_from_odom: Array, time_s: float) -> bool:
        """Add a frame to the last submap, or start a new one. True if the correction has made a step."""
        odom_from_camera = poses.invert(map_from_odom) @ pose
        step = None
        is_first = len(self.submaps) == self.first
        if not is_first:
            # Odometry drifts with turning as well as with distance.
            moved_m = sum(poses.separation(self.submaps[-1].odom_from_camera, odom_from_camera))
            self.travelled_m += moved_m
            self.odometer_m += moved_m
            uncorrected = self._correction @ odom_from_camera
            step_m = _gap_m(uncorrected, pose)
            if step_m >= LEAST_STEP_M:
                turn = Rotation.from_matrix(pose[:3, :3] @ uncorrected[:3, :3].T).as_rotvec()
                step = np.append(pose[:3, 3] - uncorrected[:3, 3], LEVER_M * turn)
                self.odometer_m += CORRECTION_WEIGHT * step_m

        submap = Submap(self.odometer_m, self.travelled_m, time_s, pose, pose, odom_from_camera, depth, step)
        if is_first or step is not None:
            self._correction = map_from_odom
        elif self.travelled_m - self._submap_start_m < SUBMAP_M:
            self.submaps[-1] = replace(submap, odometer_m=self.submaps[-1].odometer_m, step=self.submaps[-1].step)
            return False
        self._submap_start_m = self.travelled_m
        self.submaps.append(submap)
        self._thin()
        return step is not None

    def shift_m(self, correction: Array) -> float:
        """How far the camera is from where another correction would put it."""
        now = self.submaps[-1]
        return _gap_m(correction @ now.odom_from_camera, now.given)

    def placed(self) -> Array:
        return np.array([submap.placed for submap in self.submaps])

    def submaps_from(self, odometer_m: float, count: int) -> list[Submap]:
        """The submap that holds a value of the odometer, and the next ones."""
        first = int(np.searchsorted([submap.odometer_m for submap in self.submaps], odometer_m, side="right")) - 1
        return self.submaps[max(first, 0) :][:count]

    def agreement(self, pairs: Collection[Pair], later: Poses, earlier: Poses) -> float:
        """How many pairs' pictures agree, with each pair's two poses taken from `later` and from `earlier`."""
        if not pairs:
            return 0.0
        relative = np.linalg.inv([earlier[b] for _, b in pairs]) @ np.array([later[a] for a, _ in pairs])
        pictures = ((self.submaps[a].depth, self.submaps[b].depth) for a, b in pairs)
        return sum(own.agreement(other, pose) for (other, own), pose in zip(pictures, relative, strict=True))

    def _thin(self) -> None:
        """Merges old submaps into their predecessors, the shortest first, so that memory has a bound."""
        if len(self.submaps) - self.first > MAX_SUBMAPS:
            old = self.submaps[self.first : -RECENT_SUBMAPS]
            lengths_m = np.diff([submap.travelled_m for submap in old[::2]])
            joining = {old[2 * i + 1] for i in np.argsort(lengths_m)[: MAX_SUBMAPS // 10]}
            self.submaps = [submap for submap in self.submaps if submap not in joining]


def _gap_m(a: Array, b: Array) -> float:
    metres, radians = poses.separation(a, b)
    return metres + LEVER_M * radians


def neighbour_pairs(sources: Iterable[int], first: int) -> list[Pair]:
    return [(source, source - back) for source in sources for back in NEIGHBOURS if source - back >= first]


class LoopFinder:
    """Finds the submaps of earlier passes that looked at the same place from the same side, as they are placed now."""

    def __init__(self, past: SubmapPath) -> None:
        self._view_keys = _view_keys(past.placed())
        self._travelled_m = np.array([submap.travelled_m for submap in past.submaps])

    def pairs(self, sources: Iterable[int], cameras: Poses) -> set[Pair]:
        found = set()
        for source in sources:
            count = np.searchsorted(self._travelled_m, self._travelled_m[source] - LOOP_M, side="right")
            gaps_m = np.linalg.norm(self._view_keys[:count] - _view_keys(cameras[source][None]), axis=1)
            near = np.flatnonzero(gaps_m < LOOP_REACH_M)
            found |= {(source, int(partner)) for partner in near[np.argsort(gaps_m[near])[:LOOP_PARTNERS]]}
        return found


def _view_keys(cameras: Array) -> Array:
    """A point in front of each camera, and its direction. Cameras with near keys see the same."""
    return np.hstack([cameras[:, :3, 3] + 1.5 * cameras[:, :3, 2], 0.7 * cameras[:, :3, 2]])
