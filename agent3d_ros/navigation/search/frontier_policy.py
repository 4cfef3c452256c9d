"""The default policy: check what may be the target, and else go to the frontier most likely to lead to it."""

import math
from typing import Protocol

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import BELOW_FLOOR_M, Floor
from agent3d_ros.core.geometry.occupancy import FREE
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.navigation.motion.navigator import Decision, Navigator
from agent3d_ros.navigation.recognition.target import Target
from agent3d_ros.navigation.recognition.target_detector import NEAR_M, TargetCandidate
from agent3d_ros.navigation.recognition.verification import Verification
from agent3d_ros.navigation.search.frontier_rater import FrontierRater
from agent3d_ros.navigation.search.frontiers import FrontierFinder
from agent3d_ros.navigation.search.unreachable_floor import UnreachableFloor

ARRIVED_M = 0.75
WITHIN_REACH_M = 0.95  # good enough where furniture allows no nearer
MISS_M = 0.25  # how far from its goal the camera may come to stand, and still give a second view
NEAR_SURFACE_M = 3.5  # such a one is looked at before the search goes on
WORTH_A_TURN_M2 = 1.2
WORTH_A_TRIP_M2 = 1.5
ROOMY_M2 = 6.0  # a frontier that opens up more is no better for it
DETOUR_M = 3.0  # that makes a frontier e times less attractive
BEARING_M = 2.5  # that makes it e times more so, gained towards the side that the request names
OFF_SIDE_M = 3.0
CLOSER_LOOKS, CLOSER_LOOK_M = 3, 1.4
STOREY_M = 2.6  # what is higher above the floor is upstairs


class TargetSource(Protocol):
    """TargetDetector explains the methods."""

    candidates: list[TargetCandidate]

    def notice(self, view: View, geometry: VoxelMap, floor: Floor, checking: TargetCandidate | None = None) -> None: ...

    def unexplained_glimpse(self, checked: list[Array]) -> Array | None: ...

    def promise(self, spots: Array) -> Array: ...


