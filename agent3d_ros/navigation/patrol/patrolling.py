"""A patrol: check each room, have a model name what is new or in doubt, and add it all to the map as one visit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.navigation.patrol.checklist import Checklist, times_seen_s
from agent3d_ros.navigation.patrol.findings import PatrolFindings, changes_between, checked_room, findings_in_words
from agent3d_ros.navigation.patrol.room_check import RoomCheck, are_inside
from agent3d_ros.navigation.recognition.sight import Sight
from agent3d_ros.navigation.search.loop import Ending, NavigationGoal
from agent3d_ros.scene.rooms.layout import SAME_STOREY_M, Room
from agent3d_ros.scene.semantic_map import SemanticMap

Given = TypeVar("Given")
NO_ROOMS = "A patrol needs a map with rooms. Give one with --known-map, or let the mapper explore first."
LEAST_NAMING = 0.6  # in the checklist's units of worth
DETOUR_M = 10.0  # a room that is twice as urgent comes first, if the way to it is less than this much longer
AGE_WEIGHT = 3.0  # against 1 for doubt


@dataclass(eq=False)
class Patrol:
    """`begin_visit` gives the map as the patrol finds it. `end_visit` gives it with all that was seen since, and a
    sentence on where it is kept. It raises if the views do not fit the map.
    """

    goal: NavigationGoal
    sight: Sight
    begin_visit: Callable[[], SemanticMap]
    end_visit: Callable[[], tuple[SemanticMap, str]]

    def run(self, rooms: Sequence[Room] = ()) -> tuple[Ending, PatrolFindings | None]:
        """Of these rooms or zones, or of all rooms. It is done if any was reached."""
        navigator = self.goal.navigator
        begun = self._tried(self.begin_visit)
        if isinstance(begun, Ending):
            return begun, None
        known = begun
        if not (rooms or known.rooms):
            return Ending("not found", NO_ROOMS), None
        first_view = len(navigator.views)
        times_s = times_seen_s(known)
        checklists = [Checklist(room, known, times_s) for room in rooms or known.rooms]
        problems, failure = self._check_all(checklists, first_view)
        if failure and (failure.outcome not in ("stuck", "stale sensors") or len(navigator.views) == first_view):
            return failure, None

        ended = self._tried(self.end_visit)  # a base that is stuck has still seen the rooms before
        if isinstance(ended, Ending):
            return failure or ended, None
        built, whereabouts = ended
        for checklist in checklists:
            checklist.notice(navigator.views[first_view:])
        changes = changes_between(known, built)
        checked = tuple(checked_room(each, problems[each], built, changes) for each in checklists)
        findings = PatrolFindings(len(built.provenance.visits) - 1, changes, checked)
        told = [failure.message if failure else "", findings_in_words(findings, built), self._limit(known), whereabouts]
        outcome = failure.outcome if failure else "found" if any(each.reached for each in checked) else "not found"
        return Ending(outcome, " ".join(filter(None, told))), findings

    def _tried(self, work: Callable[[], Given]) -> Given | Ending:
        """What the work gives, or how it failed. It may wait for a mapper or a model, and be cancelled meanwhile."""
        given = []

        def keep() -> Ending:
            given.append(work())
            return Ending("found", "")

        try:
            ending = self.goal.attempt(keep)
        except Agent3DError as error:
            return Ending("not found", f"No change can be told. {error}")
        return given[0] if given else ending

    def _check_all(
        self, checklists: Sequence[Checklist], first_view: int
    ) -> tuple[dict[Checklist, str], Ending | None]:
        """What went wrong in each room, and the failure that ended the patrol, if one did."""
        navigator = self.goal.navigator
        problems = dict.fromkeys(checklists, "The patrol ended before it was done.")
        ending = self.goal.attempt(self._look_first)
        if ending.outcome != "found":
            return problems, ending
        left = [each for each in checklists if abs(each.room.floor_z - navigator.floor.z) < SAME_STOREY_M]
        problems |= {each: "It is on another storey." for each in checklists if each not in left}
        while left:
            checklist = max(left, key=self._urgency)
            left.remove(checklist)
            driving = self.goal.pursue(partial(RoomCheck, navigator, checklist, first_view))
            if driving.outcome not in ("found", "not found"):
                return problems, driving
            naming = self.goal.attempt(partial(self._name_views, checklist, first_view))
            if naming.outcome not in ("found", "not found"):
                return problems, naming
            problems[checklist] = " ".join(each.message for each in (driving, naming) if each.outcome != "found")
        return problems, None

    def _look_first(self) -> Ending:
        self.goal.navigator.look()
        self.goal.navigator.check_start()
        return Ending("found", "")

    def _urgency(self, checklist: Checklist) -> float:
        """It is 0 for a room that cannot be reached now, so that comes last."""
        navigator = self.goal.navigator
        goals = navigator.goals()[::7]
        way_m = navigator.planner.distances_m(goals[are_inside(checklist.room, goals)]).min(initial=np.inf)
        return float((1 + AGE_WEIGHT * checklist.staleness + checklist.doubt) / (DETOUR_M + way_m))

    def _name_views(self, checklist: Checklist, first_view: int) -> Ending:
        views = self.goal.navigator.views[first_view:]
        checklist.notice(views)
        checklist.add_arrivals(self.goal.navigator.mapper.geometry, views)
        for view in checklist.views_to_name(LEAST_NAMING) if self.sight.is_labelling else ():
            self.sight.observe(view)
        return Ending("found", "")

    def _limit(self, known: SemanticMap) -> str:
        if not known.objects:
            return "The map had no objects, so it cannot tell what has gone."
        return "" if self.sight.is_labelling else "With no labeller, it notices only what has gone."
