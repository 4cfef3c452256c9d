"""Going to a named place, and facing as it says."""

import math

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.planar import distances_from
from agent3d_ros.navigation.search.decision import Decision
from agent3d_ros.navigation.search.known_places import SpotPolicy
from agent3d_ros.scene.rooms.layout import SAME_STOREY_M, NamedPlace
from agent3d_ros.scene.rooms.places import keep_outs_in_words

WORTH_A_MOVE_M = 0.08
LAST_MOVES = 2  # of a base that is at the place, and could be nearer


class PlacePolicy:
    """It ends as near as the base can get, if that is near enough for a SpotPolicy. `gap_m` says how near."""

    def __init__(self, navigator: Navigator, place: NamedPlace) -> None:
        self._navigator = navigator
        self._place = place
        self._spot = np.array(place.center)
        self._title = f"'{place.name}'"
        self._approach = SpotPolicy(navigator, self._spot, self._title)
        self._moves_left = LAST_MOVES

    def decide(self) -> Decision:
        navigator = self._navigator
        if reason := self._refusal():
            return Decision("give up", reason)
        decision = self._approach.decide()
        if decision.found is None:
            return decision
        gap_m = math.dist(navigator.position, self._spot)
        if self._moves_left and (goal := self._nearer_goal(gap_m)) is not None:
            self._moves_left -= 1
            return Decision(f"go to {self._title}", f"It is {gap_m:.2f} m away.", goal)
        navigator.look(self._place.yaw)
        gap_m = math.dist(navigator.position, self._spot)
        reason = f"The robot is at {self._title}, to within {gap_m:.2f} m."
        return Decision("stop", reason, found=decision.found, gap_m=gap_m)

    def _refusal(self) -> str | None:
        navigator = self._navigator
        if not navigator.views:
            navigator.look()
        if abs(self._place.floor_z - navigator.floor.z) >= SAME_STOREY_M:
            return f"{self._title} is on another storey."
        zones = [zone for zone in navigator.keep_outs.current() if zone.is_on(navigator.occupancy)]
        holders = [zone for zone in zones if zone.depth_m(self._place.center) >= 0]
        return f"{self._title} lies in {keep_outs_in_words(holders)}." if holders else None

    def _nearer_goal(self, gap_m: float) -> Array | None:
        goals = self._navigator.goals()
        gaps_m = distances_from(self._spot, goals)
        return goals[gaps_m.argmin()] if gaps_m.min(initial=math.inf) < gap_m - WORTH_A_MOVE_M else None