class FrontierPolicy:
    """With `by_distance` it is the baseline: it tells the target in the same way, and takes the nearest frontier."""

    def __init__(
        self,
        navigator: Navigator,
        target: Target,
        detector: TargetSource,
        by_distance: bool,
        scrutiny: Verification | None = None,
        rater: FrontierRater | None = None,
    ) -> None:
        self._navigator, self._target, self._by_distance = navigator, target, by_distance
        self._detector, self._scrutiny, self._rater = detector, scrutiny, rater
        self._qualifiers = scrutiny.qualifiers if scrutiny else None
        self._surfaces = scrutiny.surfaces if scrutiny else None
        self._surface: Array | None = None
        self._cut_off = UnreachableFloor(navigator)
        for view in navigator.views:  # of the steps before
            detector.notice(view, navigator.mapper.geometry, navigator.floor)
        self._candidate: TargetCandidate | None = None
        self._goal: Array | None = None
        self._checked_glimpses: list[Array] = []

    def decide(self) -> Decision:
        if self._candidate and self._candidate.confirmed:
            self._navigator.look()
        else:
            self._look()
        while (decision := self._follow_candidate(anywhere=False)) is None and self._turn_to_new_floor():
            pass
        return (
            decision
            or self._look_at_surface(NEAR_SURFACE_M)
            or self._explore()
            or self._look_at_surface(math.inf)
            or self._cut_off.look_again()
            or self._second_thoughts()
            or self._follow_candidate(anywhere=True)
            or self._look_closer()
            or Decision("give up", f"Every place that can be reached is searched. {self._why_not()}")
        )

    def _second_thoughts(self) -> Decision | None:
        if self._scrutiny:
            self._scrutiny.name_every_room()
        return self._follow_candidate(anywhere=False)

    def _why_not(self) -> str:
        unreached = " Some floor was seen that no way leads to." * (self._cut_off.area_m2 > 0)
        return ((self._qualifiers and self._qualifiers.doubt) or self._what_was_seen()) + unreached

    def _what_was_seen(self) -> str:
        doubtful = [each for each in self._detector.candidates if each.open and not each.confirmed]
        if not doubtful:
            return f"No {self._target.name} was seen."
        x, y, _ = max(doubtful, key=lambda each: each.belief).center
        return f"What may be a {self._target.name} was seen at ({x:.1f}, {y:.1f}), but no second look confirmed it."

    def _look(self, yaw: float | None = None) -> None:
        navigator, candidate = self._navigator, self._candidate
        view = navigator.look(yaw)
        near = (
            candidate and candidate.gaps_m(navigator.position) < NEAR_M and not candidate.seen_from(navigator.position)
        )
        if (
            near and candidate and candidate.from_map
        ):  # it may be in the next room, and a look at the wall must not count
            near = (
                navigator.in_sight(navigator.position[None], candidate.points)[0]
                and candidate.gaps_m(navigator.position) < 2.2
            )
        geometry, floor = navigator.mapper.geometry, navigator.floor
        self._detector.notice(view, geometry, floor, candidate if near and yaw is None else None)
        if self._scrutiny:
            self._scrutiny.after_look(view)

    def _turn_to_new_floor(self) -> bool:
        navigator = self._navigator
        yaw, area_m2 = FrontierFinder(navigator.occupancy, navigator.views).best_turn(navigator.views[-1])
        if area_m2 < WORTH_A_TURN_M2 or navigator.looks_here > 12:
            return False
        self._look(yaw)
        return True

    def _follow_candidate(self, anywhere: bool) -> Decision | None:
        """Candidates on the wrong side of the place, or out of reach, wait until it is all searched."""
        count = -1
        while count != (count := len(self._detector.candidates)):  # judging one may bring another to light
            if decision := self._best_approach(anywhere):
                return decision
            if self._scrutiny:
                self._scrutiny.review()
        return None

    def _best_approach(self, anywhere: bool) -> Decision | None:
        here, floor_z = self._navigator.position, self._navigator.floor.z
        on_this_storey = [c for c in self._detector.candidates if -BELOW_FLOOR_M < c.center[2] - floor_z < STOREY_M]
        candidates = [
            candidate for candidate in on_this_storey if candidate.open and (anywhere or not self._off_side(candidate))
        ]
        for candidate in sorted(
            candidates, key=lambda c: -(c.belief + 0.2 * (c is self._candidate)) / (3 + c.gaps_m(here))
        ):
            if self._may_be_meant(candidate, anywhere) and (decision := self._approach(candidate, anywhere)):
                self._candidate = candidate
                return decision
        self._candidate = None
        return None

    def _may_be_meant(self, candidate: TargetCandidate, searched_all: bool) -> bool:
        if not self._qualifiers:
            return True
        if not candidate.confirmed:
            return not self._qualifiers.rule_out(candidate)
        peers = [each for each in self._detector.candidates if each.confirmed and each is not candidate]
        return self._qualifiers.hold_for(candidate, peers, searched_all)

    def _off_side(self, candidate: TargetCandidate) -> bool:
        occupancy = self._navigator.occupancy
        beyond = (
            occupancy.position(*np.nonzero(occupancy.cells == FREE)) - candidate.center[:2]
        ) * self._target.bearing
        return bool(len(beyond) and np.percentile(beyond, 99, axis=0).max() > OFF_SIDE_M)

    def _approach(self, candidate: TargetCandidate, searched_all: bool) -> Decision | None:
        navigator, name = self._navigator, self._target.name
        goals, gap_m = navigator.goals(), float(candidate.gaps_m(navigator.position))
        evidence = f"{len(candidate.votes)} view{'s' * (len(candidate.votes) > 1)}, {candidate.belief:.0%} sure"
        where = f"The {name} is {gap_m:.1f} m away ({evidence})."
        arrival = Decision("stop", where, found=candidate.center, gap_m=gap_m, points=candidate.points)
        is_in_sight = (
            navigator.views[-1].box_around(candidate.points)
            or navigator.in_sight(navigator.position[None], candidate.points)[0]
        )
        if candidate.confirmed and gap_m <= ARRIVED_M + 0.1 and is_in_sight:
            return arrival
        goals = goals if candidate.confirmed else goals[~candidate.seen_from(goals, MISS_M)]
        gaps = candidate.gaps_m(goals)
        if not (searched_all and candidate.confirmed) and gaps.min(initial=math.inf) > candidate.stalled_m - 0.2:
            return None
        # A thing is named best from where all of it is in the picture.
        least_m, most_m = (0, ARRIVED_M) if candidate.confirmed else (0.8, 1.2) if self._surfaces else (1.1, 1.7)
        shortfall = np.maximum(gaps - most_m, 0) + np.maximum(least_m - gaps, 0)
        cost = navigator.planner.distances_m(goals) + 5 * shortfall + 5 * ~navigator.in_sight(goals, candidate.points)
        if len(goals) and math.dist(goal := goals[cost.argmin()], navigator.position) > 0.12:
            what = f"go to the {name}" if candidate.confirmed else f"check a possible {name}"
            return Decision(what, f"It is {gap_m:.1f} m away ({evidence}).", goal, candidate.center)
        # There is no way nearer yet. Exploring may open one; if it does not, this is as near as it gets.
        candidate.stalled_m = min(gap_m, gaps.min(initial=math.inf))
        is_near = gap_m <= WITHIN_REACH_M or searched_all
        return arrival if candidate.confirmed and is_near and (is_in_sight or searched_all) else None

    def _look_closer(self) -> Decision | None:
        """Before giving up, go back to what looked like the target from afar."""
        checked = self._checked_glimpses
        while len(checked) < CLOSER_LOOKS and (spot := self._detector.unexplained_glimpse(checked)) is not None:
            if (goal := self._navigator.stand_before(spot, CLOSER_LOOK_M)) is not None:
                reason = f"Something there looked like a {self._target.name} from afar."
                return Decision("look closer", reason, goal, spot)
            checked.append(spot)
        return None

    def _look_at_surface(self, within_m: float) -> Decision | None:
        navigator, surfaces = self._navigator, self._surfaces
        while surfaces and len(spots := surfaces.waiting(navigator.mapper.geometry, navigator.floor.z)):
            gaps_m = np.linalg.norm(spots[:, :2] - navigator.position, axis=1)
            if (gaps_m > within_m).all():
                return None
            score = self._promise(spots[:, :2]) - gaps_m / DETOUR_M
            if self._surface is not None:
                score += np.linalg.norm(spots - self._surface, axis=1) < 0.5
            spot = self._surface = spots[np.argmax(np.where(gaps_m <= within_m, score, -np.inf))]
            if (goal := self._navigator.stand_before(spot, CLOSER_LOOK_M)) is not None:
                return Decision("look at a surface", f"A {self._target.name} may lie on it.", goal, spot)
            self._look(navigator.turn_to(spot))
            surfaces.give_up(spot, navigator.mapper.geometry, navigator.floor.z)
            if decision := self._follow_candidate(anywhere=False):
                return decision
        return None

    def _promise(self, spots: Array) -> Array:
        return self._detector.promise(spots) + (self._qualifiers.promise(spots) if self._qualifiers else 0)

    def _explore(self) -> Decision | None:
        navigator = self._navigator
        found = FrontierFinder(navigator.occupancy, navigator.views).frontiers(
            navigator.unvisited(navigator.goals()), WORTH_A_TRIP_M2
        )
        if not len(found.stands):
            return None
        distances = navigator.planner.distances_m(found.stands)
        if self._by_distance:
            best = distances.argmin()
            return Decision("explore", f"The nearest frontier is {distances[best]:.1f} m away.", found.stands[best])
        toward = (found.centers - navigator.position) @ self._target.bearing / max(np.hypot(*self._target.bearing), 1)
        score = np.log(np.minimum(found.areas_m2, ROOMY_M2)) - distances / DETOUR_M + toward / BEARING_M
        if self._goal is not None:  # or two equal frontiers would have it swing between them
            score += 0.3 * (np.linalg.norm(found.stands - self._goal, axis=1) < 1.5)
        promise, said = self._promise(found.centers), [""] * len(score)
        if self._rater:
            promise, said = self._rater.rate(found, score + promise, navigator.views)
        best = np.argmax(score + promise)
        self._goal = found.stands[best]
        reasons = [f"A frontier {distances[best]:.1f} m away opens up {found.areas_m2[best]:.0f} m².", said[best]]
        if not self._rater and promise[best] > max(np.median(promise), 0) + 0.2:
            reasons.append(f"What was seen around it goes with a {self._target.name}.")
        if toward[best] > 0.5:
            reasons.append("It lies on the side that the request names.")
        return Decision("explore", " ".join(filter(None, reasons)), self._goal)
