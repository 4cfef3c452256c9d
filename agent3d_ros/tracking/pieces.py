"""The past as short pieces of path, each with a pose that can change and a small depth picture."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core import poses
from agent3d_ros.core.camera import Array
from agent3d_ros.core.voxel_map import FIXED
from agent3d_ros.tracking.depth_maps import DepthMap

Pair = tuple[int, int]  # a piece, and an earlier one
NEIGHBOURS = (1, 2, 4, 8)
LOOP_PARTNERS = 3
LOOP_REACH_M = 2.0


@dataclass(eq=False)
class Piece:
    """The poses, the picture and the time are those of its last frame.

    `given` is the pose that came with the frame, or that a finished closure left. `placed` is where the map has it.
    """

    odometer_m: float
    travelled_m: float
    time_s: float
    given: Array
    placed: Array
    odom_from_camera: Array
    depth: DepthMap
    step_m: float = 0.0  # how far the correction moved at its start, unless that was part of a closure

    @classmethod
    def fixed(cls, map_from_camera: Array, depth: DepthMap) -> "Piece":
        """From a stored map."""
        return cls(FIXED, -np.inf, -np.inf, map_from_camera, map_from_camera, map_from_camera, depth)

    @property
    def map_from_odom(self) -> Array:
        return self.given @ poses.invert(self.odom_from_camera)


def agreement(
    pieces: list[Piece], pairs: Iterable[Pair], later: Array | dict[int, Array], earlier: Array | dict[int, Array]
) -> float:
    """How many pairs' pictures agree, with each pair's two poses taken from `later` and from `earlier`."""
    return sum(pieces[b].depth.agreement(pieces[a].depth, poses.invert(earlier[b]) @ later[a]) for a, b in pairs)


def neighbour_pairs(sources: Iterable[int], first: int) -> list[Pair]:
    return [(source, source - back) for source in sources for back in NEIGHBOURS if source - back >= first]


class LoopFinder:
    """Finds the pieces of earlier passes that looked at the same place from the same side."""

    def __init__(self, pieces: list[Piece], loop_m: float) -> None:
        self._loop_m = loop_m
        self._travelled_m = np.array([piece.travelled_m for piece in pieces])
        self._looks = _looks(np.array([piece.placed for piece in pieces]))

    def pairs(self, source: int, map_from_camera: Array) -> list[Pair]:
        count = np.searchsorted(self._travelled_m, self._travelled_m[source] - self._loop_m, side="right")
        gaps_m = np.linalg.norm(self._looks[:count] - _looks(map_from_camera[None]), axis=1)
        near = np.flatnonzero(gaps_m < LOOP_REACH_M)
        return [(source, int(partner)) for partner in near[np.argsort(gaps_m[near])[:LOOP_PARTNERS]]]


def _looks(cameras: Array) -> Array:
    """A point in front of each camera, and its direction."""
    return np.hstack([cameras[:, :3, 3] + 1.5 * cameras[:, :3, 2], 0.7 * cameras[:, :3, 2]])
