"""What the models make of a robot's views. Whatever they name goes into the map."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from agent3d_ros.core.files.spill import Spillable
from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import Box
from agent3d_ros.core.geometry.view import View
from agent3d_ros.mapping.teaching.renaming import recogniser_of_map
from agent3d_ros.navigation.planar import distances_from
from agent3d_ros.navigation.search_map import SearchMap
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.queries.queries import Queries
from agent3d_ros.scene.rooms.layout import Room
from agent3d_ros.scene.rooms.room_kinds import embed_kinds
from agent3d_ros.scene.semantic_map import SemanticMap

CELL_M = 0.4
LEAST_NEW_CELLS = 25  # for a view to be worth naming: about a bed
IN_WALL_M = 0.3  # a cupboard may lie this far outside its room's outline
NAMED_M = 4.5  # a view names nothing farther off
FURNITURE_M = (0.15, 1.6)  # above the floor


class Models(Protocol):
    """In this process, or in a running mapper's. Observer and TextEmbedder explain the methods."""

    def observe(self, view: View) -> Observation: ...

    def glance(self, view: View) -> tuple[Array, Array]: ...

    def close_ups(self, view: View, boxes: Sequence[Box]) -> Array: ...

    def phrases(self, phrases: Sequence[str]) -> Array: ...


@dataclass(eq=False)
class Sight:
    """No view is shown to a model twice, however many things are sought. `mapper` observes through `models`.

    `origin` gives a snapshot its provenance. `check` is called before each slow step, and may raise. `start` is the map
    that the mapper carries on from. `last_scene` is what `scene` last gave. Unless it `is_labelling`, no model runs.
    """

    mapper: SearchMap
    models: Models
    origin: Callable[[SemanticMap], SemanticMap]
    check: Callable[[], None]
    start: SemanticMap
    is_labelling: bool = True

    def __post_init__(self) -> None:
        self._glances: dict[Spillable, tuple[Array, Array]] = {}
        self._observations: dict[Spillable, Observation] = {}
        self._cells: dict[Spillable, Array] = {}
        self._fused = 0
        self._revision = self.mapper.revision
        self.last_scene = Queries(self.start)
        self.recogniser = recogniser_of_map(self.start)

    @property
    def observations(self) -> list[Observation]:
        return list(self._observations.values())

    def has_observed(self, view: View) -> bool:
        return view.stored_depth in self._observations

    def glance(self, view: View) -> tuple[Array, Array]:
        if view.stored_depth not in self._glances:
            self.check()
            tiles, embeddings = self.models.glance(view)
            self._glances[view.stored_depth] = tiles.astype(np.int8), embeddings
        return self._glances[view.stored_depth]

    def observe(self, view: View) -> Observation:
        if view.stored_depth not in self._observations:
            self.check()
            self._observations[view.stored_depth] = self.mapper.observe(view)
        return self._observations[view.stored_depth]

    def _study(self, views: Sequence[View], is_wanted: Callable[[Array], Array], floor_z: float, at_most: int) -> None:
        """Name those of the views that show most of a place that no named view shows. `is_wanted` takes points."""
        shown = {}
        for view in views:
            points = self._furniture_in(view, floor_z)
            shown[view] = set(voxels.keys_of(points[is_wanted(points)], CELL_M).tolist()) if len(points) else set()
        named = set[int]().union(*(cells for view, cells in shown.items() if self.has_observed(view)))
        for _ in range(at_most):
            best = max(shown, key=lambda view: len(shown[view] - named), default=None)
            if best is None or len(shown[best] - named) < LEAST_NEW_CELLS:
                return
            self.observe(best)
            named |= shown[best]

    def study_around(self, views: Sequence[View], spot: Array, radius_m: float, floor_z: float, at_most: int) -> None:
        self._study(views, lambda points: distances_from(spot, points) < radius_m, floor_z, at_most)

    def study_room(self, views: Sequence[View], room: Room, at_most: int) -> None:
        def is_inside(points: Array) -> Array:
            return np.array([room.depth_m(point) > -IN_WALL_M for point in points])

        self._study(views, is_inside, room.floor_z, at_most)

    def scene(self) -> Queries:
        """The map as it is now, with its objects and rooms."""
        mapper = self.mapper
        if mapper.revision != self._revision and len(mapper.geometry):
            if self._fused != len(self._observations):
                self._fused = len(self._observations)
                mapper.fuse_labels()
            has_embeddings = self._observations or "embeddings" in self.last_scene.map.provenance.models
            mapper.find_rooms(self._room_embeddings if has_embeddings and self.is_labelling else None)
            built = mapper.snapshot()
            self.last_scene = Queries(self.origin(built if self.is_labelling else self._with_stored_kinds(built)))
            self._revision = mapper.revision
        return self.last_scene

    def _with_stored_kinds(self, built: SemanticMap) -> SemanticMap:
        """The stored rooms were told by their look too, which needs a model."""
        kinds = {room.id: room.label for room in self.start.rooms}
        rooms = tuple(replace(room, label=kinds.get(room.id, room.label)) for room in built.rooms)
        return built.with_layout(replace(built.layout, rooms=rooms))

    @cached_property
    def _room_embeddings(self) -> Array:
        return embed_kinds(self.models)

    def _furniture_in(self, view: View, floor_z: float) -> Array:
        if view.stored_depth not in self._cells:
            points = view.points(stride=4)[0]
            is_near = np.linalg.norm(points - view.map_from_camera[:3, 3], axis=1) < NAMED_M
            heights_m = points[:, 2] - floor_z
            points = points[is_near & (heights_m > FURNITURE_M[0]) & (heights_m < FURNITURE_M[1])]
            self._cells[view.stored_depth] = points[voxels.thin(points, CELL_M)]
        return self._cells[view.stored_depth]
