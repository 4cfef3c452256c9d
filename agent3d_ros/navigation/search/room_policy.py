"""Going into a room, which may first have to be found."""

import math
from collections.abc import Callable

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.language.query import Phrase
from agent3d_ros.language.wording import with_the
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.planar import distances_from
from agent3d_ros.navigation.recognition.qualifiers import rooms_meant
from agent3d_ros.navigation.recognition.sight import Sight
from agent3d_ros.navigation.search.decision import Decision, Policy
from agent3d_ros.navigation.search.unreachable_floor import UnreachableFloor
from agent3d_ros.scene.rooms.layout import Room

WELL_INSIDE_M, JUST_INSIDE_M = 0.5, 0.25
AT_GOAL_M = 0.4


class RoomPolicy:
    """Drives into the nearest such room, as near to its middle as the furniture allows.

    While the map has none, it follows the policy that `exploring` makes, which names the places that look like one.
    """

    def __init__(
        self, navigator: Navigator, sight: Sight, room: Phrase, exploring: Callable[[], Policy] | None
    ) -> None:
        self._navigator = navigator
        self._sight = sight
        self._room = room
        self._exploring = exploring
        self._explorer: Policy | None = None
        self._unreachable = UnreachableFloor(navigator)

    def decide(self) -> Decision:
        if self._rooms():
            self._navigator.look()
            if decision := self._enter():
                return decision
            self._navigator.look_around()
            if decision := self._enter() or self._unreachable.look_again():
                return decision
        if self._exploring:
            self._explorer = self._explorer or self._exploring()
            onward = self._explorer.decide()
            if onward.goal is not None:
                return self._enter() or onward
            self._exploring = None  # all is explored
            if decision := self._enter():
                return decision
        name = with_the(self._room.head.text)
        if self._rooms():
            return Decision("give up", f"No known way leads into {name}.")
        return Decision("give up", f"No room that can be reached is known to be {name}.")

    def _rooms(self) -> tuple[Room, ...]:
        return rooms_meant(self._room, self._sight.last_scene)

    def _enter(self) -> Decision | None:
        navigator = self._navigator
        goals = navigator.goals()
        options = []
        for room in self._rooms():
            goal = self._goal_in(room, goals) if abs(room.floor_z - navigator.floor.z) < 1 else None
            if goal is not None:
                options.append((float(navigator.planner.distances_m(goal)), room, goal))
        if not options:
            return None
        way_m, room, goal = min(options, key=lambda option: option[0])
        if math.dist(goal, navigator.position) < AT_GOAL_M and room.depth_m(navigator.position) > 0:
            inside = np.array([*room.center, room.floor_z])
            return Decision("stop", f"The robot is in {with_the(room.title)}.", found=inside)
        return Decision(f"go to {with_the(room.title)}", f"It is {way_m:.1f} m away.", goal)

    def _goal_in(self, room: Room, goals: Array) -> Array | None:
        nearest = goals[np.argsort(distances_from(np.array(room.center), goals))]
        least_m = min(WELL_INSIDE_M, room.depth_m(room.center) / 2)
        goal = next((spot for spot in nearest if room.depth_m(spot) > least_m), None)
        if goal is None and self._navigator.forbidden.any():  # a ban may leave no more than its threshold
            return next((spot for spot in nearest if room.depth_m(spot) > JUST_INSIDE_M), None)
        return goal
