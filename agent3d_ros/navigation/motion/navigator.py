"""Looking and moving on behalf of a policy. No policy and no model gets to the robot any other way."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.floors import Floor
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.core.geometry.view import View
from agent3d_ros.navigation.motion.global_planner import GlobalPlanner
from agent3d_ros.navigation.motion.unseen_floor import seen_part, unseen_near, vantage_on
from agent3d_ros.navigation.planar import bearing_of, distances_from, yaw_of
from agent3d_ros.navigation.robot import (
    Blocked,
    Cancelled,
    GoalNotReached,
    NewBan,
    NotStarted,
    OutOfTime,
    PoseJumped,
    Robot,
    Stuck,
    Trespass,
)
from agent3d_ros.navigation.safety import ban_enforcement
from agent3d_ros.navigation.safety.banned_zones import ZoneSource
from agent3d_ros.navigation.safety.pose_jumps import fits_map
from agent3d_ros.navigation.search_map import SearchMap
from agent3d_ros.scene.paths import GridPlanner, cut_path, length_m
from agent3d_ros.sources.recording import Unusable

HOP_M = 1.5  # the longest drive between two looks
AHEAD_RAD = 0.6  # a look covers the way that lies this far to its side
FACING_RAD = 0.05
LOOK_S = 1.0  # the time that a look is taken to last, for a simulator that has no clock
SECOND_FRAME_S = 0.5  # a look takes two frames, so that whoever walks by is seen to move and is not mapped
NO_PROGRESS_M = 0.05
MOST_SHORT_M = 0.4
LEAST_HOP_M = 0.35  # that is worth driving before floor that has not been seen
LONGEST_DETOUR_M = 2.0  # round unseen floor. Else the base steps back to see it.
LOOKS_PER_GAP = 3
SAME_GAP_M = 0.5


class Navigator(GlobalPlanner):
    """A planner with a robot. `views` are all that it has taken. It plans on `ground`, or on the mapper's."""

    def __init__(
        self,
        robot: Robot,
        mapper: SearchMap,
        radius_m: float,
        max_search_s: float,
        cancelled: Callable[[], bool],
        ground: Callable[[Array], tuple[Floor, Occupancy]] | None = None,
        zones: ZoneSource = tuple,
    ) -> None:
        clear_start = robot.map_from_base[None, :3, 3] if robot.gate.start_is_clear else np.zeros((0, 3))
        super().__init__(mapper, radius_m, partial(ground or mapper.ground, clear_start), zones)
        self.robot = robot
        self.views: list[View] = []
        self.yaw = 0.0
        self._cancelled = cancelled
        self._max_search_s = max_search_s
        self._deadline_s = math.inf
        self._halfway_stop = math.inf
        self._is_mapping = ground is None
        self._headings_here: list[float] = []
        self._shortfalls_m: list[float] = []  # by which each drive ended before its goal
        self._gaps: list[Array] = []  # each time that the way ahead was floor that had not been seen
        self._was_blocked = False
        self._was_held = False
        for contact in robot.contacts:
            self.blockages.add_barrier(contact, radius_m)

    @property
    def looks_here(self) -> int:
        return len(self._headings_here)

    @property
    def is_past_halfway(self) -> bool:
        """Whether the search has used half of its moves or of its time. It may need the rest to go back."""
        return self.stops >= self._halfway_stop or time.monotonic() > self._deadline_s - self._max_search_s / 2

    def begin_search(self, max_moves: float = math.inf) -> None:
        """Each search has its own limits, and tries every goal anew."""
        self._deadline_s = math.inf
        self._halfway_stop = self.stops + max_moves / 2
        self.missed_goals = []
        self.replan()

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
        self._stand_at(sensed.map_from_base)
        self._headings_here.append(self.yaw)
        below = self.robot.look_down()
        view = self._fuse(sensed.frame, sensed.map_from_base)
        if below:
            self._fuse(below, sensed.map_from_base)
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
        """Complete a whole turn, of which the last look was the first."""
        turns = math.ceil(math.pi / self.views[-1].intrinsics.half_fov_rad)
        for yaw in self.yaw + np.arange(1, turns) * math.tau / turns:
            self.look(yaw)

    def check_start(self) -> None:
        """After a look. Raises BlindStart."""
        self._brief_gate()
        self.robot.gate.check_start()

    def hop(self, goal: Array, face: Array | None = None) -> None:
        """Drive the first stretch of the way to `goal`, having looked along it from here; or raise GoalNotReached."""
        if math.dist(goal, self.position) < 0.01:
            return
        way = self._looked_along(goal, lambda: self.planner)
        if way is None:
            return  # the look along the way found it shut, and the policy decides again
        self.check_start()
        seen, gap = seen_part(cut_path(way, HOP_M), self.robot.gate)
        if gap is not None and length_m(seen) < LEAST_HOP_M:
            way, face = self._round_unseen(gap, goal, length_m(way), face)
            seen, gap = seen_part(cut_path(way, HOP_M), self.robot.gate)
        wanted = self._lengthened(seen) if gap is None else seen
        allowed = self.guard.vetted(wanted) if self.guard else wanted
        if allowed is None:
            self.replan()
        elif allowed is wanted:
            self._drive(allowed, _yaw_after(seen, way, face), goal)
        else:  # it waits before a new room, and looks into it
            self._drive(allowed, bearing_of(wanted[-1] - allowed[-1]), goal)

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
                goal = vantage_on(gap, self.position, planner, gate, self.occupancy)
                face = gap
            way = self._looked_along(goal, lambda: self.planner_with(self.forbidden, unseen))
            if way is not None and length_m(seen_part(way, gate)[0]) > 2 * NO_PROGRESS_M:
                return way, face
        self.blockages.add(unseen[distances_from(gap, unseen) < SAME_GAP_M], self.stops)
        self.replan()
        raise Blocked(f"The floor at ({gap[0]:.2f}, {gap[1]:.2f}) cannot be seen.", np.zeros((0, 3)), False)

    def _looked_along(self, goal: Array, planner: Callable[[], GridPlanner]) -> Array | None:
        """A way to the goal, once the camera has faced each corner of its first stretch. Each look may change it."""
        while (way := planner().path_to(goal)) is not None:
            way = np.vstack([self.position, way[1:]]) if len(way) > 1 else np.array([self.position, goal])
            corners = [point for point in cut_path(way, HOP_M)[1:] if math.dist(point, self.position) > 0.15]
            bearings = map(self.bearing_to, corners)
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
        for yaw in bearing_of(leg) + np.radians([0, 45, -45, 90, -90]):
            beyond = path[-1] + np.linspace(0, short_m, 6)[:, None] * (math.cos(yaw), math.sin(yaw))
            if np.isfinite(self.planner.distances_m(beyond)).all() and self.robot.gate.floor.bears(beyond).all():
                return np.vstack([path, beyond[-1]])
        return path

    def _drive(self, path: Array, yaw: float, goal: Array) -> None:
        self.check()
        self._headings_here = []
        self.stops += 1
        was_blocked, self._was_blocked = self._was_blocked, False
        try:
            with self._minding_jumps():
                self._send(path, yaw)
        except NewBan:
            self._stand_at(self.robot.map_from_base)
            return
        except Blocked as blockage:
            self.blockages.add(blockage.points, self.stops, blockage.is_lasting)
            if was_blocked or not len(blockage.points):
                self.missed_goals.append(path[-1])
            self._was_blocked = True
            raise
        except Stuck:
            self.robot.contacts.append(self.robot.map_from_base)
            raise
        except NotStarted:
            self.blockages.add_barrier(self.robot.map_from_base, self.radius_m)
            raise
        except GoalNotReached:
            self.missed_goals += [path[-1], goal]
            raise
        finally:
            self.replan()
        self._stand_at(self.robot.map_from_base)
        if math.dist(self.position, path[0]) < NO_PROGRESS_M:
            self.missed_goals.append(goal)
        else:
            self._shortfalls_m.append(min(math.dist(self.position, path[-1]), MOST_SHORT_M))

    def _send(self, path: Array, yaw: float) -> None:
        """A failure that another try would make worse ends the run."""
        self._brief_gate()
        try:
            self.robot.drive(path, yaw, self.floor.z)
        except NotStarted as problem:
            if self._was_held:
                raise Stuck(self.robot.map_from_base) from problem
            self._was_held = True
            raise
        except NewBan:
            self.replan()
            raise
        except Trespass as problem:
            ban_enforcement.check_control(problem, self.robot.map_from_base[:2, 3], self.occupancy, self.forbidden)
            raise

    def _brief_gate(self) -> None:
        banned = self.forbidden
        if banned.any():
            banned = ban_enforcement.cells_for_gate(banned, self.planner.way_out)
        self.robot.gate.use_map(self.occupancy, banned, lambda: self.keep_outs.has_grown)

    @contextmanager
    def _minding_jumps(self) -> Iterator[None]:
        """The work goes on from a new pose only if the camera shows that it is right."""
        try:
            yield
        except PoseJumped as jump:
            geometry = self.mapper.geometry
            if not (jump.frame and len(geometry) and fits_map(jump.frame, geometry, self.occupancy)):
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


def _yaw_after(stretch: Array, way: Array, face: Array | None) -> float:
    """Towards `face`, or else along the next metre of the way, or else along the stretch itself."""
    if face is not None:
        return bearing_of(face[:2] - stretch[-1])
    ahead = cut_path(way, length_m(stretch) + 1)[-1] - stretch[-1]
    return bearing_of(ahead if np.hypot(*ahead) > 0.1 else stretch[-1] - stretch[0])
