"""Going to what is known already: things of a stored map, or a spot. No model is needed."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import Floor
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VoxelMap, taken
from agent3d_ros.mapping.changes.traces import Shape, Trace, is_sighting
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.planar import distances_from
from agent3d_ros.navigation.recognition.candidate import CandidateVote, TargetCandidate, remembered
from agent3d_ros.navigation.recognition.target import Target
from agent3d_ros.navigation.search.decision import Decision, Policy
from agent3d_ros.navigation.search.frontier_policy import FrontierPolicy
from agent3d_ros.navigation.search.unreachable_floor import UnreachableFloor
from agent3d_ros.perception.segmenters.supports import SMALL_M
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.tracking.registration.depth_test import DepthTest

AT_SPOT_M = 0.35


class KnownThingDetector:
    """Tells each thing by its shape and colour in its place. Another of its kind will not do."""

    def __init__(self, known: SemanticMap, things: Sequence[MapObject]) -> None:
        rows = known.geometry.rows
        shapes = [Shape(taken(rows, rows["instance"] == thing.id), max(thing.size) <= SMALL_M) for thing in things]
        self.candidates = [remembered(known, thing) for thing in things]
        self._traces = {each: Trace.of(shape, 0) for each, shape in zip(self.candidates, shapes, strict=True)}

    def notice(self, view: View, geometry: VoxelMap, floor: Floor, checking: TargetCandidate | None = None) -> None:
        depth_test = DepthTest(view)
        eye = view.map_from_camera[:2, 3]
        for candidate in self.candidates:
            states = self._traces[candidate].shape.seen_by(depth_test)
            self._traces[candidate] = self._traces[candidate].after(states, trusts_color=True)
            if is_sighting(states) and not self._traces[candidate].is_changing:
                candidate.votes.append(CandidateVote(eye[0], eye[1], weight=1.0, chance=1.0))
            elif candidate is checking:
                candidate.vote_hidden(eye)
        self.candidates = [each for each in self.candidates if not self._traces[each].is_gone]


class KnownThingPolicy:
    """Approaches the nearest as a search does. Once none is left, the policy that `otherwise` makes takes over."""

    def __init__(
        self, navigator: Navigator, target: Target, detector: KnownThingDetector, otherwise: Callable[[], Policy] | None
    ) -> None:
        self._known = FrontierPolicy(navigator, target, detector)
        self._otherwise = otherwise
        self._search: Policy | None = None

    def decide(self) -> Decision:
        if self._search:
            return self._search.decide()
        decision = self._known.decide()
        candidates = self._known.detector.candidates
        if decision.found is not None or (decision.goal is not None and any(each.is_open for each in candidates)):
            return decision
        if self._otherwise:
            self._search = self._otherwise()
            return self._search.decide()
        name = self._known.target.name
        if not candidates:
            return Decision("give up", f"The place of the {name} is empty.")
        return Decision("give up", f"The {name} could not be seen from any place that the base can reach.")


class SpotPolicy:
    def __init__(self, navigator: Navigator, spot: Array, title: str) -> None:
        self._navigator = navigator
        self._spot = spot
        self._title = title
        self._unreachable = UnreachableFloor(navigator)

    def decide(self) -> Decision:
        navigator = self._navigator
        navigator.look()
        gap_m = math.dist(navigator.position, self._spot)
        if gap_m < AT_SPOT_M:
            return Decision("stop", f"The robot is at {self._title}.", found=np.append(self._spot, navigator.floor.z))
        if self._goal() is None:
            navigator.look_around()
        if (goal := self._goal()) is None:
            reason = f"No free way leads to {self._title}, which is {gap_m:.1f} m away."
            return self._unreachable.look_again() or Decision("give up", reason)
        return Decision(f"go to {self._title}", f"It is {gap_m:.1f} m away.", goal)

    def _goal(self) -> Array | None:
        goals = self._navigator.goals()
        gaps_m = distances_from(self._spot, goals)
        return goals[gaps_m.argmin()] if gaps_m.min(initial=math.inf) < AT_SPOT_M else None
