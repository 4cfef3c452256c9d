"""Between a room's cells and its outline."""

from collections.abc import Iterator

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import RESOLUTION_M, Occupancy
from agent3d_ros.scene.rooms.layout import Room, Spot

SAME_ROOM = 0.5  # two outlines are one room if this share of the smaller one lies in the other
OUTLINE_ERROR_M = 0.06
LEAST_HOLE_M2 = 1.0  # a smaller hole in a room is a pillar, and is left out of its outline


def continued_parts(room: Room, cells: Array, grid: Occupancy, sizes: Array) -> dict[int, int]:
    """The newly found rooms that may be this one, each with the count of cells that they share."""
    shared = np.bincount(room.values_in(cells, grid), minlength=len(sizes))
    parts = np.flatnonzero(shared >= SAME_ROOM * np.minimum(sizes, shared.sum())).tolist()
    return {part: int(shared[part]) for part in parts if part}


def spots(places: Array) -> tuple[Spot, ...]:
    return tuple(map(tuple, places.round(3).tolist()))


def outline_of(mask: Array) -> Array:
    """Columns and rows, anticlockwise. A corridor that runs in a ring has a slit from its outer side to its inner."""
    outer, *holes = _contours(mask)
    for hole in holes:
        gaps = np.linalg.norm(outer[:, None] - hole, axis=2)
        i, j = np.unravel_index(gaps.argmin(), gaps.shape)
        outer = np.vstack([outer[: i + 1], hole[j:], hole[: j + 1], outer[i:]])
    return outer[::-1]


def _contours(mask: Array) -> Iterator[Array]:
    """The outer contour of the largest component, and then those of its holes."""
    rings, links = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    areas_m2 = np.array([cv2.contourArea(ring) for ring in rings]) * RESOLUTION_M**2
    holes = np.flatnonzero((links[0, :, 3] == areas_m2.argmax()) & (areas_m2 >= LEAST_HOLE_M2))
    for i in (areas_m2.argmax(), *holes):
        yield cv2.approxPolyDP(rings[i], OUTLINE_ERROR_M / RESOLUTION_M, True)[:, 0]
