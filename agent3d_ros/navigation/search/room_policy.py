"""Going into a room, which may first have to be found."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from agent3d_ros.language.parsing.parser import Phrase
from agent3d_ros.language.wording import with_the
from agent3d_ros.navigation.motion.navigator import Decision, Navigator
from agent3d_ros.navigation.recognition.qualifiers import rooms_meant
from agent3d_ros.navigation.recognition.sight import Sight
from agent3d_ros.navigation.search.loop import Policy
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
        self._navigator, self._sight, self._room, self._exploring = navigator, sight, room, exploring
        self._has_explored, self._cut_off = False, UnreachableFloor(navigator)

    def decide(self) -> Decision:
        navigator, name = self._navigator, with_the(self._room.head.text)
        if self._rooms():
            navigator.look()
            if decision := self._enter():
                return decision
            navigator.look_around()
            if decision := self._enter() or self._cut_off.look_again():
                return decision
        if self._exploring and not self._has_explored:
            decision = self._explorer.decide()
            self._has_explored = decision.goal is None
            if chosen := self._enter() or (None if self._has_explored else decision):
                return chosen
        if self._rooms():
            return Decision("give up", f"No known way leads into {name}.")
        return Decision("give up", f"No room that can be reached is known to be {name}.")

    @cached_property
    def _explorer(self) -> Policy:
        assert self._exploring
        return self._exploring()

    def _rooms(self) -> tuple[Room, ...]:
        return rooms_meant(self._room, self._sight.last_scene)

    def _enter(self) -> Decision | None:
        navigator, options = self._navigator, []
        goals = navigator.goals()
        for room in (room for room in self._rooms() if abs(room.floor_z - navigator.floor.z) < 1):
            nearest = goals[np.argsort(np.linalg.norm(goals - room.center, axis=1))]
            least_m = min(WELL_INSIDE_M, room.depth_m(room.center) / 2)
            goal = next((spot for spot in nearest if room.depth_m(spot) > least_m), None)
            if goal is None and navigator.guard:  # a ban may leave no more than its threshold
                goal = next((spot for spot in nearest if room.depth_m(spot) > JUST_INSIDE_M), None)
            if goal is not None:
                options.append((float(navigator.planner.distances_m(goal)), room, goal))
        if not options:
            return None
        way_m, room, goal = min(options, key=lambda option: option[0])
        if math.dist(goal, navigator.position) < AT_GOAL_M and room.depth_m(navigator.position) > 0:
            inside = np.array([*room.center, room.floor_z])
            return Decision("stop", f"The robot is in {with_the(room.title)}.", found=inside)
        return Decision(f"go to {with_the(room.title)}", f"It is {way_m:.1f} m away.", goal)
