"""The sizes of things and rooms, and when two of them differ by more than the map's error."""

from typing import Literal

import cv2
import numpy as np

from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.kinds import word_lists
from agent3d_ros.scene.rooms.layout import Room

Dimension = Literal["height", "width", "length", "depth", "area", "size", "elevation"]
ERROR_M = 0.04
ERROR_SHARE = 0.02
THINNEST_SHARE = 0.2  # for a volume, each side is at least this share of the longest: a thing's back is often not seen
AREA_ERROR_SHARE = 0.05
VOLUME_ERROR_SHARE = 0.15


def size_of(place: MapObject | Room, dimension: Dimension, floor_z: float) -> float | None:
    """In metres. A room has no height, and its `size` is its area. A thing's `size` is the volume of its box."""
    if isinstance(place, Room):
        width, length = sorted(cv2.minAreaRect(np.array(place.outline, np.float32))[1])
        area = place.area_m2
        return {"width": width, "depth": width, "length": length, "area": area, "size": area}.get(dimension)
    length, depth, height = place.own_size
    return {
        "height": height,
        "width": depth if place.label in word_lists()["lengthwise"] else length,
        "length": length,
        "depth": depth,
        "area": length * depth,
        "size": float(np.prod(np.maximum(place.own_size, THINNEST_SHARE * max(place.own_size)))),
        "elevation": place.center[2] - floor_z,
    }[dimension]


def differ(a: float, b: float, by: str, of_rooms: bool = False) -> bool:
    if by == "size" and not of_rooms:
        return abs(a - b) > VOLUME_ERROR_SHARE * max(a, b)
    if by in ("area", "size"):
        return abs(a - b) > AREA_ERROR_SHARE * max(a, b)
    return abs(a - b) > ERROR_M + ERROR_SHARE * max(a, b)
