"""Looking and moving on behalf of a policy. No policy and no model gets to the robot any other way."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import cv2
import numpy as np
from scipy.ndimage import binary_dilation, binary_erosion
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.floors import Floor
from agent3d_ros.core.geometry.occupancy import OCCUPIED, Occupancy
from agent3d_ros.core.geometry.view import View
from agent3d_ros.navigation.motion.follower import yaw_of
from agent3d_ros.navigation.motion.unseen_floor import seen_part, unseen_near, vantage_on
from agent3d_ros.navigation.robot import (
    Blocked,
    Cancelled,
    GoalNotReached,
    NotStarted,
    PoseJumped,
    Robot,
    Stuck,
    Trespass,
    Uncontrolled,
)
from agent3d_ros.navigation.safety.pose_jumps import fits_map
from agent3d_ros.navigation.search_map import SearchMap
from agent3d_ros.scene.paths import GridPlanner, cut_path, length_m
from agent3d_ros.sources.recording import Unusable

HOP_M = 1.5  # between two looks
MARGIN_M = 0.02  # beyond the base's radius, for what the voxels round off
COMFORT_M = 0.15
AHEAD_RAD, FACING_RAD = 0.6, 0.05
LOOK_S = 1.0  # the time that a look is taken to last, for a simulator that has no clock
SECOND_FRAME_S = 0.5  # a look takes two frames, so that whoever walks by is seen to move and is not mapped
NO_PROGRESS_M = 0.05
MOST_SHORT_M = 0.4
BLOCKED_STOPS = 8  # for which something that was in the way is planned round
LEAST_HOP_M = 0.35  # that is worth driving before floor that has not been seen
LONGEST_DETOUR_M = 2.0  # round unseen floor. Else the base steps back to see it.
LOOKS_PER_GAP, SAME_GAP_M = 3, 0.5
NEAR_BAN_M = 0.25  # a base that was steered this near to a ban gets no other try
# Beyond the rim of a base that is held up. What holds it may be much wider than the base.
_BARRIER = np.array([(x, y, 0) for x in np.arange(0.05, 0.4, 0.04) for y in np.arange(-0.5, 0.51, 0.04)])
Ground = Callable[[Array], tuple[Floor, Occupancy]]  # as `Mapper.ground`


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
    gap_m: float = 0.0  # from the base to what is found
    points: Array | None = None  # that were measured on it


class Guard(Protocol):
    """KeepOut explains the methods."""

    def notice(self, view: View) -> None: ...

    def forbidden(self, occupancy: Occupancy) -> Array: ...

    def vetted(self, path: Array) -> Array | None: ...


class Navigator:
    """`views` are all that it has taken, and `stops` counts its drives. It plans on `ground`, or on the mapper's."""

    def __init__(
        self,
        robot: Robot,
        mapper: SearchMap,
        radius_m: float,
        max_search_s: float,
        cancelled: Callable[[], bool],
        ground: Ground | None = None,
    ) -> None:
        self._ground_for = ground or mapper.ground
        self._is_mapping = ground is None
        self._vouched = robot.map_from_base[None, :3, 3] if robot.gate.start_is_clear else np.zeros((0, 3))
        self.robot, self.mapper, self.radius_m, self._cancelled = robot, mapper, radius_m, cancelled
        self._max_search_s, self._deadline_s = max_search_s, math.inf
        self.views: list[View] = []
        self.guard: Guard | None = None
        self.position, self.yaw, self.stops = np.zeros(2), 0.0, 1
        self._missed_goals: list[Array] = []
        self._headings_here: list[float] = []
        self._in_the_way: list[tuple[Array, float]] = []  # points, and the stop until which they count
        self._shortfalls_m: list[float] = []
        self._gaps: list[Array] = []  # each time that the way ahead was floor that had not been seen
        self._was_blocked = self._was_held = False
        for contact in robot.contacts:
            self._bar(contact)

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
        return self._ground_for(self._vouched)

    @cached_property
    def forbidden(self) -> Array:
        """The cells that the middle of the base must not enter."""
        return self.guard.forbidden(self.occupancy) if self.guard else np.zeros(self.occupancy.cells.shape, bool)

    @cached_property
    def planner(self) -> GridPlanner:
        return self.planner_with(self.forbidden)

    def planner_with(self, forbidden: Array | None, shut: Array | None = None) -> GridPlanner:
        """`shut` are more points that are in the way."""
        cells = self.occupancy.cells.copy()
        for points, until in self._in_the_way:
            if self.stops <= until:
                cells[self.occupancy.index(points)] = OCCUPIED
        if shut is not None:
            cells[self.occupancy.index(shut)] = OCCUPIED
        grid = replace(self.occupancy, cells=cells)
        return GridPlanner(grid, self.position, self.radius_m + MARGIN_M, COMFORT_M, forbidden)

    def begin_search(self) -> None:
        """Each has its own time, and tries every goal anew."""
        self._deadline_s, self._missed_goals = math.inf, []
        self.replan()

    def goals(self) -> Array:
        """Where the base may be sent: in known free space, with a path to it, and not where it failed to go."""
        goals = self.planner.goals(margin_m=0.02)
        for missed in self._missed_goals:
            goals = goals[np.linalg.norm(goals - missed, axis=1) > 0.4]
        return goals

    @property
    def has_missed_a_goal(self) -> bool:
        """Since `begin_search`."""
        return bool(self._missed_goals)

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

    def stand_before(self, spot: Array, away_m: float) -> Array | None:
        """A goal from which to see a spot. None if the base is there already."""
        goals = self.goals()
        misfit_m = np.abs(np.linalg.norm(goals - spot[:2], axis=1) - away_m) + ~self.in_sight(goals, spot[None])
        best = goals[np.argmin(self.planner.distances_m(goals) + 5 * misfit_m)] if len(goals) else self.position
        return best if math.dist(best, self.position) > 0.3 else None

    def look(self, yaw: float | None = None) -> View:
        """Turn on the spot if need be, and put what the camera sees into the map."""
        self.check()
        with self._minding_jumps():
            if yaw is not None and abs(poses.wrap(yaw - self.yaw)) > FACING_RAD:
                self._send(self.robot.map_from_base[None, :2, 3], yaw)
            first = self.robot.sense()
            sensed = self.robot.sense(SECOND_FRAME_S) if self._is_mapping else first
        if first is not sensed:
            self._fuse(first.frame, first.map_from_base)
        self._stand_at(base := sensed.map_from_base)
        self._headings_here.append(self.yaw)
        below = self.robot.look_down()
        view, *_ = [self._fuse(frame, base) for frame in (sensed.frame, below) if frame]
        self.views.append(view)
        self.renew_ground()
        self.robot.gate.stand_on(self.floor.z)
        if below:
            self.robot.gate.see_floor(below)
        if self.guard:
            self.guard.notice(view)
        self.replan()
        return view

    def look_around(self) -> None:
        """Every other way than that of the last look."""
        turns = math.ceil(math.pi / self.views[-1].intrinsics.half_fov_rad)
        for yaw in self.yaw + np.arange(1, turns) * math.tau / turns:
            self.look(yaw)

    def turn_to(self, point: Array) -> float:
        """The yaw that faces a point."""
        return math.atan2(*(point[:2] - self.position)[::-1])

    def check_start(self) -> None:
        """After a look. Raises BlindStart."""
        self._brief_gate()
        self.robot.gate.check_start()

    def hop(self, goal: Array, face: Array | None = None) -> None:
        """Drive the first stretch of the way to `goal`, having looked along it from here; or raise GoalNotReached."""
        if math.dist(goal, self.position) < 0.01 or (way := self._looked_along(goal, lambda: self.planner)) is None:
            return  # the look along the way found it shut, and the policy decides again
        self.check_start()
        seen, gap = seen_part(cut_path(way, HOP_M), self.robot.gate)
        if gap is not None and length_m(seen) < LEAST_HOP_M:
            way, face = self._round_unseen(gap, goal, length_m(way), face)
            seen, gap = seen_part(cut_path(way, HOP_M), self.robot.gate)
        ahead = cut_path(way, length_m(seen) + 1)[-1] - seen[-1]
        ahead = face[:2] - seen[-1] if face is not None else ahead if np.hypot(*ahead) > 0.1 else seen[-1] - seen[0]
        sent = self._lengthened(seen) if gap is None else seen
        if (allowed := self.guard.vetted(sent) if self.guard else sent) is None:
            self.replan()
            return
        if allowed is not sent:
            ahead = sent[-1] - allowed[-1]
        self._drive(allowed, math.atan2(ahead[1], ahead[0]), goal)

    def forget_blockages(self) -> bool:
        """Whether there were any. What was in the way may have left."""
        kept = [(points, until) for points, until in self._in_the_way if until == math.inf]
        has_changed = any(self.stops <= until < math.inf for _, until in self._in_the_way)
        self._in_the_way = kept
        self.replan()
        return has_changed

    def replan(self) -> None:
        self.__dict__.pop("planner", None)
        self.__dict__.pop("forbidden", None)

    def renew_ground(self) -> None:
        self.__dict__.pop("_ground", None)
        self.replan()

    def check(self) -> None:
        if self._cancelled():
            raise Cancelled
        # Time counts from the first look, since the models may have to be downloaded before it.
        self._deadline_s = min(self._deadline_s, time.monotonic() + self._max_search_s)
        if time.monotonic() > self._deadline_s:
            raise OutOfTime(f"The {self._max_search_s:g} s of max_search_s are spent.")

    def _round_unseen(self, gap: Array, goal: Array, way_m: float, face: Array | None) -> tuple[Array, Array | None]:
        """The map holds floor here that this run has not seen. A way round it, or back to where it can be seen."""
        gate = self.robot.gate
        unseen = unseen_near(self.position, gate, self.occupancy)
        self._gaps.append(gap)
        if sum(math.dist(gap, other) < SAME_GAP_M for other in self._gaps) <= LOOKS_PER_GAP:
            planner = self.planner_with(self.forbidden, unseen)
            if planner.distances_m(goal) > 1.3 * way_m + LONGEST_DETOUR_M:
                goal, face = vantage_on(gap, self.position, planner, gate, self.occupancy), gap
            way = self._looked_along(goal, lambda: self.planner_with(self.forbidden, unseen))
            if way is not None and length_m(seen_part(way, gate)[0]) > 2 * NO_PROGRESS_M:
                return way, face
        self._in_the_way.append((unseen[np.linalg.norm(unseen - gap, axis=1) < SAME_GAP_M], self.stops + BLOCKED_STOPS))
        self.replan()
        raise Blocked(f"The floor at ({gap[0]:.2f}, {gap[1]:.2f}) cannot be seen.", np.zeros((0, 3)), False)

    def _looked_along(self, goal: Array, planner: Callable[[], GridPlanner]) -> Array | None:
        while (way := planner().path_to(goal)) is not None:
            way = np.vstack([self.position, way[1:]]) if len(way) > 1 else np.array([self.position, goal])
            corners = [point for point in cut_path(way, HOP_M)[1:] if math.dist(point, self.position) > 0.15]
            bearings = map(self.turn_to, corners)
            unseen = [b for b in bearings if all(abs(poses.wrap(b - h)) > AHEAD_RAD for h in self._headings_here)]
            if not unseen:
                return way
            self.look(unseen[0])
            self._headings_here.append(unseen[0])
        return None

    def _lengthened(self, path: Array) -> Array:
        """A base that stops short, as Nav2 may, is sent that much farther; to the side, if need be."""
        short_m = float(np.median(self._shortfalls_m[-5:])) if self._shortfalls_m else 0.0
        leg = path[-1] - path[-2]
        if short_m < 2 * NO_PROGRESS_M or not leg.any():
            return path
        for yaw in math.atan2(leg[1], leg[0]) + np.radians([0, 45, -45, 90, -90]):
            beyond = path[-1] + np.linspace(0, short_m, 6)[:, None] * (math.cos(yaw), math.sin(yaw))
            if np.isfinite(self.planner.distances_m(beyond)).all() and self.robot.gate.floor.bears(beyond).all():
                return np.vstack([path, beyond[-1]])
        return path

    def _drive(self, path: Array, yaw: float, goal: Array) -> None:
        self.check()
        self._headings_here, self.stops = [], self.stops + 1
        was_blocked, self._was_blocked = self._was_blocked, False
        try:
            with self._minding_jumps():
                self._send(path, yaw)
        except Blocked as blockage:
            self._in_the_way.append((blockage.points, math.inf if blockage.is_lasting else self.stops + BLOCKED_STOPS))
            self._missed_goals += [path[-1]] * (was_blocked or not len(blockage.points))
            self._was_blocked = True
            raise
        except Stuck:
            self.robot.contacts.append(self.robot.map_from_base)
            raise
        except NotStarted:
            self._bar(self.robot.map_from_base)
            raise
        except GoalNotReached:
            self._missed_goals += [path[-1], goal]
            raise
        finally:
            self.replan()
        self._stand_at(self.robot.map_from_base)
        if math.dist(self.position, path[0]) < NO_PROGRESS_M:
            self._missed_goals.append(goal)
        else:
            self._shortfalls_m.append(min(math.dist(self.position, path[-1]), MOST_SHORT_M))

    def _send(self, path: Array, yaw: float) -> None:
        """What went wrong in a way that another try would make worse ends the run."""
        self._brief_gate()
        try:
            self.robot.drive(path, yaw, self.floor.z)
        except NotStarted as problem:
            if self._was_held:
                raise Stuck(self.robot.map_from_base) from problem
            self._was_held = True
            raise
        except Trespass as problem:
            banned = self.occupancy.position(*np.nonzero(self.forbidden))
            if np.linalg.norm(banned - self.robot.map_from_base[:2, 3], axis=1).min() < NEAR_BAN_M:
                raise Uncontrolled(f"{problem} It was stopped. Check what steers it.") from problem
            raise

    def _brief_gate(self) -> None:
        """The gate allows two cells of slack, and the way out of a ban in which the base stands."""
        banned = self.forbidden
        if banned.any():
            banned = binary_erosion(banned, iterations=2) & ~binary_dilation(self.planner.way_out, iterations=3)
        self.robot.gate.use_map(self.occupancy, banned)

    def _bar(self, map_from_base: Array) -> None:
        self._in_the_way.append((poses.apply(map_from_base, _BARRIER + np.array([self.radius_m, 0, 0])), math.inf))

    @contextmanager
    def _minding_jumps(self) -> Iterator[None]:
        """The work goes on from a new pose only if the camera shows that it is right."""
        try:
            yield
        except PoseJumped as jump:
            if not (
                jump.frame and len(self.mapper.geometry) and fits_map(jump.frame, self.mapper.geometry, self.occupancy)
            ):
                raise
            raise GoalNotReached(f"{jump} The camera shows that the new one is right.") from jump

    def _stand_at(self, map_from_base: Array) -> None:
        self.position, self.yaw = map_from_base[:2, 3], yaw_of(map_from_base)

    def _fuse(self, frame: Frame, map_from_base: Array) -> View:
        stamp_s = LOOK_S * len(self.views) if frame.stamp_s is None else frame.stamp_s
        frame = replace(frame, stamp_s=stamp_s, map_from_base=map_from_base)
        try:
            return self.mapper.integrate(frame).view
        except Unusable:  # such as a blank wall that is too near to measure. It still shows where the robot has looked.
            return View.of(replace(frame, depth_m=np.zeros_like(frame.depth_m)))
