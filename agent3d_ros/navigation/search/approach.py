"""Going to a candidate: first to viewpoints that can confirm it, and then up to it."""

import math
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import Floor
from agent3d_ros.core.geometry.occupancy import FREE
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.recognition.candidate import TargetCandidate, is_on_storey
from agent3d_ros.navigation.recognition.target import Target
from agent3d_ros.navigation.recognition.verification import Verification
from agent3d_ros.navigation.search.decision import Decision
from agent3d_ros.scene.chances import LIKELY, SURE

ARRIVED_M = 0.75
WITHIN_REACH_M = 0.95  # good enough where furniture allows no nearer
CHECKED_M = 2.2  # a thing of a stored map is checked from no farther off
MISS_M = 0.25  # how far from its goal the camera may come to stand, and still give a second view
OFF_SIDE_M = 3.0  # of floor beyond a candidate, on the side that the request names
MOST_PATIENCE = 12  # moves for which a search goes on past a find that is barely likely. A likelier one waits less.


class TargetSource(Protocol):
    """TargetDetector explains the method."""

    candidates: list[TargetCandidate]

    def notice(self, view: View, geometry: VoxelMap, floor: Floor, checking: TargetCandidate | None = None) -> None: ...


@dataclass(eq=False)
class CandidateApproach:
    navigator: Navigator
    target: Target
    detector: TargetSource
    verification: Verification | None
    current: TargetCandidate | None = None  # that the last decision led to
    _doubted_since: dict[TargetCandidate, int] = field(default_factory=dict)  # the navigator's stops

    def decide(self, searched_all: bool = False) -> Decision | None:
        """Candidates on the wrong side of the place, or out of reach, wait until it is all searched.

        One that is only probable waits for a while, in case a sure one turns up.
        """
        while True:
            count = len(self.detector.candidates)
            if decision := self._to_best(searched_all):
                return decision
            if self.verification:
                self.verification.review()
            if len(self.detector.candidates) == count:  # judging one may bring another to light
                return None

    def checked_from_here(self) -> TargetCandidate | None:
        """The current candidate, if a look from where the base stands counts for it or against it."""
        candidate = self.current
        position = self.navigator.position
        if candidate is None or candidate.gaps_m(position) >= candidate.near_m or candidate.seen_from(position):
            return None
        if candidate.from_map and not (
            self.navigator.can_see(candidate.points) and candidate.gaps_m(position) < CHECKED_M
        ):
            return None  # it may be in the next room, and a look at the wall must not count
        return candidate

    def _to_best(self, searched_all: bool) -> Decision | None:
        def worth(candidate: TargetCandidate) -> tuple[bool, float]:
            bonus = 0.2 if candidate is self.current else 0.0
            gap_m = float(candidate.gaps_m(self.navigator.position))
            return not _is_doubtful(candidate), (candidate.belief + bonus) / (3 + gap_m)

        candidates = [
            each
            for each in self.detector.candidates
            if each.is_pursued and is_on_storey(each.center[2], self.navigator.floor.z)
            if searched_all or not self._is_off_side(each)
        ]
        for candidate in sorted(candidates, key=worth, reverse=True):
            if self._may_be_meant(candidate, searched_all) and (decision := self._to(candidate, searched_all)):
                self.current = candidate
                return decision
        self.current = None
        return None

    def _may_be_meant(self, candidate: TargetCandidate, searched_all: bool) -> bool:
        if not self.verification:
            return True
        if not candidate.is_confirmed:
            return not self.verification.qualifiers.rule_out(candidate)
        peers = [each for each in self.detector.candidates if each.is_confirmed and each is not candidate]
        return self.verification.qualifiers.hold_for(candidate, peers, searched_all)

    def _waits(self, candidate: TargetCandidate) -> bool:
        """A search with no models could not find a better one."""
        if not (self.verification and _is_doubtful(candidate)) or self.navigator.is_past_halfway:
            return False
        waited = self.navigator.stops - self._doubted_since.setdefault(candidate, self.navigator.stops)
        return waited < int(MOST_PATIENCE * (SURE - candidate.belief) / (SURE - LIKELY))

    def _is_off_side(self, candidate: TargetCandidate) -> bool:
        occupancy = self.navigator.occupancy
        floor = occupancy.position(*np.nonzero(occupancy.cells == FREE))
        beyond_m = (floor - candidate.center[:2]) * self.target.bearing
        return bool(len(beyond_m) and np.percentile(beyond_m, 99, axis=0).max() > OFF_SIDE_M)

    def _to(self, candidate: TargetCandidate, searched_all: bool) -> Decision | None:
        navigator = self.navigator
        name = self.target.name
        goals = navigator.goals()
        gap_m = float(candidate.gaps_m(navigator.position))
        if candidate.is_confirmed and not candidate.is_settled:
            candidate.has_viewpoint = self._has_viewpoint(candidate, goals)
        if not searched_all and self._waits(candidate):
            return None
        count = len(candidate.sightings)
        views = "1 view" if count == 1 else f"{count} views"
        where = f"is {gap_m:.1f} m away ({views}, {candidate.chance:.0%} sure)."
        said = f"The {name} {where}" if candidate.chance >= SURE else f"This is probably the {name}. It {where}"
        arrival = Decision(
            "stop", said, found=candidate.center, gap_m=gap_m, points=candidate.points, chance=candidate.chance
        )
        is_in_sight = navigator.views[-1].box_around(candidate.points) or navigator.can_see(candidate.points)
        if candidate.is_settled and gap_m <= ARRIVED_M + 0.1 and is_in_sight:
            return arrival
        if not candidate.is_settled:
            goals = goals[~candidate.seen_from(goals, MISS_M)]
        nearest_m = candidate.gaps_m(goals).min(initial=math.inf)
        if not (searched_all and candidate.is_settled) and nearest_m > candidate.stalled_m - 0.2:
            return None
        goal = goals[self._costs_m(goals, candidate).argmin()] if len(goals) else navigator.position
        if math.dist(goal, navigator.position) > 0.12:
            what = f"go to the {name}" if candidate.is_settled else f"check a possible {name}"
            return Decision(what, f"It {where}", goal, candidate.center)
        if candidate.is_confirmed and not candidate.is_settled:  # the look from here gave no vote
            candidate.has_viewpoint = False
            return self._to(candidate, searched_all)
        # There is no way nearer yet. Exploring may open one; if it does not, this is as near as it gets.
        candidate.stalled_m = min(gap_m, nearest_m)
        is_near_enough = searched_all or (gap_m <= WITHIN_REACH_M and is_in_sight)
        return arrival if candidate.is_settled and is_near_enough else None

    def _has_viewpoint(self, candidate: TargetCandidate, goals: Array) -> bool:
        """Whether the base can reach a new place from which a look would count."""
        is_near = candidate.gaps_m(goals) < min(candidate.near_m, candidate.stalled_m - 0.2)
        goals = goals[is_near & ~candidate.seen_from(goals, MISS_M)]
        return bool(len(goals) and self.navigator.in_sight(goals, candidate.points).any())

    def _costs_m(self, goals: Array, candidate: TargetCandidate) -> Array:
        """The way to each goal, and penalties for a bad distance from the candidate and for a wall in between."""
        if candidate.is_settled:
            least_m, most_m = 0.0, ARRIVED_M
        else:  # a thing is named best from where all of it is in the picture
            least_m, most_m = (0.8, 1.2) if self.verification and self.verification.surfaces else (1.1, 1.7)
        gaps_m = candidate.gaps_m(goals)
        misfit_m = np.maximum(gaps_m - most_m, 0) + np.maximum(least_m - gaps_m, 0)
        hidden_m = np.where(self.navigator.in_sight(goals, candidate.points), 0, 5)
        return self.navigator.planner.distances_m(goals) + 5 * misfit_m + hidden_m


def _is_doubtful(candidate: TargetCandidate) -> bool:
    return candidate.is_settled and candidate.belief < SURE
