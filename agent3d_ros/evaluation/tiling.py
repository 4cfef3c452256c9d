"""A large map made of copies of a small one, for benchmarks."""

from dataclasses import replace

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import RESOLUTION_M, UNKNOWN, Occupancy
from agent3d_ros.core.geometry.voxel_map import VoxelMap, joined
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.rooms.layout import Doorway, Layout, Room, Spot
from agent3d_ros.scene.semantic_map import SemanticMap

PITCH_STEP_M = 4.0  # a whole number of voxels and of cells


def tiled(built: SemanticMap, count: int) -> SemanticMap:
    """Copies in a row along x. They share the views of the first."""
    pitch_m, layout = pitch_of(built), built.layout
    voxels, objects, rooms, doorways = [], list[MapObject](), list[Room](), list[Doorway]()
    embeddings: dict[int, Array] = {}
    for copy in range(count):
        rows, shift_m = built.geometry.unsorted_rows(), float(copy * pitch_m)
        first_id, first_room = copy * built.next_id, copy * layout.next_id
        rows["x"] += shift_m
        rows["instance"][rows["instance"] >= 0] += first_id
        voxels.append(rows)
        objects += [_moved_object(thing, shift_m, first_id, first_room) for thing in built.objects]
        embeddings |= {first_id + number: embedding for number, embedding in built.embeddings.items()}
        rooms += [_moved_room(room, shift_m, first_room) for room in layout.rooms]
        doorways += [_moved_doorway(doorway, shift_m, first_room) for doorway in layout.doorways]
    return replace(
        built,
        geometry=VoxelMap.of(joined(voxels)),
        objects=objects,
        embeddings=embeddings,
        observations=list(built.observations) * count,
        storeys=[_tiled_grid(grid, pitch_m, count) for grid in built.storeys],
        next_id=count * built.next_id,
        layout=Layout(tuple(rooms), tuple(doorways), count * layout.next_id),
    )


def pitch_of(built: SemanticMap) -> float:
    widest_m = max(np.ptp(built.points[:, 0]), *(grid.cells.shape[1] * RESOLUTION_M for grid in built.storeys))
    return PITCH_STEP_M * (widest_m // PITCH_STEP_M + 1)


def _tiled_grid(grid: Occupancy, pitch_m: float, count: int) -> Occupancy:
    lack = round(pitch_m / RESOLUTION_M) - grid.cells.shape[1]
    return replace(grid, cells=np.tile(np.pad(grid.cells, ((0, 0), (0, lack)), constant_values=UNKNOWN), count))


def _shifted(spots: tuple[Spot, ...], shift_m: float) -> tuple[Spot, ...]:
    return tuple((x + shift_m, y) for x, y in spots)


def _moved_object(thing: MapObject, shift_m: float, first_id: int, first_room: int) -> MapObject:
    assert thing.box
    return replace(
        thing,
        id=first_id + thing.id,
        center=(thing.center[0] + shift_m, *thing.center[1:]),
        footprint=_shifted(thing.footprint, shift_m),
        box=replace(thing.box, center=(thing.box.center[0] + shift_m, *thing.box.center[1:])),
        room=None if thing.room is None else first_room + thing.room,
        on=None if thing.on is None else first_id + thing.on,
        inside=None if thing.inside is None else first_id + thing.inside,
    )


def _moved_room(room: Room, shift_m: float, first_room: int) -> Room:
    return replace(
        room,
        id=first_room + room.id,
        outline=_shifted(room.outline, shift_m),
        center=_shifted((room.center,), shift_m)[0],
        neighbours=tuple(first_room + number for number in room.neighbours),
    )


def _moved_doorway(doorway: Doorway, shift_m: float, first_room: int) -> Doorway:
    (a, b), (left, right) = doorway.rooms, _shifted(doorway.ends, shift_m)
    return replace(doorway, rooms=(first_room + a, first_room + b), ends=(left, right))
