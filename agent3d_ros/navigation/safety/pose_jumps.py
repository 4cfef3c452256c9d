"""Noticing that a pose has jumped, and telling whether the new one is right."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.occupancy import FREE, Occupancy
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.scene.paths import clearance_m
from agent3d_ros.tracking.registration.depth_maps import ON_SURFACE, SEEN_THROUGH, DepthMap

JUMP_M, JUMP_RAD = 0.3, 0.3  # a localiser's usual corrections are a tenth of this
EASED_S = 2.0  # corrections within this time add up
COMPARED_M = 4.0
ABOVE_FLOOR_M = 0.2  # the floor fits any pose
LEAST_SHOWN = 150  # voxels
MOST_MISFITS = 0.15
OPEN_M = 0.15  # from anything that is mapped


class Agility(NamedTuple):
    """The most that the base can move between two poses. It stands once poses have ceased for `coast_s`."""

    speed_m_s: float
    turn_rad_s: float
    coast_s: float


ANY_BASE = Agility(5.0, 4.0, math.inf)


@dataclass(frozen=True, eq=False)
class Pose:
    """With no SLAM or localiser, `map_from_odom` is the identity."""

    map_from_odom: Array
    odom_from_base: Array
    stamp_s: float

    @property
    def map_from_base(self) -> Array:
        return self.map_from_odom @ self.odom_from_base


def has_moved(before: Array, after: Array, limits: tuple[float, float]) -> bool:
    """By more than the metres, or by more than the radians, of `limits`."""
    return bool(np.greater(poses.separation(before, after), limits).any())


class JumpDetector:
    """`jump` is its size in metres and radians, for as long as the pose stays away."""

    def __init__(self, agility: Agility) -> None:
        self.jump: tuple[float, float] | None = None
        self._agility = agility
        self._trusted: deque[Pose] = deque()  # the poses of the last EASED_S
        self._gap_s = 0.0

    def follow(self, pose: Pose) -> None:
        trusted = self._trusted
        if trusted and not self.jump:
            self._gap_s = min(abs(pose.stamp_s - trusted[-1].stamp_s), self._agility.coast_s)
        self.jump = (self._of_odometry(pose) or self._of_correction(pose)) if trusted else None
        if self.jump:
            return
        if trusted and trusted[-1].stamp_s == pose.stamp_s:
            trusted.pop()
        trusted.append(pose)
        while abs(pose.stamp_s - trusted[0].stamp_s) > EASED_S:
            trusted.popleft()

    def accept(self) -> None:
        self._trusted.clear()
        self.jump = None

    def _of_odometry(self, pose: Pose) -> tuple[float, float] | None:
        metres, radians = poses.separation(self._trusted[-1].odom_from_base, pose.odom_from_base)
        is_too_far = metres > JUMP_M + self._agility.speed_m_s * self._gap_s
        is_too_turned = radians > JUMP_RAD + self._agility.turn_rad_s * self._gap_s
        return (metres, radians) if is_too_far or is_too_turned else None

    def _of_correction(self, pose: Pose) -> tuple[float, float] | None:
        """Measured at the base: far from the origin, a small turn of the map is a long step."""
        for earlier in (self._trusted[-1], self._trusted[0]):
            metres, radians = poses.separation(earlier.map_from_odom @ pose.odom_from_base, pose.map_from_base)
            if metres > JUMP_M or radians > JUMP_RAD:
                return metres, radians
        return None


def fits_map(frame: Frame, geometry: VoxelMap, occupancy: Occupancy) -> bool:
    """Whether the frame shows the map's walls and furniture where its pose says that they are, and none in the open."""
    eye = frame.map_from_camera[:3, 3]
    lowest_z = occupancy.floor_z + ABOVE_FLOOR_M
    mapped = geometry.around(eye - COMPARED_M, eye + COMPARED_M).points
    states = DepthMap.of(frame).compare(mapped[mapped[:, 2] > lowest_z], frame.map_from_camera)[0]
    shown, seen_through = np.sum(states == ON_SURFACE), np.sum(states == SEEN_THROUGH)
    if shown < LEAST_SHOWN or seen_through > MOST_MISFITS * shown:
        return False
    seen = frame.strided(4).points()[0]
    seen = seen[(seen[:, 2] > lowest_z) & (seen[:, 2] < eye[2]) & (np.linalg.norm(seen - eye, axis=1) < COMPARED_M)]
    is_in_the_open = clearance_m(occupancy.cells != FREE)[occupancy.index(seen)] > OPEN_M
    return bool(is_in_the_open.sum() <= MOST_MISFITS * len(seen))
