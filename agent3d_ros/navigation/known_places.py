"""Going to what a stored map knows by name: one particular thing, or a room. No model is needed."""

import math
from collections.abc import Sequence

import numpy as np

from agent3d_ros.core.camera import Array
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.floors import Floor
from agent3d_ros.core.view import View
from agent3d_ros.core.voxel_map import VoxelMap, taken
from agent3d_ros.mapping.traces import Shape, Trace, is_sighting
from agent3d_ros.navigation.frontier_policy import FrontierPolicy
from agent3d_ros.navigation.navigator import Decision, Navigator
from agent3d_ros.navigation.target_detector import TargetCandidate, remembered
from agent3d_ros.navigation.targets import Target
from agent3d_ros.perception.supports import SMALL_M
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.rooms import Room
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.tracking.looks import Look

WELL_INSIDE_M = 0.5
AT_GOAL_M = 0.4


class KnownThingDetector:
    """Tells a named thing by its shape and colour in its place. Another of its kind will not do."""

    def __init__(self, known: SemanticMap, thing: MapObject) -> None:
        rows = known.geometry.rows
        self._shape = Shape(taken(rows, rows["instance"] == thing.id), max(thing.size) <= SMALL_M)
        self._trace = Trace.of(self._shape, 0)
        self.candidates = [remembered(known, thing)]

    @property
    def is_gone(self) -> bool:
        return self._trace.is_gone

    def notice(self, view: View, geometry: VoxelMap, floor: Floor, checking: TargetCandidate | None = None) -> None:
        states, (x, y), (candidate,) = self._shape.seen_by(Look(view)), view.map_from_camera[:2, 3], self.candidates
        self._trace = self._trace.after(states, trusts_color=True)
        if is_sighting(states) and not self._trace.is_changing:
            candidate.votes.append((x, y, 1.0, 1.0))
        elif checking:
            candidate.votes.append((x, y, 0.05, 0.0))

    def unexplained_glimpse(self, checked: list[Array]) -> Array | None:
        return None

    def promise(self, spots: Array) -> Array:
        return np.zeros(len(spots))


class KnownThingPolicy:
    """Approaches as a search does, and ends as soon as the thing's place is seen to be empty."""

    def __init__(self, navigator: Navigator, target: Target, known: SemanticMap) -> None:
        thing = next((thing for thing in known.objects if thing.id == target.object), None)
        if thing is None:
            raise InputError(f"'{target.name}' was gone at the map's last visit. Ask for its kind, or update the map.")
        self._name, self._detector = target.name, KnownThingDetector(known, thing)
        self._search = FrontierPolicy(navigator, target, self._detector, None, by_distance=True)

    def decide(self) -> Decision:
        decision = self._search.decide()
        return Decision("give up", f"The place of the {self._name} is empty.") if self._detector.is_gone else decision


class RoomPolicy:
    """Drives into the nearest of some rooms, as near to its middle as the furniture allows."""

    def __init__(self, navigator: Navigator, rooms: Sequence[Room]) -> None:
        self._navigator, self._rooms = navigator, rooms

    def decide(self) -> Decision:
        navigator, options = self._navigator, []
        navigator.look()
        goals = navigator.goals()
        for room in (room for room in self._rooms if abs(room.floor_z - navigator.floor.z) < 1):
            nearest = goals[np.argsort(np.linalg.norm(goals - room.center, axis=1))]
            least_m = min(WELL_INSIDE_M, room.depth_m(room.center) / 2)
            if (goal := next((spot for spot in nearest if room.depth_m(spot) > least_m), None)) is not None:
                options.append((float(navigator.planner.distances_m(goal)), room, goal))
        if not options:
            return Decision("give up", f"No known way leads into the {self._rooms[0].title}.")
        way_m, room, goal = min(options, key=lambda option: option[0])
        if math.dist(goal, navigator.position) < AT_GOAL_M and room.depth_m(navigator.position) > 0:
            return Decision("stop", f"The robot is in the {room.title}.", found=np.array([*room.center, room.floor_z]))
        return Decision(f"go to the {room.title}", f"It is {way_m:.1f} m away.", goal)
