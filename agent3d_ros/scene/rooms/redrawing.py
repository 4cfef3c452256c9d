"""People's rooms: one that is split by a line, and two that are joined. They outlive what the room finder says."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import RESOLUTION_M, Occupancy
from agent3d_ros.core.geometry.voxels import MAX_COORDINATE_M
from agent3d_ros.scene.rooms.layout import Doorway, Layout, Room
from agent3d_ros.scene.rooms.outlines import continued_parts, outline_of, spots
from agent3d_ros.scene.rooms.segmentation import Passage, Segmentation

LEAST_PART_M2 = 0.5
WALL_CELLS = 9  # rooms with a thicker wall between them cannot be joined
_SQUARE = np.ones((3, 3), bool)


def with_room_split(layout: Layout, room: Room, line: Sequence[float]) -> Layout:
    """The line goes on to the walls. The larger part keeps the room's id and name."""
    ends = np.array(line, float)
    if len(ends) != 4 or not (np.abs(ends) < MAX_COORDINATE_M).all() or np.allclose(ends[:2], ends[2:], 0, 0.01):
        raise InputError("Give the line as X,Y,X,Y: two different places in the map's frame.")
    grid = _grid_for([room])
    mask = _mask_of(room, grid)
    places = grid.position(*np.indices(mask.shape).reshape(2, -1)).reshape(*mask.shape, 2) - ends[:2]
    length_m = np.linalg.norm(ends[2:] - ends[:2])
    x, y = (ends[2:] - ends[:2]) / length_m
    chords = ndimage.label(mask & (np.abs(places @ (-y, x)) <= RESOLUTION_M), _SQUARE)[0]
    is_between_ends = np.abs(places @ (x, y) - length_m / 2) <= length_m / 2 + RESOLUTION_M
    pieces = ndimage.label(mask & ~np.isin(chords, chords[is_between_ends & (chords > 0)]))[0]
    sizes = np.bincount(pieces[pieces > 0], minlength=3)
    second, first = np.argsort(sizes)[-2:]
    if sizes[second] * RESOLUTION_M**2 < LEAST_PART_M2:
        raise InputError(f"That line does not cut room {room.id} in two. Draw it across the room, in the map's frame.")
    cells = _nearest((pieces == first) + 2 * (pieces == second)) * mask
    larger = _redrawn(room, cells == 1, grid)
    smaller = _redrawn(replace(room, id=layout.next_id, name=None), cells == 2, grid)

    def side_at(doorway: Doorway) -> int:
        return max(larger, smaller, key=lambda part: part.depth_m(doorway.center)).id

    doorways = [_between(each, room.id, side_at(each)) for each in layout.doorways]
    if (opening := _opening(cells, 1, 2)) is not None:
        left, right = spots(grid.position(*opening.T))
        doorways.append(Doorway((larger.id, smaller.id), room.storey, (left, right)))
    return replace(_with_rooms(layout, [room], [larger, smaller], doorways), next_id=layout.next_id + 1)


def with_rooms_joined(layout: Layout, room: Room, other: Room) -> Layout:
    """The first keeps its id."""
    if room.name and other.name:
        raise InputError(
            f"Rooms {room.id} and {other.id} are named '{room.name}' and '{other.name}', and the whole can have only "
            "one name. First give one of them the name ''."
        )
    grid = _grid_for([room, other])
    masks = [_mask_of(each, grid) for each in (room, other)]
    whole = _bridged(masks[0] | masks[1])
    pieces = ndimage.label(whole)[0]
    if room.storey != other.storey or not np.intersect1d(pieces[masks[0]], pieces[masks[1]]).size:
        raise InputError(f"Rooms {room.id} and {other.id} do not touch. agent3d rooms lists the rooms and their ids.")
    enclosed = round(float(np.average([room.enclosed, other.enclosed], weights=[room.area_m2, other.area_m2])), 2)
    joined = _redrawn(replace(room, name=room.name or other.name, enclosed=enclosed), whole, grid)
    doorways = [_between(each, other.id, room.id) for each in layout.doorways]
    return _with_rooms(layout, [room, other], [joined], [each for each in doorways if len(set(each.rooms)) == 2])


