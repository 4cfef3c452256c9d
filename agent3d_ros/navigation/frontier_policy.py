"""The default policy: check what may be the target, and else go to the frontier most likely to lead to it."""

import math

import numpy as np

from agent3d_ros.geometry.camera import Array
from agent3d_ros.mapping.occupancy import FREE
from agent3d_ros.mapping.semantic_map import SemanticMap
from agent3d_ros.navigation.frontier_advice import Adviser
from agent3d_ros.navigation.frontiers import Uninspected
from agent3d_ros.navigation.pilot import Decision, Pilot
from agent3d_ros.navigation.spotting import NEAR_M, Lead, Spotter
from agent3d_ros.navigation.targets import Target
from agent3d_ros.settings import Settings
from agent3d_ros.vlm.client import Vlm

ARRIVED_M = 0.75
WITHIN_REACH_M = 0.95  # good enough where furniture allows no nearer
WORTH_A_TURN_M2 = 1.2
WORTH_A_TRIP_M2 = 1.5
ROOMY_M2 = 6.0  # a frontier that opens up more is no better for it
DETOUR_M = 3.0  # that makes a frontier e times less attractive
BEARING_M = 2.5  # that makes it e times more so, gained towards the side that the request names
OFF_SIDE_M = 3.0


class FrontierPolicy:
    """With the policy `nearest` it spots the target in the same way, and chooses frontiers by distance alone."""

    def __init__(self, pilot: Pilot, target: Target, settings: Settings, vlm: Vlm, known: SemanticMap | None) -> None:
        self._pilot, self._target, self._by_distance = pilot, target, settings.policy == "nearest"
        self._spotter = Spotter(target, settings, vlm, known)
        self._adviser = Adviser(vlm, target) if settings.vlm_model else None
        self._lead: Lead | None = None
        self._goal: Array | None = None

    def decide(self) -> Decision:
        if self._lead and self._lead.confirmed:
            self._pilot.look()
        else:
            self._look()
        while (decision := self._follow_lead(anywhere=False)) is None and self._turn_to_new_floor():
            pass
        return (
            decision
            or self._explore()
            or self._follow_lead(anywhere=True)
            or Decision("give up", f"Every place that can be reached is searched, and no {self._target.name} was seen.")
        )

    def _look(self, yaw: float | None = None) -> None:
        pilot, lead = self._pilot, self._lead
        view = pilot.look(yaw)
        near = lead and lead.gaps_m(pilot.position) < NEAR_M and not lead.seen_from(pilot.position)
        if near and lead and lead.from_map:  # it may be in the next room, and a look at the wall must not count
            near = pilot.in_sight(pilot.position[None], lead.points)[0] and lead.gaps_m(pilot.position) < 2.2
        self._spotter.notice(view, pilot.geometry, pilot.floor_z, lead if near and yaw is None else None)

    def _turn_to_new_floor(self) -> bool:
        pilot = self._pilot
        yaw, area_m2 = Uninspected(pilot.occupancy, pilot.views).best_turn(pilot.views[-1])
        if area_m2 < WORTH_A_TURN_M2 or pilot.looks_here > 12:
            return False
        self._look(yaw)
        return True

    def _follow_lead(self, anywhere: bool) -> Decision | None:
        """Leads on the wrong side of the place, or out of reach, wait until it is all searched."""
        here = self._pilot.position
        leads = [lead for lead in self._spotter.leads if lead.open and (anywhere or not self._off_side(lead))]
        for lead in sorted(leads, key=lambda c: -(c.belief + 0.2 * (c is self._lead)) / (3 + c.gaps_m(here))):
            if decision := self._approach(lead, anywhere):
                self._lead = lead
                return decision
        self._lead = None
        return None

    def _off_side(self, lead: Lead) -> bool:
        occupancy = self._pilot.occupancy
        beyond = (occupancy.position(*np.nonzero(occupancy.cells == FREE)) - lead.center[:2]) * self._target.bearing
        return bool(len(beyond) and np.percentile(beyond, 99, axis=0).max() > OFF_SIDE_M)

    def _approach(self, lead: Lead, searched_all: bool) -> Decision | None:
        pilot, name = self._pilot, self._target.name
        goals, gap_m = pilot.goals(), float(lead.gaps_m(pilot.position))
        evidence = f"{len(lead.votes)} view{'s' * (len(lead.votes) > 1)}, {lead.belief:.0%} sure"
        arrival = Decision("stop", f"The {name} is {gap_m:.1f} m away ({evidence}).", found=lead.center)
        if lead.confirmed and gap_m <= ARRIVED_M + 0.1:
            return arrival
        goals = goals if lead.confirmed else goals[~lead.seen_from(goals)]
        gaps = lead.gaps_m(goals)
        if not (searched_all and lead.confirmed) and gaps.min(initial=math.inf) > lead.stalled_m - 0.2:
            return None
        # A thing is named best from where all of it is in the picture.
        wanted_m = ARRIVED_M if lead.confirmed else 1.7
        shortfall = np.maximum(gaps - wanted_m, 0) + (0 if lead.confirmed else np.maximum(1.1 - gaps, 0))
        cost = pilot.reach.distances_m(goals) + 5 * shortfall + 5 * ~pilot.in_sight(goals, lead.points)
        if len(goals) and math.dist(goal := goals[cost.argmin()], pilot.position) > 0.12:
            what = f"go to the {name}" if lead.confirmed else f"check a possible {name}"
            return Decision(what, f"It is {gap_m:.1f} m away ({evidence}).", goal, lead.center)
        # There is no way nearer yet. Exploring may open one; if it does not, this is as near as it gets.
        lead.stalled_m = min(gap_m, gaps.min(initial=math.inf))
        return arrival if lead.confirmed and (searched_all or gap_m <= WITHIN_REACH_M) else None

    def _explore(self) -> Decision | None:
        pilot = self._pilot
        found = Uninspected(pilot.occupancy, pilot.views).frontiers(pilot.unvisited(pilot.goals()), WORTH_A_TRIP_M2)
        if not len(found.stands):
            return None
        distances = pilot.reach.distances_m(found.stands)
        if self._by_distance:
            best = distances.argmin()
            return Decision("explore", f"The nearest frontier is {distances[best]:.1f} m away.", found.stands[best])
        toward = (found.centers - pilot.position) @ self._target.bearing / max(np.hypot(*self._target.bearing), 1)
        score = np.log(np.minimum(found.areas_m2, ROOMY_M2)) - distances / DETOUR_M + toward / BEARING_M
        if self._goal is not None:  # or two equal frontiers would have it swing between them
            score += 0.3 * (np.linalg.norm(found.stands - self._goal, axis=1) < 1.5)
        promise, said = self._spotter.promise(found.centers), [""] * len(score)
        if self._adviser:
            promise, said = self._adviser.rate(found, score + promise, pilot.views)
        best = np.argmax(score + promise)
        self._goal = found.stands[best]
        reasons = [f"A frontier {distances[best]:.1f} m away opens up {found.areas_m2[best]:.0f} m².", said[best]]
        if not self._adviser and promise[best] > max(np.median(promise), 0) + 0.2:
            reasons.append(f"What was seen around it goes with a {self._target.name}.")
        if toward[best] > 0.5:
            reasons.append("It lies on the side that the request names.")
        return Decision("explore", " ".join(filter(None, reasons)), self._goal)
