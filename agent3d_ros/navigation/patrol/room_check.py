"""Patrolling one room: go to the stop that shows most of what is left to see, look, and choose again."""

import math
from collections.abc import Sequence

import numpy as np

from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.language.wording import with_the
from agent3d_ros.navigation.motion.navigator import HOP_M, Navigator
from agent3d_ros.navigation.patrol.checklist import Checklist
from agent3d_ros.navigation.patrol.vantage import headings_for, visible
from agent3d_ros.navigation.planar import distances_from
from agent3d_ros.navigation.search.decision import Decision
from agent3d_ros.navigation.search.room_policy import JUST_INSIDE_M
from agent3d_ros.navigation.search.unreachable_floor import UnreachableFloor
from agent3d_ros.scene.rooms.layout import Room

STAND_STEP_M = 0.35
MOST_STANDS = 300  # that are weighed at once. In a hall, they lie farther apart.
OUTSIDE_M = 1.5  # a room may be looked into from this far outside it
AT_STOP_M = 0.35
STOP_COST_M = 5.0  # a stop costs as much as this much driving
# In the checklist's units of worth.
LEAST_PER_STOP = 1.0
LEAST_PER_LOOK = 0.35
SPARE_MOVES = 4  # on the way to one stop, beyond twice what its distance needs


class RoomCheck:
    """A policy. It ends with a find if the base has been in the room. The patrol's views begin at `first_view`."""

    def __init__(self, navigator: Navigator, checklist: Checklist, first_view: int) -> None:
        self._navigator = navigator
        self._checklist = checklist
        self._first_view = first_view
        self._unreachable = UnreachableFloor(navigator, np.array(checklist.room.center))
        self._room = checklist.room
        self._title = with_the(self._room.title)
        self._stop: Array | None = None
        self._moves_left = 0
        self._used: list[Array] = []  # the stops that it has been at, or has failed to reach

    def decide(self) -> Decision:
        navigator = self._navigator
        navigator.look()
        self._checklist.notice(self._views)
        while True:
            if self._stop is None and not self._choose_stop():
                return self._ending()
            assert self._stop is not None
            if math.dist(self._stop, navigator.position) < AT_STOP_M:
                self._look_from_here()
            elif self._moves_left and (distances_from(self._stop, navigator.goals()) < 0.01).any():
                self._moves_left -= 1
                x, y = self._stop
                return Decision(f"check {self._title}", f"More of it shows from ({x:.1f}, {y:.1f}).", self._stop)
            self._used.append(self._stop)
            self._stop = None

    @property
    def _views(self) -> Sequence[View]:
        return self._navigator.views[self._first_view :]

    def _choose_stop(self) -> bool:
        """The first one lies in the room, if any there can be reached."""
        navigator = self._navigator
        self._checklist.add_arrivals(navigator.mapper.geometry, self._views)
        stands = self._stands()
        is_inside = are_inside(self._room, stands)
        must_enter = is_inside.any() and not self._checklist.was_entered
        stands = stands[is_inside] if must_enter else stands
        spots = self._checklist.spots[self._checklist.open]
        gains = self._visible(spots, stands) @ spots["worth"]
        ways_m = navigator.planner.distances_m(stands)
        merits = np.where(must_enter | (gains >= LEAST_PER_STOP), (gains + 1e-6) / (STOP_COST_M + ways_m), 0)
        if not merits.any():
            return False
        self._stop = stands[merits.argmax()]
        self._moves_left = SPARE_MOVES + math.ceil(2 * ways_m[merits.argmax()] / HOP_M)
        return True

    def _stands(self) -> Array:
        goals = self._navigator.goals()
        goals = goals[self._room.bounds_hold(goals, OUTSIDE_M)]
        for used in self._used:
            goals = goals[distances_from(used, goals) > AT_STOP_M]
        # Half of all places are too tight for a base that stops a little off its goal, so the roomy ones come first.
        is_roomy = np.isin(goals @ (1, 1j), self._navigator.planner.goals(margin_m=0.15) @ (1, 1j))
        goals = np.vstack([goals[is_roomy], goals[~is_roomy]])
        return goals[voxels.thin_to(np.column_stack([goals, np.zeros(len(goals))]), STAND_STEP_M, MOST_STANDS)[0]]

    def _visible(self, spots: Array, stands: Array) -> Array:
        navigator = self._navigator
        return visible(spots, stands, navigator.views[-1], navigator.mapper.geometry, navigator.floor.z)

    def _look_from_here(self) -> None:
        navigator = self._navigator
        checklist = self._checklist
        wanted = checklist.open
        wanted = wanted[self._visible(checklist.spots[wanted], navigator.position[None])[0]]
        looks_before = checklist.looks_had[wanted]
        headings = headings_for(checklist.spots[wanted], navigator.position, navigator.views[-1], LEAST_PER_LOOK)
        for heading in sorted(headings, key=lambda each: (each - navigator.yaw) % math.tau):
            navigator.look(heading)
        checklist.notice(self._views)
        checklist.spots["misses"][wanted] += checklist.looks_had[wanted] == looks_before

    def _ending(self) -> Decision:
        navigator = self._navigator
        room = self._room
        if self._checklist.was_entered:
            middle = np.array([*room.center, room.floor_z])
            return Decision("stop", f"The robot has checked {self._title}.", found=middle)
        with_bans, without = (each.goals(0) for each in (navigator.planner, navigator.planner_with(None)))
        if are_inside(room, without).any() and not are_inside(room, with_bans).any():
            return Decision("stop", "A keep-out or a ban shuts every way into it.")
        return self._unreachable.look_again() or Decision("give up", "No free way leads into it.")


def are_inside(room: Room, spots: Array) -> Array:
    """Well enough for a base that stops short. A narrow zone asks for less."""
    least_m = min(2 * JUST_INSIDE_M, room.depth_m(room.center) / 2)
    is_inside = room.bounds_hold(spots)
    is_inside[is_inside] = [room.depth_m(spot) > least_m for spot in spots[is_inside]]
    return is_inside
