"""Going to what is known already: things of a stored map, or a spot. No model is needed."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import Floor
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VoxelMap, taken
from agent3d_ros.mapping.changes.traces import Shape, Trace, is_sighting
from agent3d_ros.navigation.motion.navigator import Decision, Navigator
from agent3d_ros.navigation.recognition.target import Target
from agent3d_ros.navigation.recognition.target_detector import TargetCandidate, remembered
from agent3d_ros.navigation.search.frontier_policy import FrontierPolicy
from agent3d_ros.navigation.search.loop import Policy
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
        look, (x, y) = DepthTest(view), view.map_from_camera[:2, 3]
        for candidate in self.candidates:
            states = self._traces[candidate].shape.seen_by(look)
            trace = self._traces[candidate] = self._traces[candidate].after(states, trusts_color=True)
            if is_sighting(states) and not trace.is_changing:
                candidate.votes.append((x, y, 1.0, 1.0))
            elif candidate is checking:
                candidate.votes.append((x, y, 0.05, 0.0))
        self.candidates = [each for each in self.candidates if not self._traces[each].is_gone]

    def unexplained_glimpse(self, checked: list[Array]) -> Array | None:
        return None

    def promise(self, spots: Array) -> Array:
        return np.zeros(len(spots))


class KnownThingPolicy:
    """Approaches the nearest as a search does. Once none is left, the policy that `otherwise` makes takes over."""

    def __init__(
        self, navigator: Navigator, target: Target, detector: KnownThingDetector, otherwise: Callable[[], Policy] | None
    ) -> None:
        self._name, self._detector, self._otherwise = target.name, detector, otherwise
        self._known = FrontierPolicy(navigator, target, detector, by_distance=True)
        self._search: Policy | None = None

    def decide(self) -> Decision:
        if self._search:
            return self._search.decide()
        decision, candidates = self._known.decide(), self._detector.candidates
        if decision.found is not None or (decision.goal is not None and any(each.open for each in candidates)):
            return decision
        if self._otherwise:
            self._search = self._otherwise()
            return self._search.decide()
        if not candidates:
            return Decision("give up", f"The place of the {self._name} is empty.")
        return Decision("give up", f"The {self._name} could not be seen from any place that the base can reach.")


class SpotPolicy:
    def __init__(self, navigator: Navigator, spot: Array, title: str) -> None:
        self._navigator, self._spot, self._title = navigator, spot, title
        self._cut_off = UnreachableFloor(navigator)

    def decide(self) -> Decision:
        navigator = self._navigator
        navigator.look()
        if (gap_m := math.dist(navigator.position, self._spot)) < AT_SPOT_M:
            return Decision("stop", f"The robot is at {self._title}.", found=np.append(self._spot, navigator.floor.z))
        if self._goal() is None:
            navigator.look_around()
        if (goal := self._goal()) is None:
            return self._cut_off.look_again() or Decision(
                "give up", f"No free way leads to {self._title}, which is {gap_m:.1f} m away."
            )
        return Decision(f"go to {self._title}", f"It is {gap_m:.1f} m away.", goal)

    def _goal(self) -> Array | None:
        goals = self._navigator.goals()
        gaps_m = np.linalg.norm(goals - self._spot, axis=1)
        return goals[gaps_m.argmin()] if gaps_m.min(initial=math.inf) < AT_SPOT_M else None
