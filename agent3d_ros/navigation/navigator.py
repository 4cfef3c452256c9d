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
from agent3d_ros.core.floors import Floor
from agent3d_ros.core.occupancy import Occupancy
from agent3d_ros.core.view import View
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.navigation.follower import yaw_of
from agent3d_ros.navigation.robot import Cancelled, GoalNotReached, Robot
from agent3d_ros.scene.paths import GridPlanner, cut_path
from agent3d_ros.sources.recording import Unusable

HOP_M = 1.5  # between two looks
MARGIN_M = 0.02  # beyond the base's radius, for what the voxels round off
AHEAD_RAD = 0.6
LOOK_S = 1.0  # the time that a look is taken to last, for a simulator that has no clock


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
        self, robot: Robot, mapper: Mapper, radius_m: float, max_search_s: float, cancelled: Callable[[], bool]
    ) -> None:
        self.robot, self.mapper, self._cancelled = robot, mapper, cancelled
        self._radius_m, self._max_search_s, self._deadline_s = radius_m, max_search_s, math.inf
        self.views: list[View] = []
        self.position, self.yaw = np.zeros(2), 0.0
        self.missed_goals: list[Array] = []
        self._headings_here: list[float] = []

    @property
    def floor(self) -> Floor:
        return self._ground[0]

    @property
    def occupancy(self) -> Occupancy:
        return self._ground[1]

    @property
    def looks_here(self) -> int:
        return len(self._headings_here)

    @cached_property
    def _ground(self) -> tuple[Floor, Occupancy]:
        return self.mapper.ground()

    @cached_property
    def planner(self) -> GridPlanner:
        return GridPlanner(self.occupancy, self.position, self._radius_m + MARGIN_M)

    def goals(self) -> Array:
        """Where the base may be sent: in known free space, with a path to it, and not where it failed to go."""
        goals = self.planner.goals(margin_m=0.02)
        for missed in self.missed_goals:
            goals = goals[np.linalg.norm(goals - missed, axis=1) > 0.4]
        return goals

    def unvisited(self, spots: Array) -> Array:
        eyes = np.array([view.map_from_camera[:2, 3] for view in self.views])
        return spots[cKDTree(eyes).query(spots)[0] > 0.3]

    def in_sight(self, spots: Array, points: Array) -> Array:
        """Whether no wall stands between each spot and the nearest of `points`."""
        occupancy = self.occupancy
        around = self.mapper.geometry.around(points.min(axis=0) - 3, points.max(axis=0) + 3).points
        heights = around[:, 2] - self.floor.z
        tall = np.zeros(occupancy.cells.shape, np.uint8)
        tall[occupancy.index(around[(heights > 1.1) & (heights < 1.5)])] = 1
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
            self.robot.drive(self.position[None], yaw)
        sensed = self.robot.sense()
        base = sensed.map_from_base
        self.position, self.yaw = base[:2, 3], yaw_of(base)
        self._headings_here.append(self.yaw)
        # A level camera cannot see a stool at its own feet.
        view, *_ = [self._fuse(frame, base) for frame in (sensed.frame, self.robot.look_down()) if frame]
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
            if (way := self.planner.path_to(goal)) is None:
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
            self.robot.drive(path, yaw := math.atan2(ahead[1], ahead[0]))
        except GoalNotReached:
            self.missed_goals += [path[-1], goal]
            raise
        self.position, self.yaw = path[-1], yaw
        self._forget_plans()

    def _fuse(self, frame: Frame, map_from_base: Array) -> View:
        stamp_s = LOOK_S * len(self.views) if frame.stamp_s is None else frame.stamp_s
        frame = replace(frame, stamp_s=stamp_s, map_from_base=map_from_base)
        try:
            return self.mapper.integrate(frame).view
        except Unusable:  # such as a blank wall that is too near to measure. It still shows where the robot has looked.
            return View.of(replace(frame, depth_m=np.zeros_like(frame.depth_m)))

    def _forget_plans(self) -> None:
        for name in ("_ground", "planner"):
            self.__dict__.pop(name, None)

    def _check(self) -> None:
        if self._cancelled():
            raise Cancelled
        # Time counts from the first look, since the models may have to be downloaded before it.
        self._deadline_s = min(self._deadline_s, time.monotonic() + self._max_search_s)
        if time.monotonic() > self._deadline_s:
            raise OutOfTime(f"The {self._max_search_s:g} s of max_search_s are spent.")