def as_drawn(found: Segmentation, grid: Occupancy, drawn: Sequence[Room], known: Sequence[Room]) -> Segmentation:
    """What was found in the place of a `drawn` room is shared out between the `known` rooms that it continues."""
    if not drawn:
        return found
    rooms = list({room.id: room for room in (*known, *drawn)}.values())
    sizes = np.bincount(found.cells.ravel())
    continued = {room: set(continued_parts(room, found.cells, grid, sizes)) for room in rooms}
    for room in drawn:  # it may have been given a corner of its neighbour
        shared_m2 = np.bincount(room.values_in(found.cells, grid)) * RESOLUTION_M**2
        continued[room] |= {part for part in np.flatnonzero(shared_m2 >= LEAST_PART_M2).tolist() if part}
    numbers = {room: number for number, room in enumerate(rooms, len(sizes))}
    cells = found.cells.astype(np.int32)
    openings = []
    for part in sorted({part for room in drawn for part in continued[room]}):
        heirs = [room for room in rooms if part in continued[room]]
        seeds = np.zeros_like(cells)
        for room in heirs:
            seeds[_mask_of(room, grid)] = numbers[room]
        shares = _nearest(seeds) * (found.cells == part)
        cells[shares > 0] = shares[shares > 0]
        pairs = [(numbers[a], numbers[b]) for i, a in enumerate(heirs) for b in heirs[i + 1 :]]
        openings += [(pair, ends) for pair in pairs if (ends := _opening(shares, *pair)) is not None]
    for passage in found.doorways:
        a, b = (_nearest_value(cells, found.cells == side, passage.ends.mean(axis=0)) for side in passage.sides)
        openings += [((a, b), passage.ends)] if a != b else []
    for room in (each for each in drawn if len(continued[each]) > 1):
        cells[_bridged(cells == numbers[room]) & (cells == 0)] = numbers[room]
    present = np.union1d(cells, [0])
    passages = []
    for sides, ends in openings:
        a, b = sorted(np.searchsorted(present, sides).tolist())
        passages.append(Passage((a, b), ends, float(np.linalg.norm(ends[1] - ends[0])) * RESOLUTION_M))
    return Segmentation(np.searchsorted(present, cells), passages)


def _with_rooms(layout: Layout, old: Sequence[Room], new: Sequence[Room], doorways: Sequence[Doorway]) -> Layout:
    ids = {room.id for room in old}
    rooms = []
    for room in sorted([*(each for each in layout.rooms if each.id not in ids), *new], key=lambda each: each.id):
        neighbours = {other for each in doorways if room.id in each.rooms for other in each.rooms} - {room.id}
        rooms.append(replace(room, neighbours=tuple(sorted(neighbours))))
    drawn = (*(each for each in layout.drawn if each.id not in ids), *(replace(each, name=None) for each in new))
    return replace(layout, rooms=tuple(rooms), doorways=tuple(doorways), drawn=drawn)


def _between(doorway: Doorway, old: int, new: int) -> Doorway:
    a, b = sorted(new if number == old else number for number in doorway.rooms)
    return replace(doorway, rooms=(a, b))


def _grid_for(rooms: Sequence[Room]) -> Occupancy:
    """An empty one, whose cells have the first room's corners in their middles."""
    corners = np.concatenate([room.outline for room in rooms])
    cells_before = np.ceil((corners[0] - corners.min(axis=0)) / RESOLUTION_M) + WALL_CELLS
    origin = corners[0] - (cells_before + 0.5) * RESOLUTION_M
    columns, rows = ((corners.max(axis=0) - origin) / RESOLUTION_M).astype(int) + WALL_CELLS + 1
    return Occupancy(np.zeros((rows, columns), np.int8), origin, rooms[0].floor_z)


def _mask_of(room: Room, grid: Occupancy) -> Array:
    mask = np.zeros(grid.cells.shape, np.uint8)
    corners = np.column_stack(grid.index(np.array(room.outline)))
    cv2.fillPoly(mask, [corners[:, ::-1].astype(np.int32)], 1)
    return mask > 0


def _redrawn(room: Room, mask: Array, grid: Occupancy) -> Room:
    depth = ndimage.distance_transform_edt(mask)
    (center,) = spots(grid.position(*np.array(np.unravel_index(depth.argmax(), depth.shape))[:, None]))
    outline = grid.position(*outline_of(mask.astype(np.uint8))[:, ::-1].T)
    area_m2 = round(cv2.contourArea((outline - center).astype(np.float32)), 2)
    return replace(room, outline=spots(outline), center=center, area_m2=area_m2)


def _bridged(mask: Array) -> Array:
    return cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((WALL_CELLS,) * 2, np.uint8)) > 0


def _nearest(seeds: Array) -> Array:
    """Each cell gets the value of the nearest one that is not 0."""
    return seeds[tuple(ndimage.distance_transform_edt(seeds == 0, return_distances=False, return_indices=True))]


def _nearest_value(cells: Array, mask: Array, cell: Array) -> int:
    return int(cells[mask][np.linalg.norm(np.argwhere(mask) - cell, axis=1).argmin()])


def _opening(cells: Array, a: int, b: int) -> Array | None:
    """The two ends of the border between two rooms, as rows and columns."""
    border = np.argwhere(ndimage.binary_dilation(cells == a) & (cells == b))
    if len(border) < 2:
        return None
    along = border[:, np.ptp(border, axis=0).argmax()]
    return border[[along.argmin(), along.argmax()]]
