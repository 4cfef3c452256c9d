"""Cutting a floor plan into rooms: a watershed on the distance to the walls, joined wherever no door lies between."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import FREE, RESOLUTION_M
from agent3d_ros.core.process.compiled import kernel
from agent3d_ros.scene.rooms.floor_plan import FloorPlan

# Chosen on the floor plans Freiburg79, lab_d, lab_intel, lab_ipa, office_a and office_c, and the demo flats 0 to 2.
LARGEST_PILLAR_M = 0.9  # a wall that stands free and is no longer than this divides nothing
RIPPLE_M = 0.06  # a basin that is only this much wider than its way out is merged with its neighbour
WIDEST_DOORWAY_M = 3.2
USUAL_DOOR_M = 1.3
DOOR_SHARE = 0.8  # a usual door is at most this share of the width of both its rooms
OPENING_SHARE = 0.68  # the same for a wider opening
LINTEL_SHARE = 0.95  # the same for an opening with wall above it
LEAST_ROOM_M2 = 1.5
LEAST_FLOOR_SHARE = 0.1  # a room that shows less floor was seen through a window or in a mirror
UNSEEN_SLACK_M = 0.7  # a wall that was not seen is taken to lie this far beyond what was
LEAST_DOORWAY_M = 0.45
UNSEEN_CORNER = 6  # cells. Parts of wall with no wider gap between them are one wall, of which a camera missed a bit.


@dataclass(frozen=True, eq=False)
class Passage:
    """The narrowest place between two basins or rooms. `ends` are two cells of wall, as row and column."""

    sides: tuple[int, int]
    ends: Array
    width_m: float


@dataclass(frozen=True, eq=False)
class Segmentation:
    """`cells` numbers the rooms from 1, and is 0 outside them."""

    cells: Array
    doorways: list[Passage]


def find_rooms(plan: FloorPlan) -> Segmentation:
    wall = _without_pillars(plan.wall, plan.inside)
    inside = plan.inside | (plan.wall & ~wall)
    to_wall_m = _distance_m(wall)
    clearance_m = np.minimum(to_wall_m, _distance_m(~inside) + UNSEEN_SLACK_M) * inside
    order = np.flatnonzero(inside)
    order = order[np.argsort(-clearance_m.ravel()[order], kind="stable")]
    basins = _watershed(clearance_m, order, RIPPLE_M)
    passages = sorted(_passages(basins, clearance_m, to_wall_m, wall), key=lambda passage: -passage.width_m)
    room_of = _numbered(_merged(basins, clearance_m, passages, plan), basins, plan)
    doorways = []
    for passage in passages:
        a, b = sorted(room_of[list(passage.sides)].tolist())
        if 0 < a < b and passage.width_m >= LEAST_DOORWAY_M and _share_of(plan.blocked, passage) < 0.7:
            doorways.append(Passage((a, b), passage.ends, passage.width_m))
    return Segmentation(room_of[basins], doorways)


def _merged(basins: Array, clearance_m: Array, passages: list[Passage], plan: FloorPlan) -> Array:
    """Each basin's group. Two groups stay apart only if a door lies between them and both are large enough."""
    widths_m = np.zeros(basins.max() + 1)
    np.maximum.at(widths_m, basins[basins > 0], 2 * clearance_m[basins > 0])
    areas_m2 = np.bincount(basins.ravel()) * RESOLUTION_M**2
    groups = DisjointSet(range(len(widths_m)))
    for passage in passages:
        a, b = (groups[side] for side in passage.sides)
        is_door = passage.width_m < _door_share(passage, plan) * min(widths_m[a], widths_m[b])
        if a != b and not (is_door and min(areas_m2[a], areas_m2[b]) >= LEAST_ROOM_M2):
            groups.merge(a, b)
            widths_m[groups[a]] = max(widths_m[a], widths_m[b])
            areas_m2[groups[a]] = areas_m2[a] + areas_m2[b]
    return np.array([groups[basin] for basin in range(len(widths_m))])


def _distance_m(mask: Array) -> Array:
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) * RESOLUTION_M


def _without_pillars(wall: Array, inside: Array) -> Array:
    """Lamps, plants and people count as pillars too. A short wall with unseen space behind it stays."""
    bridged = cv2.dilate(wall.astype(np.uint8), np.ones((UNSEEN_CORNER + 1,) * 2, np.uint8))
    count, component, boxes, _ = cv2.connectedComponentsWithStats(bridged)
    sides_m = (boxes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1) - UNSEEN_CORNER) * RESOLUTION_M
    is_short = sides_m <= LARGEST_PILLAR_M
    square = np.ones((2 * round(LARGEST_PILLAR_M / RESOLUTION_M / 2) + 1,) * 2, np.uint8)
    is_within = cv2.morphologyEx(inside.astype(np.uint8), cv2.MORPH_CLOSE, square) > 0
    stands_free = np.bincount(component[wall & ~is_within], minlength=count) == 0
    return wall & ~(is_short & stands_free)[component]


