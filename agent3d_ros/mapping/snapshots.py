"""Reading a growing map. The lock is held only to pick up its immutable parts."""

import threading
from collections.abc import Sequence

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import Floor
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.mapping.geometry.storeys import current_storey, find_floors, ground_under, storey_grids
from agent3d_ros.mapping.objects.describer import ObjectDescriber
from agent3d_ros.mapping.shared_map import SharedMap
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.semantic_map import Provenance, SemanticMap
from agent3d_ros.settings import FloorSettings


class Snapshots:
    def __init__(
        self, shared: SharedMap, known_floors_z: Sequence[float], settings: FloorSettings, start: SemanticMap | None
    ) -> None:
        self._map = shared
        self._integrator = shared.integrator
        self._known_floors_z = known_floors_z
        self._settings = settings
        self._describer = ObjectDescriber()
        self._describer_lock = threading.Lock()  # for its cache
        if start:
            self._describer.adopt(start.objects, shared.geometry, shared.objects.instances)

    def floors(self) -> list[Floor]:
        with self._map.lock:
            geometry = self._integrator.geometry
            waypoints = self._integrator.waypoints
        return find_floors(geometry, waypoints, self._known_floors_z)

    def ground(self, vouched: Array) -> tuple[Floor, Occupancy]:
        with self._map.lock:
            geometry = self._integrator.geometry
            waypoints = self._integrator.waypoints
            people = self._integrator.people
        return ground_under(geometry, waypoints, self._known_floors_z, people, vouched, self._settings)

    def semantic_map(self, with_people: bool) -> SemanticMap:
        with self._map.lock:
            geometry = self._integrator.geometry
            waypoints = self._integrator.waypoints
            people = self._integrator.people if with_people else np.zeros((0, 3))
            start_s = self._integrator.clock.start_s
            table = self._map.objects
            layout = self._map.layout
            is_corrected = self._map.closures > 0
            keyframes = self._map.keyframes.labelled or self._map.keyframes.kept
            observations = [keyframe.observation or Observation(keyframe.view) for keyframe in keyframes]
        floors = find_floors(geometry, waypoints, self._known_floors_z)
        floors_z = [floor.z for floor in floors]
        with self._describer_lock:
            objects = self._describer.objects(geometry, table.instances, table.labels, floors_z, start_s is not None)
        return SemanticMap(
            geometry,
            table.labels,
            layout.placed_in_rooms(objects),
            {thing.id: table.instances[thing.id].embedding for thing in objects},
            observations,
            storey_grids(geometry, floors, waypoints, people, self._settings),
            current_storey(floors, waypoints),
            table.next_id,
            waypoints,
            provenance=Provenance(start_s=start_s, poses="corrected" if is_corrected else "given"),
            layout=layout.on_storeys(floors_z),
            history=table.history,
            descriptors=table.descriptors_of(objects),
            examples=table.examples,
            change_pictures={name: self._map.pictures.by_name[name] for name in table.history.pictures},
        )
