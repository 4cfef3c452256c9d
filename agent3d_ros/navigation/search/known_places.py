"""Going to what is known already: things of a stored map, or a spot. It can do without a model."""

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
from agent3d_ros.navigation.recognition.candidate import HIDDEN_ODDS, CandidateVote, TargetCandidate
from agent3d_ros.navigation.recognition.particular import BY_PLACE, ParticularThing, descriptor_at
from agent3d_ros.navigation.recognition.sight import Sight
from agent3d_ros.navigation.recognition.target import Target
from agent3d_ros.navigation.search.approach import CHECKED_M
from agent3d_ros.navigation.search.decision import Decision, Policy
from agent3d_ros.navigation.search.frontier_policy import FrontierPolicy
from agent3d_ros.navigation.search.unreachable_floor import UnreachableFloor
from agent3d_ros.perception.segmenters.supports import SMALL_M
from agent3d_ros.scene.chances import LIKELY, chance_of
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.tracking.registration.depth_test import DepthTest

AT_SPOT_M = 0.35
BY_SHAPE = 0.95  # the chance that furniture with a stored thing's place, shape and colour is of its kind
SHAPE_M = 3.5  # depth shows a shape from farther off than a model tells a thing


class KnownThingDetector:
    """Tells each thing by its shape and colour in its place. Another of its kind will not do.

    That is too little for a small thing, or for a target that is one particular object. Their look decides, if the
    map has it and there is a `sight`. Otherwise they are found only probably.
    """

    def __init__(self, known: SemanticMap, things: Sequence[MapObject], target: Target, sight: Sight | None) -> None:
        self.candidates: list[TargetCandidate] = []
        self._sight = sight
        self._traces: dict[TargetCandidate, Trace] = {}
        self._particulars: dict[TargetCandidate, ParticularThing] = {}
        self._descriptors: dict[TargetCandidate, list[Array]] = {}
        rows = known.geometry.rows
        for thing in things:
            shape = Shape(taken(rows, rows["instance"] == thing.id), max(thing.size) <= SMALL_M)
            # Its belief is that it is the stored thing. What that thing is, the map says.
            candidate = TargetCandidate.remembered(known.points_of(thing), max(thing.confidence, LIKELY))
            if target.kinds:
                candidate.ceiling = chance_of(thing, {thing.likeliest_label, *target.label_names})
            needs_look = shape.is_small or not target.kinds
            if needs_look and sight and thing.id in known.descriptors:
                self._particulars[candidate] = ParticularThing(known, thing)
            else:
                candidate.ceiling = min(candidate.ceiling, BY_PLACE if needs_look else BY_SHAPE)
                candidate.near_m = SHAPE_M
            self.candidates.append(candidate)
            self._traces[candidate] = Trace.of(shape, 0)

    def notice(self, view: View, geometry: VoxelMap, floor: Floor, checking: TargetCandidate | None = None) -> None:
        depth_test = DepthTest(view)
        eye = view.map_from_camera[:2, 3]
        for candidate in self.candidates:
            states = self._traces[candidate].shape.seen_by(depth_test)
            self._traces[candidate] = self._traces[candidate].after(states, trusts_color=True)
            if not is_sighting(states) or self._traces[candidate].is_changing:
                if candidate is checking:
                    candidate.vote_against(eye, HIDDEN_ODDS)
            elif candidate not in self._particulars:
                candidate.votes.append(CandidateVote(eye[0], eye[1], 1.0))
            elif candidate is checking or _is_worth_a_look(candidate, eye):
                candidate.votes.append(CandidateVote(eye[0], eye[1], self._chance_by_look(candidate, view)))
        self.candidates = [each for each in self.candidates if not self._traces[each].is_gone]

    def _chance_by_look(self, candidate: TargetCandidate, view: View) -> float:
        """By this view and the earlier ones together."""
        assert self._sight
        descriptors = self._descriptors.setdefault(candidate, [])
        if (descriptor := descriptor_at(candidate.points, self._sight.observe(view))) is not None:
            descriptors.append(descriptor)
        look = np.sum(descriptors, axis=0) if descriptors else np.zeros(0)
        return self._particulars[candidate].chance(look, candidate.points)


def _is_worth_a_look(candidate: TargetCandidate, eye: Array) -> bool:
    return bool(candidate.gaps_m(eye) < CHECKED_M and candidate.needs_look_from(eye) and not candidate.is_settled)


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
        if decision.found is not None or (decision.goal is not None and any(each.is_pursued for each in candidates)):
            return decision
        if self._otherwise:
            self._search = self._otherwise()
            return self._search.decide()
        name = self._known.target.name
        if not candidates:
            return Decision("give up", f"The place of the {name} is empty, or holds something else.")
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
