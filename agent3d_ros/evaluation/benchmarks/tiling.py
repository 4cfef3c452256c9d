"""A large map made of copies of a small one, for benchmarks."""

from dataclasses import dataclass, replace

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import RESOLUTION_M, UNKNOWN, Occupancy
from agent3d_ros.core.geometry.voxel_map import VoxelMap, joined
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.rooms.layout import Doorway, Layout, Room
from agent3d_ros.scene.semantic_map import SemanticMap

PITCH_STEP_M = 4.0  # a whole number of voxels and of cells


def tiled(built: SemanticMap, count: int) -> SemanticMap:
    """Copies in a row along x. They share the views of the first."""
    pitch_m = _pitch_of(built)
    layout = built.layout
    copies = [_Copy(float(i * pitch_m), i * built.next_id, i * layout.next_id) for i in range(count)]
    rooms = tuple(copy.room(room) for copy in copies for room in layout.rooms)
    doorways = tuple(copy.doorway(doorway) for copy in copies for doorway in layout.doorways)
    return replace(
        built,
        geometry=VoxelMap.of(joined([copy.voxels(built.geometry) for copy in copies])),
        objects=[copy.thing(thing) for copy in copies for thing in built.objects],
        embeddings={copy.first_id + number: each for copy in copies for number, each in built.embeddings.items()},
        descriptors={copy.first_id + number: each for copy in copies for number, each in built.descriptors.items()},
        observations=list(built.observations) * count,
        storeys=[_tiled_grid(grid, pitch_m, count) for grid in built.storeys],
        next_id=count * built.next_id,
        layout=Layout(rooms, doorways, count * layout.next_id),
    )


def tiled_with_views(built: SemanticMap, count: int) -> SemanticMap:
    """Each copy's views lie in that copy, and its objects are pictured in them."""
    large = tiled(built, count)
    views = len(built.observations)
    observations = [
        replace(each, view=replace(each.view, map_from_camera=shift @ each.view.map_from_camera))
        for shift in (poses.from_euler([copy * _pitch_of(built), 0, 0]) for copy in range(count))
        for each in built.observations
    ]
    objects = []
    for thing in large.objects:
        first = thing.id // built.next_id * views
        crops = tuple(replace(crop, view=first + crop.view) for crop in thing.crops)
        objects.append(replace(thing, views=tuple(first + view for view in thing.views), crops=crops))
    return replace(large, observations=observations, objects=objects)


def _pitch_of(built: SemanticMap) -> float:
    widest_m = max(np.ptp(built.points[:, 0]), *(grid.cells.shape[1] * RESOLUTION_M for grid in built.storeys))
    return PITCH_STEP_M * (widest_m // PITCH_STEP_M + 1)


def _tiled_grid(grid: Occupancy, pitch_m: float, count: int) -> Occupancy:
    lack = round(pitch_m / RESOLUTION_M) - grid.cells.shape[1]
    return replace(grid, cells=np.tile(np.pad(grid.cells, ((0, 0), (0, lack)), constant_values=UNKNOWN), count))


@dataclass(frozen=True)
class _Copy:
    """Moves the parts of a map along x, and gives them the ids of one copy."""

    shift_m: float
    first_id: int
    first_room: int

    def voxels(self, geometry: VoxelMap) -> Array:
        rows = geometry.unsorted_rows()
        rows["x"] += self.shift_m
        rows["instance"][rows["instance"] >= 0] += self.first_id
        return rows

    def thing(self, thing: MapObject) -> MapObject:
        assert thing.box
        return replace(
            thing,
            id=self.first_id + thing.id,
            center=self._moved(thing.center),
            footprint=tuple(map(self._moved, thing.footprint)),
            box=replace(thing.box, center=self._moved(thing.box.center)),
            room=None if thing.room is None else self.first_room + thing.room,
            on=None if thing.on is None else self.first_id + thing.on,
            inside=None if thing.inside is None else self.first_id + thing.inside,
        )

    def room(self, room: Room) -> Room:
        outline = tuple(map(self._moved, room.outline))
        neighbours = tuple(self.first_room + number for number in room.neighbours)
        center = self._moved(room.center)
        return replace(room, id=self.first_room + room.id, outline=outline, center=center, neighbours=neighbours)

    def doorway(self, doorway: Doorway) -> Doorway:
        a, b = (self.first_room + number for number in doorway.rooms)
        left, right = map(self._moved, doorway.ends)
        return replace(doorway, rooms=(a, b), ends=(left, right))

    def _moved(self, point: tuple) -> tuple:
        return (point[0] + self.shift_m, *point[1:])
