"""A storey as an architect would draw it: its walls, and the space between them, without the furniture."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import FREE, RESOLUTION_M, Occupancy
from agent3d_ros.core.geometry.voxel_map import BLOCK_M, VoxelMap, taken
from agent3d_ros.core.process.compiled import kernel

BAND_M = 0.1  # a cell has a bit for each band of height
BANDS = 31
RAY_EVERY = 5  # the line of sight is traced for one voxel in so many
RAY_GAP_M = 0.15  # this near to its surface, a line of sight does not prove that the space is empty
LARGEST_HOLE_M2 = 6.0
_SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """Masks on the cells of `grid`. `lintel` is wall above head height, and `blocked` is anything in a walker's way."""

    grid: Occupancy
    wall: Array
    inside: Array
    lintel: Array
    blocked: Array


def draw_plan(geometry: VoxelMap, grid: Occupancy, top_z: float, movable: Sequence[int] = ()) -> FloorPlan:
    """`top_z` is where the next storey begins. The objects `movable` are no walls, however tall they are."""
    solid, clear = np.zeros((2, *grid.cells.shape), np.uint32)
    top_m = min(top_z - grid.floor_z, BANDS * BAND_M)
    for key, block in geometry.blocks.items():
        if -2 * BLOCK_M < key[2] * BLOCK_M - grid.floor_z < top_m + BLOCK_M:
            rows = taken(block.rows, ~np.isin(block.rows["instance"], movable)) if movable else block.rows
            _mark(solid, clear, rows, grid.origin, grid.floor_z, top_m)

    low = _count(solid, 0.2, 1.2)
    high = _count(solid, 1.2, 2.0)
    lintel = _count(solid, 1.9, 3.1) >= 3
    # Furniture is what a camera looked over. A wall of which only the foot was seen is no furniture.
    is_looked_over = (clear & _bands(0.2, 2.2)) > (solid & _bands(0.2, 2.0))
    wall = _closed((high >= 3) | ((low >= 4) & (lintel | ~is_looked_over)))
    seen = (grid.cells == FREE) | ((clear | solid) & _bands(0.0, 2.0) > 0)
    inside = _closed(seen) & ~wall
    inside = cv2.morphologyEx(_with_holes_filled(inside, wall).astype(np.uint8), cv2.MORPH_OPEN, _SQUARE) > 0
    return FloorPlan(grid, wall, inside, _closed(lintel), low >= 2)


def _bands(low_m: float, high_m: float) -> np.uint32:
    return np.uint32((1 << round(high_m / BAND_M)) - (1 << round(low_m / BAND_M)))


def _count(marks: Array, low_m: float, high_m: float) -> Array:
    """For each cell, how many of its bands between two heights are marked."""
    counts = np.zeros(marks.shape, np.uint8)
    cells = np.nonzero(marks & _bands(low_m, high_m))
    bits = (marks[cells] & _bands(low_m, high_m)).view(np.uint8).reshape(-1, 4)
    counts[cells] = np.unpackbits(bits, axis=1).sum(axis=1)
    return counts


def _closed(mask: Array) -> Array:
    return cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_CLOSE, _SQUARE) > 0


def _with_holes_filled(inside: Array, wall: Array) -> Array:
    """An unseen patch that borders on the inside was hidden by furniture. One with wall all round is a shaft."""
    count, patch, sizes, _ = cv2.connectedComponentsWithStats((~(inside | wall)).astype(np.uint8), connectivity=4)
    open_rim, wall_rim = (
        np.bincount(patch[cv2.dilate(mask.astype(np.uint8), _SQUARE) > 0], minlength=count) for mask in (inside, wall)
    )
    is_shadow = (sizes[:, cv2.CC_STAT_AREA] * RESOLUTION_M**2 < LARGEST_HOLE_M2) & (open_rim > 0.3 * wall_rim)
    is_shadow[0] = False
    return inside | is_shadow[patch]


@kernel
def _mark(solid: Array, clear: Array, rows: Array, origin: Array, floor_z: float, top_m: float) -> None:
    """Set the bit of each voxel in `solid`, and those along its line of sight in `clear`."""
    for i in range(len(rows)):
        point = rows[i]
        x, y, z = (point.x - origin[0]) / RESOLUTION_M, (point.y - origin[1]) / RESOLUTION_M, point.z - floor_z
        if not -BAND_M < z < top_m:
            continue
        _set(solid, x, y, z)
        level_m = np.hypot(point.eye_x_cm, point.eye_y_cm) / 100
        if i % RAY_EVERY or not 0 < z + point.eye_z_cm / 100 < top_m:
            continue
        for step in range(int(RAY_GAP_M / RESOLUTION_M), int(level_m / RESOLUTION_M)):
            share = step / level_m / 100
            height_m = z + share * RESOLUTION_M * point.eye_z_cm
            _set(clear, x + share * point.eye_x_cm, y + share * point.eye_y_cm, height_m)


@kernel
def _set(marks: Array, x: float, y: float, height_m: float) -> None:
    if 2 < x < marks.shape[1] - 2 and 2 < y < marks.shape[0] - 2:
        marks[int(y), int(x)] |= 1 << int(max(height_m, 0) / BAND_M)
