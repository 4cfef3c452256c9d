"""From a map's geometry to its rooms, which keep their ids and names as it grows."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import BELOW_FLOOR_M
from agent3d_ros.core.geometry.occupancy import FREE, RESOLUTION_M, Occupancy
from agent3d_ros.scene.rooms.floor_plan import FloorPlan, draw_plan
from agent3d_ros.scene.rooms.layout import UNKNOWN_KIND, Doorway, Layout, Room, Spot
from agent3d_ros.scene.rooms.room_kinds import with_kinds
from agent3d_ros.scene.rooms.segmentation import find_rooms
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.scene.tuning import RoomFinding, RoomNaming

SAME_ROOM = 0.5  # of the smaller of two outlines lies in the other
LEAST_HOLE_M2 = 1.0  # a smaller hole in a room is a pillar, and is left out of its outline
MARGIN = 4  # cells around a room's own


def find_layout(built: SemanticMap, kind_embeddings: Array | None = None) -> Layout:
    """The rooms of `built.layout` pass on their ids and names."""
    tuning, earlier = RoomFinding(), built.layout
    new_ids, rooms, doorways = itertools.count(earlier.next_id), [], []
    tops_z = [*(z - BELOW_FLOOR_M for z in built.floors_z[1:]), np.inf]
    for storey, grid in enumerate(built.storeys):
        if not (grid.cells == FREE).any():
            continue
        plan = draw_plan(built.geometry, grid, tops_z[storey])
        found = find_rooms(plan, tuning)
        known = [room for room in earlier.known_rooms if built.storey_at(room.floor_z + 0.5) == storey]
        heirs = _heirs(found.cells, grid, known)
        ids = {part: heirs[part].id if part in heirs else next(new_ids) for part in range(1, found.cells.max() + 1)}
        own = [
            Doorway(_ordered(ids[each.sides[0]], ids[each.sides[1]]), storey, _jambs(each.ends, grid))
            for each in found.doorways
        ]
        for part, box in enumerate(ndimage.find_objects(found.cells), 1):
            room = _room(ids[part], storey, found.cells, part, box, plan, tuning)
            neighbours = {other for doorway in own if room.id in doorway.rooms for other in doorway.rooms} - {room.id}
            name = heirs[part].name if part in heirs else None
            rooms.append(replace(room, name=name, neighbours=tuple(sorted(neighbours))))
        doorways += own
    present = {room.id for room in rooms}
    lapsed = tuple(room for room in earlier.known_rooms if room.name and room.id not in present)
    layout = Layout(tuple(sorted(rooms, key=lambda room: room.id)), tuple(doorways), next(new_ids), lapsed)
    return with_kinds(layout, built, kind_embeddings, RoomNaming())


def _ordered(a: int, b: int) -> tuple[int, int]:
    return min(a, b), max(a, b)


def _heirs(cells: Array, grid: Occupancy, known: Sequence[Room]) -> dict[int, Room]:
    """The earlier room that each new one carries on. Where rooms join, one that has a name comes first."""
    sizes, claims = np.bincount(cells.ravel()), []
    for room in known:
        corners = np.column_stack(grid.index(np.array(room.outline)))
        (top, left), (bottom, right) = corners.min(axis=0), corners.max(axis=0) + 1
        mask = np.zeros((bottom - top, right - left), np.uint8)
        cv2.fillPoly(mask, [(corners - (top, left))[:, ::-1].astype(np.int32)], 1)
        shared = np.bincount(cells[top:bottom, left:right][mask > 0], minlength=len(sizes))
        for part in np.flatnonzero(shared >= SAME_ROOM * np.minimum(sizes, mask.sum())).tolist():
            claims += [(room.name is not None, shared[part], part, room)] if part else []
    heirs: dict[int, Room] = {}
    for _, _, part, room in sorted(claims, key=lambda claim: claim[:2], reverse=True):
        if part not in heirs and room not in heirs.values():
            heirs[part] = room
    return heirs


def _spots(places: Array) -> tuple[Spot, ...]:
    return tuple(map(tuple, places.round(3).tolist()))


def _jambs(cells: Array, grid: Occupancy) -> tuple[Spot, Spot]:
    """From the middles of two cells of wall to their faces."""
    ends = grid.position(*cells.T)
    inward = (ends[::-1] - ends) / np.linalg.norm(ends[1] - ends[0])
    first, second = _spots(ends + inward * RESOLUTION_M / 2)
    return first, second


def _room(
    number: int, storey: int, cells: Array, part: int, box: tuple[slice, slice], plan: FloorPlan, tuning: RoomFinding
) -> Room:
    window = tuple(slice(max(side.start - MARGIN, 0), side.stop + MARGIN) for side in box)
    corner, mask = np.array([side.start for side in window]), (cells[window] == part).astype(np.uint8)
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    (center,) = _spots(plan.grid.position(*(corner + np.unravel_index(depth.argmax(), depth.shape))[:, None]))

    # A wall's face lies in the middle of its cells, so the outline runs through those.
    grown = cv2.dilate(mask, np.ones((3, 3), np.uint8)) & (mask | plan.wall[window])
    outline = plan.grid.position(*(corner + _outline(grown, tuning.outline_error_m)[:, ::-1]).T)
    is_bound = plan.wall[window] | ((cells[window] > 0) & (mask == 0))
    is_near_bound = cv2.dilate(is_bound.astype(np.uint8), np.ones((2 * MARGIN - 1,) * 2, np.uint8)) > 0
    enclosed = round(float(is_near_bound[depth == 1].mean()), 2)
    area_m2 = round(cv2.contourArea((outline - center).astype(np.float32)), 2)
    floor_z = round(plan.grid.floor_z, 3)
    return Room(number, UNKNOWN_KIND, None, storey, _spots(outline), area_m2, (), center, enclosed, floor_z)


def _outline(mask: Array, error_m: float) -> Array:
    """Columns and rows, anticlockwise. A corridor that runs in a ring has a slit from its outer side to its inner."""
    outer, *holes = _rings(mask, error_m)
    for hole in holes:
        gaps = np.linalg.norm(outer[:, None] - hole, axis=2)
        i, j = np.unravel_index(gaps.argmin(), gaps.shape)
        outer = np.vstack([outer[: i + 1], hole[j:], hole[: j + 1], outer[i:]])
    return outer[::-1]


def _rings(mask: Array, error_m: float) -> Iterator[Array]:
    """The largest piece's outer ring, and then its holes."""
    rings, links = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    areas_m2 = np.array([cv2.contourArea(ring) for ring in rings]) * RESOLUTION_M**2
    holes = np.flatnonzero((links[0, :, 3] == areas_m2.argmax()) & (areas_m2 >= LEAST_HOLE_M2))
    for i in (areas_m2.argmax(), *holes):
        yield cv2.approxPolyDP(rings[i], error_m / RESOLUTION_M, True)[:, 0]
