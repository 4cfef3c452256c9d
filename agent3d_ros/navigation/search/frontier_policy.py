"""The default policy: check what may be the target, and else go to the frontier most likely to lead to it."""

import math
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.planar import distances_from, gaps_to
from agent3d_ros.navigation.recognition.candidate import WORTH_A_VISIT
from agent3d_ros.navigation.recognition.target import Target
from agent3d_ros.navigation.recognition.verification import Verification
from agent3d_ros.navigation.search.approach import CandidateApproach, TargetSource
from agent3d_ros.navigation.search.decision import Decision
from agent3d_ros.navigation.search.frontier_rater import FrontierRater
from agent3d_ros.navigation.search.frontiers import FrontierFinder
from agent3d_ros.navigation.search.unreachable_floor import UnreachableFloor

NEAR_SURFACE_M = 3.5  # a surface this near is looked at before the search goes on
WORTH_A_TURN_M2 = 1.2
WORTH_A_DRIVE_M2 = 1.5
ROOMY_M2 = 6.0  # a frontier that opens up more is no better for it
DETOUR_M = 3.0  # a way that is so much longer makes a frontier e times less attractive
BEARING_M = 2.5  # so far towards the side that the request names makes it e times more attractive
CLOSER_LOOKS = 3
CLOSER_LOOK_M = 1.4


