"""An object of the map, as users see it."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from agent3d_ros.core.camera import Array
from agent3d_ros.core.voxel_map import VOXEL_M

MIN_VOXELS = 8


@dataclass(frozen=True)
class MapObject:
    """`center` and `size` are the box along the map's axes. `footprint` is the tightest turned rectangle.

    `views` index the map's views, best first. Sightings are in seconds from a recording's first frame.
    """

    id: int
    label: str
    center: tuple[float, float, float]
    size: tuple[float, float, float]
    confidence: float
    views: tuple[int, ...]
    footprint: tuple[tuple[float, float], ...] = field(default=(), repr=False)
    first_seen_s: float | None = None
    last_seen_s: float | None = None


def describe_object(
    number: int, label: str, points: Array, confidence: float, views: tuple[int, ...], seen_s: Array | None
) -> MapObject:
    low, high = np.percentile(points, [1, 99], axis=0)
    core = points[((points >= low - VOXEL_M) & (points <= high + VOXEL_M)).all(axis=1)]
    core = core if len(core) else points
    low, high = core.min(axis=0), core.max(axis=0)
    corners = cv2.boxPoints(cv2.minAreaRect(np.ascontiguousarray(core[:, :2], np.float32)))
    center, size = (
        tuple(values.astype(float).round(3).tolist()) for values in ((low + high) / 2, np.maximum(high - low, VOXEL_M))
    )
    footprint = tuple(map(tuple, corners.astype(float).round(3).tolist()))
    # An object is sighted when a tenth of it is: its rim also holds voxels of its neighbours.
    first_s, last_s = (
        (None, None) if seen_s is None else (round(float(np.percentile(seen_s[:, i], 10 + 80 * i)), 2) for i in (0, 1))
    )
    return MapObject(number, label, center, size, round(confidence, 3), views, footprint, first_s, last_s)
