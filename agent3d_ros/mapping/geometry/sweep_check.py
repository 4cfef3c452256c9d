"""Whether a lidar is where its transform says. A wrong one gives a wrong map, though each sweep looks right."""

import math
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.mapping.geometry.sweep_fusion import side_frame
from agent3d_ros.tracking.registration.depth_maps import ON_SURFACE, SEEN_THROUGH, DepthMap

# Chosen on the office through a simulated lidar, with its true mount and with wrong ones.
APART = (0.7, math.radians(30))  # sweeps are compared after such a move
SOON_S = 10.0  # if it took no longer, so that odometry has not drifted
FEWEST_POINTS = 100
FEWEST_PAIRS = 2
WRONG_SHARE = 0.05  # of the points that two sweeps can compare lie where the other saw empty space
LEAST_COVER = 0.25  # of the pictures' pixels have depth
CHECK_THE_MOUNT = "Check the transform between the lidar and the camera"


@dataclass(frozen=True, eq=False)
class _PlacedSweep:
    stamp_s: float
    map_from_camera: Array
    sides: list[tuple[DepthMap, Array]]  # each with its pose


class SweepCheck:
    """It takes every frame that is fused, and passes over those of a depth camera."""

    def __init__(self, max_depth_m: float) -> None:
        self._max_depth_m = max_depth_m
        self._last: _PlacedSweep | None = None
        self._conflicts: list[float] = []
        self._frames = 0
        self._sweeps = 0
        self._covered = 0.0

    @property
    def is_of_sweeps(self) -> bool:
        """A depth camera's picture may be sparse now and then."""
        return 2 * self._sweeps > self._frames

    def add(self, frame: Frame) -> None:
        self._frames += 1
        if not frame.range_images or frame.stamp_s is None:
            return
        self._sweeps += 1
        self._covered += float(np.mean(frame.depth_m[::8, ::8] > 0))
        last = self._last if self._last and abs(frame.stamp_s - self._last.stamp_s) < SOON_S else None
        if last and np.less(poses.separation(last.map_from_camera, frame.map_from_camera), APART).all():
            return
        sides = (side_frame(frame, image).frame for image in frame.range_images)
        small = [(DepthMap.of(side, self._max_depth_m), side.map_from_camera) for side in sides]
        self._last = _PlacedSweep(frame.stamp_s, frame.map_from_camera, small)
        if last:
            self._compare(last, self._last)

    def warnings(self) -> list[str]:
        if not self.is_of_sweeps:
            return []
        found = []
        if (cover := self._covered / self._sweeps) < LEAST_COVER:
            found.append(
                f"The depth is sparse: it covers {cover:.0%} of the pictures, so obstacles and things will be missed. "
                f"{CHECK_THE_MOUNT}, and that their views overlap."
            )
        if len(self._conflicts) >= FEWEST_PAIRS and (share := np.median(self._conflicts)) > WRONG_SHARE:
            found.append(
                f"The sweeps contradict each other: after a move, {share:.0%} of their points lie where another saw "
                f"empty space. So the map is wrong. {CHECK_THE_MOUNT}, the lidar's clock, and the poses."
            )
        return found

    def _compare(self, earlier: _PlacedSweep, later: _PlacedSweep) -> None:
        states = np.concatenate([_states(earlier, later), _states(later, earlier)])
        through, shared = np.sum(states == SEEN_THROUGH), np.sum(states == ON_SURFACE)
        if through + shared >= FEWEST_POINTS:
            self._conflicts.append(through / (through + shared))


def _states(sweep: _PlacedSweep, seen_by: _PlacedSweep) -> Array:
    points = np.vstack([poses.apply(pose, depth.samples) for depth, pose in sweep.sides])
    return np.max([depth.compare(points, pose)[0] for depth, pose in seen_by.sides], axis=0)