@kernel
def _watershed(clearance_m: Array, order: Array, ripple_m: float) -> Array:
    """From the most open cell down, each joins its most open neighbour's basin. Shallow basins are merged."""
    width = clearance_m.shape[1]
    level = clearance_m.ravel()
    basin = np.zeros(len(level), np.int32)
    count = 0
    parent = np.zeros(len(order) + 1, np.int32)
    peak_m = np.zeros(len(order) + 1)
    for cell in order:
        best = -1
        for other in (cell - 1, cell + 1, cell - width, cell + width):
            if basin[other] and (best < 0 or level[other] > level[best]):
                best = other
        if best < 0:
            count += 1
            basin[cell] = count
            parent[count] = count
            peak_m[count] = level[cell]
            continue
        basin[cell] = basin[best]
        for other in (cell - 1, cell + 1, cell - width, cell + width):
            a, b = _root(parent, basin[cell]), _root(parent, basin[other])
            lower, higher = (a, b) if peak_m[a] < peak_m[b] else (b, a)
            if b and a != b and peak_m[lower] - level[cell] < ripple_m:
                parent[lower] = higher
    for cell in order:
        basin[cell] = _root(parent, basin[cell])
    return basin.reshape(clearance_m.shape)


@kernel
def _root(parent: Array, number: int) -> int:
    while parent[number] != number:
        parent[number] = parent[parent[number]]
        number = parent[number]
    return number


def _passages(basins: Array, clearance_m: Array, to_wall_m: Array, wall: Array) -> Iterator[Passage]:
    """One for each border along which two basins touch."""
    square = np.ones((3, 3), np.uint8)
    highest = cv2.dilate(basins.astype(np.float32), square).astype(np.int64)
    on_border = (basins > 0) & (highest > basins)
    border = cv2.connectedComponents(on_border.astype(np.uint8))[1]
    cells = np.argwhere(on_border)
    cells = cells[np.argsort(-clearance_m[on_border], kind="stable")]
    keys = np.column_stack([part[tuple(cells.T)] for part in (basins, highest, border)])
    for (a, b, _), first in zip(*np.unique(keys, axis=0, return_index=True), strict=True):
        saddle = tuple(cells[first])
        ends = _jambs(cells[first], to_wall_m[saddle], wall) if to_wall_m[saddle] <= clearance_m[saddle] else None
        if ends is None:  # only the edge of what was seen makes it narrow
            yield Passage((a, b), cells[[first, first]], np.inf)
        else:
            yield Passage((a, b), ends, float(np.linalg.norm(ends[0] - ends[1]) - 1) * RESOLUTION_M)


def _jambs(saddle: Array, to_wall_m: float, wall: Array) -> Array | None:
    """The nearest cell of wall, and the nearest to that on the other side of the saddle."""
    reach = int(to_wall_m / RESOLUTION_M) + 6
    corner = np.maximum(saddle - reach, 0)
    near = np.argwhere(wall[corner[0] : saddle[0] + reach + 1, corner[1] : saddle[1] + reach + 1]) + corner - saddle
    lengths = np.linalg.norm(near, axis=1)
    first = near[lengths.argmin()]
    across = near[near @ first < -0.3 * lengths * lengths.min()]
    if not len(across):
        return None
    return saddle + np.array([first, across[np.linalg.norm(across - first, axis=1).argmin()]])


def _share_of(mask: Array, passage: Passage) -> float:
    """The share of the line across a passage that has a cell of `mask` on it or beside it."""
    line = np.linspace(passage.ends[0], passage.ends[1], 24)[3:-3].round().astype(int)
    return float(np.mean([mask[row - 1 : row + 2, column - 1 : column + 2].any() for row, column in line]))


def _door_share(passage: Passage, plan: FloorPlan) -> float:
    """The largest share of its rooms' width that such a passage may have, and still be a door."""
    if passage.width_m > WIDEST_DOORWAY_M:
        return 0.0
    if _share_of(plan.lintel, passage) > 0.7:
        return LINTEL_SHARE
    return DOOR_SHARE if passage.width_m <= USUAL_DOOR_M else OPENING_SHARE


def _numbered(group: Array, basins: Array, plan: FloorPlan) -> Array:
    """Each basin's room, or 0 if its group is too small or has no floor."""
    sizes = np.bincount(group[basins].ravel(), minlength=len(group))
    floor = np.bincount(group[basins[plan.grid.cells == FREE]], minlength=len(group))
    is_room = (sizes * RESOLUTION_M**2 >= LEAST_ROOM_M2) & (floor >= LEAST_FLOOR_SHARE * sizes)
    is_room[0] = False
    return (np.cumsum(is_room) * is_room)[group]
