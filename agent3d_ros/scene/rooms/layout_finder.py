"""From a map's geometry to its rooms, which keep their ids and names as it grows."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import BELOW_FLOOR_M
from agent3d_ros.core.geometry.occupancy import FREE, RESOLUTION_M, Occupancy
from agent3d_ros.scene.rooms.floor_plan import FloorPlan, draw_plan
from agent3d_ros.scene.rooms.layout import UNKNOWN_KIND, Doorway, Layout, Room, Spot
from agent3d_ros.scene.rooms.outlines import continued_parts, outline_of, spots
from agent3d_ros.scene.rooms.redrawing import as_drawn
from agent3d_ros.scene.rooms.room_kinds import with_kinds
from agent3d_ros.scene.rooms.segmentation import find_rooms
from agent3d_ros.scene.semantic_map import SemanticMap

MARGIN = 4  # cells around a room's own


def find_layout(built: SemanticMap, kind_embeddings: Array | None = None) -> Layout:
    """The rooms of `built.layout` pass on their ids and names."""
    earlier = built.layout
    new_ids = itertools.count(earlier.next_id)
    rooms = []
    doorways = []
    tops_z = [*(z - BELOW_FLOOR_M for z in built.floors_z[1:]), np.inf]
    movable = [change.object for change in built.changes if change.after]
    for storey, grid in enumerate(built.storeys):
        if not (grid.cells == FREE).any():
            continue
        plan = draw_plan(built.geometry, grid, tops_z[storey], movable)
        known = [room for room in earlier.known_rooms if built.storey_at(room.floor_z + 0.5) == storey]
        drawn = [room for room in earlier.drawn if built.storey_at(room.floor_z + 0.5) == storey]
        found = as_drawn(find_rooms(plan), grid, drawn, known)
        matched = _matched_rooms(found.cells, grid, known)
        ids = {part: matched[part].id if part in matched else next(new_ids) for part in range(1, found.cells.max() + 1)}
        own = [
            Doorway(_ordered(ids[each.sides[0]], ids[each.sides[1]]), storey, _jambs(each.ends, grid))
            for each in found.doorways
        ]
        for part, box in enumerate(ndimage.find_objects(found.cells), 1):
            room = _room(ids[part], storey, found.cells, part, box, plan)
            neighbours = {other for doorway in own if room.id in doorway.rooms for other in doorway.rooms} - {room.id}
            name = matched[part].name if part in matched else None
            rooms.append(replace(room, name=name, neighbours=tuple(sorted(neighbours))))
        doorways += own
    present = {room.id for room in rooms}
    drawn_ids = {room.id for room in earlier.drawn}
    lapsed = tuple(
        room for room in earlier.known_rooms if (room.name or room.id in drawn_ids) and room.id not in present
    )
    rooms.sort(key=lambda room: room.id)
    layout = replace(earlier, rooms=tuple(rooms), doorways=tuple(doorways), next_id=next(new_ids), lapsed=lapsed)
    return with_kinds(layout, built, kind_embeddings)


def _ordered(a: int, b: int) -> tuple[int, int]:
    return min(a, b), max(a, b)


def _matched_rooms(cells: Array, grid: Occupancy, known: Sequence[Room]) -> dict[int, Room]:
    """The earlier room that each new one continues. Where rooms merge, one that has a name comes first."""
    sizes = np.bincount(cells.ravel())
    candidates = []
    for room in known:
        parts = continued_parts(room, cells, grid, sizes)
        candidates += [(room.name is not None, shared, part, room) for part, shared in parts.items()]
    matched: dict[int, Room] = {}
    for _, _, part, room in sorted(candidates, key=lambda candidate: candidate[:2], reverse=True):
        if part not in matched and room not in matched.values():
            matched[part] = room
    return matched


def _jambs(cells: Array, grid: Occupancy) -> tuple[Spot, Spot]:
    """The two sides of a doorway, moved from the middles of their wall cells to the faces."""
    ends = grid.position(*cells.T)
    inward = (ends[::-1] - ends) / np.linalg.norm(ends[1] - ends[0])
    first, second = spots(ends + inward * RESOLUTION_M / 2)
    return first, second


def _room(number: int, storey: int, cells: Array, part: int, box: tuple[slice, slice], plan: FloorPlan) -> Room:
    window = tuple(slice(max(side.start - MARGIN, 0), side.stop + MARGIN) for side in box)
    corner = np.array([side.start for side in window])
    mask = (cells[window] == part).astype(np.uint8)
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    (center,) = spots(plan.grid.position(*(corner + np.unravel_index(depth.argmax(), depth.shape))[:, None]))

    # A wall's face lies in the middle of its cells, so the outline runs through those.
    grown = cv2.dilate(mask, np.ones((3, 3), np.uint8)) & (mask | plan.wall[window])
    outline = plan.grid.position(*(corner + outline_of(grown)[:, ::-1]).T)
    is_bound = plan.wall[window] | ((cells[window] > 0) & (mask == 0))
    is_near_bound = cv2.dilate(is_bound.astype(np.uint8), np.ones((2 * MARGIN - 1,) * 2, np.uint8)) > 0
    enclosed = round(float(is_near_bound[depth == 1].mean()), 2)
    area_m2 = round(cv2.contourArea((outline - center).astype(np.float32)), 2)
    floor_z = round(plan.grid.floor_z, 3)
    return Room(number, UNKNOWN_KIND, None, storey, spots(outline), area_m2, (), center, enclosed, floor_z)
