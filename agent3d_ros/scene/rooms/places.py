"""The places and zones that people name: making them from their numbers, and the cells that keep-outs cover."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import OCCUPIED, RESOLUTION_M, Occupancy
from agent3d_ros.core.geometry.voxels import MAX_COORDINATE_M
from agent3d_ros.scene.rooms.layout import ZONE_KIND, NamedPlace, Zone
from agent3d_ros.scene.rooms.outlines import spots

MOST_CORNERS = 200
LEAST_ZONE_M2 = 0.01
CENTER_CELLS = 200  # along the longer side of the picture in which a zone's centre is sought
CLEAR_M = 0.12  # between a base's rim and a keep-out. The safety gate allows a base all but 2 cm of this.


def place_from(name: str, pose: Sequence[float], storey: int = 0, floor_z: float = 0.0) -> NamedPlace:
    if len(pose) != 3 or not (np.abs(pose) < MAX_COORDINATE_M).all():
        raise InputError("Give the place as X,Y,YAW: metres in the map's frame, and radians.")
    x, y, yaw = pose
    if abs(yaw) > math.tau + 0.02:
        radians = math.remainder(math.radians(yaw), math.tau)
        raise InputError(f"A yaw of {yaw:g} is more than a whole turn. Give it in radians: {yaw:g}° is {radians:.3f}.")
    return NamedPlace(name, x, y, yaw, storey, floor_z)


def zone_from(
    number: int, name: str, corners: Array, keep_out: bool = False, storey: int = 0, floor_z: float = 0.0
) -> Zone:
    """`corners` is N × 2, in either direction."""
    corners = np.asarray(corners, float)
    area_m2 = _signed_area_m2(corners)
    outline = spots(corners if area_m2 > 0 else corners[::-1])
    (center,) = spots(_innermost(corners)[None])
    return Zone(number, ZONE_KIND, name, storey, outline, round(abs(area_m2), 2), (), center, 1.0, floor_z, keep_out)


def checked_corners(numbers: Sequence[float]) -> Array:
    """From x and y in turn. A corner that is given twice in a row, or again at the end, counts once."""
    if len(numbers) % 2 or not (np.abs(numbers) < MAX_COORDINATE_M).all():
        raise InputError("Give each corner of the zone as X,Y: metres in the map's frame.")
    corners = np.reshape(numbers, (-1, 2)).round(3)
    corners = corners[(corners != np.roll(corners, -1, axis=0)).any(axis=1)]
    if not 3 <= len(corners) <= MOST_CORNERS:
        raise InputError(f"A zone needs from 3 to {MOST_CORNERS} different corners. Give them in order, round it.")
    if _crosses_itself(corners):
        raise InputError("The zone's outline crosses itself. Give its corners in order, as you would walk round it.")
    if abs(_signed_area_m2(corners)) < LEAST_ZONE_M2:
        raise InputError("These corners enclose no area. Give them in metres, and not all on one line.")
    return corners


def zone_cells(zones: Iterable[Zone], grid: Occupancy, margin_m: float) -> Array:
    """The cells whose middles lie in a zone of the grid's storey, or within `margin_m` of one."""
    cells = np.zeros(grid.cells.shape, bool)
    for zone in (each for each in zones if each.is_on(grid)):
        bounds = np.array([np.min(zone.outline, axis=0) - margin_m, np.max(zone.outline, axis=0) + margin_m])
        (top, bottom), (left, right) = grid.index(bounds)
        window = np.s_[top : bottom + 1, left : right + 1]
        cells[window] |= _is_within(grid.position(*np.mgrid[window]), np.array(zone.outline), margin_m)
    return cells


def keep_out_cells(zones: Iterable[Zone], grid: Occupancy, radius_m: float) -> Array:
    """Those that the middle of a round base must not enter, so that no part of it is in a keep-out."""
    return zone_cells((zone for zone in zones if zone.keep_out), grid, radius_m + CLEAR_M)


def keep_out_mask(zones: Iterable[Zone], grid: Occupancy) -> Array:
    """The cells that a keep-out touches. No zone is so thin that it slips between them."""
    return zone_cells((zone for zone in zones if zone.keep_out), grid, 0.99 * RESOLUTION_M / 2)


def with_keep_outs_shut(zones: Iterable[Zone], grid: Occupancy, position: Array) -> Occupancy:
    """Keep-outs are obstacles, but for those that hold `position`. So no way out of a margin leads across one."""
    is_shut = keep_out_mask((zone for zone in zones if zone.depth_m(position) < 0), grid)
    return replace(grid, cells=np.where(is_shut, OCCUPIED, grid.cells)) if is_shut.any() else grid


def keep_outs_in_words(zones: Iterable[Zone]) -> str:
    names = [f"'{name}'" for name in dict.fromkeys(zone.name for zone in zones)]
    return f"the keep-out{'s' if len(names) > 1 else ''} {', '.join(names)}"


def _cross(a: Array, b: Array) -> Array:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _signed_area_m2(corners: Array) -> float:
    offsets = corners - corners[0]
    return float(_cross(offsets, np.roll(offsets, -1, axis=0)).sum() / 2)


def _crosses_itself(corners: Array) -> bool:
    ends = np.roll(corners, -1, axis=0)
    directions = (ends - corners)[:, None]
    # For each pair of sides: whether the second's ends lie left and right of the first.
    straddles = _cross(directions, corners - corners[:, None]) * _cross(directions, ends - corners[:, None]) < -1e-12
    return bool((straddles & straddles.T).any())


def _is_within(points: Array, corners: Array, margin_m: float) -> Array:
    """By the winding number, and by the distance to each side."""
    turns = np.zeros(points.shape[:-1], int)
    is_near = np.zeros(points.shape[:-1], bool)
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        side = end - start
        offsets = points - start
        is_left = _cross(side, offsets) > 0
        turns += (start[1] <= points[..., 1]) & (points[..., 1] < end[1]) & is_left
        turns -= (end[1] <= points[..., 1]) & (points[..., 1] < start[1]) & ~is_left
        along = np.clip(offsets @ side / max(side @ side, 1e-12), 0, 1)
        is_near |= np.linalg.norm(offsets - along[..., None] * side, axis=-1) <= margin_m
    return (turns != 0) | is_near


def _innermost(corners: Array) -> Array:
    cell_m = np.ptp(corners, axis=0).max() / CENTER_CELLS
    origin = corners.min(axis=0) - cell_m
    mask = np.zeros((CENTER_CELLS + 3, CENTER_CELLS + 3), np.uint8)
    cv2.fillPoly(mask, [np.round((corners - origin) / cell_m).astype(np.int32)], 1)
    depth = ndimage.distance_transform_edt(mask)
    deepest = np.argwhere(depth >= depth.max() - 1)
    # In a long zone many cells are as deep, and the middle one is meant.
    row, column = deepest[np.linalg.norm(deepest - deepest.mean(axis=0), axis=1).argmin()]
    return origin + cell_m * np.array([column, row])