@dataclass(eq=False)
class FrontierPolicy:
    """With `by_distance` it is the baseline: it detects the target alike, and takes the nearest frontier.

    With no `verification`, no model runs, and it takes the nearest frontier too.
    """

    navigator: Navigator
    target: Target
    detector: TargetSource
    verification: Verification | None = None
    by_distance: bool = False
    rater: FrontierRater | None = None

    def __post_init__(self) -> None:
        self._approach = CandidateApproach(self.navigator, self.target, self.detector, self.verification)
        self._unreachable = UnreachableFloor(self.navigator)
        self._last_frontier: Array | None = None
        self._last_surface: Array | None = None
        self._checked_glimpses: list[Array] = []
        for view in self.navigator.views:  # of the steps before
            self.detector.notice(view, self.navigator.mapper.geometry, self.navigator.floor)

    def decide(self) -> Decision:
        if self._approach.current and self._approach.current.is_settled:
            self.navigator.look()
        else:
            self._look()
        decision = self._approach.decide()
        while decision is None and self._turn_to_new_floor():
            decision = self._approach.decide()
        return (
            decision
            or self._look_at_surface(NEAR_SURFACE_M)
            or self._explore()
            or self._look_at_surface(math.inf)
            or self._unreachable.look_again()
            or self._name_every_room()
            or self._approach.decide(searched_all=True)
            or self._look_closer()
            or Decision("give up", f"Every place that can be reached is searched. {self._why_not()}")
        )

    def _look(self, yaw: float | None = None) -> None:
        view = self.navigator.look(yaw)
        checking = self._approach.checked_from_here() if yaw is None else None
        self.detector.notice(view, self.navigator.mapper.geometry, self.navigator.floor, checking)
        if self.verification:
            self.verification.after_look(view)

    def _turn_to_new_floor(self) -> bool:
        navigator = self.navigator
        yaw, area_m2 = FrontierFinder(navigator.occupancy, navigator.views).best_turn(navigator.views[-1])
        if area_m2 < WORTH_A_TURN_M2 or navigator.looks_here > 12:
            return False
        self._look(yaw)
        return True

    def _look_at_surface(self, within_m: float) -> Decision | None:
        if not (self.verification and self.verification.surfaces):
            return None
        navigator = self.navigator
        surfaces = self.verification.surfaces
        while len(spots := surfaces.waiting(navigator.mapper.geometry, navigator.floor.z)):
            gaps_m = distances_from(navigator.position, spots)
            if (gaps_m > within_m).all():
                return None
            score = self.verification.promise(spots[:, :2]) - gaps_m / DETOUR_M
            if self._last_surface is not None:
                score[np.linalg.norm(spots - self._last_surface, axis=1) < 0.5] += 1
            spot = self._last_surface = spots[np.argmax(np.where(gaps_m <= within_m, score, -np.inf))]
            if (goal := navigator.stand_before(spot, CLOSER_LOOK_M)) is not None:
                return Decision("look at a surface", f"A {self.target.name} may lie on it.", goal, spot)
            self._look(navigator.bearing_to(spot))
            surfaces.give_up(spot, navigator.mapper.geometry, navigator.floor.z)
            if decision := self._approach.decide():
                return decision
        return None

    def _explore(self) -> Decision | None:
        navigator = self.navigator
        goals = navigator.goals()
        eyes = np.array([view.map_from_camera[:2, 3] for view in navigator.views])
        unvisited = goals[gaps_to(eyes, goals) > 0.3]
        found = FrontierFinder(navigator.occupancy, navigator.views).frontiers(unvisited, WORTH_A_DRIVE_M2)
        if not len(found.stands):
            return None
        ways_m = navigator.planner.distances_m(found.stands)
        if self.by_distance or not self.verification:
            best = ways_m.argmin()
            return Decision("explore", f"The nearest frontier is {ways_m[best]:.1f} m away.", found.stands[best])

        toward_m = (found.centers - navigator.position) @ self.target.bearing / max(np.hypot(*self.target.bearing), 1)
        score = np.log(np.minimum(found.areas_m2, ROOMY_M2)) - ways_m / DETOUR_M + toward_m / BEARING_M
        if self._last_frontier is not None:  # or two equal frontiers would have it swing between them
            score[distances_from(self._last_frontier, found.stands) < 1.5] += 0.3
        promise = self.verification.promise(found.centers)
        if self.rater:
            promise, opinions = self.rater.rate(found, score + promise, navigator.views)
        best = np.argmax(score + promise)
        self._last_frontier = found.stands[best]

        reasons = [f"A frontier {ways_m[best]:.1f} m away opens up {found.areas_m2[best]:.0f} m²."]
        if self.rater:
            reasons.append(opinions[best])
        elif promise[best] > max(np.median(promise), 0) + 0.2:
            reasons.append(f"What was seen around it goes with a {self.target.name}.")
        if toward_m[best] > 0.5:
            reasons.append("It lies on the side that the request names.")
        return Decision("explore", " ".join(filter(None, reasons)), self._last_frontier)

    def _name_every_room(self) -> Decision | None:
        if self.verification:
            self.verification.name_every_room()
        return self._approach.decide()

    def _look_closer(self) -> Decision | None:
        """Before giving up, go back to what looked like the target from afar."""
        while self.verification and len(self._checked_glimpses) < CLOSER_LOOKS:
            spot = self.verification.detector.unexplained_glimpse(self._checked_glimpses)
            if spot is None:
                break
            if (goal := self.navigator.stand_before(spot, CLOSER_LOOK_M)) is not None:
                reason = f"Something there looked like a {self.target.name} from afar."
                return Decision("look closer", reason, goal, spot)
            self._checked_glimpses.append(spot)
        return None

    def _why_not(self) -> str:
        doubtful = [
            each
            for each in self.detector.candidates
            if each.was_seen and each.belief >= WORTH_A_VISIT and not each.is_confirmed
        ]
        if self.verification and self.verification.qualifiers.doubt:
            why = self.verification.qualifiers.doubt
        elif doubtful:
            best = max(doubtful, key=lambda each: each.belief)
            where = "({:.1f}, {:.1f})".format(*best.center)
            why = f"What may be a {self.target.name} was seen at {where}, but no second look confirmed it."
        else:
            why = f"No {self.target.name} was seen."
        return f"{why} Some floor was seen that no way leads to." if self._unreachable.area_m2 > 0 else why
