"""Looking and moving on behalf of a policy. No policy and no model gets to the robot any other way."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core import poses
from agent3d_ros.core.camera import Array, Frame
from agent3d_ros.core.surfaces import floor_and_walls
from agent3d_ros.core.view import View
from agent3d_ros.core.voxel_map import VoxelMap, at_voxel_detail
from agent3d_ros.mapping.occupancy import FREE, Occupancy, build_occupancy, open_sightlines
from agent3d_ros.navigation.follower import yaw_of
from agent3d_ros.navigation.paths import GridPlanner, cut_path
from agent3d_ros.navigation.robot import Cancelled, GoalNotReached, Robot
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings

HOP_M = 1.5  # between two looks
MARGIN_M = 0.02  # beyond the base's radius, for what the voxels round off
AHEAD_RAD = 0.6


class OutOfTime(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Decision:
    """Go towards `goal`, and then turn to `face`. With no goal the search ends, at `found` or with nothing."""

    what: str
    reason: str
    goal: Array | None = None
    face: Array | None = None
    found: Array | None = None


class Navigator:
    def __init__(
        self, robot: Robot, settings: Settings, known: SemanticMap | None, cancelled: Callable[[], bool]
    ) -> None:
        self._robot, self._settings, self._cancelled = robot, settings, cancelled
        self._deadline_s = math.inf
        self.geometry = known.geometry if known else VoxelMap()
        self.views: list[View] = []
        self.position, self.yaw = np.zeros(2), 0.0
        self.missed_goals: list[Array] = []
        self._known_floor = _free_floor(known.occupancy) if known else np.zeros((0, 3))
        self._floor_z = known.occupancy.floor_z if known else None
        self._sightlines: list[Array] = []
        self._headings_here: list[float] = []

    @property
    def floor_z(self) -> float:
        return self._floor_z or 0.0

    @property
    def looks_here(self) -> int:
        return len(self._headings_here)

    @cached_property
    def occupancy(self) -> Occupancy:
        driven = np.reshape([(*point[:2], self.floor_z) for point in (self.position, *self._robot.trail)], (-1, 3))
        points = np.concatenate([self.geometry.points, self._known_floor, driven], dtype=np.float32)
        return build_occupancy(points, self.floor_z, self._sightlines, margin_m=2.0)

    @cached_property
    def reach(self) -> GridPlanner:
        return GridPlanner(self.occupancy, self.position, self._settings.robot_radius_m + MARGIN_M)

    def goals(self) -> Array:
        """Where the base may be sent: in known free space, with a path to it, and not where it failed to go."""
        goals = self.reach.goals(margin_m=0.02)
        for missed in self.missed_goals:
            goals = goals[np.linalg.norm(goals - missed, axis=1) > 0.4]
        return goals

    def unvisited(self, spots: Array) -> Array:
        eyes = np.array([view.map_from_camera[:2, 3] for view in self.views])
        return spots[cKDTree(eyes).query(spots)[0] > 0.3]

    def in_sight(self, spots: Array, points: Array) -> Array:
        """Whether no wall stands between each spot and the nearest of `points`."""
        occupancy, heights = self.occupancy, self.geometry.points[:, 2] - self.floor_z
        tall = np.zeros(occupancy.cells.shape, np.uint8)
        tall[occupancy.index(self.geometry.points[(heights > 1.1) & (heights < 1.5)])] = 1
        tall = cv2.dilate(tall, np.ones((2, 2), np.uint8))
        # From well inside the thing, which may touch a wall.
        inner = (points[:, :2] + points[:, :2].mean(axis=0)) / 2
        tall[occupancy.index(points)] = 0
        gap, nearest = cKDTree(inner).query(spots)
        near = np.flatnonzero(gap < 3)
        lines = np.linspace(spots[near], inner[nearest[near]], 40, endpoint=False)
        clear = np.ones(len(spots), bool)
        clear[near] = tall[occupancy.index(lines)].sum(axis=0) == 0
        return clear

    def look(self, yaw: float | None = None) -> View:
        """Turn on the spot if need be, and put what the camera sees into the map."""
        self._check()
        if yaw is not None and abs(poses.wrap(yaw - self.yaw)) > 0.05:
            self._robot.drive(self.position[None], yaw)
        sensed = self._robot.sense()
        base = sensed.map_from_base
        self.position, self.yaw = base[:2, 3], yaw_of(base)
        self._headings_here.append(self.yaw)
        # A level camera cannot see a stool at its own feet.
        view, *_ = [self._fuse(frame, base[2, 3]) for frame in (sensed.frame, self._robot.look_down()) if frame]
        self.views.append(view)
        self._forget_plans()
        return view

    def turn_to(self, point: Array) -> float:
        """The yaw that faces a point."""
        return math.atan2(*(point[:2] - self.position)[::-1])

    def hop(self, goal: Array, face: Array | None = None) -> None:
        """Drive the first stretch of the way to `goal`, having looked along it from here; or raise GoalNotReached."""
        if math.dist(goal, self.position) < 0.01:
            return
        while True:
            if (way := self.reach.path_to(goal)) is None:
                return  # the look along the way found it shut, and the policy decides again
            path = cut_path(np.vstack([self.position, way[1:]]), HOP_M)
            bearings = [self.turn_to(point) for point in path[1:] if math.dist(point, self.position) > 0.15]
            unseen = [b for b in bearings if all(abs(poses.wrap(b - h)) > AHEAD_RAD for h in self._headings_here)]
            if not unseen:
                break
            self.look(unseen[0])
            self._headings_here.append(unseen[0])
        ahead = cut_path(way, HOP_M + 1)[-1] - path[-1]
        ahead = face[:2] - path[-1] if face is not None else ahead if np.hypot(*ahead) > 0.1 else path[-1] - path[0]
        self._check()
        self._headings_here = []
        try:
            self._robot.drive(path, yaw := math.atan2(ahead[1], ahead[0]))
        except GoalNotReached:
            self.missed_goals += [path[-1], goal]
            raise
        self.position, self.yaw = path[-1], yaw
        self._forget_plans()

    def _fuse(self, frame: Frame, base_z: float) -> View:
        frame = replace(frame, depth_m=frame.depth_m * (frame.depth_m <= self._settings.max_depth_m))
        coarse, view = at_voxel_detail(frame), View.of(frame)
        self.geometry = self.geometry.cleared(coarse).fused(coarse)
        if self._floor_z is None or not self.views:
            # A base frame often lies at the height of the axle.
            seen_z = floor_and_walls(self.geometry.points)[0]
            self._floor_z = seen_z if base_z - 0.5 < seen_z < base_z + 0.05 else base_z
        self._sightlines.append(open_sightlines(view, self.floor_z))
        return view

    def _forget_plans(self) -> None:
        for name in ("occupancy", "reach"):
            self.__dict__.pop(name, None)

    def _check(self) -> None:
        if self._cancelled():
            raise Cancelled
        # Time counts from the first look, since the models may have to be downloaded before it.
        self._deadline_s = min(self._deadline_s, time.monotonic() + self._settings.max_search_s)
        if time.monotonic() > self._deadline_s:
            raise OutOfTime


def _free_floor(occupancy: Occupancy) -> Array:
    spots = occupancy.position(*np.nonzero(occupancy.cells == FREE))
    return np.column_stack([spots, np.full(len(spots), occupancy.floor_z)])
